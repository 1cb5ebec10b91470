"""Calibrates a strategy over routes with Optuna's tree-structured Parzen estimator."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from wattsplit.inputs.errors import CheckError, InputError
from wattsplit.inputs.route_model import Route
from wattsplit.inputs.settings import describe, toml_comment, toml_lines
from wattsplit.inputs.toml import VERSION
from wattsplit.sim.case import Case
from wattsplit.sim.compare import totals
from wattsplit.sim.loop import OnProgress
from wattsplit.sim.tune_score import Judge, Weights
from wattsplit.sim.tune_space import Axis

TRIALS, MAX_TRIALS = 300, 100_000


@dataclass(frozen=True)
class Tuning:
    """`summary` is what `wattsplit tune --json` prints; `toml` is the calibration file."""

    summary: dict[str, Any]
    toml: str

    @property
    def values(self) -> dict[str, Any]:
        """For the `settings` of `simulate`."""
        return self.summary["values"]


@contextmanager
def _quiet_optuna() -> Iterator[Any]:
    import optuna

    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            yield optuna
    finally:
        optuna.logging.set_verbosity(before)


def _totals(judges: Sequence[Judge], values: Mapping[str, Any]) -> dict[str, Any]:
    runs = [judge.score(values) for judge in judges]
    failed = [run["route"] for run in runs if run["failed"]]
    drift = max(abs(run["soc_end"] - run["soc_start"]) for run in runs)
    sums = {"score_kg": sum(run["score_kg"] for run in runs), **totals(runs, judges[0].case.vehicle.model.wording)}
    return sums | {"worst_soc_drift": drift, "failed_routes": failed}


def _toml(case: Case, summary: Mapping[str, Any]) -> str:
    weights = ", ".join(f"{name} {each:g}" for name, each in summary["weights"].items())
    vehicle = {key: each for key, each in summary["changed"].items() if not key.startswith("strategy.")}
    head = [
        "{strategy} on {vehicle}, tuned in simulation with {trials} trials and seed {seed}.".format(**summary),
        f"Routes: {', '.join(summary['routes'])}.",
        f"Weights: {weights}.",
        "Score: {before[score_kg]:.3f} kg before, {after[score_kg]:.3f} kg after.".format(**summary),
        *(f"Tuned with {key} = {each}." for key, each in vehicle.items()),
    ]
    notes = {key: describe(case.settings[key]) for key in summary["values"]}
    return "\n".join([f"version = {VERSION}", *map(toml_comment, head), *toml_lines(summary["values"], notes)]) + "\n"


def tune(
    case: Case,
    routes: Sequence[Route],
    axes: Sequence[Axis],
    weights: Weights,
    *,
    changed: Mapping[str, Any],
    trials: int = TRIALS,
    seed: int = 0,
    progress: OnProgress | None = None,
) -> Tuning:
    """The case's own values compete too, so the result is never worse. `changed` are those that the user gave.

    The search sees the case's values only if the user gave them. Defaults that came from it thus come out again.
    """
    if not 1 <= trials <= MAX_TRIALS:
        raise InputError(f"The number of trials is {trials}, outside 1 to {MAX_TRIALS}.")
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed is {seed}, outside 0 to {2**32 - 1}.")
    judges = [Judge(case.with_route(route), weights) for route in routes]
    start, tried = {axis.key: case.values[axis.key] for axis in axes}, []
    with _quiet_optuna() as optuna:
        sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True, n_startup_trials=max(trials // 6, 5))
        study = optuna.create_study(sampler=sampler)
        if start.keys() & changed.keys():
            study.enqueue_trial({name: each for axis in axes for name, each in axis.nearest(start[axis.key]).items()})
        for done in range(trials):
            trial = study.ask()
            values = {axis.key: axis.suggest(trial) for axis in axes}
            found = _totals(judges, values)
            study.tell(trial, found["score_kg"])
            tried.append((values, found))
            if progress:
                progress((done + 1) / trials)
    before = _totals(judges, start)
    best, after = min([(start, before), *tried], key=lambda each: each[1]["score_kg"])
    # A parameter that these routes never exercise would otherwise keep a random value.
    for key in (key for key in start if best[key] != start[key]):
        found = _totals(judges, best | {key: start[key]})
        if found["score_kg"] == after["score_kg"]:
            best, after = best | {key: start[key]}, found
    if after["failed_routes"]:
        raise CheckError(f"Every calibration tried was stranded or emptied the tank on {after['failed_routes'][0]}.")
    summary = {
        "vehicle": case.vehicle.name,
        "powertrain": case.vehicle.model.powertrain.name,
        "strategy": case.program.strategy.name,
        "routes": [f"{each.name}{' (generated)' if each.generated else ''}" for each in routes],
        "trials": trials,
        "seed": seed,
        "weights": asdict(weights),
        "ranges": {axis.key: [axis.low, axis.high] for axis in axes},
        "changed": dict(changed),
        "start": start,
        "values": {key: each for key, each in changed.items() if key.startswith("strategy.")} | best,
        "before": before,
        "after": after,
    }
    return Tuning(summary, _toml(case, summary))
