"""Linear models: searches over the penalty, and single fits."""

from functools import partial

import numpy as np
from sklearn import linear_model, model_selection
from sklearn.metrics import log_loss
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import tenfold
from benchmarks.data import BREAST_CANCER, HOUSING, WINE, Data, classification, regression
from benchmarks.harness import Row

FOLDS = model_selection.KFold(10, shuffle=True, random_state=0)
RIDGE_ALPHAS = np.logspace(-2, 5, 30)
LASSO_ALPHAS = np.logspace(1.5, -3, 30)
C_VALUES = np.logspace(-4, 2, 20)


def search(searcher, learner, parameter, values, X, y):
    """Return each value's mean score."""
    pipeline = Pipeline([("scale", StandardScaler()), ("model", learner())])
    grid = {f"model__{parameter}": values}
    return searcher(pipeline, grid, cv=FOLDS, n_jobs=-1).fit(X, y).cv_results_["mean_test_score"]


# scikit-learn's shortcuts cannot scale inside the folds, so they get rows that are scaled once.
def ridge_cv(X, y):
    model = linear_model.RidgeCV(RIDGE_ALPHAS, cv=FOLDS)
    return model.fit(StandardScaler().fit_transform(X), y).best_score_


def lasso_cv(X, y):
    model = linear_model.LassoCV(alphas=LASSO_ALPHAS, cv=FOLDS, n_jobs=-1)
    errors = model.fit(StandardScaler().fit_transform(X), y).mse_path_
    variances = [y[held_out].var() for _, held_out in FOLDS.split(y)]
    return np.mean(1 - errors / variances, axis=1).max()


def logistic_cv(X, y):
    model = linear_model.LogisticRegressionCV(
        Cs=C_VALUES,
        l1_ratios=(0,),
        cv=FOLDS,
        scoring="accuracy",
        n_jobs=-1,
        use_legacy_attributes=False,
    )
    return model.fit(StandardScaler().fit_transform(X), y).scores_.mean(axis=0).max()


def same_scores(tolerance, ours, peer, X, y):
    """Compare every value's score with a grid search's, and the best with a shortcut's."""
    if np.ndim(peer):
        gap = np.abs(ours - peer).max()
        return gap <= tolerance, f"scores within {gap:.0e}"
    gap = abs(ours.max() - peer)
    return gap <= max(tolerance, 1e-4), f"best score within {gap:.0e}"


def search_row(name, goal, data, learner, grid, shortcut, tolerance):
    ours, theirs = getattr(tenfold, learner), getattr(linear_model, learner)
    return Row(
        name,
        goal,
        data,
        partial(search, tenfold.GridSearchCV, ours, *grid),
        {
            "scikit-learn": partial(search, model_selection.GridSearchCV, theirs, *grid),
            f"{learner}CV": shortcut,
        },
        partial(same_scores, tolerance),
    )


def fit(library, learner, X, y):
    return getattr(library, learner)().fit(X, y)


def fit_with_intelex(learner, X, y):
    import sklearnex.linear_model

    return fit(sklearnex.linear_model, learner, X, y)


def fit_row(name, goal, data, learner, objective):
    def check(ours, peer, X, y):
        excess = objective(ours, X, y) / objective(peer, X, y) - 1
        return excess <= 1e-8, f"objective {excess:+.0e} of the peer's"

    peers = {
        "scikit-learn": partial(fit, linear_model, learner),
        "scikit-learn-intelex": partial(fit_with_intelex, learner),
    }
    return Row(name, goal, data, partial(fit, tenfold, learner), peers, check)


def squared_error(model, X, y):
    return np.sum((y - model.predict(X)) ** 2)


def penalised_log_loss(model, X, y):
    return log_loss(y, model.predict_proba(X), normalize=False) + np.sum(model.coef_**2) / 2


def dear_houses():
    """Scaled columns, without which the peers do not converge."""
    X, y = HOUSING.load()
    return StandardScaler().fit_transform(X), (y > np.median(y)).astype(int)


DEAR_HOUSES = Data("housing, above the median", dear_houses)

ROWS = [
    search_row(
        "search/ridge",
        100,
        [regression(50_000), HOUSING, HOUSING.tenfold_rows()],
        "Ridge",
        ("alpha", RIDGE_ALPHAS),
        ridge_cv,
        1e-9,
    ),
    search_row(
        "search/lasso",
        100,
        [regression(50_000), WINE, WINE.tenfold_rows()],
        "Lasso",
        ("alpha", LASSO_ALPHAS),
        lasso_cv,
        1e-4,
    ),
    # The peers stop short of the optimum, which moves a few rows across the boundary.
    search_row(
        "search/logistic",
        8,
        [classification(20_000), BREAST_CANCER, BREAST_CANCER.tenfold_rows()],
        "LogisticRegression",
        ("C", C_VALUES),
        logistic_cv,
        5e-3,
    ),
    fit_row(
        "fit/least-squares",
        9,
        [regression(200_000), HOUSING, HOUSING.tenfold_rows()],
        "LinearRegression",
        squared_error,
    ),
    fit_row(
        "fit/logistic",
        2,
        [classification(100_000), DEAR_HOUSES, DEAR_HOUSES.tenfold_rows()],
        "LogisticRegression",
        penalised_log_loss,
    ),
]
