"""EMS 1 of the truck paper: the stacks follow the load, and the battery takes what they cannot."""

from wattsplit.controller import block
from wattsplit.controller.truck import Inputs, Request, load_w


@block
def step(inputs: Inputs, request: Request) -> None:
    """Equation 3. Nothing holds the charge, so it drifts within the limiter's window."""
    request.fc_power_w = load_w(inputs)
