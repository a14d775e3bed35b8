"""Polynomials of each column, by a three-term recurrence."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from tenfold.inference.form import Form, require, require_shape
from tenfold.runtime.arrays import Floats, Ints

MAX_DEGREE = 100
# Interactions multiply quickly: 30 columns have over 46,000 up to degree 4.
MAX_TERMS = 20_000

# The (column, degree) of each factor of one output column.
Term = tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Polynomials(Form):
    """p[k+1](x) = ((x - centres[k]) p[k](x) - steps[k-1] p[k-1](x)) / steps[k], and products.

    x is a column less `shift`, over `scale`, and so runs from -1 to 1 on the `n_rows` training
    rows. If `bounded`, every term but the straight ones keeps its last value beyond that range.
    """

    n_rows: int
    shift: Floats
    scale: Floats
    centres: Floats
    steps: Floats
    interactions: bool
    bounded: bool = False

    def check(self) -> None:
        require_shape((None, None), steps=self.steps)
        require_shape(self.steps.shape, centres=self.centres)
        require_shape(self.steps.shape[1:], shift=self.shift, scale=self.scale)
        is_sized = self.n_rows > 0 and self.steps.size > 0 and len(self.steps) <= MAX_DEGREE
        require(is_sized, "the degree is out of range")

    @cached_property
    def degrees(self) -> Ints:
        return np.count_nonzero(self.steps, axis=0)

    @cached_property
    def terms(self) -> list[Term]:
        limit = max(MAX_TERMS, self.steps.size)
        terms = _terms(self.degrees, len(self.steps), interactions=self.interactions)
        listed = list(islice(terms, limit + 1))
        if len(listed) > limit:
            raise ValueError(
                f"{len(self.degrees)} columns have more than {limit:,} terms up to degree "
                f"{len(self.steps)}. Lower the degree, or pass interactions=False."
            )
        return listed

    def apply(self, rows: Floats) -> Floats:
        x = standardised(rows, self.shift, self.scale)
        values = self._rising(x.clip(-1, 1) if self.bounded else x, max(self.degrees.max(), 1))
        outputs = np.ones((len(self.terms), x.shape[1]))
        outputs[: len(x)] = self._rising(x, 1)[1]
        for output, term in zip(outputs[len(x) :], self.terms[len(x) :], strict=True):
            for column, degree in term:
                output *= values[degree][column]
        return np.ascontiguousarray(outputs.T) / np.sqrt(self.n_rows)

    def _rising(self, x: Floats, highest: int) -> list[Floats]:
        """Return the polynomials of each degree, with a mean square of 1 on the training rows."""
        values, earlier = [np.ones_like(x)], np.zeros_like(x)
        for centre, step in zip(self.centres[:highest], self.steps[:highest], strict=True):
            rising = (x - centre[:, None]) * values[-1] - earlier
            earlier = step[:, None] * values[-1]
            values.append(rising / np.where(step, step, np.inf)[:, None])
        return values


def standardised(X: Floats, shift: Floats, scale: Floats) -> Floats:
    """Return the columns as rows."""
    return np.ascontiguousarray(((X - shift) / np.where(scale, scale, np.inf)).T)


def _terms(degrees: Ints, highest: int, *, interactions: bool) -> Iterator[Term]:
    """Yield the terms in order of total degree, each column's own before the products."""
    live = [(column, int(degree)) for column, degree in enumerate(degrees) if degree]
    # The highest total degree that the columns from each position on can make up.
    reach = np.cumsum([degree for _, degree in live][::-1])[::-1]

    def products(total: int, start: int) -> Iterator[Term]:
        if total == 0:
            yield ()
            return
        for position in range(start, len(live)):
            if reach[position] < total:
                return
            column, limit = live[position]
            for degree in range(min(limit, total), 0, -1):
                for rest in products(total - degree, position + 1):
                    yield ((column, degree), *rest)

    yield from (((column, 1),) for column in range(len(degrees)))
    for total in range(2, highest + 1):
        yield from (((column, total),) for column, limit in live if limit >= total)
        if interactions:
            yield from (term for term in products(total, 0) if len(term) > 1)
