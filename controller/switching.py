"""When a source that costs something to start should run."""

from wattsplit.controller import block, record


@record
class Switch:
    """forgone_j is what the other state would have saved of late."""

    on: bool
    forgone_j: float


@block
def hold(state: Switch, on: bool) -> None:
    """For a state that is no matter of choice."""
    state.on = on
    state.forgone_j = 0.0


@block
def switch(state: Switch, on_w: float, off_w: float, start_j: float, stop_j: float, dt_s: float) -> None:
    """Change over once the other state would have saved enough. A NaN cost clears what was forgone."""
    on = state.on
    dearer_w = on_w - off_w
    saving_w = dearer_w if on else -dearer_w
    state.forgone_j = max(0.0, state.forgone_j + saving_w * dt_s)
    if state.forgone_j > (stop_j if on else start_j):
        hold(state, not on)
