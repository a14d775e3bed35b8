"""`GridSearchCV` and `RandomizedSearchCV`.

They extend scikit-learn's, from which come the tags, metadata routing and the methods that defer
to the best estimator. `fit` is ours.
"""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from copy import copy
from dataclasses import KW_ONLY, dataclass
from functools import partial
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn import get_config, model_selection
from sklearn.base import BaseEstimator
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import process_routing

from tenfold.base.inputs import check_integer
from tenfold.base.sweep import CannotShare, Setting
from tenfold.runtime.arrays import Array, Matrix
from tenfold.runtime.threads import using_threads
from tenfold.search.executors import connect
from tenfold.search.job import Executor
from tenfold.search.plan import configure
from tenfold.search.rows import is_partition
from tenfold.search.scoring import PREDICTIONS, UNNAMED
from tenfold.search.shortcuts import ScalerSweep, apply_scaling, fit_scaler, shortcut_for
from tenfold.search.sklearn_compat import results
from tenfold.search.sklearn_compat.evaluation import CrossValidation, FoldScores, Routed, gather

# A second fit must not leave the first one's behind.
_NOT_ALWAYS_SET = [
    "best_index_",
    "best_score_",
    "best_params_",
    "best_estimator_",
    "refit_time_",
    "feature_names_in_",
    "oof_predictions_",
    "sharing_",
    "_predict_again",
]


@dataclass(eq=False, repr=False)
class SharedSearch:
    """The parameters and the `fit` that both searches have."""

    estimator: Any
    _: KW_ONLY
    scoring: Any = None
    n_jobs: int | None = None
    refit: Any = True
    cv: Any = None
    verbose: int = 0
    pre_dispatch: int | str = "2*n_jobs"
    error_score: Any = np.nan
    return_train_score: bool = False
    client: Any = None

    def _candidates(self) -> list[Setting]:
        raise NotImplementedError

    def fit(self, X: Matrix, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every fold, then fit the best on all rows.

        `groups` goes to the splitter and other `params` to the estimator. `sample_weight` goes to
        the scorers too.
        """
        if not (isinstance(self.refit, bool | np.bool_ | str) or callable(self.refit)):
            raise ValueError(f"refit must be True, False, a name or a function: {self.refit!r}.")
        if isinstance(self.scoring, list | tuple | set | dict):
            self._check_refit_names_one_of(self.scoring)
        for name in _NOT_ALWAYS_SET:
            vars(self).pop(name, None)
        if getattr(self, "_skl_callbacks", None):
            # Callbacks hear of each fit, so scikit-learn must make them one by one.
            if self.client is not None or self.refit == results.ONE_STANDARD_ERROR:
                raise ValueError("A search with callbacks takes neither client nor refit='one_se'.")
            return super().fit(X, y, **params)  # type: ignore[misc]
        if self.scoring is None:
            check_scoring(self.estimator)
        with connect(self.client) as cluster:
            self._search(X, y, params, cluster)
        return self

    def _search(self, X: Matrix, y: Any, params: dict[str, Any], cluster: Executor | None) -> None:
        if get_config()["enable_metadata_routing"]:
            routed = Routed.of(process_routing(self, "fit", **params))
        else:
            groups = params.pop("groups", None)
            routed = Routed(params, {"groups": groups}, {}, params.get("sample_weight"))
        validation = CrossValidation(
            self.estimator, X, y, self.cv, routed, self.n_jobs, self.pre_dispatch, self.verbose
        )
        candidates, folds = self._candidates(), validation.folds
        has_oof = validation.is_in_memory and bool(folds) and is_partition(folds)
        found = validation.score(
            candidates,
            self.scoring,
            self.error_score,
            with_train=bool(self.return_train_score),
            keep=PREDICTIONS if has_oof else None,
            cluster=cluster,
        )
        self._record(candidates, found)
        if hasattr(self, "best_index_") and has_oof and found.job.target.truth is not None:
            kept = gather(found.job, found.answers, PREDICTIONS, self.best_index_)
            if kept is None:
                self._predict_again = partial(validation.predict, self.best_params_, "predict")
            else:
                self.oof_predictions_: Array | None = kept
        if not self.refit:
            return
        start, model = perf_counter(), configure(self.estimator, self.best_params_)
        if found.streamed:
            found.streamed.refit(model, self.best_index_)
        else:
            is_ours = all(root.suits_threads for root in found.job.plan.roots)
            with using_threads(self.n_jobs) if is_ours else nullcontext():
                _refit(model, validation.X, validation.y, validation.routed.fit)
        self.best_estimator_, self.refit_time_ = model, perf_counter() - start
        if hasattr(model, "feature_names_in_"):
            self.feature_names_in_ = model.feature_names_in_

    def _record(self, candidates: Sequence[Setting], found: FoldScores) -> None:
        self.multimetric_ = found.names != [UNNAMED]
        if self.multimetric_:
            self._check_refit_names_one_of(found.names)
        self.cv_results_ = table = results.tabulate(candidates, found)
        self.n_splits_, self.scorer_, self.sharing_ = len(found.answers), found.scorer, found.ways
        if callable(self.refit):
            self.best_index_ = results.ask(self.refit, table)
        elif self.refit or not (self.multimetric_ or np.isnan(table["mean_test_score"]).all()):
            name = self.refit if self.multimetric_ else UNNAMED
            self.best_index_ = results.choose(table, self.refit, name, self.n_splits_)
            self.best_score_ = table[f"mean_test_{name or 'score'}"][self.best_index_]
        else:
            return
        self.best_params_ = candidates[self.best_index_]

    def _check_refit_names_one_of(self, names: Any) -> None:
        is_named = isinstance(self.refit, str) and self.refit in names
        if self.refit and not is_named and not callable(self.refit):
            raise ValueError(
                f"With several metrics, refit must be one of {list(names)}, a callable or False; "
                f"got {self.refit!r}."
            )

    def __getattr__(self, name: str) -> Any:
        # Not a property, because a notebook reads every property to display the search.
        if name != "oof_predictions_":
            return object.__getattribute__(self, name)
        if "_predict_again" not in vars(self):
            raise AttributeError(
                "oof_predictions_ needs a fitted search with a best candidate, a target, rows in "
                "memory, and folds that hold out each row exactly once. Read it before pickling."
            )
        self.oof_predictions_ = self._predict_again()
        del self._predict_again
        return self.oof_predictions_

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)  # type: ignore[misc]
        tags.target_tags.multi_output = inner.target_tags.multi_output
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        tags.array_api_support = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        # Neither a connection nor the training rows belong in a pickle.
        state = dict(super().__getstate__())  # type: ignore[call-overload]
        if not isinstance(self.client, str):
            state["client"] = None
        state.pop("_predict_again", None)
        return state

    def __sklearn_clone__(self) -> Self:
        # A client cannot be copied, so the clone uses the same one.
        without_client = copy(self)
        without_client.client = None
        return BaseEstimator.__sklearn_clone__(without_client).set_params(client=self.client)


def _refit(model: Any, X: Matrix, y: Any, params: Mapping[str, Any]) -> None:
    """Fit as `model.fit` does. A leading `StandardScaler` would cost as much as the search."""
    # With a cache, the rest of the pipeline would fit copies of its steps.
    is_plain = type(model) is Pipeline and len(model) > 1 and model.memory is None and not params
    if is_plain and isinstance(shortcut_for(model[0]), ScalerSweep):
        with suppress(CannotShare):
            X, model = apply_scaling(fit_scaler(model[0], X), X), model[1:]
    model.fit(X, *([] if y is None else [y]), **params)


@dataclass(eq=False, repr=False)
class GridSearchCV(SharedSearch, model_selection.GridSearchCV):
    """Cross-validate every combination of parameters, doing the work that they share once.

    The scores are those of scikit-learn's `GridSearchCV`, and so are the attributes not listed.

    Parameters
    ----------
    param_grid
        Maps each parameter's name to its values, or is a list of such grids.
    refit
        True fits the best candidate to all rows. Of several scorers, name the one that decides; or
        give a function from `cv_results_` to a position. "one_se" takes the first candidate listed
        whose mean score is within one standard error of the best, so list simpler settings first.
    estimator, scoring, cv, n_jobs, pre_dispatch, verbose, error_score, return_train_score
        As in `cross_validate`.
    client
        A `dask.distributed.Client`, or a scheduler's address, on which to run the folds.

    Attributes
    ----------
    oof_predictions_ : ndarray of shape (n_samples,)
        The best candidate's prediction for each row, from the fold that held the row out.
        They are kept from the search if it scored by `predict`. Otherwise the best candidate is
        fitted to each fold again when they are first read, which must be before pickling.
    sharing_ : Counter
        By a step's class name and the way taken, how many pieces of work were done: "prepared"
        once for all folds, "summarised" in blocks and folds, "swept" for many settings at once, or
        "plain" for one setting on one fold.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from tenfold import KNeighborsClassifier
    >>> search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [51, 11, 1]})
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'n_neighbors': 11}
    """

    param_grid: Mapping[str, Any] | Sequence[Mapping[str, Any]]

    def _candidates(self) -> list[Setting]:
        return list(model_selection.ParameterGrid(self.param_grid))


@dataclass(eq=False, repr=False)
class RandomizedSearchCV(SharedSearch, model_selection.RandomizedSearchCV):
    """Cross-validate `n_iter` random candidates, doing the work that they share once.

    Parameters
    ----------
    param_distributions
        Maps each parameter's name to a list of values or a SciPy distribution; or a list of such.
    n_iter, random_state
        How many candidates to draw, and the seed. They are those that scikit-learn draws.
    estimator, scoring, refit, cv, n_jobs, pre_dispatch, verbose, error_score
    return_train_score, client
        As in `GridSearchCV`, whose attributes it also has.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from tenfold import KNeighborsClassifier
    >>> search = RandomizedSearchCV(KNeighborsClassifier(), {"n_neighbors": range(1, 50)}, n_iter=5)
    >>> len(search.fit(*load_iris(return_X_y=True)).cv_results_["params"])
    5
    """

    param_distributions: Mapping[str, Any] | Sequence[Mapping[str, Any]]
    _: KW_ONLY
    n_iter: int = 10
    random_state: Any = None

    def _candidates(self) -> list[Setting]:
        n_iter = check_integer("n_iter", self.n_iter)
        return list(
            model_selection.ParameterSampler(
                self.param_distributions, n_iter, random_state=self.random_state
            )
        )
