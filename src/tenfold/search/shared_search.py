"""The `fit` that both searches share: split, plan, run, record and refit."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from copy import copy
from functools import partial
from numbers import Integral, Real
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn import get_config, model_selection
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import get_tags, indexable
from sklearn.utils.metadata_routing import process_routing

from tenfold.base.inputs import check_weights, is_dask
from tenfold.base.streaming import in_row_blocks
from tenfold.base.sweep import Setting
from tenfold.runtime.arrays import Array, Matrix
from tenfold.runtime.threads import using_threads
from tenfold.search import out_of_fold, results
from tenfold.search.engine import local_executor, run
from tenfold.search.executors import Executor, Threads, connect
from tenfold.search.job import Answer, Job
from tenfold.search.notice import mention_twins
from tenfold.search.plan import configure, descendants, make_plan
from tenfold.search.refit import fit_model
from tenfold.search.replay import ReplayScorer, can_replay
from tenfold.search.rows import Fold, count_rows, make_folds, read_target
from tenfold.search.scorers import UNNAMED, Scorers, read_scoring, takes_weights
from tenfold.search.scoring import PREDICTIONS, ModelScorer, StackScorer
from tenfold.search.streaming import StreamedSearch

# A second fit must not leave the first one's behind.
_NOT_ALWAYS_SET = [
    "best_index_",
    "best_score_",
    "best_params_",
    "best_estimator_",
    "refit_time_",
    "feature_names_in_",
    "oof_predictions_",
    "_predict_again",
]


def _in_memory(values: Any) -> Any:
    return np.asarray(values) if is_dask(values) else values


class SharedSearch:
    """The `fit` of both searches."""

    estimator: Any
    scoring: Any
    n_jobs: int | None
    refit: Any
    cv: Any
    verbose: int
    pre_dispatch: int | str
    error_score: Any
    return_train_score: bool
    client: Any
    oof_predictions_: Array | None

    def _candidates(self) -> list[Setting]:
        raise NotImplementedError

    def fit(self, X: Matrix, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every fold, then fit the best on all rows.

        `groups` goes to the splitter and other `params` to the estimator. `sample_weight` goes to
        the scorers too.
        """
        self._check_options()
        for name in _NOT_ALWAYS_SET:
            vars(self).pop(name, None)
        with connect(self.client) as cluster:
            self._search(X, y, params, cluster)
        return self

    def _search(self, X: Matrix, y: Any, params: dict[str, Any], cluster: Executor | None) -> None:
        X, target = indexable(in_row_blocks(X) if is_dask(X) else X, _in_memory(y))
        params = {name: _in_memory(value) for name, value in params.items()}
        fit_params, split_params, score_params = self._route(params)
        candidates = self._candidates()
        folds = self._split(X, target, split_params)
        if not (candidates and folds):
            raise ValueError("No fits were performed, because there are no candidates or no folds.")
        if self.verbose:
            print(f"Scoring {len(candidates)} candidates on each of {len(folds)} folds")

        job, scorers = self._make_job(candidates, target, folds, fit_params, score_params)
        mention_twins(branch.step for branch in descendants(job.plan.roots))
        local = local_executor(job.plan, self.n_jobs, self.pre_dispatch)
        streamed = StreamedSearch(X, y, job) if is_dask(X) else None
        answers = streamed.run() if streamed else run(X, job, cluster or local)
        self._record(candidates, answers, scorers)

        if (
            hasattr(self, "best_index_")
            and not streamed
            and out_of_fold.can_predict(job.target, folds)
        ):
            kept = out_of_fold.gather(job, answers, PREDICTIONS, self.best_index_)
            if kept is not None:
                self.oof_predictions_ = kept
            else:
                best = configure(self.estimator, self.best_params_)
                later = best, X, job, fit_params, self.n_jobs
                self._predict_again = partial(out_of_fold.predict_again, *later)
        if not self.refit:
            return
        start, model = perf_counter(), configure(self.estimator, self.best_params_)
        if streamed:
            streamed.refit(model, self.best_index_)
        else:
            with using_threads(self.n_jobs) if isinstance(local, Threads) else nullcontext():
                fit_model(model, X, target, fit_params)
        self.best_estimator_, self.refit_time_ = model, perf_counter() - start
        if hasattr(model, "feature_names_in_"):
            self.feature_names_in_ = model.feature_names_in_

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

    def set_callbacks(self, *callbacks: Any) -> Self:
        if callbacks:
            raise NotImplementedError("A shared search has no separate fits to call back about.")
        return self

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

    def _check_options(self) -> None:
        if not hasattr(self.estimator, "fit"):
            raise TypeError(f"estimator must have a fit method, got {self.estimator!r}.")
        if not (isinstance(self.error_score, Real) or self.error_score == "raise"):
            raise ValueError(f"error_score must be a number or 'raise', got {self.error_score!r}.")
        if not (isinstance(self.refit, bool | np.bool_ | str) or callable(self.refit)):
            raise ValueError(f"refit must be True, False, a name or a function: {self.refit!r}.")
        if not (self.n_jobs is None or isinstance(self.n_jobs, Integral)):
            raise ValueError(f"n_jobs must be a whole number or None, got {self.n_jobs!r}.")
        if isinstance(self.scoring, list | tuple | set | dict):
            self._check_refit_names_one_of(self.scoring)

    def _check_refit_names_one_of(self, names: Any) -> None:
        is_named = isinstance(self.refit, str) and self.refit in names
        if self.refit and not is_named and not callable(self.refit):
            raise ValueError(
                "For multi-metric scoring, the parameter refit must be set to a scorer key, a "
                f"function or False; got {self.refit!r}, and the keys are {list(names)}."
            )

    def _route(self, params: dict[str, Any]) -> tuple[Any, Any, Any]:
        """Return the parameters of the estimator, the splitter and, if routed, the scorers."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            return routed.estimator.fit, routed.splitter.split, routed.scorer.score
        fit_params = {name: value for name, value in params.items() if name != "groups"}
        return fit_params, {"groups": params.get("groups")}, None

    def _split(self, X: Matrix, y: Any, params: Mapping[str, Any]) -> list[Fold]:
        splitter = model_selection.check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        return make_folds(splitter.split(X, y, **params), count_rows(X))

    def _make_job(
        self,
        candidates: Sequence[Setting],
        y: Any,
        folds: Sequence[Fold],
        fit_params: Mapping[str, Any],
        routed: Mapping[str, Any] | None,
    ) -> tuple[Job, Scorers]:
        raises, with_train = self.error_score == "raise", bool(self.return_train_score)
        plan = make_plan(self.estimator, candidates, fit_params)
        learners = [learner.step for learner in plan.learners]
        target = read_target(y, is_classes=is_classifier(learners[0]))
        scorers = read_scoring(self.estimator, self.scoring, learners, target, raises=raises)
        weights = fit_params.get("sample_weight") if routed is None else None
        if weights is not None and not takes_weights(self.estimator, self.scoring, scorers):
            weights = None

        if scorers.stacked and not routed:
            weights = check_weights(weights, folds[0].n_rows)
            keeps = out_of_fold.can_keep(target, folds, len(candidates))
            reader = StackScorer(scorers.stacked, target, weights, with_train, keeps)
            return Job(plan, target, folds, reader, raises), scorers
        params = routed or ({} if weights is None else {"sample_weight": weights})
        scorer = ModelScorer(scorers.together, y, params, with_train, raises)
        each = list(scorers.by_name.values())
        if can_replay(each, learners, target, folds):
            replay = ReplayScorer(scorer, each, target.classes)
            return Job(plan, target, folds, replay, raises), scorers
        plan = make_plan(self.estimator, candidates, fit_params, sweeping=False)
        return Job(plan, target, folds, scorer, raises), scorers

    def _record(
        self, candidates: Sequence[Setting], answers: Sequence[Sequence[Answer]], scorers: Scorers
    ) -> None:
        results.report_failures(answers, self.error_score)
        is_one_scorer = UNNAMED in scorers.by_name
        names = results.scorer_names(answers) if is_one_scorer else list(scorers.by_name)
        self.multimetric_ = names != [UNNAMED]
        if self.multimetric_:
            self._check_refit_names_one_of(names)
        table = results.tabulate(
            candidates,
            answers,
            names,
            with_train=bool(self.return_train_score),
            error_score=self.error_score,
        )
        self.cv_results_, self.n_splits_ = table, len(answers)
        self.scorer_ = scorers.together if is_one_scorer else scorers.by_name

        if callable(self.refit):
            self.best_index_ = results.ask(self.refit, table)
        elif self.refit or not (self.multimetric_ or np.isnan(table["mean_test_score"]).all()):
            name = self.refit if self.multimetric_ else UNNAMED
            self.best_index_ = results.choose(table, self.refit, name, self.n_splits_)
            self.best_score_ = table[f"mean_test_{name or 'score'}"][self.best_index_]
        else:
            return
        self.best_params_ = candidates[self.best_index_]
