"""Parts are Shapley values, add up to the answer, and belong to their row alone."""

import itertools
import math
import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import tenfold
from tenfold import OrthogonalPolynomials, Ridge
from tenfold.inference.reasons import trees
from tests.inference.models import coded, encoded, few_values, model_of
from tests.workflows.tables import mixed

TOWN = {"categorical_features": [0]}


def shapley(answer, training, rows):
    """By the definition: every subset, against every combination of the columns' values."""
    counts = [column.value_counts(normalize=True, name=f"_{column.name}") for column in training]
    grid = counts[0]
    for other in counts[1:]:
        grid = grid.join(other, how="cross")
    chances = grid.select("^_.*$").to_numpy().prod(axis=1)
    names, n = training.columns, training.width
    parts = np.zeros((rows.height, n + 1))
    for own, row in zip(parts, rows.iter_rows(named=True), strict=True):
        for size in range(n + 1):
            for subset in itertools.combinations(names, size):
                given = (pl.lit(row[name], rows.schema[name]).alias(name) for name in subset)
                worth = chances @ answer(grid.select(names).with_columns(given))
                for j, name in enumerate(names):
                    others = size - (name in subset)
                    own[j] += (1 if name in subset else -1) * worth / n / math.comb(n - 1, others)
                own[n] += worth * (size == 0)
    return parts


def predicted(model):
    return lambda rows: model.predict(rows, allow_blank=rows.columns)


EXACT = {
    "ridge": encoded(Ridge()),
    "additive": encoded(OrthogonalPolynomials(2), Ridge(1e-4)),
    "products": encoded(OrthogonalPolynomials(3, interactions=True), Ridge(1e-4)),
    "components": encoded(tenfold.PCA(4, whiten=True), Ridge()),
    "tree": coded(tenfold.DecisionTreeRegressor(**TOWN)),
    "forest": coded(tenfold.RandomForestRegressor(8, max_features=2, random_state=0, **TOWN)),
    "one-hot forest": encoded(tenfold.RandomForestRegressor(8, random_state=0)),
    "boosting": coded(tenfold.HistGradientBoostingRegressor(max_iter=20, **TOWN)),
}
APPROXIMATE = {
    "svm": encoded(tenfold.SVR(C=30)),
    "neighbours": encoded(tenfold.KNeighborsRegressor(9)),
    "user's own": encoded(tenfold.PCA(4), tenfold.KNeighborsRegressor(9)),
}
NEW = pl.DataFrame({"town": ["Derry"], "a": [7.0], "b": [1.0], "c": [0.5]})


@pytest.mark.parametrize("names", [*zip(EXACT), ("ridge", "forest", "boosting")], ids=" ".join)
@pytest.mark.filterwarnings("ignore:'(town|a)' has")
def test_linear_forms_and_trees_give_exact_shapley_values(names):
    frame, y = few_values()
    model, rows = model_of(frame, y, *map(EXACT.get, names)), pl.concat([frame[:5], NEW])

    assert_allclose(model.explain(rows), shapley(predicted(model), frame, rows), atol=1e-9)


@pytest.mark.parametrize("name", APPROXIMATE)
def test_the_parts_of_other_learners_are_near_the_shapley_values(name):
    frame, y = few_values()
    model = model_of(frame, y, APPROXIMATE[name])
    exact = shapley(predicted(model), frame, frame[:8])

    assert (model.explain(frame[:8]).to_numpy() - exact).std() < 0.2 * exact[:, :-1].std()


def test_a_forest_too_large_to_walk_whole_stays_near_them(monkeypatch):
    frame, y = few_values()
    exact = model_of(frame, y, EXACT["forest"]).explain(frame).to_numpy()
    monkeypatch.setattr(trees, "MOST_NODES", 400)
    monkeypatch.setattr("tenfold.inference.reasons.parts._adding_up", lambda parts, _: parts)
    cut = model_of(frame, y, EXACT["forest"]).explain(frame).to_numpy()

    assert 1e-6 < (cut - exact).std() < 0.12 * exact[:, :-1].std()
    assert_allclose(cut[:, -1], exact[:, -1])
    assert_allclose(cut.sum(axis=1), exact.sum(axis=1))


CLASSIFIERS = {
    "logistic": encoded(tenfold.LogisticRegression()),
    "bayes": make_pipeline(tenfold.MixedNB()),
    "linear svm": encoded(tenfold.LinearSVC()),
    "svm": encoded(tenfold.SVC(decision_function_shape="margin")),
    "neighbours": encoded(tenfold.KNeighborsClassifier(15)),
    "forest": coded(tenfold.RandomForestClassifier(10, random_state=0, **TOWN)),
    "adaboost": encoded(tenfold.AdaBoostClassifier(n_estimators=10), sparse=False),
    "boosting": coded(tenfold.HistGradientBoostingClassifier(max_iter=15, **TOWN)),
}


@pytest.mark.parametrize(("cuts", "error"), [([2], 0.2), ([0, 4], 0.4)], ids=["two", "three"])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_parts_of_a_probability_follow_its_shapley_values(name, cuts, error, monkeypatch):
    """The middle class of three is the hardest, as its probability rises and then falls."""
    frame, y = few_values()
    noisy = y + 3 * np.random.default_rng(1).normal(size=len(y))
    model = model_of(frame, np.digitize(noisy, cuts).astype(str), CLASSIFIERS[name])
    if name != "neighbours" and (name, cuts) != ("svm", [0, 4]):
        # Unless they are a stand-in's, the parts must add up by themselves.
        monkeypatch.setattr("tenfold.inference.reasons.parts._adding_up", lambda parts, _: parts)
    parts = model.explain(frame[:8], label=1).to_numpy()

    def chance(rows):
        return model.predict_proba(rows, allow_blank=rows.columns)[:, 1]

    exact = shapley(chance, frame, frame[:8])
    assert_allclose(parts.sum(axis=1), chance(frame[:8]), atol=1e-6)
    assert (parts - exact)[:, :-1].std() < error * exact[:, :-1].std()
    assert_allclose(parts[:, -1], exact[:, -1], atol=0.05)


@pytest.mark.parametrize(
    ("pipeline", "error"),
    [
        (encoded(OrthogonalPolynomials(5), Ridge(1e-4)), 0.15),
        (encoded(tenfold.HistGradientBoostingRegressor(max_leaf_nodes=4, max_iter=300)), 0.15),
        (encoded(tenfold.SVR(C=10)), 0.25),
    ],
    ids=["polynomials", "boosting", "svm"],
)
def test_the_true_parts_of_additive_data_are_found(pipeline, error):
    rng = np.random.default_rng(0)
    x, group = rng.uniform(-2, 2, (3, 1500)), rng.integers(0, 3, 1500)
    truth = np.c_[2 * x[0], x[1] ** 2, 0 * x[2], np.array([0, 1, 3])[group]]
    frame = pl.DataFrame({"a": x[0], "b": x[1], "idle": x[2], "d": np.array([*"pqr"])[group]})
    model = model_of(frame, truth.sum(axis=1) + rng.normal(size=1500) / 4, pipeline)
    errors = model.explain(frame[:200]).to_numpy()[:, :-1] - (truth - truth.mean(axis=0))[:200]

    assert np.sqrt((errors**2).mean(axis=0)).max() < error


@pytest.mark.parametrize("most_dense", [149, 150], ids=["linear stand-in", "kernels"])
def test_a_learner_of_very_many_columns_has_their_true_parts(most_dense, monkeypatch):
    monkeypatch.setattr("tenfold.inference.reasons.parts._MOST_DENSE", most_dense)
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(400, 150)))
    y = 3 * frame[:, 7].to_numpy() - 2 * frame[:, 140].to_numpy()
    model = model_of(frame, y, encoded(tenfold.SVR(C=100, gamma=1e-3)))
    parts = model.explain(frame).to_numpy()

    assert_allclose(parts.sum(axis=1), model.predict(frame))
    assert np.argsort(-parts[:, :-1].std(axis=0))[:2].tolist() == [7, 140]
    assert np.corrcoef(parts[:, 7], frame[:, 7])[0, 1] > 0.99


INPUTS = ["colour", "size", "weight", "day", "note"]


@pytest.mark.parametrize("target", ["two", "three", "price"])
def test_a_blend_of_every_family_adds_up_whatever_the_other_rows(target):
    frame = mixed()
    pipelines = CLASSIFIERS.values()
    if target == "price":
        pipelines = [
            EXACT["ridge"],
            EXACT["boosting"],
            APPROXIMATE["svm"],
            APPROXIMATE["neighbours"],
        ]
    options = {"log": True, "limits": (0.5, 3.0)} if target == "price" else {}
    model = model_of(frame.select(INPUTS), frame[target], *pipelines, **options)
    parts = model.explain(frame[:40])

    if target == "price":
        answers = model.predict(frame[:40])
    else:
        chances = model.predict_proba(frame[:40])
        answers = chances[:, 1] if target == "two" else chances.max(axis=1)
    assert parts.columns == [*INPUTS, "base"]
    assert_allclose(parts.to_numpy().sum(axis=1), answers, atol=1e-9)
    assert_allclose(model.explain(frame[[31, 150, 2]])[[0, 2]], parts[[31, 2]], atol=1e-7)
    copy = pickle.loads(pickle.dumps(model))
    assert_allclose(copy.explain(frame.row(5, named=True)), parts[[5]], atol=1e-7)


def test_each_column_of_texts_read_as_one_gets_its_own_part():
    frame = mixed(600)
    texts = frame.select("note", other=mixed(600, seed=1)["note"].str.replace_all(r"\b\w", "z"))
    model = model_of(texts, frame["two"], encoded(tenfold.LogisticRegression(), join_text=True))
    parts = model.explain(texts)

    assert parts["note"].std() > 4 * parts["other"].std() > 0
    assert_allclose(parts.sum_horizontal(), model.predict_proba(texts)[:, 1])


def test_large_scores_that_cancel_give_no_part_beyond_a_probability():
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), ["a", "b"])
    y = np.where(frame["a"] > frame["b"], "yes", "no")
    model = model_of(frame, y, encoded(tenfold.LogisticRegression(C=1e3)))
    parts = model.explain({"a": 2.0, "b": 2.0}).row(0)

    assert 0.3 < parts[0] < 1.001
    assert -1.001 < parts[1] < -0.3


def test_an_input_named_base_and_an_unknown_label():
    frame, y = few_values()
    frame = frame.rename({"a": "base"})
    model = model_of(frame, np.where(y > 2, "yes", "no"), CLASSIFIERS["logistic"])

    assert model.explain(frame[:1]).columns == ["town", "base_input", "b", "c", "base"]
    with pytest.raises(tenfold.InputError, match=r"no label 'maybe'\. It knows 'no', 'yes'"):
        model.explain(frame, label="maybe")
