"""What every unit of a search is given, and what it hands back."""

import threading
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

from sklearn import get_config

from tenfold.base.sweep import Method, Predictions
from tenfold.runtime.arrays import Array, Ints, Matrix
from tenfold.search.plan import Plan
from tenfold.search.rows import Fold, Target

# Arrays with one entry for each of some candidates.
Values: TypeAlias = dict[Any, Array]
# Where a reader of one candidate's predictions files the reason that a score is missing.
FAILURE = "failure"

_PREPARED_KEPT = 2


class PredictionReader(Protocol):
    """Keeps what is wanted from stacked predictions: themselves, or their scores."""

    def queries(self, fold: Fold) -> Ints:
        """Return the rows to predict."""

    def methods(self, learner: Any) -> Collection[Method]:
        """Name the methods to call."""

    def read(self, predictions: Predictions, fold: Fold) -> Values: ...


class ModelReader:
    """Needs each candidate as a fitted model, which rules out sweeps."""

    def read_model(
        self, model: Any, fold: Fold, rows_of: Callable[[Ints], Matrix]
    ) -> tuple[Values, str | None]:
        """Return the values, and why any of them is missing."""
        raise NotImplementedError


@dataclass(frozen=True)
class Answer:
    """What some candidates gave on one fold. The times are for each of them."""

    candidates: Sequence[int]
    values: Values
    fit_seconds: float
    score_seconds: float = 0.0
    error: str | None = None


class PreparedCache:
    """The latest prepared rows of a process. Units come in order, so each is made once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[Hashable, Matrix] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return PreparedCache, ()

    def get(self, key: Hashable, prepare: Callable[[], Matrix]) -> Matrix:
        with self._lock:
            if key not in self._kept:
                if len(self._kept) == _PREPARED_KEPT:
                    del self._kept[next(iter(self._kept))]
                self._kept[key] = prepare()
            return self._kept[key]


@dataclass(frozen=True)
class Job:
    """All that a search needs besides `X`, which a cluster keeps from one search to the next."""

    plan: Plan
    target: Target
    folds: Sequence[Fold]
    reader: PredictionReader | ModelReader
    raises: bool = False
    prepared: PreparedCache = field(default_factory=PreparedCache)
    # scikit-learn's settings belong to a thread, so each worker must be told them.
    config: dict[str, Any] = field(default_factory=get_config)
