"""ECMS with a fixed equivalence factor. Only the limiter's window holds the charge."""

from typing import Annotated

from wattsplit.controller import Param, block, car, record
from wattsplit.controller.car import ecms as car_ecms


@record
class CarCalibration:
    """The factor, and the penalties on starts and chatter."""

    factor: Annotated[float, Param("", 0.2, 3, "Worth of charge; 1 is the engine's best point", tune=(0.7, 1.3))] = 0.95
    drivability: car_ecms.Drivability


@block
def car_step(
    cal: CarCalibration,
    state: car_ecms.Ecms,
    inputs: car.Inputs,
    request: car.Request,
    vehicle: car.Vehicle,
    dt_s: float,
) -> None:
    """Equation 1 of the RL paper."""
    car_ecms.minimise(cal.drivability, state, inputs, request, vehicle, cal.factor, dt_s)


step = (car_step,)
