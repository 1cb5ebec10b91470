"""Fleets for the eco-driving tests."""

from wattsplit.sim.eco.drivers import driver_named
from wattsplit.sim.eco.fleet import Fleet
from wattsplit.sim.eco.scenarios import JUDGING, SCENARIOS, VEHICLE, Episodes, eco_cases, generate_road

_CASES = {}


def episodes_of(scenario, policy, **settings):
    kind, strategy = SCENARIOS[scenario], driver_named(policy).strategy
    if (scenario, strategy) not in _CASES:
        road = generate_road(kind, 0, JUDGING)
        _CASES[scenario, strategy] = eco_cases(VEHICLE, road, {policy: strategy}, kind.traffic)[policy]
    return Episodes(_CASES[scenario, strategy].with_values(settings), kind.length_m)


def fleet_of(scenario, policy, **settings):
    driver = driver_named(policy)
    return Fleet(episodes_of(scenario, policy, **settings), driver.policy, driver.outside)
