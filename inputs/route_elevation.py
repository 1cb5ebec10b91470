"""Measured elevation as a road's profile."""

import numpy as np

from wattsplit.inputs.route_model import Floats

_STEP_M = 20.0


def smooth_elevation(distance_m: Floats, elevation_m: Floats) -> Floats:
    known = ~np.isnan(elevation_m)
    grid_m = np.linspace(0, distance_m[-1], int(distance_m[-1] / _STEP_M) + 2)
    profile_m = np.pad(np.interp(grid_m, distance_m[known], elevation_m[known]), 12, "reflect", reflect_type="odd")
    return np.interp(distance_m, grid_m, np.convolve(profile_m, np.ones(25) / 25, "valid"))
