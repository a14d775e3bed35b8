import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB

from tenfold import AdaBoostClassifier, DecisionTreeClassifier


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    ("learner", "peer"),
    [
        (None, None),
        (
            DecisionTreeClassifier(max_depth=2, min_samples_leaf=30),
            sklearn.tree.DecisionTreeClassifier(max_depth=2, min_samples_leaf=30),
        ),
        (GaussianNB(), GaussianNB()),
    ],
    ids=["stump", "tree", "other"],
)
def test_the_votes_are_scikit_learns(n_classes, learner, peer):
    X, y = make_classification(400, 6, n_informative=4, n_classes=n_classes, random_state=0)
    X, weights = X.astype(np.float32), np.random.default_rng(0).uniform(0.5, 2, 400)
    params = {"n_estimators": 12, "learning_rate": 0.7, "random_state": 0}

    ours = AdaBoostClassifier(learner, **params).fit(X, y, weights)

    theirs = sklearn.ensemble.AdaBoostClassifier(peer, **params).fit(X, y, weights)
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_, atol=1e-6)
    assert_allclose(ours.estimator_errors_, theirs.estimator_errors_, atol=1e-6)
    assert_array_equal(ours.estimators_[3].predict(X), theirs.estimators_[3].predict(X))
    for method in ("staged_decision_function", "staged_predict_proba", "staged_predict"):
        assert_allclose(list(getattr(ours, method)(X)), list(getattr(theirs, method)(X)), atol=1e-6)
    if not isinstance(learner, GaussianNB):
        assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


def test_a_perfect_learner_ends_the_fit():
    model = AdaBoostClassifier().fit([[0], [1], [np.nan]], ["a", "b", "b"])

    assert len(model.estimators_) == 1
    assert_array_equal(model.predict([[0], [np.nan]]), ["a", "b"])


def test_a_first_learner_at_chance_is_an_error():
    with pytest.raises(ValueError, match="worse than random"):
        AdaBoostClassifier().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])


def test_a_huge_learning_rate_keeps_probabilities_finite():
    X, y = make_classification(200, random_state=0, flip_y=0.2)

    shares = AdaBoostClassifier(learning_rate=500, random_state=0).fit(X, y).predict_proba(X)

    assert_allclose(shares.sum(axis=1), 1)
