"""The route ahead, collected from navigation's frames into fixed memory, with the zone of each segment."""

from typing import Annotated

from wattsplit.controller import Int16, Signal, Size, Uint8, block, clamp, record

MAX_SEGMENTS = 240
SPEED_STEP_MPS = 0.25
GRADE_STEP = 0.0001
CATENARY_STEP = 0.1


@record
class Navigation:
    """The position, and the one segment that the last frame described."""

    distance_m: Annotated[int, Signal()] = -1
    preview_segment: Annotated[int, Signal()] = -1
    preview_segments: Annotated[int, Signal()] = 0
    preview_length_m: Annotated[float, Signal()] = 0.0
    preview_speed_mps: Annotated[float, Signal()] = -1.0
    preview_grade: Annotated[float, Signal()] = 1.0
    preview_catenary: Annotated[float, Signal()] = 0.0


@record
class Segment:
    """In steps of SPEED_STEP_MPS, GRADE_STEP and CATENARY_STEP. A speed of 0 marks one not received yet."""

    grade: Int16
    speed: Uint8
    catenary: Uint8
    zone: Uint8


@record
class Preview:
    """The route in count equal segments, of which so many are still missing."""

    count: int
    missing: int
    length_m: float
    segments: Annotated[list[Segment], Size(MAX_SEGMENTS)]


@block
def store_segment(preview: Preview, nav: Navigation) -> bool:
    """Keep the segment that navigation shows; true if it is new or changed, and so needs its zone."""
    count = clamp(nav.preview_segments, 0, MAX_SEGMENTS) if nav.preview_length_m > 0.0 else 0
    if count != preview.count or nav.preview_length_m != preview.length_m:
        preview.count = count
        preview.missing = count
        preview.length_m = nav.preview_length_m
        for at in range(MAX_SEGMENTS):
            preview.segments[at].speed = 0
    # A signal that is not available holds its default, which lies outside its range.
    if not (0 <= nav.preview_segment < count and nav.preview_speed_mps >= 0.0 and nav.preview_grade < 1.0):
        return False
    segment = preview.segments[nav.preview_segment]
    speed = clamp(round(nav.preview_speed_mps * (1.0 / SPEED_STEP_MPS)), 1, 255)
    grade = clamp(round(nav.preview_grade * (1.0 / GRADE_STEP)), -10000, 10000)
    changed = speed != segment.speed or grade != segment.grade
    if segment.speed == 0:
        preview.missing -= 1
    segment.speed = speed
    segment.grade = grade
    segment.catenary = clamp(round(nav.preview_catenary * (1.0 / CATENARY_STEP)), 0, 10)
    return changed
