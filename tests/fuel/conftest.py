"""A made-up engine whose fuel is known exactly: 1 L/h, and 0.03 L/h for each rpm at full load."""

from types import SimpleNamespace

import can
import numpy as np
import pandas as pd
import pytest

import wattsplit

LOAD, RPM, SPEED, FUEL = "engine_load [%]", "engine_speed [rpm]", "speed [km/h]", "fuel_rate [L/h]"


def drive(trip, seconds=400, size=1.0):
    """At J1939's resolutions."""
    random = np.random.default_rng(trip)

    def wander(low, high):
        return np.round(np.interp(np.arange(seconds) / 8, np.arange(seconds), random.uniform(low, high, seconds)))

    load, rpm, speed = wander(0, 100), wander(600, 1800), wander(0, 90)
    fuel = np.round(size * (1 + 0.0003 * load * rpm) * 20) / 20
    return pd.DataFrame({"trip": trip, "time_s": range(seconds), LOAD: load, RPM: rpm, SPEED: speed, FUEL: fuel})


def messages(table, rate_hz=2, speed_from=0x00):
    """Packed by hand, so that the product's DBC is tested too. NaN is sent as "not available"."""

    def word(value, step, size=2):
        return b"\xff" * size if np.isnan(value) else round(value / step).to_bytes(size, "little")

    for time_s, load, rpm, speed, fuel in table[["time_s", LOAD, RPM, SPEED, FUEL]].itertuples(index=False):
        frames = {
            0x0CF00400: b"\xff" * 3 + word(rpm, 0.125),
            0x0CF00300: b"\xff" * 2 + word(load, 1, 1),
            0x0CFEF100 | speed_from: b"\xff" + word(speed, 1 / 256),
            0x18FEF200: word(fuel, 0.05),
            0x18FEEE00: b"",
        }
        for part in range(rate_hz):
            for identifier, data in frames.items():
                at = 1.7e9 + time_s + part / rate_hz
                yield can.Message(at, identifier, data=data.ljust(8, b"\xff"), channel="can0")


@pytest.fixture(scope="session")
def engine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuel")

    def save(*tables, name="trips.csv"):
        path = tmp_path_factory.mktemp("table") / name
        pd.concat(tables).to_csv(path, index=False)
        return path

    def log(frames, name="drive.log"):
        path = tmp_path_factory.mktemp("log") / name
        with can.Logger(path) as logger:
            for each in frames:
                logger.on_message_received(each)
        return path

    trips = save(*map(drive, range(1, 5)))
    training = wattsplit.train_fuel(trips, folder, baselines=False)
    names = {"LOAD": LOAD, "RPM": RPM, "SPEED": SPEED, "FUEL": FUEL}
    return SimpleNamespace(
        drive=drive, messages=messages, save=save, log=log, trips=trips, model=folder, training=training, **names
    )
