"""The parts that shap finds add up to what a model's own method returns, or shap refuses it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier

import tenfold as tf

shap = pytest.importorskip("shap", exc_type=ImportError)

MODELS = [
    tf.AdaBoostClassifier(n_estimators=8),
    tf.AdaBoostClassifier(
        tf.DecisionTreeClassifier(max_depth=3), n_estimators=4, learning_rate=0.3
    ),
    tf.AdaBoostClassifier(tf.DecisionTreeClassifier()),
    tf.DecisionTreeClassifier(ccp_alpha=0.01, class_weight="balanced"),
    tf.DecisionTreeRegressor(criterion="absolute_error", max_leaf_nodes=9),
    tf.RandomForestClassifier(4, max_depth=4, class_weight="balanced_subsample"),
    tf.ExtraTreesRegressor(4, max_depth=4, monotonic_cst=[1, 0, 0]),
    tf.HistGradientBoostingClassifier(max_iter=30, early_stopping=True, learning_rate=0.9),
    tf.HistGradientBoostingRegressor("quantile", quantile=0.8, max_iter=5),
]
CASES = [(model, n) for model in MODELS for n in ([2, 4] if is_classifier(model) else [0])]


def fitted(model, n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(250, 3))
    y = X[:, 0] + X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=250)
    if n_classes:
        y = np.digitize(y, [0, 1, 2][: n_classes - 1])
    model = clone(model).set_params(random_state=0)
    return model.fit(X[:200], y[:200], sample_weight=rng.integers(3, size=200)), X[200:]


@pytest.mark.parametrize("has_background", [False, True])
@pytest.mark.parametrize(("model", "n_classes"), CASES)
def test_the_parts_add_up(model, n_classes, has_background):
    model, X = fitted(model, n_classes)
    parts = shap.TreeExplainer(model, X[:20] if has_background else None)(X)

    method = next(m for m in ("decision_function", "predict_proba", "predict") if hasattr(model, m))
    assert_allclose(
        parts.values.sum(axis=1) + parts.base_values, getattr(model, method)(X), atol=1e-5
    )


def test_adaboost_of_two_classes_can_be_explained_as_a_probability():
    model, X = fitted(MODELS[0], 2)
    parts = shap.TreeExplainer(model, X[:20], model_output="probability")(X)
    expected = model.predict_proba(X)[:, 1]
    assert_allclose(parts.values.sum(axis=1) + parts.base_values, expected, atol=1e-5)


def test_adaboost_over_another_learner_is_refused():
    model, _ = fitted(tf.AdaBoostClassifier(tf.GaussianNB(), n_estimators=2), 2)
    with pytest.raises(TypeError, match="shap only over"):
        shap.TreeExplainer(model)
