"""The bus forecast's speed and accuracy, and the e-bus. Run with -s for the figures of the manual."""

import os
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from support import cli, shared

import wattsplit
from wattsplit.learn.bus.auxiliary import GRID_C
from wattsplit.learn.bus.climate import QUANTILES, fit_climate
from wattsplit.learn.bus.days import Days
from wattsplit.learn.bus.environment import MEASURED
from wattsplit.learn.bus.forecast import forecast
from wattsplit.learn.bus.model import Outlook
from wattsplit.learn.bus.training import train_bus
from wattsplit.sim import loop
from wattsplit.sim.case import make_case

DRAWS = 20_000


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bus")
    train_bus(out=folder)
    return folder


@pytest.fixture(scope="module")
def zurich():
    log, weather = shared("bus/ztbus_metaData.csv"), shared("weather/zurich_hourly_2011-2020.csv")
    options = {"timezone": "Europe/Zurich", "settings": {"body.mass_kg": 19_000}}
    return train_bus(log, test_from="2022-01-01", weather=weather, **options)


def timetable(buses):
    """Twenty trips a bus, as in the paper, and no two buses alike."""
    rows = [
        (f"{minute // 60}:{minute % 60:02}", f"{bus % 2 + 1} {'down' if trip % 2 else 'up'}", bus)
        for bus in range(buses)
        for trip in range(20)
        for minute in [300 + bus + 45 * trip + 60 * (trip > 9)]
    ]
    return pd.DataFrame(rows, columns=["departure", "line", "bus"])


def whole_process(benchmark, label, *args, rounds=3):
    """CPU time too, which other work on the machine disturbs less."""
    cpu_s = []

    def run():
        before = sum(os.times()[2:4])
        cli(*args)
        cpu_s.append(sum(os.times()[2:4]) - before)

    benchmark.pedantic(run, rounds=rounds)
    print(f"\n{label}: {min(cpu_s):.1f} s of CPU, {benchmark.stats['min']:.1f} s of wall time")


def side_by_side(benchmark, ours, theirs):
    """The least CPU time of each, in turns."""
    times = []

    def run():
        marks = [time.process_time()] + [(each(), time.process_time())[1] for each in (ours, theirs)]
        times.append(np.diff(marks))

    benchmark.pedantic(run, rounds=7)
    return np.min(times, axis=0)


def test_one_trip(benchmark, simulated):
    whole_process(
        benchmark, "One trip", "forecast", simulated, "--line", "2 up", "--date", "2023-01-16", "--time", "7:30"
    )


@pytest.mark.parametrize("dated", [False, True])
def test_a_year_for_100_buses(benchmark, simulated, tmp_path, dated):
    day, dates = timetable(100), pd.DataFrame({"date": pd.date_range("2023-01-01", "2023-12-31")})
    (dates.merge(day, how="cross") if dated else day).to_csv(tmp_path / "schedule.csv", index=False)
    span = () if dated else ("--date", "2023-01-01", "--until", "2023-12-31")
    label = "A year from 730,000 dated rows" if dated else "A year from a day's schedule"
    whole_process(benchmark, label, "forecast", simulated, "--schedule", tmp_path / "schedule.csv", *span)


@pytest.mark.parametrize("count", [46_675, 670_000])
def test_training(benchmark, simulated, tmp_path, count):
    log = pd.read_csv(simulated / "simulated-log.csv")
    copy, row = np.divmod(np.arange(count), len(log))
    log = log.iloc[row].assign(bus=lambda each: each["bus"] + "-" + copy.astype(str))
    log["energy_kWh"] *= np.random.default_rng(0).normal(1, 0.02, count)
    log.to_csv(tmp_path / "log.csv", index=False, float_format="%.6g")
    whole_process(benchmark, f"Training on {count:,} trips", "train", "bus", tmp_path / "log.csv", rounds=1)


def numpy_days(days, outlook, random):
    """The same Monte Carlo as one would write it with NumPy: each day's deepest discharge, without a break."""
    curve, anomalies = outlook.model.auxiliary.curve, outlook.model.environment.anomalies
    trips, errors = days.trips, days.errors
    anomaly_k = np.interp(random.random((DRAWS, 1)), QUANTILES, anomalies[trips["doubt"][0]])
    off_w, on_w, chance = (
        np.interp(trips["temperature_c"] + anomaly_k, GRID_C, each)
        for each in (curve.off_w, curve.on_w, curve.chances[0])
    )
    error = random.normal(0, np.sqrt(errors.day + errors.duty), (DRAWS, 1))
    error = error + trips["deviation"] * random.standard_normal((DRAWS, len(trips)), np.float32)
    power_w = np.where(random.random((DRAWS, 1)) < chance, on_w, off_w)
    used_j = np.cumsum(trips["fixed_j"] + trips["duration_s"] * power_w + trips["usual_j"] * error, axis=1)
    return (used_j - np.minimum.accumulate(used_j.clip(max=0), axis=1)).max(axis=1)


def test_monte_carlo_beside_numpy(benchmark, simulated, tmp_path):
    timetable(1).to_csv(tmp_path / "day.csv", index=False)
    result, random = forecast(simulated, schedule=tmp_path / "day.csv", date="2023-01-16"), np.random.default_rng(0)
    days = Days(result.outlook, result.summary["model"])

    def ours():
        return days.draw(np.zeros(DRAWS, int), random.random(DRAWS), random.standard_normal(DRAWS), random)["deepest_j"]

    def theirs():
        return numpy_days(days, result.outlook, random)

    assert np.quantile(ours(), [0.1, 0.99]) == pytest.approx(np.quantile(theirs(), [0.1, 0.99]), rel=0.02)
    our_s, their_s = side_by_side(benchmark, ours, theirs)
    print(f"\nMonte Carlo: {DRAWS / our_s:,.0f} days/s, {their_s / our_s:.1f} times NumPy's")


def test_e_bus_beside_fastsim(benchmark):
    import fastsim

    case, car = make_case("e-bus", "bus-day"), fastsim.Vehicle.from_resource("2022_Renault_Zoe_ZE50_R135.yaml")
    car.set_save_interval(None)
    cycle, steps = fastsim.Cycle.from_resource("udds.csv"), loop.run(case)["steps"]
    ready = [fastsim.SimDrive(car, cycle) for _ in range(7)]
    our_s, their_s = side_by_side(benchmark, lambda: loop.run(case), lambda: ready.pop().run_once())
    ours, theirs = steps / our_s, (cycle.len() - 1) / their_s
    print(f"\ne-bus: {ours:,.0f} steps/s, {ours / theirs:.0f} times the {theirs:,.0f} of FASTSim's battery car")


def test_accuracy_beside_boosting_and_hindsight(benchmark, zurich):
    model, pair, held, learned = zurich.model, zurich.model.chosen, zurich.measured.trips, zurich.lesson.given.trips

    def inputs(trips):
        return np.column_stack([trips.temperature_c, trips.passengers, trips.pace_s_per_m, trips.local_s % 86_400])

    def mape(forecast_j):
        return f"{np.mean(abs(forecast_j / held.energy_j - 1)):.1%}"

    boosting = benchmark.pedantic(
        HistGradientBoostingRegressor().fit, (inputs(learned), learned.energy_j / learned.distance_m)
    )
    for name, each in (("measured", zurich.measured), ("generated", zurich.generated)):
        theirs_j = boosting.predict(inputs(each.trips)) * held.distance_m
        print(f"\nMAPE, {name} inputs: {mape(each.energy_j(pair))}; boosting {mape(theirs_j)}")
    typical = replace(zurich.generated.given, doubt=np.full(len(held), MEASURED))
    print(f"At the climate's mean temperature: {mape(Outlook(model, typical).energy_j(pair))}")
    climate = fit_climate(held.start_s + held.duration_s / 2, held.temperature_c)
    knowing = replace(model, environment=replace(model.environment, climate=climate, sensor_offset_k=0.0))
    hindsight = Outlook(knowing, knowing.environment.complete(held.planned()))
    print(f"With 2022's own climate: {mape(hindsight.energy_j(pair))}")
    print(f"2022 was {np.mean(held.temperature_c - typical.trips.temperature_c):+.1f} K off the climate")


def test_risk_against_the_days_of_2022(benchmark, zurich):
    days, random = Days(zurich.generated, zurich.model.chosen), np.random.default_rng(0)
    true_j = np.add.reduceat(zurich.generated.trips.energy_j[days.order], days.duties["first"])
    duty = np.repeat(np.arange(len(true_j)), 2000)
    drawn = benchmark.pedantic(days.draw, (duty, random.random(len(duty)), random.standard_normal(len(duty)), random))
    for risk in (0.1, 0.01, 0.001):
        above = true_j > np.quantile(drawn["total_j"].reshape(-1, 2000), 1 - risk, axis=1)
        print(f"\nRisk {risk:.1%}: exceeded on {above.sum()} of {len(above)} days")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"ambient_c": -5},
        {"ambient_c": -5, "passengers": 60, "rolling_coefficient": 0.01},
        {"ambient_c": -5, "diesel_heater": True},
        {"ambient_c": 38, "sun_w": 8000},
    ],
)
def test_the_reserve(benchmark, settings):
    free = wattsplit.simulate("e-bus", "bus-day", settings=settings | {"limit_aux": False, "soc_min": 0.01}).summary
    run = benchmark.pedantic(wattsplit.simulate, ("e-bus", "bus-day"), {"trace": True, "settings": settings})
    first, later = (run.trace["arrival_soc"][run.trace["time_s"] >= each].iloc[0] for each in (1, 3600))
    unlimited = f"stranded at {free['distance_km']:.0f} km" if free["stranded"] else f"{free['soc_end']:.1%}"
    ours = f"{run.summary['soc_end']:.1%} | {first:.1%} | {later:.1%} | {run.summary['cabin_error_k']:.0f} K"
    print(f"\n| {settings} | {unlimited} | {ours} |")
