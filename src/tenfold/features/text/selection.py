"""Which terms become columns, and how much each weighs."""

from numbers import Integral
from typing import Any

import numpy as np

from tenfold.base.inputs import check_integer, check_number
from tenfold.inference.people import people_by_term
from tenfold.inference.text.bags import Bags
from tenfold.inference.text.vocabulary import Vocabulary
from tenfold.runtime.arrays import Floats, Ints


def choose_terms(
    bags: Bags,
    *,
    min_df: float = 1,
    max_df: float = 1.0,
    min_count: int = 1,
    limit: int | None = None,
    binary: bool = False,
    people: Ints | None = None,
) -> Vocabulary:
    """Keep the terms within the bounds, and of those the `limit` most frequent.

    Terms that tie at the limit are kept in sorted order. With `binary`, the limit ranks by the
    number of documents; `min_count` always counts occurrences. With `people`, `min_df` counts the
    documents of one person once.
    """
    fewest = _documents("min_df", min_df, len(bags.rows))
    most = _documents("max_df", max_df, len(bags.rows))
    in_rows, in_total = bags.frequencies
    is_frequent = people_by_term(bags, people) >= fewest
    is_frequent &= in_total >= check_integer("min_count", min_count)
    kept = np.flatnonzero(is_frequent & (in_rows <= most))
    if limit is not None and len(kept) > limit:
        ranked = np.argsort(-(in_rows if binary else in_total)[kept], kind="stable")
        kept = np.sort(kept[ranked[:limit]])
    return Vocabulary(bags.terms, kept)


def inverse_frequency(in_rows: Ints, n_rows: int, *, smooth: bool = True) -> Floats:
    """Return 1 + log(n / df). Smoothing adds one document that holds every term.

    A term in no document gets the weight of a term in one, not infinity.

    Examples
    --------
    >>> inverse_frequency(np.array([3, 1]), 3)
    array([1.        , 1.69314718])
    """
    return 1.0 + np.log((n_rows + smooth) / np.maximum(in_rows + smooth, 1))


def _documents(name: str, value: Any, n_rows: int) -> float:
    advice = "A whole number counts documents, and a fraction is a share of them."
    if isinstance(value, Integral):
        return check_integer(name, value, advice=advice)
    return n_rows * check_number(name, value, high=1.0, advice=advice)
