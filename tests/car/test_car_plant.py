import numpy as np
import pandas as pd
import pytest
from support import cli, shared

import wattsplit
from wattsplit.inputs.errors import InputError

# Fuel is 0.2 g/s, and 0.01 g/s for each Nm, at any speed. The clutch is open at idle.
LINEAR = """version = 1
base = "p2-car"
[engine.map]
speed_rpm = [800, 800, 2000, 2000]
torque_nm = [0, 100, 0, 100]
fuel_gps = [0.2, 1.2, 0.2, 1.2]
nox_gps = [0.01, 0.01, 0.01, 0.01]
"""


def cruise(tmp_path, speed_mps):
    (tmp_path / "cruise.csv").write_text(f"time_s,speed_mps\n0,{speed_mps}\n100,{speed_mps}\n")
    return tmp_path / "cruise.csv"


@pytest.mark.parametrize("strategy", ["rule", "ecms", "optimum"])
@pytest.mark.parametrize("soc", [0.05, 0.6, 0.98])
def test_the_energy_audit_closes(strategy, soc):
    run = wattsplit.simulate("p2-car", "us06", strategy, settings={"soc_start": soc}).summary
    assert run["energy_residual"] < 1e-6
    assert (
        min(run["sinks_kwh"][each] for each in ("engine_loss", "motor_loss", "clutch_loss", "friction_brakes")) > -1e-9
    )
    assert run["distance_km"] == pytest.approx(12.89, abs=0.01)


def test_fuel_and_pollutants_follow_the_map_and_a_start_costs_its_fuel(tmp_path):
    (tmp_path / "car.toml").write_text(LINEAR)
    follow = {"on_w": 1, "threshold_gain_w": 0, "charge_w": 0, "charge_gain_w": 0, "delay_s": 0, "start_kg": 0.005}
    result = wattsplit.simulate(tmp_path / "car.toml", cruise(tmp_path, 20), "rule", True, settings=follow)
    run, last = result.summary, result.trace.iloc[-1]
    road_n = run["wheel_traction_kwh"] * 3.6e6 / 2000
    torque_nm = road_n * 0.31 / (0.63 * 3.7 * 0.94)
    assert (last["gear"], last["shaft_torque_nm"]) == (6, pytest.approx(torque_nm, rel=1e-3))
    assert run["engine_starts"] == 1
    assert run["fuel_kg"] * 1000 == pytest.approx(5 + run["engine_running_s"] * (0.2 + 0.01 * torque_nm), rel=5e-3)
    assert (run["nox_g"], run["co_g"]) == (pytest.approx(0.01 * run["engine_running_s"]), None)


def test_every_strategy_drives_in_the_same_gears_within_the_engine_s_speeds():
    rule, ecms = (wattsplit.simulate("p2-car", "udds", each, True).trace for each in ("rule", "ecms"))
    assert rule["gear"].equals(ecms["gear"])
    assert set(rule["gear"]) == {1, 2, 3, 4, 5, 6}
    assert rule.query("gear > 1")["shaft_speed_rad_per_s"].between(120, 600).all()


def test_fuel_hardly_depends_on_the_period():
    fine, usual = (wattsplit.simulate("p2-car", "wltc", "a-ecms", period_s=each).summary for each in (0.01, 0.1))
    assert fine["fuel_corrected_kg"] == pytest.approx(usual["fuel_corrected_kg"], rel=0.02)


@pytest.mark.parametrize("name", ["vw_1.9tdi_67kw", "geo_1.0si_41kw", "dodge_3.0si_102kw"])
def test_a_measured_map_is_burnt_as_it_stands(tmp_path, name):
    from scipy.interpolate import RegularGridInterpolator

    path = shared(f"maps/engine_{name}.csv")
    (tmp_path / "car.toml").write_text(f"version = 1\nbase = 'p2-car'\nengine.map = '{path}'\n")
    result = wattsplit.simulate(tmp_path / "car.toml", "hwfet", "a-ecms", True)
    table = pd.read_csv(path).pivot(index="speed_rpm", columns="torque_nm", values="fuel_gps")
    fuel_gps = RegularGridInterpolator((table.index, table.columns), table.to_numpy(), bounds_error=False)
    trace = result.trace.assign(gps=result.trace["fuel_kg"].diff() * 1e4).query("engine_power_w > 0 and gear > 1")
    speed = trace["shaft_speed_rad_per_s"]
    expected = fuel_gps(np.column_stack([speed * 30 / np.pi, trace["engine_power_w"] / speed]))
    assert trace["gps"][~np.isnan(expected)].sum() == pytest.approx(np.nansum(expected), rel=0.01)
    assert np.isnan(expected).mean() < 0.05


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.2, 1.2, 0.2, 1.2", "0.0002, 0.0012, 0.0002, 0.0012", "outside 10% to 60%"),
        ("[engine.map]", "gearbox.ratios = [1, 2, 3, 4, 5, 6]\n[engine.map]", "must fall from the first gear"),
        ("0, 100, 0, 100", "0, 100, -9, 0", "each with a torque above 0"),
    ],
)
def test_an_impossible_car_is_refused(tmp_path, old, new, message):
    (tmp_path / "car.toml").write_text(LINEAR.replace(old, new))
    with pytest.raises(InputError, match=message):
        wattsplit.simulate(tmp_path / "car.toml")


def test_a_truck_s_strategy_is_refused_with_those_that_suit():
    assert "a-ecms, ecms, rl-ecms, rule" in cli("simulate", "--vehicle", "p2-car", "--strategy", "pid", status=2).stderr
