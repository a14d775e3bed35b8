"""Columns sorted once and kept as ranks. A fold, a node or a bin only ever filters that order."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tenfold.runtime.arrays import Array, Floats, Ints, Matrix
from tenfold.runtime.threads import row_blocks, thread_map

_UNUSUAL_SHARE = 0.1
_LARGEST = np.finfo(float).max


class Exceptions(NamedTuple):
    """The few cells of column j, `starts[j]:starts[j + 1]`, whose code is not `usual[j]`.

    A column that has no usual code has -1, and lists nothing.
    """

    usual: Ints
    starts: Ints
    rows: Array
    codes: Array


class Columns(NamedTuple):
    """Each cell as a code: its position among the column's sorted distinct values.

    Column j has the values `values[value_starts[j]:value_starts[j + 1]]`, and the code after the
    last of those means missing. `codes` has shape (n_columns, n_rows), or no rows if the matrix is
    sparse: `exceptions` then says everything.
    """

    codes: Array
    values: Floats
    value_starts: Ints
    exceptions: Exceptions


def rank_columns(X: Matrix, n_jobs: int | None = None) -> Columns:
    """Sort each column.

    >>> columns = rank_columns(np.array([[7.0], [np.nan], [-1.0], [7.0]]))
    >>> columns.values, columns.codes
    (array([-1.,  7.]), array([[1, 2, 0, 1]], dtype=uint32))
    """
    if sparse.issparse(X):
        return _rank_sparse(X)
    n_rows, n_columns = X.shape
    codes = np.empty((n_columns, n_rows), np.uint32)

    def rank(columns: slice) -> tuple[Floats, Ints]:
        block = np.array(X[:, columns].T, order="C")
        # Infinities count as the extreme numbers, and NaN comes after those.
        block.clip(-_LARGEST, _LARGEST, out=block)
        block[np.isnan(block)] = np.inf
        order, ordered = _sort_rows(block)
        is_new = np.ones(block.shape, bool)
        np.not_equal(ordered[:, 1:], ordered[:, :-1], out=is_new[:, 1:])
        ranks = is_new.astype(np.int64)
        ranks[:, 0] = 0
        codes[columns].reshape(-1)[order] = ranks.cumsum(axis=1, out=ranks).astype(np.uint32)
        is_new &= ordered < np.inf
        return ordered[is_new], is_new.sum(axis=1)

    blocks = thread_map(rank, row_blocks(n_columns, 1 + 2**15 // n_rows), n_jobs)
    values, counts = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
    return Columns(codes, values, _starts(counts), find_exceptions(codes))


def _sort_rows(block: Floats) -> tuple[Ints, Floats]:
    """Return the flat positions that sort each row, and the sorted rows.

    Sorting is several times faster than `argsort`, so positions ride in the numbers' lowest bits.
    Only numbers that agree in all their other bits can come out of order.

    >>> _sort_rows(np.array([[1 + 2**-52, 1, -3, np.inf]]))[0]
    array([[2, 1, 0, 3]])
    """
    low_bits = (1 << block.size.bit_length()) - 1
    order = np.minimum(block, _LARGEST).view(np.int64)
    order &= ~low_bits
    order |= np.arange(block.size).reshape(block.shape)
    order.view(float).sort(axis=1)
    order &= low_bits
    ordered = block.take(order)
    for row in np.flatnonzero((ordered[:, 1:] < ordered[:, :-1]).any(axis=1)):
        mended = ordered[row].argsort(kind="stable")
        order[row], ordered[row] = order[row][mended], ordered[row][mended]
    return order, ordered


def select_rows(columns: Columns, rows: Ints) -> Columns:
    """Return some rows of dense columns. Their codes keep their order, and may skip values."""
    codes = columns.codes.take(rows, axis=1)
    return columns._replace(codes=codes, exceptions=find_exceptions(codes))


def find_exceptions(codes: Array) -> Exceptions:
    """List the unusual cells of columns that are nearly constant, such as counts of a word.

    >>> find_exceptions(np.array([[3] * 19 + [5], range(20)]))[:3]
    (array([ 3, -1]), array([0, 1, 1]), array([19], dtype=uint32))
    """
    probes = np.sort(codes[:, :: 1 + codes.shape[1] // 32], axis=1)
    usual = probes[:, probes.shape[1] // 2]
    (likely,) = (2 * (probes == usual[:, None]).sum(axis=1) > probes.shape[1]).nonzero()
    is_unusual = codes[likely] != usual[likely, None]
    is_few = is_unusual.sum(axis=1) <= _UNUSUAL_SHARE * codes.shape[1]
    listed, (owners, rows) = likely[is_few], is_unusual[is_few].nonzero()
    marked = np.full(len(codes), -1)
    marked[listed] = usual[listed]
    starts = _starts(np.bincount(listed[owners], minlength=len(codes)))
    return Exceptions(marked, starts, rows.astype(np.uint32), codes[listed[owners], rows])


def _rank_sparse(X: Matrix) -> Columns:
    X = sparse.csc_array(X)
    X.sum_duplicates()
    every = np.arange(X.shape[1])
    # Each column gets one more cell, a zero, so that zero has a code.
    owners = np.concatenate([np.repeat(every, np.diff(X.indptr)), every])
    distinct, positions = np.unique(np.append(X.data, np.zeros(len(every))), return_inverse=True)
    pairs, codes = np.unique(owners * len(distinct) + positions, return_inverse=True)
    value_starts = _starts(np.bincount(pairs // len(distinct)))
    codes, zeros = np.split((codes - value_starts[owners]).astype(np.uint32), [len(X.data)])
    values, rows = distinct[pairs % len(distinct)], X.indices.astype(np.uint32)
    exceptions = Exceptions(zeros.astype(np.int64), X.indptr.astype(np.int64), rows, codes)
    return Columns(np.empty((len(every), 0), np.uint32), values, value_starts, exceptions)


def _starts(counts: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(counts)])
