"""`GridSearchCV` and `RandomizedSearchCV`.

They extend scikit-learn's, from which come the tags, metadata routing and the methods that defer
to the best estimator. `fit` is ours.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn import model_selection

from tenfold.base.inputs import check_integer
from tenfold.base.sweep import Setting
from tenfold.search.shared_search import SharedSearch


class GridSearchCV(SharedSearch, model_selection.GridSearchCV):
    """Cross-validate every combination of parameters, doing the work that they share once.

    The parameters, attributes and scores are those of scikit-learn's `GridSearchCV`, and:

    Parameters
    ----------
    refit
        May also be "one_se": take the first candidate listed whose mean score is within one
        standard error of the best. List simpler settings first.
    n_jobs
        Threads for tenfold's learners, where None means all cores. For other learners it counts
        processes, as in scikit-learn.
    client
        A `dask.distributed.Client`, or a scheduler's address, on which to run the folds.

    Attributes
    ----------
    oof_predictions_ : ndarray of shape (n_samples,)
        The best candidate's prediction for each row, from the fold that held the row out.
        They are kept from the search if it scored by `predict`. Otherwise the best candidate is
        fitted to each fold again when they are first read, which must be before pickling.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from tenfold import KNeighborsClassifier
    >>> search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [51, 11, 1]})
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'n_neighbors': 11}
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: Any = np.nan,
        return_train_score: bool = False,
        client: Any = None,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.refit = refit
        self.cv = cv
        self.verbose = verbose
        self.pre_dispatch = pre_dispatch
        self.error_score = error_score
        self.return_train_score = return_train_score
        self.client = client

    def _candidates(self) -> list[Setting]:
        return list(model_selection.ParameterGrid(self.param_grid))


class RandomizedSearchCV(SharedSearch, model_selection.RandomizedSearchCV):
    """Cross-validate `n_iter` random candidates, doing the work that they share once.

    It draws the candidates that scikit-learn's `RandomizedSearchCV` draws, and adds to it what
    `tenfold.GridSearchCV` adds.
    """

    def __init__(
        self,
        estimator: Any,
        param_distributions: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        n_iter: int = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: Any = np.nan,
        return_train_score: bool = False,
        client: Any = None,
    ) -> None:
        self.estimator = estimator
        self.param_distributions = param_distributions
        self.n_iter = n_iter
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.refit = refit
        self.cv = cv
        self.verbose = verbose
        self.pre_dispatch = pre_dispatch
        self.random_state = random_state
        self.error_score = error_score
        self.return_train_score = return_train_score
        self.client = client

    def _candidates(self) -> list[Setting]:
        n_iter = check_integer("n_iter", self.n_iter)
        return list(
            model_selection.ParameterSampler(
                self.param_distributions, n_iter, random_state=self.random_state
            )
        )
