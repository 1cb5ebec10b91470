"""RL + ECMS: an agent, rewarded by the ECMS cost, acts once a second."""

from pathlib import Path

from wattsplit.controller import block, has_lasted, zeros
from wattsplit.controller.car import Inputs, Request, Vehicle
from wattsplit.controller.car.agent import ACTIONS, OBSERVED, Acting, Agent, observe
from wattsplit.controller.inference import model_block, read_model
from wattsplit.controller.inference.parts import Kernel
from wattsplit.inputs.errors import InputError, suggest

SHIPPED_AGENT = Path(__file__).with_name("data") / "agent.npz"


def with_agent(path: Path, action: str = "factor") -> Kernel:
    """The strategy's step, with an agent that `wattsplit train rl` wrote for this kind of action."""
    if action not in ACTIONS:
        raise InputError(f"There is no action {action}. {suggest(action, ACTIONS)}")
    model = read_model(path)
    if model.names != OBSERVED or model.labels or model.outputs != 1:
        raise InputError(f"{path}: not an agent, which takes {', '.join(OBSERVED)} and gives one value.")
    policy, act, size = model_block(model, "policy"), ACTIONS[action], len(OBSERVED)

    @block
    def rl_ecms(cal: Agent, state: Acting, inputs: Inputs, request: Request, vehicle: Vehicle, dt_s: float) -> None:
        """The mean of the trained policy, without its exploration."""
        state.steps += 1
        if not state.started or has_lasted(state.steps, cal.decision_s, dt_s):
            seen = zeros(size)
            observe(cal, inputs, vehicle, seen)
            state.action = policy(seen)
            state.started = True
            state.steps = 0
        act(cal, state, inputs, request, vehicle, dt_s)

    return rl_ecms


step = with_agent(SHIPPED_AGENT)
