"""What the searches and the validation functions share: read the arguments, run, and tabulate."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import check_cv
from sklearn.utils import indexable

from tenfold.base.inputs import check_weights, is_dask
from tenfold.base.streaming import in_row_blocks
from tenfold.base.sweep import Method, Setting
from tenfold.runtime.arrays import Array, Floats, Matrix
from tenfold.runtime.warning_log import warn
from tenfold.search.dask.streaming import StreamedSearch
from tenfold.search.engine import run
from tenfold.search.executors import local_executor
from tenfold.search.job import Answer, Executor, Job
from tenfold.search.plan import SearchPlan, descendants, make_plan
from tenfold.search.readers import Collector, ModelReader, PredictionReader
from tenfold.search.rows import Target, count_rows, make_folds, read_target
from tenfold.search.scoring import MODELS, PREDICTIONS, UNNAMED, ModelScorer, StackScorer
from tenfold.search.sharing import Way
from tenfold.search.sklearn_compat.replay import ReplayScorer, can_replay
from tenfold.search.sklearn_compat.scorers import Scorers, read_scoring, takes_weights

# The most predictions that are held for all candidates while the best is not yet known.
_MOST_KEPT = 1 << 24

_mentioned: set[str] = set()


class Routed(NamedTuple):
    """The keywords for the estimator, the splitter and the scorers; and weights for any scorer."""

    fit: Mapping[str, Any]
    split: Mapping[str, Any]
    score: Mapping[str, Any]
    weights: Any = None

    @classmethod
    def of(cls, routed: Any) -> Self:
        return cls(routed.estimator.fit, routed.splitter.split, routed.scorer.score)


@dataclass(frozen=True)
class FoldScores:
    """`scores` are by "test" or "train" and a scorer's name. Tables are (n_candidates, n_folds)."""

    job: Job
    answers: list[list[Answer]]
    ways: Counter[tuple[str, Way]]
    streamed: StreamedSearch | None
    scorer: Any
    names: list[str]
    scores: dict[tuple[str, str], Floats]
    fit_time: Floats
    score_time: Floats


class CrossValidation:
    """An estimator, its rows and their folds."""

    def __init__(
        self,
        estimator: Any,
        X: Matrix,
        y: Any,
        cv: Any,
        routed: Routed,
        n_jobs: int | None,
        pre_dispatch: int | str,
        verbose: int,
    ) -> None:
        if not hasattr(estimator, "fit"):
            raise TypeError(f"estimator must have a fit method, got {estimator!r}.")
        if not (n_jobs is None or isinstance(n_jobs, Integral)):
            raise ValueError(f"n_jobs must be a whole number or None, got {n_jobs!r}.")
        self.estimator, self.verbose = estimator, verbose
        self.workers, self.is_in_memory = (n_jobs, pre_dispatch), not is_dask(X)
        self.X, self.y = indexable(X if self.is_in_memory else in_row_blocks(X), _in_memory(y))
        fit, split, score = ({k: _in_memory(v) for k, v in each.items()} for each in routed[:3])
        self.routed = Routed(fit, split, score, _in_memory(routed.weights))
        splitter = check_cv(cv, self.y, classifier=is_classifier(estimator))
        self.folds = make_folds(splitter.split(self.X, self.y, **split), count_rows(self.X))

    def score(
        self,
        candidates: Sequence[Setting],
        scoring: Any,
        error_score: Any,
        *,
        with_train: bool,
        keep: str | None = None,
        cluster: Executor | None = None,
        needs_a_fit: bool = True,
    ) -> FoldScores:
        """Score each candidate on each fold. `keep` asks for `PREDICTIONS` or `MODELS` as well."""
        if not (isinstance(error_score, Real) or error_score == "raise"):
            raise ValueError(f"error_score must be a number or 'raise', got {error_score!r}.")
        if not (candidates and self.folds):
            raise ValueError(
                "No fits were performed: cv gave no folds, or the grid has no candidates."
            )
        if self.verbose:
            print(f"Scoring {len(candidates)} candidates on each of {len(self.folds)} folds")
        job, scorers = self._job(candidates, scoring, error_score == "raise", with_train, keep)
        _mention_twins(stage.step for stage in descendants(job.plan.roots))
        streamed = None if self.is_in_memory else StreamedSearch(self.X, self.y, job)
        if streamed:
            answers, ways = streamed.run(), Counter[tuple[str, Way]]()
        else:
            answers, ways = run(self.X, job, cluster or local_executor(job.plan, *self.workers))
        flat = [(fold, answer) for fold, some in enumerate(answers) for answer in some]
        _report_failures([answer for _, answer in flat], error_score, needs_a_fit)

        scorer, names = _scorer_and_names(scorers, (answer for _, answer in flat))
        shape = len(candidates), len(answers)
        missing = np.nan if error_score == "raise" else float(error_score)
        parts = ["test", "train"] if with_train else ["test"]
        scores = {(part, name): np.full(shape, missing) for name in names for part in parts}
        fit_time, score_time = _fill(scores, flat, shape)
        found = FoldScores(
            job, answers, ways, streamed, scorer, names, scores, fit_time, score_time
        )
        if self.verbose > 1:
            _print_scores(candidates, found)
        return found

    def predict(self, candidate: Setting, method: Method) -> Array | None:
        """Return each row's output from the fold that held it out."""
        plan = make_plan(self.estimator, [candidate], self.routed.fit)
        job = Job(plan, self.target(plan), self.folds, Collector((method,)), raises=True)
        return gather(job, run(self.X, job, local_executor(plan, *self.workers)).answers, method, 0)

    def target(self, plan: SearchPlan) -> Target:
        return read_target(self.y, is_classes=is_classifier(plan.learners[0].step))

    def _job(
        self,
        candidates: Sequence[Setting],
        scoring: Any,
        raises: bool,
        with_train: bool,
        keep: str | None,
    ) -> tuple[Job, Scorers]:
        """Choose the quickest way to score: stacked, replayed to the scorers, or model by model."""
        plan = make_plan(self.estimator, candidates, self.routed.fit)
        target, learners = self.target(plan), plan.learners
        steps = [learner.step for learner in learners]
        scorers = read_scoring(self.estimator, scoring, steps, target, raises=raises)
        weights, each = self.routed.weights, list(scorers.by_name.values())
        if weights is not None and not takes_weights(self.estimator, scoring, scorers):
            weights = None
        params = self.routed.score or ({} if weights is None else {"sample_weight": weights})
        plain = ModelScorer(scorers.together, self.y, params, with_train, raises, keep == MODELS)
        reader: PredictionReader | ModelReader = plain
        if keep != MODELS and scorers.stacked and not self.routed.score:
            keeps = keep == PREDICTIONS and len(candidates) * target.truth.size <= _MOST_KEPT
            weights = check_weights(weights, self.folds[0].n_rows)
            reader = StackScorer(scorers.stacked, target, weights, with_train, keeps)
        elif keep != MODELS and can_replay(each, learners, target, self.folds):
            reader = ReplayScorer(plain, each, target.classes)
        else:
            plan = make_plan(self.estimator, candidates, self.routed.fit, sweeping=False)
        return Job(plan, target, self.folds, reader, raises), scorers


def _scorer_and_names(scorers: Scorers, answers: Iterable[Answer]) -> tuple[Any, list[str]]:
    """A lone scorer may turn out to give several scores, which only its answers show."""
    if UNNAMED not in scorers.by_name:
        return scorers.by_name, list(scorers.by_name)
    keys = (key for answer in answers for key in answer.values if isinstance(key, tuple))
    return scorers.together, list(dict.fromkeys(key[1] for key in keys)) or list(scorers.by_name)


def _fill(
    scores: dict[tuple[str, str], Array],
    answers: Iterable[tuple[int, Answer]],
    shape: tuple[int, int],
) -> tuple[Array, Array]:
    """Enter each fold's answers in `scores`, and return the seconds of fitting and of scoring."""
    fit_time = np.zeros(shape)
    score_time = np.zeros(shape)
    for fold, answer in answers:
        cells = answer.candidates, fold
        fit_time[cells] = answer.fit_seconds
        score_time[cells] = answer.score_seconds
        for key in scores.keys() & answer.values.keys():
            scores[key][cells] = answer.values[key]
    return fit_time, score_time


def gather(job: Job, answers: Sequence[Sequence[Answer]], key: str, candidate: int) -> Array | None:
    """Return the outputs filed under `key` in the rows' order, or None if any fold has none."""
    parts = []
    for some in answers:
        answer = next(answer for answer in some if candidate in answer.candidates)
        if key not in answer.values:
            return None
        parts.append(answer.values[key][answer.candidates.index(candidate)])
    stacked = np.concatenate(parts)
    outputs = np.empty_like(stacked)
    outputs[np.concatenate([fold.valid for fold in job.folds])] = stacked
    if job.target.classes is None or key not in ("predict", PREDICTIONS):
        return outputs
    return job.target.classes.astype(np.asarray(job.target.given).dtype)[outputs]


def _in_memory(values: Any) -> Any:
    return np.asarray(values) if is_dask(values) else values


def _report_failures(answers: Sequence[Answer], error_score: Any, needs_a_fit: bool) -> None:
    """The first words are scikit-learn's, since scripts filter these warnings by them."""
    n_fits = sum(len(answer.candidates) for answer in answers)
    outcome = f"gets the score {error_score}."
    for is_fitted in (False, True):
        failed = (a for a in answers if a.error and a.is_fitted == is_fitted)
        errors = Counter(answer.error for answer in failed for _ in answer.candidates)
        lines = [f"{n} fits failed with the following error:\n{text}" for text, n in errors.items()]
        details = "\n".join([*lines, "Set error_score='raise' to see where."])
        if errors and is_fitted:
            warn(f"Scoring failed. Each such fold {outcome}\n{details}")
        elif errors.total() == n_fits and needs_a_fit:
            raise ValueError(
                f"All the {n_fits} fits failed; perhaps your model is misconfigured.\n{details}"
            )
        elif errors:
            count = f"{errors.total()} fits failed out of a total of {n_fits}."
            warn(f"{count} Each such fold {outcome}\n{details}", FitFailedWarning)


def _print_scores(candidates: Sequence[Setting], found: FoldScores) -> None:
    for number, fold in np.ndindex(found.fit_time.shape):
        shown = [f"{name}={value}" for name, value in sorted(candidates[number].items())]
        for name in found.names:
            train = found.scores.get(("train", name))
            score = f"{found.scores['test', name][number, fold]:.3f}"
            score = score if train is None else f"(train={train[number, fold]:.3f}, test={score})"
            shown.append(f"{name or 'score'}={score}")
        print(f"[CV {fold + 1}/{len(found.answers)}] END {', '.join(shown)}")


def _mention_twins(steps: Iterable[Any]) -> None:
    """Say, once, that a scikit-learn estimator has a faster twin."""
    names = {type(step).__name__ for step in steps if type(step).__module__.startswith("sklearn.")}
    if new := sorted(names.intersection(import_module("tenfold").__all__) - _mentioned):
        _mentioned.update(new)
        warn(
            "This search would be faster with tenfold's estimators of the same name, which share "
            f"work between candidates: from tenfold import {', '.join(new)}",
        )
