"""The next seconds' speed, forecast by an LSTM from the speeds so far."""

from pathlib import Path
from typing import Annotated

from wattsplit.controller import Size, block, has_lasted, record, zeros
from wattsplit.controller.inference.lstm import Lstm, lstm_block, read_lstm
from wattsplit.controller.inference.parts import Kernel

INPUTS, UNITS, HORIZON_S = 2, 16, 10


@record
class Forecast:
    """change_mps is from speed_mps, the last sample, to each of the next seconds. steps counts from that sample."""

    started: bool
    steps: int
    speed_mps: float
    change_mps: Annotated[list[float], Size(HORIZON_S)]
    hidden: Annotated[list[float], Size(UNITS)]
    cell: Annotated[list[float], Size(UNITS)]


def read_speed_model(path: Path) -> Lstm:
    """A file from `wattsplit train speed`."""
    return read_lstm(path, INPUTS, UNITS, HORIZON_S)


def forecast_block(network: Lstm) -> Kernel:
    lstm = lstm_block(network)

    @block
    def forecast_speed(state: Forecast, speed_mps: float, dt_s: float) -> bool:
        """Call at each step. Once a second it takes a sample, renews the forecast and returns true."""
        state.steps += 1
        if state.started and not has_lasted(state.steps, 1.0, dt_s):
            return False
        sample = zeros(INPUTS)
        sample[0] = speed_mps
        if state.started:
            sample[1] = (speed_mps - state.speed_mps) / (state.steps * dt_s)
        lstm(sample, state.hidden, state.cell, state.change_mps)
        for second in range(HORIZON_S):
            state.change_mps[second] = max(state.change_mps[second], -speed_mps)
        state.started = True
        state.steps = 0
        state.speed_mps = speed_mps
        return True

    return forecast_speed
