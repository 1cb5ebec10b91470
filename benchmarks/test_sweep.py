"""Sweeps as whole processes, on one core and on two."""

import time

import pytest
from support import cli


def sweep(tmp_path, *options):
    started = time.perf_counter()
    cli("sweep", "--random", "mass_kg=2e4:4e4", "--out", tmp_path / "runs.parquet", *options)
    return time.perf_counter() - started


@pytest.mark.parametrize(("route", "runs"), [("regional-35", 8000), ("highway-330", 1200)])
def test_two_cores_beside_one(benchmark, capsys, tmp_path, route, runs):
    sweep(tmp_path, "--route", route, "--draws", 1)
    options = ("--route", route, "--draws", runs, "--workers")
    one_s, two_s = sweep(tmp_path, *options, 1), benchmark.pedantic(sweep, (tmp_path, *options, 2), rounds=1)
    with capsys.disabled():
        print(f"\n{runs:,} runs of {route}: {one_s:.1f} s on one core, {two_s:.1f} s on two: {one_s / two_s:.2f} times")
