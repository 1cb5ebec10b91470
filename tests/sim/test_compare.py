import pytest
from support import cli, cli_json

import wattsplit


def by_strategy(result):
    return {run["strategy"]: run for run in result.summary["runs"]}


def test_each_run_is_that_of_simulate_beside_its_optimum():
    routes = ("--route", "regional-35", "--route", "hwfet")
    result = cli_json("compare", *routes, "--strategy", "pid", "--strategy", "optimum")
    runs = result["runs"]
    order = [("regional-35", "pid"), ("regional-35", "optimum"), ("hwfet", "pid"), ("hwfet", "optimum")]
    assert [(run["route"], run["strategy"]) for run in runs] == order
    assert runs[2].items() >= wattsplit.simulate(route="hwfet", strategy="pid", gap=True).summary.items()
    assert runs[1].items() >= wattsplit.simulate(strategy="optimum").summary.items()
    assert runs[0]["gap_to_optimum"] > runs[1]["gap_to_optimum"] == 0
    assert runs[0]["fuel_normalised"] == 1
    assert runs[1]["fuel_normalised"] == runs[1]["fuel_kg"] / runs[0]["fuel_kg"]
    assert runs[3]["fuel_corrected_normalised"] == runs[3]["fuel_corrected_kg"] / runs[2]["fuel_corrected_kg"]
    gaps, overall = [run["gap_to_optimum"] for run in runs[::2]], result["strategies"]["pid"]
    assert (overall["gap_to_optimum"], overall["worst_gap_to_optimum"]) == pytest.approx((sum(gaps) / 2, max(gaps)))
    assert overall["fuel_kg"] == runs[0]["fuel_kg"] + runs[2]["fuel_kg"]


def test_by_default_every_built_in_strategy_runs():
    assert by_strategy(wattsplit.compare(routes="hwfet")).keys() >= {"load-follower", "pid", "heuristic", "optimum"}


def test_draining_the_battery_saves_raw_fuel_but_cannot_pass_the_optimum(tmp_path):
    (tmp_path / "drain.toml").write_text("version = 1\nstrategy.soc_ref = 0.05\nstrategy.soc_gain_per_s = 0.01\n")
    runs = by_strategy(wattsplit.compare(routes="hwfet", strategies=["heuristic", f"heuristic@{tmp_path}/drain.toml"]))
    held, drained = runs["heuristic"], runs["heuristic@drain"]
    assert drained["fuel_kg"] < 0.1 * held["fuel_kg"]
    assert drained["fuel_corrected_kg"] > 0.9 * held["fuel_corrected_kg"]
    assert drained["gap_to_optimum"] >= 0


def test_a_setting_goes_to_the_strategies_that_have_it():
    def fuel(**settings):
        result = wattsplit.compare(routes="hwfet", strategies=["pid", "load-follower"], settings=settings)
        return [run["fuel_kg"] for run in result.summary["runs"]]

    usual, changed = fuel(), fuel(kp_w=3e6)
    assert changed[0] != usual[0]
    assert changed[1] == usual[1]
    with pytest.raises(wattsplit.InputError, match="unknown key kp_x"):
        fuel(kp_x=1)


def test_routes_of_one_name_stay_apart(tmp_path):
    for folder, speed in (("a", 40), ("b", 80)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "road.csv").write_text(f"time_s,speed_kmh\n0,{speed}\n300,{speed}\n")
    runs = wattsplit.compare(routes=sorted(tmp_path.glob("*/road.csv")), strategies="pid").summary["runs"]
    assert [(run["route"], run["fuel_normalised"]) for run in runs] == [("road.csv #1", 1), ("road.csv #2", 1)]


def test_starving_is_flagged():
    text = cli("compare", "--route", "us06", "--strategy", "pid", "--set", "discharge_power_w=3e4").stdout
    assert "starved" in text


def test_a_stranded_run_fails_and_is_not_ranked():
    empty = ("--set", "tank_kg=0", "--set", "energy_j=2e7")
    result = cli_json("compare", "--route", "hwfet", "--strategy", "pid", *empty, status=1)
    assert result["runs"][0]["stranded"]
    assert result["runs"][0]["fuel_corrected_normalised"] is None
    assert result["strategies"]["pid"]["gap_to_optimum"] is None


def test_a_bad_strategy_is_refused_with_a_suggestion():
    assert "Did you mean pid?" in cli("compare", "--strategy", "heuristic", "--strategy", "pdi", status=2).stderr
