import pytest
from support import cli_json, shared


@pytest.mark.parametrize("strategy", ["load-follower", "pid", "heuristic"])
def test_hil_and_simulate_give_identical_traces(tmp_path, strategy):
    common = ("--route", shared("routes/tum_truckerrunde.csv"), "--strategy", strategy)
    simulated = cli_json("simulate", *common, "--trace", tmp_path / "simulate.csv")
    on_bus = cli_json("hil", *common, "--trace", tmp_path / "hil.csv")
    assert (tmp_path / "hil.csv").read_bytes() == (tmp_path / "simulate.csv").read_bytes()
    assert {key: on_bus[key] for key in simulated} == simulated
    assert on_bus["interface"] == "virtual"
    assert on_bus["frames"] > 6 * on_bus["steps"] > 600_000
