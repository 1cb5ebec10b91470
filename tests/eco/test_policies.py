import numpy as np
import pytest
from eco_support import fleet_of

from wattsplit import InputError
from wattsplit.controller import new
from wattsplit.controller.eco.network import TRAINED, Policy, read_policy
from wattsplit.controller.eco.scenario import Scenario, Window, green_window, scenario_of
from wattsplit.controller.eco.surroundings import Light, Scene, StopLine
from wattsplit.inputs.model_file import pack_arrays, read_arrays
from wattsplit.learn.eco.reward import signal_penalty
from wattsplit.sim.eco.cost import Cost, Moment
from wattsplit.sim.eco.drivers import drive_episodes
from wattsplit.sim.eco.planner import Grid, plan
from wattsplit.sim.eco.scenarios import Episodes


@pytest.mark.parametrize(
    ("light", "gap_m", "expected"),
    [
        (Light.NONE, None, Scenario.FREE),
        (Light.NONE, 101, Scenario.FREE),
        (Light.NONE, 99, Scenario.FOLLOWING),
        (Light.GREEN, 20, Scenario.INTERSECTION),
    ],
)
def test_scenarios_switch_as_in_equation_7(light, gap_m, expected):
    scene = new(Scene, lead_present=gap_m is not None, lead_gap_m=gap_m or 0)
    scene.lines[0].light = light
    assert scenario_of(scene) == expected


@pytest.mark.parametrize(
    ("light", "wait_s", "green_s", "low_mps", "high_mps"),
    [
        (Light.RED, 30, 20, 300 / 50, 300 / 30),
        (Light.RED, 5, 20, 300 / 25, 15),
        (Light.GREEN, 0, 21, 300 / 21, 15),
        (Light.GREEN, 0, 19, 300 / 79, 300 / 59),  # just out of reach: the next green, k = 1
        (Light.NONE, 0, 0, 0, 15),
    ],
)
def test_green_window_of_a_line_300_m_ahead(light, wait_s, green_s, low_mps, high_mps):
    line, window = (
        new(StopLine, light=light, line_m=300, wait_s=wait_s, green_s=green_s, closed_s=40, open_s=20),
        new(Window),
    )
    green_window(line, 15.0, window)
    assert (window.low_mps, window.high_mps) == pytest.approx((low_mps, high_mps))


def test_signal_reward_has_the_five_pieces_of_equation_36():
    speeds = np.array([10 + np.e, 10.5, 8, 5.5, 6 - np.e])
    assert signal_penalty(speeds, 6, 10) == pytest.approx([3, 0.25, 0, 0.25, 3])


@pytest.mark.parametrize(("offset_s", "late_s"), [(0, 0), (25, 25 + 2.5 - 10), (-25, 35 + 2.5 - 10)])
def test_lateness_counts_the_wait_for_the_green_that_can_be_reached(offset_s, late_s):
    now = Moment(np.zeros(1), np.zeros(1), np.full(1, 10.0))
    assert now.lateness_s(
        10.0, [{"place_m": 100, "cycle_s": 60, "green_s": 30, "offset_s": offset_s}]
    ) == pytest.approx(late_s)


@pytest.fixture(scope="module")
def cruise():
    return drive_episodes(fleet_of("mixed", "cruise"), 60)


@pytest.mark.parametrize("policy", ["window", *TRAINED])
def test_shipped_policies_save_fuel_in_about_the_same_time(cruise, policy):
    seen = drive_episodes(fleet_of("mixed", policy), 60)
    assert seen["fuel_corrected_kg"].sum() < 0.93 * cruise["fuel_corrected_kg"].sum()
    assert seen["travel_time_s"].sum() < 1.04 * cruise["travel_time_s"].sum()


def test_an_episode_does_not_depend_on_the_others_in_its_fleet(cruise):
    fleet = fleet_of("mixed", "cruise")
    fleet.start(np.array([41]))
    fleet.run(10**5)
    assert fleet.states["engine"]["used_kg"][0, 0] == cruise["fuel_kg"][41]


def test_the_plan_costs_less_than_any_policy():
    fleets = {name: fleet_of("intersection", name) for name in ("dp", "cruise", "window", "ppo")}
    for fleet in fleets.values():
        fleet.episodes = Episodes(fleet.episodes.case, 1000.0)
    plans = [plan(fleets["dp"], 0, Cost(fleets["dp"].parameters), Grid(15, 1.5))]
    seen = {name: drive_episodes(fleet, 1, plans if name == "dp" else ()) for name, fleet in fleets.items()}
    assert seen["cruise"]["stops"] > 0
    assert min(seen, key=lambda name: seen[name]["cost_g"]) == "dp"


@pytest.mark.parametrize(
    ("header", "weights", "message"),
    [
        ({"kind": "zones"}, None, "not an eco-driving policy"),
        ({"features": ["speed"]}, None, "Train it again"),
        ({"layered": False}, None, "damaged"),
        ({}, np.nan, "damaged"),
    ],
)
def test_a_bad_policy_file_is_refused(tmp_path, header, weights, message):
    path, shipped = tmp_path / "policy.npz", read_policy("ppo")
    path.write_bytes(Policy(True, shipped.weights * (weights or 1)).to_bytes("test"))
    stored, arrays = read_arrays(path)
    path.write_bytes(pack_arrays(stored | header, arrays))
    with pytest.raises(InputError, match=message):
        read_policy(path)
