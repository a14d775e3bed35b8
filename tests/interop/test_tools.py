"""Other libraries' tools, run on our estimators."""

import subprocess
import sys

import numpy as np
import pytest
import sklearn.tree
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_iris
from sklearn.ensemble import VotingClassifier
from sklearn.inspection import partial_dependence
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tenfold as tf

shap = pytest.importorskip("shap", exc_type=ImportError)
skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)
onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore:.*prob[AB]_:FutureWarning")

TREES = [
    tf.DecisionTreeClassifier(max_depth=5),
    tf.DecisionTreeRegressor(max_depth=5),
    tf.RandomForestClassifier(5),
    tf.RandomForestRegressor(5),
    tf.ExtraTreesClassifier(5),
    tf.ExtraTreesRegressor(5),
    tf.HistGradientBoostingClassifier(max_iter=5),
    tf.HistGradientBoostingRegressor(max_iter=5),
    tf.HistGradientBoostingRegressor("poisson", max_iter=5),
]
OTHERS = [
    tf.LinearRegression(),
    tf.Ridge(),
    tf.Lasso(0.01),
    tf.ElasticNet(0.01),
    tf.LogisticRegression(solver="liblinear"),
    tf.LinearSVC(),
    tf.SVC(),
    tf.SVC(kernel="poly", degree=2, coef0=1, probability=True),
    tf.SVC(kernel="linear"),
    tf.SVR(),
    tf.AdaBoostClassifier(n_estimators=5),
]


def table(model, n_classes, gaps=0.0):
    """Values of one decimal, so that many new rows lie on a threshold."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4)).round(1)
    y = np.exp((X[:, 0] + X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=500)) / 3)
    X[rng.random(X.shape) < gaps] = np.nan
    labels = np.array(["low", "mid", "top"])[np.digitize(y, [0.9, 1.2][: n_classes - 1])]
    return X[:200], (labels if is_classifier(model) else y)[:200], X[200:]


def with_classes(models):
    cases = [(model, n) for model in models for n in [2, 3][: 1 + is_classifier(model)]]
    return pytest.mark.parametrize(("model", "n_classes"), cases, ids=str)


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_trees_are_drawn_and_printed_as_scikit_learns(name):
    X, y = load_iris(return_X_y=True)
    ours, theirs = (
        getattr(each, name)(max_depth=2).fit(X[:, 3:], y) for each in (tf, sklearn.tree)
    )

    def labels(tree):
        axes = FigureCanvasAgg(Figure()).figure.subplots()
        return [box.get_text() for box in sklearn.tree.plot_tree(tree, ax=axes, fontsize=8)]

    assert sklearn.tree.export_text(ours) == sklearn.tree.export_text(theirs)
    assert labels(ours) == labels(theirs)


def test_partial_dependence_of_a_tree_is_scikit_learns():
    X, y = np.hsplit(np.random.default_rng(0).normal(size=(300, 4)), [3])
    y = y[:, 0] + X[:, 0] * (X[:, 1] > 0) * 3
    ours, theirs = (
        partial_dependence(each.DecisionTreeRegressor(min_samples_leaf=20).fit(X, y), X, [0, 1])
        for each in (tf, sklearn.tree)
    )
    assert_allclose(ours["average"], theirs["average"])


@pytest.mark.parametrize("has_background", [False, True])
@with_classes(TREES)
def test_shap_values_add_up_to_the_prediction(model, n_classes, has_background):
    X, y, queries = table(model, n_classes, gaps=0 if has_background else 0.1)
    model = clone(model).set_params(random_state=0).fit(X, y)

    parts = shap.TreeExplainer(model, X[:30] if has_background else None)(queries)

    method = next(m for m in ("decision_function", "predict_proba", "predict") if hasattr(model, m))
    expected = getattr(model, method)(queries)
    expected = np.log(expected) if getattr(model, "loss", "") == "poisson" else expected
    assert_allclose(parts.values.sum(axis=1) + parts.base_values, expected, atol=1e-6)


@pytest.mark.parametrize("name", ["DecisionTreeRegressor", "HistGradientBoostingRegressor"])
def test_shap_values_are_those_of_scikit_learns_model(name):
    X = np.random.default_rng(0).integers(9, size=(300, 3)).astype(float)
    y = np.sqrt(X[:, 0]) * X[:, 1] + X[:, 2]
    theirs = getattr(sklearn.tree if "Tree" in name else sklearn.ensemble, name)
    options = {"max_depth": 3} | ({} if "Tree" in name else {"max_iter": 4})
    ours, theirs = (
        shap.Explainer(kind(**options).fit(X, y))(X) for kind in (getattr(tf, name), theirs)
    )
    assert_allclose(ours.values, theirs.values, atol=1e-5)


def run_onnx(model, queries, **options):
    graph = skl2onnx.to_onnx(model, queries[:1], **options).SerializeToString()
    return onnxruntime.InferenceSession(graph).run(None, {"X": queries})


@pytest.mark.parametrize("in_pipeline", [False, True])
@with_classes(TREES + OTHERS)
def test_skl2onnx_predicts_the_same(model, n_classes, in_pipeline):
    X, y, queries = table(model, n_classes, gaps=0.1 * (model in TREES and not in_pipeline))
    last = model = clone(model)
    if in_pipeline:
        model, queries = make_pipeline(StandardScaler(), tf.PCA(3), last), queries + 0.013
    model.fit(X, y)
    queries, has_shares = queries.astype(np.float32), hasattr(model, "predict_proba")

    answers = run_onnx(
        model, queries, options={id(last): {"zipmap": False}} if has_shares else None
    )

    if not is_classifier(model):
        assert_allclose(answers[0][:, 0], model.predict(queries), atol=1e-4)
    elif has_shares:
        # ONNX Runtime stops coupling an SVM's pairs early.
        slack = 5e-3 if isinstance(last, tf.SVC) else 1e-4
        assert_allclose(answers[1], model.predict_proba(queries), atol=slack)
    else:
        assert_array_equal(answers[0], model.predict(queries))


def test_skl2onnx_converts_a_meta_estimator_over_ours():
    members = [("linear", tf.LogisticRegression()), ("forest", tf.RandomForestClassifier(3))]
    model = VotingClassifier(members, voting="soft", flatten_transform=False)
    X, y, queries = table(model, 3)
    queries = queries.astype(np.float32)
    _, shares = run_onnx(model.fit(X, y), queries, options={"zipmap": False})
    assert_allclose(shares, model.predict_proba(queries), atol=1e-5)


def test_splits_on_categories_are_refused_by_name():
    X = np.arange(12.0)[:, None] % 3
    model = tf.DecisionTreeRegressor(categorical_features=[0]).fit(X, X[:, 0] == 1)
    with pytest.raises(TypeError, match="categorical_features"):
        shap.TreeExplainer(model)
    with pytest.raises(NotImplementedError, match="categorical_features"):
        skl2onnx.to_onnx(model, X)


def test_the_tools_are_not_imported_for_us_and_may_come_later():
    script = """
import sys
from tenfold import SVC, DecisionTreeRegressor, Ridge
assert not {"shap", "skl2onnx", "sklearn.tree", "sklearn.ensemble"} & sys.modules.keys()
import numpy, shap, skl2onnx, sklearn.tree
X = numpy.eye(2)
tree = DecisionTreeRegressor().fit(X, [0, 1])
sklearn.tree.export_text(tree), shap.TreeExplainer(tree), skl2onnx.to_onnx(tree, X)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
