"""Fits a baseline to the very score that it is judged by: squared gap error in closed loop."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from wattsplit.controller.following import BASELINES, Calibration
from wattsplit.controller.settings import settings_of
from wattsplit.learn.following.closed_loop import UNHINDERED_MPS, Course, Driven

_STARTS = 3
_EVERY = 10  # the error changes little within a second


@dataclass(frozen=True)
class Fit:
    """The data does not say how fast a driver wished to go, so that is fitted too."""

    section: str
    values: dict[str, float]
    desired_speed_mps: float

    def drive(self, course: Course) -> Driven:
        law = BASELINES[self.section.replace("_", "-")]
        return course.drive(law, {self.section: self.values}, self.desired_speed_mps)


def section_of(name: str) -> str:
    """A baseline's field in `Calibration`."""
    return name.replace("-", "_")


def calibrate(name: str, course: Course, rng: np.random.Generator) -> Fit:
    """Bounded least squares, from the usual values and from random ones near them."""
    section = section_of(name)
    settings = {
        key.partition(".")[2]: each for key, each in settings_of(Calibration).items() if key.startswith(f"{section}.")
    }
    low = np.array([*(each.param.low for each in settings.values()), 1.0])
    span = np.array([*(each.param.high for each in settings.values()), UNHINDERED_MPS]) - low
    usual = np.array([*(each.default for each in settings.values()), min(1.2 * course.recorded[1].max() + 2, 55)])

    # The search runs from 1 to 2, so that a relative step is large enough for float32 everywhere.
    def fit_at(point: np.ndarray) -> Fit:
        *values, desired_mps = (round(float(each), 5) for each in low + (point - 1) * span)
        return Fit(section, dict(zip(settings, values, strict=True)), desired_mps)

    def errors_m(point: np.ndarray) -> np.ndarray:
        return course.gap_errors_m(fit_at(point).drive(course))[::_EVERY]

    first = 1 + (usual - low) / span
    starts = [first, *(first + rng.normal(0, 0.15, (_STARTS - 1, len(first)))).clip(1.02, 1.98)]
    found = [least_squares(errors_m, each, bounds=(1, 2), diff_step=5e-4, ftol=1e-4, max_nfev=30) for each in starts]
    return fit_at(min(found, key=lambda each: each.cost).x)
