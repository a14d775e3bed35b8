"""An estimator's fitted form answers as the estimator does, and refuses to be misshapen."""

from functools import reduce
from operator import getitem

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone, is_regressor

import tenfold
from tenfold.inference.form import Form
from tenfold.inference.storage.records import describe, restore
from tests.features.mixed import KINDS, mixed_frame
from tests.support import round_trip

RNG = np.random.default_rng(0)
X = np.c_[RNG.integers(0, 5, 120), RNG.normal(size=(120, 3))]
WIDE = sparse.csr_array(RNG.normal(size=(120, 300)) * (RNG.random((120, 300)) < 0.05))
SIGNAL = X[:, 1] + X[:, 0] % 2 + RNG.normal(size=120) / 2
CODED = {"categorical_features": [0]}
ANY_ROWS = [
    tenfold.LinearRegression(),
    tenfold.Ridge(),
    tenfold.Lasso(0.01),
    tenfold.TrimmedRegressor(tenfold.Ridge()),
    tenfold.LogisticRegression(),
    tenfold.LinearSVC(),
    tenfold.PCA(2, whiten=True),
    *(tenfold.SVC(kernel=kernel) for kernel in ("rbf", "linear", "poly", "sigmoid")),
    tenfold.SVC(decision_function_shape="margin"),
    tenfold.SVR(),
    tenfold.KNeighborsClassifier(3, weights="distance", p=1),
    tenfold.KNeighborsClassifier(metric="cosine"),
    tenfold.KNeighborsRegressor(p=np.inf),
    tenfold.RandomForestRegressor(5),
    tenfold.AdaBoostClassifier(n_estimators=8),
]
DENSE_ROWS = [
    tenfold.OrthogonalPolynomials(3, interactions=True),
    tenfold.DecisionTreeClassifier(**CODED),
    tenfold.RandomForestClassifier(5, **CODED),
    tenfold.HistGradientBoostingClassifier(max_iter=5, **CODED),
    tenfold.HistGradientBoostingRegressor("poisson", max_iter=5, **CODED),
]
CASES = [(model, X) for model in ANY_ROWS + DENSE_ROWS] + [(model, WIDE) for model in ANY_ROWS]


def fitted(model, rows=X, n_classes=3):
    y = np.exp(SIGNAL) if is_regressor(model) else np.digitize(SIGNAL, [0, 1][: n_classes - 1])
    return clone(model).fit(rows[:90], y[:90])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("model", "rows"), CASES, ids=lambda part: repr(part)[:30])
def test_a_stored_form_answers_as_its_estimator(model, rows, n_classes):
    model = fitted(model, rows, n_classes)
    methods = ("transform", "predict_proba", "decision_function", "predict")
    expected = next(getattr(model, name) for name in methods if hasattr(model, name))(rows)

    form = round_trip(model)

    assert_allclose(form.apply(rows), expected.reshape(120, -1), rtol=1e-12, atol=1e-13)
    with pytest.raises(ValueError, match=r"shape|mismatch"):
        form.apply(rows[:, :2])


def arrays_in(value, path=()):
    if isinstance(value, np.ndarray):
        yield path
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from arrays_in(item, (*path, key))


def changed(model, path, change):
    values = describe(model.fitted_form())
    holder = reduce(getitem, path[:-1], values)
    holder[path[-1]] = change(holder[path[-1]])
    return values


def table_models():
    frame = mixed_frame(0)
    y = np.arange(frame.height) % 3
    encoder = tenfold.TableEncoder(kinds=KINDS, target_means=1)
    return [encoder.fit(frame, y), tenfold.MixedNB(kinds=KINDS).fit(frame, y)]


def test_an_array_of_the_wrong_type_or_with_nan_is_refused():
    for model in [*map(fitted, ANY_ROWS + DENSE_ROWS), *table_models()]:
        paths = list(arrays_in(describe(model.fitted_form())))
        assert paths
        for path in paths:
            changes = [lambda _: "text"]
            if path[-1] != "threshold":
                changes.append(lambda array: np.append(array, np.nan))
            for change in changes:
                with pytest.raises(tenfold.ModelFileError):
                    restore(Form, changed(model, path, change))


@pytest.mark.parametrize(
    ("field", "value"),
    [("left", 0), ("left", 1), ("left", 10**6), ("feature", 4), ("subset", 10**6), ("sizes", 0)],
)
@pytest.mark.parametrize("model", DENSE_ROWS[1:], ids=lambda model: type(model).__name__)
def test_a_tree_index_that_leads_astray_is_refused(model, field, value):
    values = changed(
        fitted(model), ("trees", field), lambda a: np.append(a[:-1].astype(int), value)
    )
    with pytest.raises(tenfold.ModelFileError):
        restore(Form, values)


@pytest.mark.parametrize(
    ("model", "path", "value"),
    [
        (tenfold.SVC(), ("vectors",), np.zeros((2, 4))),
        (tenfold.SVC(), ("intercepts",), np.zeros(2)),
        (tenfold.SVC(), ("kernel", "name"), "precomputed"),
        (tenfold.SVC(), ("kernel", "gamma"), -1.0),
        (tenfold.KNeighborsClassifier(), ("k",), 91),
        (tenfold.KNeighborsClassifier(), ("n_classes",), 2),
        (tenfold.KNeighborsClassifier(), ("rows",), np.zeros((90, 3))),
        (tenfold.KNeighborsClassifier(), ("p",), 0.0),
        (tenfold.Ridge(), ("intercepts",), np.zeros(2)),
        (tenfold.Ridge(), ("form",), "os.system"),
    ],
)
def test_parts_that_disagree_are_refused(model, path, value):
    with pytest.raises(tenfold.ModelFileError):
        restore(Form, changed(fitted(model), path, lambda _: value))
