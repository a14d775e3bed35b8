"""Which values a numeric target can take, as far as its training rows plainly show."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold.runtime.arrays import Floats

_PER_CENT = re.compile(r"%|per[ _]?cent|(?<![a-z])pct", re.IGNORECASE)
# Amounts such as prices spread much further above their median than there is room for below it.
# A symmetric target that stays above 0 reaches only about twice its median.
_LONG_TAIL = 3.0
# Values thin out towards an end that they merely happen to have, and stay dense up to a limit.
# Dense is half of what an even spread would put in the nearest twentieth of the range.
_NEAR = 0.05
_DENSE_SHARE = 0.025
_DENSE_ROWS = 4


@dataclass(frozen=True)
class Domain:
    """The limits of a target, and whether it holds only whole numbers.

    Counts, shares, per cents and amounts have limits. A temperature that was above 0 in every
    training row has none.
    """

    never_negative: bool
    ceiling: float | None
    is_whole: bool

    @classmethod
    def of(cls, y: Floats, name: str) -> Self:
        is_whole = bool(np.all(y == np.round(y)))
        if y.min() < 0:
            return cls(False, None, is_whole)
        if y.max() <= 1:
            return cls(True, 1.0, is_whole)
        if y.max() <= 100 and (_PER_CENT.search(name) or _crowds(y, 100.0)):
            return cls(True, 100.0, is_whole)
        is_amount = bool(y.max() > _LONG_TAIL * np.median(y))
        return cls(is_whole or is_amount or _crowds(y, 0.0), None, is_whole)


def _crowds(y: Floats, limit: float) -> bool:
    n_near = np.count_nonzero(np.abs(y - limit) <= _NEAR * np.ptp(y))
    return bool(n_near >= max(_DENSE_SHARE * len(y), _DENSE_ROWS))
