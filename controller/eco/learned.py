"""The upper layer of the scenario paper: once a second a network chooses the acceleration."""

from pathlib import Path
from typing import Annotated

from wattsplit.controller import Param, Size, Traced, block, has_lasted, record
from wattsplit.controller.car.ecms import Ecms
from wattsplit.controller.eco.energy import Energy, split_power
from wattsplit.controller.eco.features import observe
from wattsplit.controller.eco.lead import Follower, show_lead
from wattsplit.controller.eco.network import ACTIONS, CAPACITY, INPUTS, Policy, best_action, read_policy
from wattsplit.controller.eco.records import Inputs, Request, Vehicle, read_scene
from wattsplit.controller.eco.scenario import Window, approach_mps2, is_following, scenario_of
from wattsplit.controller.eco.surroundings import Scene
from wattsplit.controller.following import Calibration, load_following
from wattsplit.controller.inference.parts import Kernel

DECISION_S = 1.0
QUEUE_M, QUEUE_PER_S = 8.0, 0.2
CREEP_PER_S = 0.5

imitation = load_following().imitation


@record
class Assistance:
    """What stands between the networks and the shield."""

    least_mps: Annotated[float, Param("m/s", 0, 10, "Speed kept where the way is clear, so that every trip ends")] = 2.0
    following: Calibration


@record
class Memory:
    """scenario is 0 on a free road, 1 behind a vehicle and 2 before a signal; x is what the last decision saw."""

    scenario: Annotated[int, Traced()]
    chosen_mps2: Annotated[float, Traced()]
    steps: int
    x: Annotated[list[float], Size(INPUTS)]
    window: Window
    scene: Scene
    follower: Follower
    energy: Ecms


@block
def assisted_mps2(cal: Assistance, state: Memory, vehicle: Vehicle, layered: bool, dt_s: float) -> float:
    """The chosen acceleration, but never dawdling, stopping gently, and if layered no bolder than a human follower."""
    scene = state.scene
    least_mps = min(cal.least_mps, state.window.high_mps)
    if scene.lead_present:
        least_mps = min(least_mps, scene.lead_speed_mps + QUEUE_PER_S * (scene.lead_gap_m - QUEUE_M))
    wanted_mps2 = state.chosen_mps2
    if least_mps > 0.0:
        wanted_mps2 = max(wanted_mps2, CREEP_PER_S * (least_mps - scene.speed_mps))
    wanted_mps2 = min(wanted_mps2, approach_mps2(vehicle.shield, scene, dt_s))
    follower = state.follower
    if layered and is_following(scene):
        show_lead(scene, follower.seen)
        return min(wanted_mps2, imitation(cal.following, follower.memory, follower.seen, dt_s))
    follower.memory.accel_mps2 = wanted_mps2
    return wanted_mps2


def policy_step(policy: Policy) -> Kernel:
    """A strategy's `step` that has these weights as its calibration's defaults."""
    is_layered, values = policy.layered, policy.padded().tolist()

    @record
    class Networks:
        """With `outside`, chosen_mps2 is written by a trainer or a planner."""

        layered: bool = is_layered
        outside: bool
        weights: Annotated[list[float], Size(CAPACITY)] = values

    @record
    class Learned:
        """An array of records is no setting, which keeps the weights out of calibration files."""

        assistance: Assistance
        energy: Energy
        trained: Annotated[list[Networks], Size(1)]

    @block
    def step(cal: Learned, state: Memory, inputs: Inputs, request: Request, vehicle: Vehicle, dt_s: float) -> None:
        """A decision takes effect at the next step."""
        networks = cal.trained[0]
        read_scene(inputs, state.scene)
        request.acceleration_mps2 = assisted_mps2(cal.assistance, state, vehicle, networks.layered, dt_s)
        split_power(cal.energy, state.energy, inputs, request, vehicle, dt_s)
        if state.steps == 0:
            state.scenario = scenario_of(state.scene)
            observe(state.scene, inputs.car.soc - cal.energy.soc_ref, inputs.car.engine_running, state.window, state.x)
            if not networks.outside:
                state.chosen_mps2 = ACTIONS[best_action(networks.weights, networks.layered, state.scenario, state.x)]
        state.steps = 0 if has_lasted(state.steps + 1, DECISION_S, dt_s) else state.steps + 1

    return step


def learned_step(source: str | Path) -> Kernel:
    """The `step` of a shipped policy, or of a file from `wattsplit train eco`."""
    return policy_step(read_policy(source))
