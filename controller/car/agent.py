"""What a learning agent sees of the car, and its two ways to act. Training and the controller share these blocks."""

from typing import Annotated

from wattsplit.controller import Param, Pid, Traced, block, clamp, record
from wattsplit.controller.adaptation import Feedback, fed_back
from wattsplit.controller.car.ecms import Drivability, Ecms, minimise
from wattsplit.controller.car.records import TORQUES, Inputs, Request, Vehicle, demand_w, engaged_rad_per_s

OBSERVED = ("charge", "demand", "speed", "engine_torque")
BOUND = 10.0
SOC_UNIT, SPEED_UNIT_MPS = 0.1, 20.0
LEAST_SPLIT = 0.1


@record
class Agent(Feedback):
    """The agent was trained with these values; after a large change, train it again."""

    decision_s: Annotated[float, Param("s", 0.01, 10, "Time for which an action is held")] = 1.0
    span: Annotated[float, Param("", 0, 0.9, "What an action of 1 adds to the factor")] = 0.25
    drivability: Drivability


@record
class Acting:
    """action is from -1 to 1. steps counts from the last decision."""

    action: Annotated[float, Traced()]
    started: bool
    steps: int
    feedback: Pid
    ecms: Ecms


@block
def observe(cal: Agent, inputs: Inputs, vehicle: Vehicle, x: list[float]) -> None:
    """Equation 3 of the RL paper, as shares of the car's own ratings."""
    x[0] = (inputs.soc - cal.soc_ref) * (1.0 / SOC_UNIT)
    x[1] = demand_w(vehicle, inputs) / vehicle.motor.power_w
    x[2] = inputs.speed_mps * (1.0 / SPEED_UNIT_MPS)
    x[3] = inputs.engine_power_w / (engaged_rad_per_s(vehicle, inputs) * vehicle.engine.step_nm * (TORQUES - 1))
    for i in range(len(x)):
        x[i] = clamp(x[i], -BOUND, BOUND)


@block
def by_factor(cal: Agent, state: Acting, inputs: Inputs, request: Request, vehicle: Vehicle, dt_s: float) -> None:
    """A departure from equation 4: the action moves the equivalence factor, and ECMS finds the split at each step.

    The paper's state has no memory of the drive, so feedback supplies the factor's slow drift.
    """
    coming_j = cal.kinetic_share * 0.5 * vehicle.body.mass_kg * inputs.speed_mps**2
    missing = cal.soc_ref - inputs.soc - coming_j / vehicle.battery.energy_j
    base = cal.factor + cal.span * clamp(state.action, -1.0, 1.0)
    factor = fed_back(state.feedback, base, missing, cal.gain, cal.integral_gain_per_s, dt_s)
    minimise(cal.drivability, state.ecms, inputs, request, vehicle, factor, dt_s)


@block
def by_split(cal: Agent, state: Acting, inputs: Inputs, request: Request, vehicle: Vehicle, dt_s: float) -> None:
    """Equation 4: the action is the engine's share of the demand, from none to all."""
    share = 0.5 + 0.5 * clamp(state.action, -1.0, 1.0)
    if share >= LEAST_SPLIT:
        request.engine_power_w = share * max(demand_w(vehicle, inputs), 0.0)


ACTIONS = {"factor": by_factor, "split": by_split}
