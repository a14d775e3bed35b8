"""What every unit of a search is given, where it runs, and what it hands back."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from sklearn import get_config

from tenfold.runtime.arrays import Matrix
from tenfold.search.plan import SearchPlan
from tenfold.search.readers import ModelReader, PredictionReader, Readings
from tenfold.search.rows import FoldRows, Target
from tenfold.search.sharing import Attempt

_PREPARED_KEPT = 2


class Answer(NamedTuple):
    """What some candidates gave on one fold. The times are for each of them."""

    candidates: Sequence[int]
    values: Readings
    fit_seconds: float = 0.0
    score_seconds: float = 0.0
    error: str | None = None
    is_fitted: bool = True


Answered: TypeAlias = tuple[list[Answer], list[Attempt]]


class PreparedCache:
    """The latest prepared rows of a process, by root. Units come in order, so each is made once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[int, Matrix] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return PreparedCache, ()

    def get(self, root: int, prepare: Callable[[], Matrix]) -> Matrix:
        with self._lock:
            if root not in self._kept:
                if len(self._kept) == _PREPARED_KEPT:
                    del self._kept[next(iter(self._kept))]
                self._kept[root] = prepare()
            return self._kept[root]


@dataclass(frozen=True)
class Job:
    """All that a search needs besides `X`, which a cluster keeps from one search to the next."""

    plan: SearchPlan
    target: Target
    folds: Sequence[FoldRows]
    reader: PredictionReader | ModelReader
    raises: bool = False
    prepared: PreparedCache = field(default_factory=PreparedCache)
    # scikit-learn's settings belong to a thread, so each worker must be told them.
    config: dict[str, Any] = field(default_factory=get_config)


Result = TypeVar("Result")
UnitCall: TypeAlias = Callable[[Matrix, Job], Result]
OnDone: TypeAlias = Callable[[int], None]


def ignore(_: Any) -> None:
    """Report no progress."""


class Executor(Protocol):
    @property
    def units_wanted(self) -> int:
        """How many units keep every worker busy, if workers cannot help with another's unit."""

    def map(
        self, units: Sequence[UnitCall[Result]], X: Matrix, job: Job, on_done: OnDone = ignore
    ) -> list[Result]:
        """Return `unit(X, job)` for each unit, passing its position to `on_done` as it ends."""
