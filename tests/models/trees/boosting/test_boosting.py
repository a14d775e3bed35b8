import numpy as np
import polars as pl
import pytest
import sklearn.ensemble
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_squared_error

from tenfold import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from tenfold.models.trees.boosting.derivatives import LOGISTIC, SOFTMAX, TrainingLoss, derive
from tenfold.runtime.arrays import readonly


def problem(n_rows=1500, gaps=0.0):
    """Few enough distinct values that each has a bin, so that binning rules cannot differ."""
    rng = np.random.default_rng(0)
    X = np.round(rng.normal(size=(n_rows, 10)) * 20) / 20
    X[:, 0] = rng.integers(8, size=n_rows)
    signal = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 9] + rng.normal(size=n_rows) / 2
    X[rng.random(X.shape) < gaps] = np.nan
    return X, signal, rng.uniform(0.5, 2, n_rows)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"categorical_features": [0], "l2_regularization": 3.0, "max_leaf_nodes": 9},
        {"max_depth": 3, "max_leaf_nodes": None, "min_samples_leaf": 50},
    ],
    ids=["default", "categories", "depth"],
)
@pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma", 2, 3])
def test_the_model_is_scikit_learns(loss, params):
    X, signal, weights = problem(gaps=0.05)
    if isinstance(loss, int):
        kind, method = HistGradientBoostingClassifier, "predict_proba"
        y = np.digitize(signal, [0, 1][: loss - 1])
    else:
        kind, method, y = HistGradientBoostingRegressor, "predict", np.exp(signal / 3)
        params = {**params, "loss": loss}

    ours = kind(max_iter=4, **params).fit(X, y, weights)

    theirs = getattr(sklearn.ensemble, kind.__name__)(max_iter=4, **params).fit(X, y, weights)
    # scikit-learn rounds its gradients to float32.
    assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-5)


@pytest.mark.parametrize("n_rows", [50, 130, 700])
@pytest.mark.parametrize("n_columns", [1, 3, 9])
def test_leaves_of_few_rows_give_scikit_learns_model(n_rows, n_columns):
    rng = np.random.default_rng(n_rows)
    X = rng.integers(254, size=(n_rows, n_columns)) / 50
    y = np.sin(X).sum(axis=1) + rng.normal(size=n_rows)
    X[:, ::2][rng.random(n_rows) < 0.1] = np.nan
    params = {"max_iter": 3, "min_samples_leaf": 6, "l2_regularization": 1.0}

    ours = HistGradientBoostingRegressor(**params).fit(X, y)

    theirs = sklearn.ensemble.HistGradientBoostingRegressor(**params).fit(X, y)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)


def test_the_order_of_the_rows_changes_no_split():
    X, y, _ = problem(gaps=0.05)
    model = HistGradientBoostingClassifier(max_iter=30, max_features=0.5, random_state=0)
    order = np.random.default_rng(1).permutation(len(y))

    shuffled = clone(model).fit(X[order], y[order] > 0)

    assert_array_equal(shuffled.predict_proba(X), model.fit(X, y > 0).predict_proba(X))


@pytest.mark.parametrize("n_scores", [1, 4])
def test_log_loss_derivatives_are_exact_to_rounding_at_any_score(n_scores):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(n_scores, 900)) * np.geomspace(1e-3, 1e3, 900)
    y, weights = rng.integers(max(n_scores, 2), size=900), rng.uniform(0, 1, 900)
    gradients, hessians = np.empty((2, *scores.shape))
    kind = SOFTMAX if n_scores > 1 else LOGISTIC

    given = readonly(y), readonly(weights), scores
    derive(TrainingLoss(kind, (0.0, 0.0), *given, gradients, hessians), 0, 900)

    shares = softmax(scores, axis=0) if n_scores > 1 else expit(scores)
    truth = np.eye(n_scores)[y].T if n_scores > 1 else y
    assert_allclose(gradients, weights * (shares - truth), rtol=0, atol=1e-13)
    assert_allclose(hessians, weights * shares * (1 - shares), rtol=0, atol=1e-13)


@pytest.mark.parametrize("varied", [[], [3], range(0, 16, 2), range(6, 25, 2)])
def test_nearly_constant_columns_give_scikit_learns_model(varied):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((2000, 25)) < 0.06, rng.integers(5, size=(2000, 25)), 2.0)
    X[:, varied] = rng.integers(200, size=(2000, len(varied))) / 25
    X[X[:, 1] == 2, 1], X[X[:, 5] == 0, 5] = np.nan, np.nan
    y = np.nan_to_num(X) @ rng.normal(size=25) + rng.normal(size=2000)

    ours = HistGradientBoostingRegressor(max_iter=8).fit(X, y)

    theirs = sklearn.ensemble.HistGradientBoostingRegressor(max_iter=8).fit(X, y)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.8])
def test_quantile_predictions_cover_their_share(quantile):
    X, y, weights = problem()
    model = HistGradientBoostingRegressor("quantile", quantile=quantile, max_leaf_nodes=8)

    predicted = model.fit(X, y, weights).predict(X)

    assert np.average(y < predicted, weights=weights) == pytest.approx(quantile, abs=0.02)
    assert np.corrcoef(y, predicted)[0, 1] > 0.7


def test_absolute_error_takes_medians():
    X, y = np.repeat([[0.0], [1.0]], 5, axis=0), [1, 2, 3, 4, 1000, 10, 20, 30, 40, 1e6]
    model = HistGradientBoostingRegressor("absolute_error", learning_rate=1, min_samples_leaf=5)

    assert_allclose(model.fit(X, y).predict([[0], [1]]), [3, 30])


def test_monotonic_constraints_hold_everywhere():
    X, y, _ = problem()
    frame = pl.DataFrame(X, orient="row")
    model = HistGradientBoostingRegressor(monotonic_cst={"column_9": 1, "column_0": -1})

    model.fit(frame, y)

    for name, sign in model.monotonic_cst.items():
        grid = [frame.with_columns(pl.lit(x).alias(name)) for x in np.linspace(-3, 7, 21)]
        steps = sign * np.diff([model.predict(rows) for rows in grid], axis=0)
        assert steps.min() >= 0 < steps.max()


@pytest.mark.parametrize("scoring", ["loss", "neg_log_loss"])
def test_early_stopping_ends_when_the_validation_loss_stalls(scoring):
    X, signal, _ = problem()
    y = np.array(["low", "mid", "top"])[np.digitize(signal, [0, 1])]
    model = HistGradientBoostingClassifier(
        learning_rate=0.4, early_stopping=True, n_iter_no_change=3, scoring=scoring
    )

    model.fit(X[:900], y[:900], X_val=X[900:], y_val=y[900:])

    losses = [log_loss(y[900:], shares) for shares in model.staged_predict_proba(X[900:])]
    assert_allclose(-model.validation_score_[1:], losses)
    assert -model.train_score_[-1] == pytest.approx(log_loss(y[:900], model.predict_proba(X[:900])))
    assert np.argmin(losses) + 1 + 3 == model.n_iter_ < 100


def test_a_class_with_one_row_does_not_prevent_early_stopping():
    X, signal, _ = problem(300)
    y = np.append(2, signal[1:] > 0)

    model = HistGradientBoostingClassifier(early_stopping=True, random_state=0).fit(X, y)

    assert model.predict_proba(X)[:, 2].argmax() == 0


def test_a_warm_start_ends_at_the_same_model():
    X, y, _ = problem()
    cold = HistGradientBoostingRegressor(
        max_iter=12, max_features=0.5, early_stopping=True, random_state=0
    )

    warm = clone(cold).set_params(max_iter=5, warm_start=True).fit(X, y)
    warm.set_params(max_iter=12).fit(X, y)

    assert_array_equal(warm.predict(X), cold.fit(X, y).predict(X))
    assert_array_equal(warm.validation_score_, cold.validation_score_)


@pytest.mark.parametrize(
    "x",
    [(1.7e9, 1.7e9 + 1), (1 + 2**-52, 1 + 2**-51), (1e308, 1.7e308), (1, np.nan), (0, np.inf)],
    ids=["offset", "neighbours", "huge", "missing", "infinite"],
)
def test_bins_separate_any_two_values(x):
    X, y = np.repeat(x, 20)[:, None], np.repeat([0, 1], 20)

    assert_array_equal(HistGradientBoostingClassifier(max_iter=3).fit(X, y).predict(X), y)


def test_a_common_value_leaves_the_other_bins_for_the_rest():
    x = np.append(np.zeros(9000), np.arange(1.0, 1001))
    model = HistGradientBoostingRegressor(
        learning_rate=1, max_iter=1, max_leaf_nodes=None, max_bins=11
    )

    predicted = model.fit(x[:, None], x).predict(x[:, None])

    assert_array_equal(np.unique(predicted, return_counts=True)[1], [9000] + [100] * 10)


def typed(column):
    if column.dtype != pl.String:
        return column
    numbers = column.str.strip_chars().cast(pl.Float64, strict=False)
    return column.cast(pl.Categorical) if numbers.null_count() else numbers


@pytest.mark.parametrize(
    ("name", "target", "options", "n_rounds"),
    [
        ("adult.data.gz", -1, {"has_header": False}, 100),
        ("california_housing.csv", -2, {}, 100),
        ("letter-recognition.data", 0, {"has_header": False}, 15),
    ],
)
def test_held_out_loss_is_level_with_scikit_learns(data_dir, name, target, options, n_rounds):
    frame = pl.read_csv(data_dir / name, null_values=" ?", **options)[:-1]
    frame = frame.sample(12_000, shuffle=True, seed=0)
    y = frame[:, target].to_numpy()
    X = pl.DataFrame([typed(column) for column in frame.drop(frame.columns[target])])
    kind = HistGradientBoostingClassifier if y.dtype == object else HistGradientBoostingRegressor

    losses = []
    for own in (kind, getattr(sklearn.ensemble, kind.__name__)):
        model = own(max_iter=n_rounds).fit(X[:8000], y[:8000])
        if y.dtype == object:
            losses.append(log_loss(y[8000:], model.predict_proba(X[8000:])))
        else:
            losses.append(mean_squared_error(y[8000:], model.predict(X[8000:])))

    assert losses[0] < 1.03 * losses[1]


@pytest.mark.parametrize("groups", [[[0, 1], [1, 2]], "pairwise", "no_interactions"], ids=str)
def test_interaction_cst_gives_scikit_learns_model(groups):
    X = np.random.default_rng(0).integers(-4, 5, size=(600, 13)).astype(float)
    y = X[:, 0] * X[:, 1] * X[:, 2] + np.sqrt(2) * X[:, 11] * X[:, 12] + np.pi * X.sum(axis=1)
    options = {"interaction_cst": groups, "max_iter": 3, "max_leaf_nodes": 8}
    ours, theirs = (
        kind(**options).fit(X, y).predict(X)
        for kind in (HistGradientBoostingRegressor, sklearn.ensemble.HistGradientBoostingRegressor)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
