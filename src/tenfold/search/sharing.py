"""Decides which protocols a step can be trusted with, and lends some to scikit-learn's steps."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import lru_cache
from typing import Any

from sklearn import get_config

from tenfold.base.inputs import check_integer, check_number
from tenfold.base.sweep import (
    CannotShare,
    Setting,
    SweepsTransform,
    values_of,
    with_setting,
)
from tenfold.runtime.arrays import Matrix
from tenfold.search.scaling import ScalerSweep, is_standard_scaler

_log = logging.getLogger("tenfold.search")

_ANSWERING = {"fit", "fit_transform", "transform", "predict", "predict_proba", "decision_function"}
_SIZE_OF_SELECTOR = {"SelectKBest": "k", "SelectPercentile": "percentile"}


def offers(step: Any, method: str) -> bool:
    """Say whether a step has this sharing method, and no subclass has made it untrue."""
    kind: Any = type(step)
    return _class_offers(kind, method)


@lru_cache(maxsize=1024)
def _class_offers(kind: type, method: str) -> bool:
    for ancestor in kind.__mro__:
        if method in vars(ancestor):
            return True
        if not ancestor.__module__.startswith("tenfold.") and _ANSWERING & vars(ancestor).keys():
            return False
    return False


def is_ours(learner: Any) -> bool:
    """Say whether a learner is known to release the GIL and to be safe on threads."""
    return type(learner).__module__.startswith("tenfold.") or offers(learner, "sweep")


def from_scikit_learn(step: Any) -> bool:
    return type(step).__module__.startswith("sklearn.")


def gives_plain_output(step: Any) -> bool:
    """Say whether nothing but its parameters, such as `set_output`, steers an unfitted step."""
    is_configured = any(name.startswith("_") for name in vars(step))
    return not is_configured and get_config()["transform_output"] == "default"


def transform_sweep(step: Any) -> SweepsTransform | None:
    """Return what serves all of a transformer's sweepable settings from one fit, if anything."""
    if from_scikit_learn(step) and type(step).__name__ in _SIZE_OF_SELECTOR:
        return _SelectorSweep(step)
    if offers(step, "sweep_transform") and gives_plain_output(step):
        return step
    return ScalerSweep(step) if is_standard_scaler(step) and gives_plain_output(step) else None


def sweepable(step: Any, *, is_last: bool) -> frozenset[str]:
    if is_last:
        sweeps = offers(step, "sweep") or offers(step, "sweep_summary")
        return step.sweepable() if sweeps else frozenset()
    sweep = transform_sweep(step)
    return frozenset() if sweep is None else sweep.sweepable()


def reraise_interrupt(error: BaseException) -> None:
    """Raise Ctrl-C if it is behind an error: one that lands in a kernel arrives as SystemError."""
    cause: BaseException | None = error
    while isinstance(cause, SystemError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, KeyboardInterrupt):
        raise cause


@contextmanager
def or_plainly(step: Any) -> Iterator[None]:
    """Try to share. On any error the code after the block runs, and fails as a plain fit does."""
    try:
        yield
    except CannotShare:
        pass
    except Exception as error:
        reraise_interrupt(error)
        _log.debug("%s could not share its work", type(step).__name__, exc_info=True)


class _SelectorSweep:
    """Scores the columns once for every size of a `SelectKBest` or `SelectPercentile`."""

    def __init__(self, selector: Any) -> None:
        self.selector = selector
        self.size = _SIZE_OF_SELECTOR[type(selector).__name__]

    def sweepable(self) -> frozenset[str]:
        return frozenset([self.size])

    def sweep_transform(
        self, X: Matrix, y: Any, queries: Matrix, settings: Sequence[Setting]
    ) -> Iterator[tuple[Matrix, Matrix]]:
        scored = with_setting(self.selector, settings[0]).fit(X, y)
        for size in values_of(self.selector, settings, self.size):
            if self.size == "percentile":
                check_number(self.size, size, 0, 100)
            elif size != "all":
                check_integer(self.size, size, 0)
            selector = copy(scored)
            setattr(selector, self.size, size)
            yield selector.transform(X), selector.transform(queries)
