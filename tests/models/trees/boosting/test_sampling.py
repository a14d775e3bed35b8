"""Trees that learn from a sample of the rows, or that cut at random."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingClassifier as Reference
from sklearn.metrics import log_loss

from tenfold import HistGradientBoostingClassifier, HistGradientBoostingRegressor


def mixed_rows(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.zipf(1.5, n_rows) % 40, rng.normal(size=(n_rows, 3))]
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(size=n_rows) / 3
    X[rng.random(X.shape) < 0.05] = np.nan
    return X, y


@pytest.mark.parametrize("options", [{"subsample": 0.1}, {"splitter": "random"}])
def test_training_scores_are_those_of_the_fitted_trees(options):
    """Rows outside the sample take another way down the tree than new rows do."""
    X, y = mixed_rows(5000)
    model = HistGradientBoostingRegressor(
        max_iter=20,
        min_samples_leaf=3,
        categorical_features=[0],
        early_stopping=True,
        validation_fraction=None,
        random_state=0,
        **options,
    ).fit(X, y)
    errors = [np.mean((own - y) ** 2) / 2 for own in model.staged_predict(X)]
    assert_allclose(-model.train_score_[1:], errors, rtol=1e-10)
    assert errors[-1] < 0.7 * y.var() / 2


def test_a_tenth_of_the_rows_learns_a_rare_class_as_well_as_all():
    X, y = mixed_rows(60_000)
    y = y > np.quantile(y, 0.98)
    options = {"learning_rate": 0.05, "max_leaf_nodes": 8, "early_stopping": False}
    ours = HistGradientBoostingClassifier(subsample=0.1, random_state=0, **options)
    losses = [
        log_loss(y[40_000:], model.fit(X[:40_000], y[:40_000]).predict_proba(X[40_000:]))
        for model in (ours, Reference(**options))
    ]
    assert losses[0] < 1.03 * losses[1]
    roots = ours._trees.measured()[ours._trees.starts[:-1], 0]
    assert 2000 < roots.mean() <= 4100


def test_random_cuts_follow_a_smooth_curve_more_closely():
    rng = np.random.default_rng(0)
    x, grid = rng.uniform(-3, 3, (300, 1)), np.linspace(-2.9, 2.9, 500)[:, None]
    y = np.sin(x[:, 0]) + rng.normal(size=300) / 2

    def error(splitter):
        model = HistGradientBoostingRegressor(
            max_leaf_nodes=4, min_samples_leaf=3, splitter=splitter, random_state=0
        )
        return np.mean((model.fit(x, y).predict(grid) - np.sin(grid[:, 0])) ** 2)

    assert error("random") < 0.7 * error("best")


@pytest.mark.parametrize(
    "options", [{"subsample": 0}, {"subsample": 0.5, "loss": "absolute_error"}, {"splitter": "x"}]
)
def test_what_cannot_work_is_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        HistGradientBoostingRegressor(**options).fit(*mixed_rows(100))
