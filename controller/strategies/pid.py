"""EMS 2 of the truck paper: load following, with a PID that holds the charge. The paper gives no gains."""

from typing import Annotated

from wattsplit.controller import Param, Pid, block, pid, record
from wattsplit.controller.truck import Inputs, Request, Vehicle, fc_max_w, load_w


@record
class Calibration:
    """The charge loop."""

    soc_ref: Annotated[float, Param("", 0.05, 0.95, "Charge to hold")] = 0.6
    kp_w: Annotated[float, Param("W", 0, 1e8, "Power per unit of charge error", "tuned", tune=(1e4, 2e7))] = 19700000.0
    ki_w_per_s: Annotated[float, Param("W/s", 0, 1e6, "Integral gain", "tuned", tune=(0.1, 1e5))] = 95600.0
    kd_w_s: Annotated[float, Param("W s", 0, 1e10, "Derivative gain", "tuned", tune=(1e6, 1e10))] = 123000000.0
    filter_s: Annotated[float, Param("s", 0.1, 600, "Time constant of the derivative", "tuned", tune=(1, 600))] = 21.4


@record
class State:
    """The charge loop's memory."""

    charge: Pid


@block
def step(cal: Calibration, state: State, inputs: Inputs, request: Request, vehicle: Vehicle, dt_s: float) -> None:
    """Equations 4 to 6. The correction is limited to what the stacks have left, so that it cannot wind up."""
    demand_w = load_w(inputs)
    error = cal.soc_ref - inputs.soc
    spare_w = fc_max_w(vehicle.fuel_cell) - demand_w
    extra_w = pid(state.charge, error, cal.kp_w, cal.ki_w_per_s, cal.kd_w_s, -demand_w, spare_w, dt_s, cal.filter_s)
    request.fc_power_w = demand_w + extra_w
