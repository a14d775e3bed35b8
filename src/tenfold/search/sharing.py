"""Which protocols of `base/sweep.py` a step can be trusted with, and what came of using them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias

from tenfold.base.sweep import CannotShare, PreparesRows, Sweeps, SweepsSummary, SweepsTransform
from tenfold.search.shortcuts import gives_plain_output, shortcut_for

_ANSWERING = {"fit", "fit_transform", "transform", "predict", "predict_proba", "decision_function"}

Way: TypeAlias = Literal["prepared", "summarised", "swept", "plain"]


class Offers(NamedTuple):
    """A step, or what stands in for it, under each protocol that it keeps."""

    rows: PreparesRows | None = None
    transform: SweepsTransform | None = None
    sweep: Sweeps | None = None
    summary: SweepsSummary | None = None

    def sweepable(self) -> frozenset[str]:
        sweeper = self.transform or self.sweep or self.summary
        return frozenset() if sweeper is None else sweeper.sweepable()


def offers_of(step: Any, *, is_last: bool) -> Offers:
    prepares, transforms, sweeps, summarises = _kept_protocols(type(step))  # type: ignore[arg-type]
    rows = step if prepares else None
    if is_last:
        return Offers(rows, None, step if sweeps else None, step if summarises else None)
    return Offers(rows, step if transforms and gives_plain_output(step) else shortcut_for(step))


@lru_cache(maxsize=1024)
def _kept_protocols(kind: type) -> tuple[bool, bool, bool, bool]:
    def is_current(method: Any) -> bool:
        """A subclass that answers in its own way makes an inherited method untrue."""
        for ancestor in kind.__mro__:
            if any(method is value for value in vars(ancestor).values()):
                return True
            if not ancestor.__module__.startswith("tenfold.") and _ANSWERING & set(vars(ancestor)):
                break
        return False

    return (
        issubclass(kind, PreparesRows) and is_current(kind.prepare_rows),
        issubclass(kind, SweepsTransform) and is_current(kind.sweep_transform),
        issubclass(kind, Sweeps) and is_current(kind.sweep),
        issubclass(kind, SweepsSummary) and is_current(kind.sweep_summary),
    )


class Attempt(NamedTuple):
    """One piece of work on a step of the class so named, and the error that ended it, if any."""

    step: str
    way: Way
    fault: Exception | None = None


@contextmanager
def attempt(log: list[Attempt], step: Any, way: Way) -> Iterator[None]:
    """Try to share. After an error the code below the block runs, and does the work plainly.

    The error may be that of a bad setting, which will then fail alone. It is logged, and the engine
    reports it if no plain fit fails.
    """
    try:
        yield
    except (CannotShare, MemoryError):
        pass
    except Exception as error:
        reraise_interrupt(error)
        log.append(Attempt(type(step).__name__, way, error))
    else:
        log.append(Attempt(type(step).__name__, way))


def reraise_interrupt(error: BaseException) -> None:
    """Raise Ctrl-C if it is behind an error: one that lands in a kernel arrives as SystemError."""
    cause: BaseException | None = error
    while isinstance(cause, SystemError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, KeyboardInterrupt):
        raise cause
