"""Hands the scene to a car-following law."""

from wattsplit.controller import block, record
from wattsplit.controller.eco.surroundings import Scene
from wattsplit.controller.following import Inputs, State

NO_CEILING = 1.5  # times the limit, as the law's desired speed: the policy sets the pace


@record
class Follower:
    """What the law sees and remembers."""

    seen: Inputs
    memory: State


@block
def show_lead(scene: Scene, seen: Inputs) -> None:
    seen.speed_mps = scene.speed_mps
    seen.gap_m = scene.lead_gap_m
    seen.lead_speed_mps = scene.lead_speed_mps
    seen.desired_speed_mps = NO_CEILING * scene.limit_mps
