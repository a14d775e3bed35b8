"""What a model remembers of its fit, for `refit`, `evaluate` and `compare`."""

from dataclasses import dataclass

from tenfold.inference.form import require
from tenfold.runtime.arrays import Ints


@dataclass(frozen=True)
class FitOptions:
    """The keywords that `fit` was given, as the text of a JSON object.

    `unstored` names those whose values are left out, such as a path, a query or a scorer.
    `source_type` is the kind of source that the options for finding the table were for, as ".csv".
    """

    keywords: str
    unstored: tuple[str, ...] = ()
    source_type: str = ""


@dataclass(frozen=True, eq=False)
class RowTally:
    """Totals over the training rows, by which many of them together can be recognised.

    A hash deals the distinct rows into buckets, and `counts` has the size of each. Any row at all
    falls into some bucket, so a count cannot say whether one row was there. `repeat_share` of the
    rows were equal to another. `total` is the sum of the hashes of all `n_rows`.
    """

    counts: Ints
    repeat_share: float
    n_rows: int
    total: int | None = None

    def check(self) -> None:
        require(self.counts.ndim == 1 and self.counts.min(initial=0) >= 0, "a count is wrong")
        require(self.n_rows > 0 and 0 <= self.repeat_share <= 1, "there are no rows")


@dataclass(frozen=True, eq=False)
class History:
    """`time` is the column that ordered the training rows, whether it was named or noticed."""

    options: FitOptions
    tally: RowTally
    time: str | None = None
