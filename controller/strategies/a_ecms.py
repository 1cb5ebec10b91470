"""Adaptive ECMS: feedback on the charge and an LSTM's forecast of speed set the equivalence factor."""

from pathlib import Path

from wattsplit.controller import block, car, record, truck
from wattsplit.controller.adaptation import Adapting, CarAdaptation, TruckAdaptation, adapter
from wattsplit.controller.car import ecms as car_ecms
from wattsplit.controller.inference.parts import Kernel
from wattsplit.controller.speed_forecast import forecast_block, read_speed_model
from wattsplit.controller.truck import ecms as truck_ecms

SHIPPED_FORECAST = Path(__file__).with_name("data") / "speed.npz"


@record
class CarCalibration:
    """The adaptation, and the penalties on starts and chatter."""

    adaptation: CarAdaptation
    drivability: car_ecms.Drivability


@record
class CarMemory:
    """What the adaptation and the minimisation remember."""

    adapting: Adapting
    ecms: car_ecms.Ecms


@record
class TruckCalibration:
    """The adaptation, and the penalties on starts and wear."""

    adaptation: TruckAdaptation
    wear: truck_ecms.Wear


@record
class TruckMemory:
    """What the adaptation and the minimisation remember."""

    adapting: Adapting
    ecms: truck_ecms.Ecms


def with_forecast(path: Path) -> tuple[Kernel, Kernel]:
    """The strategy's steps, with the model that `wattsplit train speed` wrote."""
    forecast_speed = forecast_block(read_speed_model(path))
    adapt_car, adapt_truck = (adapter(each, forecast_speed) for each in (CarAdaptation, TruckAdaptation))

    @block
    def car_step(
        cal: CarCalibration,
        state: CarMemory,
        inputs: car.Inputs,
        request: car.Request,
        vehicle: car.Vehicle,
        dt_s: float,
    ) -> None:
        """Equation 1 of the RL paper, with an adapted factor."""
        energy_j = vehicle.battery.energy_j
        factor = adapt_car(cal.adaptation, state.adapting, vehicle.body, energy_j, inputs.soc, inputs.speed_mps, dt_s)
        car_ecms.minimise(cal.drivability, state.ecms, inputs, request, vehicle, factor, dt_s)

    @block
    def truck_step(
        cal: TruckCalibration,
        state: TruckMemory,
        inputs: truck.Inputs,
        request: truck.Request,
        vehicle: truck.Vehicle,
        dt_s: float,
    ) -> None:
        """Equation 1 of the RL paper, with an adapted factor and stacks in place of the engine."""
        energy_j = vehicle.battery.energy_j
        factor = adapt_truck(cal.adaptation, state.adapting, vehicle.body, energy_j, inputs.soc, inputs.speed_mps, dt_s)
        truck_ecms.minimise(cal.wear, state.ecms, inputs, request, vehicle, factor, dt_s)

    return car_step, truck_step


step = with_forecast(SHIPPED_FORECAST)
