"""Car following: a learned policy and four classic laws, each `law(cal, state, inputs, dt_s)`, giving m/s²."""

from wattsplit.controller.following.baselines import BASELINES, idm, optimal_velocity, safe_distance, stimulus_response
from wattsplit.controller.following.records import Calibration, Inputs, State, Style
from wattsplit.controller.following.trained import LAWS, Following, load_following

__all__ = [
    "BASELINES", "LAWS", "Calibration", "Following", "Inputs", "State", "Style", "idm", "load_following",
    "optimal_velocity", "safe_distance", "stimulus_response",
]  # fmt: skip
