"""The closed loop that calibrates and judges, beside SUMO's IDM behind a leader with the same recorded speeds."""

import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from wattsplit.controller.following import load_following
from wattsplit.learn.following.closed_loop import Course
from wattsplit.learn.following.pairs import DT_S, Pair

PAIRS, STEPS = 100, 1200
LEAD_MPS = 9 + 4 * np.sin(np.arange(STEPS) * DT_S / 7)


def sumo_steps_per_s(folder):
    """Each pair has a road of its own. Only the stepping is timed."""
    libsumo, sumo = pytest.importorskip("libsumo"), pytest.importorskip("sumo")
    nodes = (
        f'<node id="{end}{at}" x="{x}" y="{20 * at}"/>' for at in range(PAIRS) for end, x in (("a", 0), ("b", 3e3))
    )
    edges = (f'<edge id="e{at}" from="a{at}" to="b{at}" speed="30"/>' for at in range(PAIRS))
    cars = (
        f'<vehicle id="{role}{at}" type="idm" depart="0" departPos="{x}" departSpeed="9">'
        f'<route edges="e{at}"/></vehicle>'
        for at in range(PAIRS)
        for role, x in (("lead", 40), ("own", 10))
    )
    (folder / "n.xml").write_text(f"<nodes>{''.join(nodes)}</nodes>")
    (folder / "e.xml").write_text(f"<edges>{''.join(edges)}</edges>")
    (folder / "r.xml").write_text(f'<routes><vType id="idm" carFollowModel="IDM"/>{"".join(cars)}</routes>')
    netconvert = Path(sumo.SUMO_HOME, "bin", "netconvert")
    subprocess.run([netconvert, "-n", "n.xml", "-e", "e.xml", "-o", "net.xml"], cwd=folder, check=True)
    libsumo.start(["sumo", "-n", str(folder / "net.xml"), "-r", str(folder / "r.xml"), "--step-length", str(DT_S)])
    libsumo.simulationStep()
    names = [(f"lead{at}", f"own{at}") for at in range(PAIRS)]
    started = time.process_time()
    for speed_mps in LEAD_MPS.tolist():
        for lead, _ in names:
            libsumo.vehicle.setSpeed(lead, speed_mps)
        libsumo.simulationStep()
        gaps_m = [libsumo.vehicle.getLeader(own, 100)[1] for _, own in names]
    elapsed_s = time.process_time() - started
    libsumo.close()
    assert 0 < min(gaps_m) <= max(gaps_m) < 40
    return PAIRS * STEPS / elapsed_s


@pytest.mark.benchmark(timer=time.process_time)
@pytest.mark.parametrize("name", ["idm", "imitation"])
def test_closed_loop(benchmark, capsys, tmp_path, name):
    course = Course([Pair("", "", np.full(STEPS, 20.0), LEAD_MPS, LEAD_MPS)] * PAIRS)
    driven = benchmark.pedantic(course.drive, (load_following().law(name), {}), rounds=7, warmup_rounds=1)
    assert 0 < driven.gap_m.min() <= driven.gap_m.max() < 40
    ours, theirs = PAIRS * STEPS / benchmark.stats.stats.min, sumo_steps_per_s(tmp_path)
    benchmark.extra_info["ratio"] = ours / theirs
    with capsys.disabled():
        print(f"\n{name}: {ours:,.0f} steps/s; SUMO's IDM {theirs:,.0f}; {ours / theirs:.1f} times")
