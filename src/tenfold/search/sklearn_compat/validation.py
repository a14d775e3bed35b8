"""scikit-learn's validation functions, with its parameters and results, on our engine."""

from collections.abc import Iterable, Mapping
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.metrics import check_scoring
from sklearn.model_selection import cross_val_predict as plain_cross_val_predict
from sklearn.model_selection import learning_curve as plain_learning_curve
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from tenfold.base.inputs import refuse_dask
from tenfold.base.sweep import Method
from tenfold.runtime.arrays import Floats, Ints, Matrix
from tenfold.runtime.warning_log import warn
from tenfold.search.plan import make_plan
from tenfold.search.rows import FoldRows, is_partition
from tenfold.search.scoring import MODELS, UNNAMED
from tenfold.search.sklearn_compat.evaluation import CrossValidation, FoldScores, Routed


def cross_validate(
    estimator: Any,
    X: Matrix,
    y: Any = None,
    *,
    groups: ArrayLike | None = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: Mapping[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: Any = np.nan,
) -> dict[str, Any]:
    """Return each fold's scores and times, as `sklearn.model_selection.cross_validate` does.

    Work that the folds share is split evenly among their `fit_time`.

    Parameters
    ----------
    estimator, X, y
        Any estimator or pipeline, its rows, and their target if it has one.
    cv, groups
        A number of folds (5 by default, stratified for a classifier), a splitter, or pairs of row
        positions; and each row's group, for a splitter that keeps groups together.
    scoring
        A scorer or its name, or a list or dict of them. None uses the estimator's `score`.
    params
        Keywords for the estimator's `fit`, such as `sample_weight`.
    n_jobs, pre_dispatch
        Threads for Tenfold's learners, where None means all cores. For other learners, processes
        as in scikit-learn, and how many fits are queued for them.
    verbose
        1 prints the number of fits, and 2 also each fold's scores once all have ended.
    error_score
        The score of a fit that fails, or "raise".
    return_train_score, return_indices
        Add the scores on the training rows; add each fold's row positions.
    return_estimator
        Add each fold's model, or None if it failed. Each fold is then a fit of its own.
    """
    routed = _route("cross_validate", estimator, cv, scoring, groups, params)
    validation = CrossValidation(estimator, X, y, cv, routed, n_jobs, pre_dispatch, verbose)
    keep = MODELS if return_estimator else None
    found = validation.score([{}], scoring, error_score, with_train=return_train_score, keep=keep)
    result: dict[str, Any] = {"fit_time": found.fit_time[0], "score_time": found.score_time[0]}
    if return_estimator:
        result["estimator"] = [one.values.get(MODELS, [None])[0] for (one,) in found.answers]
    if return_indices:
        train, test = zip(*((fold.train, fold.valid) for fold in validation.folds), strict=True)
        result["indices"] = {"train": train, "test": test}
    return result | {f"{part}_{name or 'score'}": t[0] for (part, name), t in found.scores.items()}


def cross_val_score(
    estimator: Any,
    X: Matrix,
    y: Any = None,
    *,
    groups: ArrayLike | None = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: Mapping[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    error_score: Any = np.nan,
) -> Floats:
    """Return each fold's score, as `sklearn.model_selection.cross_val_score` does.

    Parameters
    ----------
    estimator, X, y, cv, groups, scoring, params, n_jobs, pre_dispatch, verbose, error_score
        As in `cross_validate`, with one scorer.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from tenfold import GaussianNB
    >>> cross_val_score(GaussianNB(), *load_iris(return_X_y=True), cv=3)
    array([0.92, 0.94, 0.96])
    """
    _require_one(scoring)
    routed = _route("cross_validate", estimator, cv, scoring, groups, params)
    validation = CrossValidation(estimator, X, y, cv, routed, n_jobs, pre_dispatch, verbose)
    return _table(validation.score([{}], scoring, error_score, with_train=False), "test")[0]


def cross_val_predict(
    estimator: Any,
    X: Matrix,
    y: Any = None,
    *,
    groups: ArrayLike | None = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: Mapping[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    method: Any = "predict",
) -> Any:
    """Return each row's output from the fold that held it out, as scikit-learn's function does.

    Parameters
    ----------
    estimator, X, y, cv, groups, params, n_jobs, pre_dispatch, verbose
        As in `cross_validate`. The folds must hold out each row exactly once.
    method
        "predict", "predict_proba", "predict_log_proba" or "decision_function".
    """
    refuse_dask(estimator, X)
    plan = make_plan(estimator, [{}], params or {})
    if plan.learners[0].offers.sweep is not None and method in get_args(Method):
        routed = _route("cross_val_predict", estimator, cv, None, groups, params, scored=False)
        validation = CrossValidation(estimator, X, y, cv, routed, n_jobs, pre_dispatch, verbose)
        folds, target = validation.folds, validation.target(plan)
        is_usual = target.truth is not None and all(target.has_all_classes(f.train) for f in folds)
        if is_usual and is_partition(folds):
            return validation.predict({}, method)
        cv = [(fold.train, fold.valid) for fold in folds] if isinstance(cv, Iterable) else cv
    # There is nothing to share, and the outputs may be of any kind.
    return plain_cross_val_predict(
        estimator,
        X,
        y,
        groups=groups,
        cv=cv,
        n_jobs=n_jobs,
        verbose=verbose,
        params=params,
        pre_dispatch=pre_dispatch,
        method=method,
    )


def validation_curve(
    estimator: Any,
    X: Matrix,
    y: Any,
    *,
    param_name: str,
    param_range: Iterable[Any],
    groups: ArrayLike | None = None,
    cv: Any = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    pre_dispatch: int | str = "all",
    verbose: int = 0,
    error_score: Any = np.nan,
    params: Mapping[str, Any] | None = None,
) -> tuple[Floats, Floats]:
    """Return the training and test scores, each (n_values, n_folds), as scikit-learn's does.

    Parameters
    ----------
    param_name, param_range
        The parameter, and its values. Where a search would share them, each fold is fitted once.
    estimator, X, y, cv, groups, scoring, params, n_jobs, pre_dispatch, verbose, error_score
        As in `cross_validate`, with one scorer.
    """
    _require_one(scoring)
    routed = _route("validation_curve", estimator, cv, scoring, groups, params)
    validation = CrossValidation(estimator, X, y, cv, routed, n_jobs, pre_dispatch, verbose)
    candidates = [{param_name: value} for value in param_range]
    found = validation.score(candidates, scoring, error_score, with_train=True, needs_a_fit=False)
    return _table(found, "train"), _table(found, "test")


def learning_curve(
    estimator: Any,
    X: Matrix,
    y: Any,
    *,
    groups: ArrayLike | None = None,
    train_sizes: ArrayLike = np.linspace(0.1, 1.0, 5),  # noqa: B008
    cv: Any = None,
    scoring: Any = None,
    exploit_incremental_learning: bool = False,
    n_jobs: int | None = None,
    pre_dispatch: int | str = "all",
    verbose: int = 0,
    shuffle: bool = False,
    random_state: Any = None,
    error_score: Any = np.nan,
    return_times: bool = False,
    params: Mapping[str, Any] | None = None,
) -> tuple[Any, ...]:
    """Return the sizes, and the training and test scores (n_sizes, n_folds), as scikit-learn does.

    Parameters
    ----------
    train_sizes
        Shares of the first fold's training rows, or whole numbers of rows.
    shuffle, random_state
        Take each size from the training rows in a random order, with this seed.
    exploit_incremental_learning
        Grow one model through the sizes by `partial_fit`.
    return_times
        Add the seconds of fitting and of scoring, shaped as the scores.
    estimator, X, y, cv, groups, scoring, params, n_jobs, pre_dispatch, verbose, error_score
        As in `cross_validate`, with one scorer.
    """
    if exploit_incremental_learning:
        return plain_learning_curve(**locals())
    _require_one(scoring)
    routed = _route("learning_curve", estimator, cv, scoring, groups, params)
    validation = CrossValidation(estimator, X, y, cv, routed, n_jobs, pre_dispatch, verbose)
    folds, rng = validation.folds, check_random_state(random_state)
    orders = [rng.permutation(fold.train) if shuffle else fold.train for fold in folds]
    sizes = _row_counts(np.asarray(train_sizes), len(orders[0]))
    if verbose:
        print(f"[learning_curve] Training set sizes: {sizes}")
    validation.folds = [
        FoldRows(fold.valid, fold.n_rows, order[:size])
        for fold, order in zip(folds, orders, strict=True)
        for size in sizes
    ]
    found = validation.score([{}], scoring, error_score, with_train=True)
    tables = [_table(found, "train"), _table(found, "test"), found.fit_time, found.score_time]
    return sizes, *(table.reshape(-1, len(sizes)).T for table in tables[: 4 if return_times else 2])


def _row_counts(sizes: Any, most: int) -> Ints:
    are_shares = sizes.dtype.kind == "f"
    if not 0 < sizes.min() <= sizes.max() <= (1 if are_shares else most):
        raise ValueError(
            f"train_sizes must be shares within (0, 1], or whole numbers of rows up to {most}; "
            f"got {sizes.min()} to {sizes.max()}."
        )
    counts = np.unique((sizes * most).astype(int).clip(1) if are_shares else sizes)
    if len(counts) < len(sizes):
        warn(
            f"Some of train_sizes come to the same number of rows, so the curve has {len(counts)} "
            f"points and not {len(sizes)}.",
            RuntimeWarning,
        )
    return counts


def _require_one(scoring: Any) -> None:
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise ValueError(
            f"scoring must be one name or scorer, got {scoring!r}. Use cross_validate."
        )


def _table(found: FoldScores, part: str) -> Floats:
    if found.names != [UNNAMED]:
        raise ValueError(f"scoring must return a number, not {found.names}. Use cross_validate.")
    return found.scores[part, UNNAMED]


def _route(
    caller: str,
    estimator: Any,
    cv: Any,
    scoring: Any,
    groups: Any,
    params: Mapping[str, Any] | None,
    *,
    scored: bool = True,
) -> Routed:
    if not get_config()["enable_metadata_routing"]:
        return Routed(params or {}, {"groups": groups}, {})
    if groups is not None:
        raise ValueError(
            "`groups` can only be passed if routing is off. With it on, pass "
            "params={'groups': groups}."
        )
    scorer = check_scoring(estimator, scoring) if scored else None
    router = MetadataRouter(owner=caller)
    for name, part, method in [
        ("splitter", cv, "split"),
        ("estimator", estimator, "fit"),
        ("scorer", scorer, "score"),
    ]:
        router.add(**{name: part}, method_mapping=MethodMapping().add(caller="fit", callee=method))
    try:
        return Routed.of(process_routing(router, "fit", **(params or {})))
    except UnsetMetadataPassedError as error:
        error.args = (str(error).replace(f"{caller}.fit", caller),)
        raise
