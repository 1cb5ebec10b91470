"""The lower layer, the same under every policy: the car's ECMS, with feedback on the charge."""

from typing import Annotated

from wattsplit.controller import Param, block, record
from wattsplit.controller.car.ecms import Drivability, Ecms, minimise
from wattsplit.controller.eco.records import Inputs, Request, Vehicle


@record
class Energy:
    """The energy manager."""

    soc_ref: Annotated[float, Param("", 0.05, 0.95, "Charge to hold")] = 0.6
    factor: Annotated[float, Param("", 0.2, 3, "Worth of charge there; 1 is the engine's best point")] = 1.05
    soc_gain: Annotated[float, Param("", 0, 20, "Rise of the factor for each unit of missing charge")] = 1.5
    drivability: Drivability


@block
def split_power(cal: Energy, state: Ecms, inputs: Inputs, request: Request, vehicle: Vehicle, dt_s: float) -> None:
    factor = max(cal.factor + cal.soc_gain * (cal.soc_ref - inputs.car.soc), 0.2)
    minimise(cal.drivability, state, inputs.car, request.car, vehicle.car, factor, dt_s)
