"""ECMS with a fixed equivalence factor. Only the limiter's window holds the charge."""

from typing import Annotated

from wattsplit.controller import Param, block, car, record, truck
from wattsplit.controller.adaptation import FACTOR
from wattsplit.controller.car import ecms as car_ecms
from wattsplit.controller.truck import ecms as truck_ecms


@record
class CarCalibration:
    """The factor, and the penalties on starts and chatter."""

    factor: Annotated[float, Param(*FACTOR, tune=(0.8, 1.3))] = 1.0
    drivability: car_ecms.Drivability


@record
class TruckCalibration:
    """The factor, and the penalties on starts and wear."""

    factor: Annotated[float, Param(*FACTOR, tune=(0.95, 1.5))] = 1.036
    wear: truck_ecms.Wear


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


@block
def truck_step(
    cal: TruckCalibration,
    state: truck_ecms.Ecms,
    inputs: truck.Inputs,
    request: truck.Request,
    vehicle: truck.Vehicle,
    dt_s: float,
) -> None:
    """Equation 1 of the RL paper, with stacks in place of the engine."""
    truck_ecms.minimise(cal.wear, state, inputs, request, vehicle, cal.factor, dt_s)


step = (car_step, truck_step)
