"""A learned policy in generated traffic, beside SUMO stepping one controlled car through an empty network."""

import time

import pytest
from support import cli, shared

import wattsplit
from wattsplit.sim.eco.sumo_session import Trips, open_session

EPISODES, ROUNDS = 100, 5


def sumo_steps_per_s(session, episode):
    """Only what any controller must ask of SUMO at each step: no powertrain, policy or shield."""
    vehicle, name = session.sumo.vehicle, session.depart(episode, glosa=False)
    steps, start = 0, time.process_time()
    while name not in session.sumo.simulation.getArrivedIDList():
        vehicle.getSpeed(name), vehicle.getLeader(name, 200), vehicle.getNextTLS(name)
        vehicle.setSpeed(name, 13.0)
        session.sumo.simulationStep()
        steps += 1
    return steps / (time.process_time() - start)


@pytest.mark.parametrize("policy", ["cruise", "ppo", "ppo-flat"])
def test_steps_per_second(benchmark, capsys, policy):
    pytest.importorskip("libsumo")
    steps = wattsplit.drive("mixed", policy, EPISODES).trace["travel_time_s"].sum() * 10
    rates = []
    with open_session(Trips(shared("signals/bologna_acosta/run.sumocfg"), alone=True), 0.1, 300) as session:

        def between_rounds():
            rates.append(sumo_steps_per_s(session, len(rates)))

        benchmark.pedantic(wattsplit.drive, ("mixed", policy, EPISODES), setup=between_rounds, rounds=ROUNDS)
    ours = steps / benchmark.stats["min"]
    with capsys.disabled():
        print(f"\n{policy}: {ours:,.0f} steps/s, {ours / max(rates):.1f} times SUMO's {max(rates):,.0f}")


@pytest.mark.parametrize("episodes", [200, 2000])
def test_warm_process(benchmark, episodes):
    benchmark.pedantic(cli, ("drive", "--episodes", episodes), rounds=2, warmup_rounds=1)
