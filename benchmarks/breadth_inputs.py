"""Generated inputs for the benchmarks, in any size. Nothing was tuned to them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.append(str(Path(__file__).parent.parent / "tests"))  # the benchmarks that lend their inputs import from there


def _wattsplit(*arguments):
    subprocess.run([sys.executable, "-m", "wattsplit", *map(str, arguments)], check=True, capture_output=True)


def _drive(path, length_km, seed=0):
    random, time_s = np.random.default_rng(seed), np.arange(length_km * 50)
    waves = [np.sin(time_s / period + random.uniform(0, 6)) for period in (17, 71, 190, 90, 640)]
    speed = (20 + waves[0] + 2 * waves[1] + 2 * waves[2]) * np.minimum(time_s / 40, 1)
    table = {"time_s": time_s, "speed_mps": speed, "elevation_m": 400 + 25 * waves[3] + 120 * waves[4]}
    pd.DataFrame(table).to_csv(path, index=False, float_format="%.2f")


def _forest(path, scale):
    import skops.io
    from sklearn.ensemble import RandomForestRegressor

    x = np.random.default_rng(0).normal(size=(3000, 5))
    forest = RandomForestRegressor(round(10 * scale), max_depth=8, random_state=0)
    skops.io.dump(forest.fit(x, np.sin(x[:, 0]) + x[:, 1] * x[:, 2]), path)


def _fuel_log(path, scale):
    from test_fuel import table

    table(max(round(37 * scale), 5), 1800 if scale >= 1 else 1340, 3).to_csv(path, index=False)


def _schedule(path, scale):
    from test_bus import timetable

    timetable(round(10 * scale)).to_csv(path, index=False)


def make_input(name, scale, folder):
    """Its path. A scale of 1 is the usual size."""
    suffix, make = {
        "route": (".csv", lambda path: _drive(path, 300 * scale)),
        "other_route": (".csv", lambda path: _drive(path, 300 * scale, seed=1)),
        "big_tank": (".toml", lambda path: path.write_text("version = 1\nfuel_cell.tank_kg = 400\n")),
        "trip": (".csv", lambda path: _drive(path, 30 * scale)),
        "log": (".blf", lambda path: _wattsplit("hil", "--route", make_input("trip", scale, folder), "--log", path)),
        "export": ("", lambda path: _wattsplit("export", "--steps", round(1000 * scale), "--out", path)),
        "forest": (".skops", lambda path: _forest(path, scale)),
        "fuel_log": (".csv", lambda path: _fuel_log(path, scale)),
        "fuel_model": (
            "",
            lambda path: _wattsplit("train", "fuel", "simulated-truck", "--no-baselines", "--out", path),
        ),
        "bus_model": ("", lambda path: _wattsplit("train", "bus", "--out", path)),
        "schedule": (".csv", lambda path: _schedule(path, scale)),
    }[name]
    path = folder / f"{name}-{1 if name.endswith('_model') else round(10 * scale)}{suffix}"
    if not path.exists():
        make(path)
    return path


if __name__ == "__main__":
    print(make_input(sys.argv[1], float(sys.argv[2]), Path(sys.argv[3])))
