from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

EXTRAS = {"cluster": "distributed", "ecu": "unicorn", "mdf": "asammdf", "rl": "stable_baselines3", "sumo": "libsumo"}


def pytest_runtest_setup(item):
    for extra, module in EXTRAS.items():
        if item.get_closest_marker(extra) and not find_spec(module):
            pytest.skip(f"needs the {extra} extra")
