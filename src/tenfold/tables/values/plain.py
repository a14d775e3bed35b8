"""Columns of numbers as a program writes them, recognised all at once.

Each column takes a millisecond by itself, which is most of the wait for a short and wide table.
"""

import numpy as np
import polars as pl

from tenfold.runtime.arrays import Bools
from tenfold.tables.schema import Column
from tenfold.tables.values.numbers import CLEAR_POINT
from tenfold.tables.values.readings import Readings

_MOST_ROWS = 2_000
_PLAIN = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][+\-]?[0-9]{1,2})?$"


def plain_numbers(frame: pl.DataFrame) -> dict[str, Readings]:
    """Return what `kinds.recognise` would, for the columns that leave nothing to judge."""
    texts = [cells for cells in frame if cells.dtype == pl.String]
    if not (texts and 0 < frame.height <= _MOST_ROWS):
        return {}
    cells = pl.concat(texts, rechunk=True)
    values = cells.cast(pl.Float64, strict=False)

    def holds(pattern: str, blank: bool) -> Bools:
        return cells.str.contains(pattern).fill_null(blank).to_numpy().reshape(len(texts), -1)

    has_point = holds(CLEAR_POINT, False).any(axis=1)
    is_whole = holds("[.eE]", False).sum(axis=1) == 0
    is_filled = cells.is_not_null().to_numpy().reshape(len(texts), -1).mean(axis=1) > 0.5
    is_plain = holds(_PLAIN, True).all(axis=1) & is_filled & (has_point | is_whole)

    found, nothing = {}, values.clear(frame.height)
    for place in np.flatnonzero(is_plain).tolist():
        source = texts[place]
        own = values.slice(place * frame.height, frame.height).alias(source.name)
        # A value that is spelled in two ways may be two codes, such as 250.1 and 250.10.
        if is_whole[place] or source.n_unique() == own.n_unique():
            styles = {".": own, ",": own if is_whole[place] else nothing}
            found[source.name] = Readings(
                Column(source.name, "number", units=("",)), source, styles
            )
    return found
