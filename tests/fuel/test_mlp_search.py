import numpy as np
import pytest

from wattsplit.inputs.errors import InputError
from wattsplit.learn.mlp_search import MlpSettings, fit_mlp, search_mlp

X = np.random.default_rng(0).uniform(-2, 2, (300, 2))
Y = np.abs(X[:, 0]) + X[:, 1] ** 2
GROUPS = np.arange(300) // 30
POOR = MlpSettings((1,), learning_rate=1e-5, epochs=30)


def test_the_search_beats_a_poor_start_and_repeats_with_its_seed():
    found = search_mlp(X, Y, GROUPS, POOR, trials=6, seed=1)
    assert found.trials[0]["hidden"] == (1,)
    assert found.loss < 0.5 * found.trials[0]["loss"]
    assert search_mlp(X, Y, GROUPS, POOR, trials=6, seed=1) == found


def test_no_group_is_on_both_sides():
    learnt, judged = set(), set()

    def fit(settings, x, y, seed):
        learnt.update(y)
        return fit_mlp(settings, x, y, seed)

    search_mlp(X, GROUPS * 1.0, GROUPS, POOR, trials=1, fit=fit, loss=lambda true, _: judged.update(true) or 1.0)
    assert (len(learnt), len(judged), learnt & judged) == (7, 3, set())


def test_one_group_cannot_be_split():
    with pytest.raises(InputError, match="two trips"):
        search_mlp(X, Y, GROUPS * 0, POOR)
