"""Read new rows as a model's training table was read."""

from dataclasses import replace

import polars as pl

from tenfold.tables.reading import read
from tenfold.tables.schema import UNSEEN


def conform(source, columns, options=None, *, target=None, extra=()):
    table = read(source, options)
    typed = []
    for c in [*columns, *([target] if target else [])]:
        s = table.cells[table.find(c.name)].alias(c.name)
        if c.kind == "category":
            dtype = c.dtype if c is target else pl.Enum([*c.levels, UNSEEN])
            typed.append(s.cast(pl.String).cast(dtype, strict=False))
        else:
            typed.append(s.cast(c.dtype, strict=False))
    return replace(table, frame=pl.DataFrame(typed))


def conform_batches(source, columns, options=None, *, target=None, extra=(), on_progress=None):
    yield conform(source, columns, options, target=target, extra=extra)
