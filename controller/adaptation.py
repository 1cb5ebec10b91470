"""Adapts ECMS's equivalence factor to the charge, and to a forecast of speed."""

from typing import Annotated, Any

from wattsplit.controller import Param, Pid, Traced, block, pid, record
from wattsplit.controller.inference.parts import Kernel
from wattsplit.controller.speed_forecast import HORIZON_S, Forecast
from wattsplit.controller.vehicle import BodyData

LOWEST, HIGHEST = 0.2, 3.0
SOON_S = 3
FACTOR = ("", LOWEST, HIGHEST, "Worth of charge; 1 is the source's best point", "tuned")
_GAIN = ("", 0, 100, "Rise of the factor per unit of missing charge", "tuned")
_INTEGRAL_GAIN = ("1/s", 0, 10, "And its further rise each second", "tuned")
_KINETIC = ("", 0, 3, "Share of the kinetic energy that counts as charge", "tuned")
_BRAKING = ("", 0, 10, "Further share of what the forecast will brake away", "tuned")
_SURGE = ("s3/m2", -1, 1, "Rise of the factor per W/kg of forecast speeding up", "tuned")


@record
class Feedback:
    """The usual PI feedback, on the charge that is expected."""

    factor: Annotated[float, Param(*FACTOR, tune=(0.92, 1.12))] = 1.041
    soc_ref: Annotated[float, Param("", 0.05, 0.95, "Charge to hold")] = 0.6
    gain: Annotated[float, Param(*_GAIN, tune=(0.2, 3))] = 0.95
    integral_gain_per_s: Annotated[float, Param(*_INTEGRAL_GAIN, tune=(1e-5, 1e-2))] = 0.00148
    kinetic_share: Annotated[float, Param(*_KINETIC, tune=(0, 1))] = 0.69


@record
class CarAdaptation(Feedback):
    """The RL paper names an LSTM but gives no law. Here its forecast adds two terms to the feedback."""

    forecast: Annotated[bool, Param("", 0, 1, "False assumes constant speed, which leaves the feedback alone")] = True
    braking_share: Annotated[float, Param(*_BRAKING, tune=(0, 1.5))] = 0.03
    surge_gain: Annotated[float, Param(*_SURGE, tune=(-0.005, 0.015))] = 0.0008


@record
class TruckAdaptation(CarAdaptation):
    """The same, at the truck's pace."""

    factor: Annotated[float, Param(*FACTOR, tune=(0.95, 1.5))] = 1.06
    gain: Annotated[float, Param(*_GAIN, tune=(0.1, 3))] = 0.408
    integral_gain_per_s: Annotated[float, Param(*_INTEGRAL_GAIN, tune=(1e-6, 1e-3))] = 1.29e-06
    kinetic_share: Annotated[float, Param(*_KINETIC, tune=(0, 1))] = 0.81
    braking_share: Annotated[float, Param(*_BRAKING, tune=(0, 3))] = 0.94
    surge_gain: Annotated[float, Param(*_SURGE, tune=(-0.01, 0.03))] = -0.0082


@record
class Adapting:
    """The forecast in energy for each kg: what it will brake away, and the mean power to speed up soon."""

    factor: Annotated[float, Traced()]
    braking_j_per_kg: float
    surge_w_per_kg: float
    feedback: Pid
    forecast: Forecast


@block
def fed_back(state: Pid, base: float, missing: float, gain: float, integral_gain_per_s: float, dt_s: float) -> float:
    """The factor, from its base and the missing charge."""
    return base + pid(state, missing, gain, integral_gain_per_s, 0.0, LOWEST - base, HIGHEST - base, dt_s)


@block
def weigh_forecast(state: Adapting) -> None:
    now_j_per_kg = 0.5 * state.forecast.speed_mps**2
    before_j_per_kg = now_j_per_kg
    state.braking_j_per_kg = 0.0
    for second in range(HORIZON_S):
        then_j_per_kg = 0.5 * (state.forecast.speed_mps + state.forecast.change_mps[second]) ** 2
        state.braking_j_per_kg += max(0.0, before_j_per_kg - then_j_per_kg)
        before_j_per_kg = then_j_per_kg
        if second == SOON_S - 1:
            state.surge_w_per_kg = (then_j_per_kg - now_j_per_kg) / SOON_S


def adapter(calibration: Any, forecast_speed: Kernel) -> Kernel:
    """The block for one of the records above, with a block from `forecast_block`."""

    @block
    def adapt(
        cal: calibration, state: Adapting, body: BodyData, energy_j: float, soc: float, speed_mps: float, dt_s: float
    ) -> float:
        """The factor. Charge that braking is about to bring is spent beforehand."""
        if not cal.forecast:
            state.braking_j_per_kg = 0.0
            state.surge_w_per_kg = 0.0
            state.forecast.started = False
        elif forecast_speed(state.forecast, speed_mps, dt_s):
            weigh_forecast(state)
        coming_j_per_kg = cal.kinetic_share * 0.5 * speed_mps**2 + cal.braking_share * state.braking_j_per_kg
        missing = cal.soc_ref - soc - body.mass_kg * coming_j_per_kg / energy_j
        base = cal.factor + cal.surge_gain * state.surge_w_per_kg
        state.factor = fed_back(state.feedback, base, missing, cal.gain, cal.integral_gain_per_s, dt_s)
        return state.factor

    return adapt
