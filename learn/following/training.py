"""`train following` from end to end: learn, calibrate, and judge on other drivers."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from wattsplit.controller.following import BASELINES, Following, Style, idm
from wattsplit.controller.settings import settings_of
from wattsplit.inputs.errors import require
from wattsplit.learn.following.calibrate import Fit, calibrate
from wattsplit.learn.following.closed_loop import Course, Driven
from wattsplit.learn.following.episodes import make_episodes
from wattsplit.learn.following.pairs import DT_S, HISTORY_S, Pair
from wattsplit.learn.following.split import split
from wattsplit.learn.following.styles import NAMES, TRAITS, Histories, cluster, fit_spacing

log = logging.getLogger(__name__)

STYLE_FIELDS = tuple(settings_of(Style))
_RESAMPLES = 2000


@dataclass(frozen=True, eq=False)
class FollowingTraining:
    following: Following
    summary: dict[str, Any]
    course: Course
    driven: dict[str, Driven]
    traits: np.ndarray  # of the training histories
    caution: np.ndarray
    curves: dict[str, list[float]]


def train_following(
    pairs: Sequence[Pair], tests: Sequence[Pair] = (), *, fold: int = 0, iterations: int = 200, seed: int = 0
) -> FollowingTraining:
    """Without `tests`, one fold of the drivers is held out. The judged drivers shape nothing."""
    training, judged = split(pairs, tests, fold)
    require("torch", "rl")
    from wattsplit.learn.following.imitate import imitate
    from wattsplit.learn.following.objective import Weights

    with threadpool_limits(1):  # sums keep their order, so the number of cores does not change the result
        cleaned = Course([each.cleaned() for each in training])
        log.info("Calibrating the baselines on %d pairs.", len(training))
        fits = {name: calibrate(name, cleaned, np.random.default_rng(seed)) for name in BASELINES}
        spacing, episodes = fit_spacing(cleaned.pairs), make_episodes(training)
        traits = episodes.histories.traits()
        clusters = cluster(traits, seed)
        caution = clusters.caution(traits)
        imitation = imitate(episodes, spacing, caution, iterations, seed, Weights())

    def styles_of(histories: Histories) -> np.ndarray:
        return imitation.styles(histories.evidence(spacing), clusters.caution(histories.traits()))

    known = styles_of(episodes.histories)
    members = {name: caution == sign for name, sign in zip(NAMES, (-1, 1), strict=True) if (caution == sign).any()}
    named = {name: _by_field(known[rows].mean(axis=0)) for name, rows in members.items()}
    following = Following(imitation.network, spacing, named, {fit.section: fit.values for fit in fits.values()})

    course, styles = Course(judged), styles_of(Histories.of(judged))
    driven = {
        "imitation": course.drive(following.imitation, {"style": dict(zip(STYLE_FIELDS, styles.T, strict=True))}),
        **{name: fit.drive(course) for name, fit in fits.items()},
        "imitation-without-style": course.drive(following.imitation, {}),
        "idm-with-style": _idm_with_style(fits["idm"], cleaned, styles_of(Histories.of(training)), course, styles),
    }
    summary = {
        "models": _scores(course, driven, fits, seed),
        "recorded_jerk_rms_mps3": course.jerk_rms_mps3(Course([each.cleaned() for each in judged]).recorded[1]),
        "training": _extent(training),
        "judged": _extent(judged) | {"history_s": HISTORY_S, "on": "the test files" if tests else f"fold {fold}"},
        "styles": {
            name: named[name]
            | {"share": float(rows.mean())}
            | dict(zip(TRAITS, np.median(traits[rows], axis=0).tolist(), strict=True))
            for name, rows in members.items()
        },
        "silhouette": clusters.silhouette,
        "judged_pairs": [
            {"pair": pair.name, "driver": pair.driver, "style": _by_field(style)}
            for pair, style in zip(judged, styles, strict=True)
        ],
        "iterations": iterations,
        "seed": seed,
    }
    return FollowingTraining(following, summary, course, driven, traits, caution, imitation.curves)


def _by_field(style: np.ndarray) -> dict[str, float]:
    return dict(zip(STYLE_FIELDS, style.round(3).tolist(), strict=True))


def _extent(pairs: Sequence[Pair]) -> dict[str, Any]:
    drivers = len({each.driver for each in pairs})
    return {"pairs": len(pairs), "drivers": drivers, "duration_s": round(sum(map(len, pairs)) * DT_S, 1)}


def _idm_with_style(fit: Fit, training: Course, known: np.ndarray, course: Course, styles: np.ndarray) -> Driven:
    """The IDM with its gaps scaled by the inferred spacing: what the history is worth without the network."""

    def drive(on: Course, spacing: np.ndarray) -> Driven:
        gaps = {name: fit.values[name] * np.exp(spacing) for name in ("headway_s", "standstill_m")}
        return on.drive(idm, {fit.section: fit.values | gaps}, fit.desired_speed_mps)

    share = min(
        np.linspace(0, 2, 21), key=lambda each: training.squared_errors_m2(drive(training, each * known[:, 0])).sum()
    )
    return drive(course, share * styles[:, 0])


def _scores(course: Course, driven: dict[str, Driven], fits: dict[str, Fit], seed: int) -> dict[str, Any]:
    """The interval of the ratio to the IDM comes from resampling the judged drivers."""
    drivers = np.unique([each.driver for each in course.pairs], return_inverse=True)[1]
    sums = {name: np.bincount(drivers, course.squared_errors_m2(each)) + 1e-12 for name, each in driven.items()}
    count = drivers.max() + 1
    draws = np.random.default_rng(seed).integers(count, size=(_RESAMPLES, count))
    models = {}
    for name, each in driven.items():
        ratios = sums[name][draws].sum(axis=1) / sums["idm"][draws].sum(axis=1)
        models[name] = course.scores(each) | {
            "gap_mse_to_idm": float(sums[name].sum() / sums["idm"].sum()),
            "gap_mse_to_idm_95": np.quantile(ratios, [0.025, 0.975]).tolist() if count >= 5 else None,
        }
        if name in fits:
            models[name]["parameters"] = fits[name].values | {"desired_speed_mps": fits[name].desired_speed_mps}
    return models
