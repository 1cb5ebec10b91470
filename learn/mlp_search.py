"""Fitting a scikit-learn MLP regressor, and searching its hyperparameters on groups that it did not learn from."""

import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GroupShuffleSplit
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from wattsplit.inputs.errors import InputError

MAX_LAYERS = 3
VALIDATION_SHARE = 0.3


@dataclass(frozen=True)
class MlpSettings:
    """`epochs` are iterations for lbfgs, which has no learning rate or batches. `alpha` weighs the L2 penalty."""

    hidden: tuple[int, ...]
    activation: str = "relu"
    solver: str = "adam"
    learning_rate: float = 1e-3
    alpha: float = 1e-4
    batch_size: int = 200
    epochs: int = 200


@dataclass(frozen=True)
class MlpSearch:
    """Each trial is its settings and its `loss`, which is None if it diverged. The first is the starting point."""

    best: MlpSettings
    loss: float
    trials: list[dict[str, Any]]


def fit_mlp(settings: MlpSettings, x: np.ndarray, y: np.ndarray, seed: int = 0) -> TransformedTargetRegressor:
    """With inputs and target standardised, in a form that `export_model` takes."""
    network = MLPRegressor(
        hidden_layer_sizes=settings.hidden,
        activation=settings.activation,
        solver=settings.solver,
        learning_rate_init=settings.learning_rate,
        alpha=settings.alpha,
        batch_size=min(settings.batch_size, len(x)),
        max_iter=settings.epochs,
        random_state=seed,
    )
    model = TransformedTargetRegressor(make_pipeline(StandardScaler(), network), transformer=StandardScaler())
    # One thread is the quickest for small layers, and gives the same sums whatever the number of cores.
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(x, y)


def search_mlp(
    x: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    start: MlpSettings,
    trials: int = 20,
    seed: int = 0,
    *,
    loss: Callable[[np.ndarray, np.ndarray], float] = root_mean_squared_error,
    max_rows: int = 30_000,
    fit: Callable[[MlpSettings, np.ndarray, np.ndarray, int], Any] = fit_mlp,
) -> MlpSearch:
    """Search layers, units, optimiser, learning rate and penalty, from `start`; the other settings stay.

    Give training rows only. Three tenths of the groups are held out, and `loss(true, predicted)` on them decides.
    Each side is thinned to `max_rows`. `fit` returns something with `predict`.
    """
    import optuna

    if trials < 1 or len(np.unique(groups)) < 2:
        raise InputError("A search needs at least one trial, and two trips, days or vehicles to split between.")
    random = np.random.default_rng(seed)
    sides = next(GroupShuffleSplit(1, test_size=VALIDATION_SHARE, random_state=seed).split(x, groups=groups))
    learn, judge = (np.sort(random.permutation(rows)[:max_rows]) for rows in sides)
    widest = max(64, *start.hidden)
    tried: list[tuple[MlpSettings, float]] = []

    def objective(trial: optuna.Trial) -> float:
        settings = start
        if tried:
            layers = range(trial.suggest_int("layers", 1, max(MAX_LAYERS, len(start.hidden))))
            settings = replace(
                start,
                hidden=tuple(trial.suggest_int(f"units_{at}", 4, widest, log=True) for at in layers),
                solver=trial.suggest_categorical("solver", ["adam", "lbfgs", "sgd"]),
                learning_rate=trial.suggest_float("learning_rate", 1e-4, 3e-2, log=True),
                alpha=trial.suggest_float("alpha", 1e-6, 10.0, log=True),
            )
        try:
            with np.errstate(all="ignore"):
                value = float(loss(y[judge], fit(settings, x[learn], y[learn], seed).predict(x[judge])))
        except ValueError:  # how scikit-learn reports weights that diverged
            value = np.inf
        tried.append((settings, value if np.isfinite(value) else np.inf))
        return tried[-1][1]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=max(4, trials // 3))
    optuna.create_study(sampler=sampler).optimize(objective, n_trials=trials)
    best, least = min(tried, key=lambda each: each[1])
    if not np.isfinite(least):
        raise InputError("No network of the search could be fitted. Check the data for values that are not finite.")
    return MlpSearch(best, least, [asdict(s) | {"loss": v if np.isfinite(v) else None} for s, v in tried])
