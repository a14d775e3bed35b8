"""The steps of a member whose every output still comes from one column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.encoder.table import Encoder, TextForm
from tenfold.inference.form import Form
from tenfold.inference.linear import Subset
from tenfold.inference.polynomials import Polynomials
from tenfold.inference.reasons.background import Background
from tenfold.runtime.arrays import Floats, Ints, Matrix


class Attribution(Protocol):
    """Splits a learner's scores, less those of the average row in `base`, among the columns."""

    @property
    def base(self) -> Floats: ...

    def parts(self, features: Matrix, slopes: Floats) -> Floats:
        """Return the parts of each row's `slopes` times its scores, shape (n_rows, n_columns)."""


@dataclass(frozen=True, eq=False)
class Features:
    """`of` turns a table's rows into a matrix, whose column i comes from column `owners[i]`.

    Text columns that are read as one have the first of them as their owner.
    """

    of: Callable[[Any], Matrix]
    owners: Ints

    def drawn(self, background: Background, count: int) -> Matrix:
        return self.of(TableRows.of(background.drawn(count), background.rows.layout))

    def means(self, background: Background) -> Floats:
        cells = sparse.coo_array(self.of(background.rows))
        shares = background.shares[self.owners[cells.col], cells.row]
        return np.bincount(cells.col, shares * cells.data, len(self.owners)).astype(np.float64)


def applied(steps: Sequence[Form]) -> Callable[[Any], Matrix]:
    return lambda rows: reduce(lambda inputs, step: step.apply(inputs), steps, rows)


def split_steps(steps: Sequence[Form], layout: Layout) -> tuple[Features, Sequence[Form]]:
    """Return the features, and the steps that mix them."""
    encoder, *rest = steps
    assert isinstance(encoder, Encoder)
    place = {name: position for position, name in enumerate(layout.names)}
    words = word_owners(encoder.words, layout)
    outputs = encoder.outputs(layout)
    owners = np.array([place[own.source] for own in outputs[: len(outputs) - len(words)]] + words)
    while True:
        if isinstance(step := rest[0], Subset):
            owners = owners[step.columns]
        elif isinstance(step, Polynomials) and max(map(len, step.terms)) == 1:
            owners = owners[[term[0][0] for term in step.terms]]
        else:
            return Features(applied(steps[: -len(rest)]), owners), rest
        rest = rest[1:]


def word_owners(texts: Sequence[TextForm], layout: Layout) -> list[int]:
    names = layout.names.tolist()
    return [j for text in texts for j in [names.index(text.columns[0])] * len(text.outputs())]
