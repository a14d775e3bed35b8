"""Passes over a Dask array, one block of rows at a time. Dask is imported only when given one."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np
from sklearn.base import is_classifier

from tenfold.base.inputs import is_dask
from tenfold.base.sweep import Summarises, Summary
from tenfold.runtime.arrays import Array
from tenfold.runtime.threads import using_threads

Result = TypeVar("Result")

_MERGED_AT_ONCE = 8


def in_row_blocks(X: Any) -> Any:
    """Return a two-dimensional Dask array whose blocks hold whole rows, of known number."""
    if not hasattr(X, "chunks") or X.ndim != 2:
        raise TypeError(
            f"X must be a two-dimensional Dask array, got a {type(X).__name__} of {X.ndim} "
            "dimensions. Convert a Dask frame with .to_dask_array(lengths=True)."
        )
    X = _with_known_size(X)
    if X.shape[0] == 0:
        raise ValueError("X has no rows; at least one is needed.")
    return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def delayed_blocks(X: Any, *aligned: Any) -> list[tuple[Any, ...]]:
    """Return each block of `X` that has rows, with the same rows of `aligned`, uncomputed."""
    X = in_row_blocks(X)
    sizes = X.chunks[0]
    columns = [_cut(values, sizes) for values in (X, *aligned)]
    return [block for size, block in zip(sizes, zip(*columns, strict=True), strict=True) if size]


def delayed_call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return a Dask task that uses one thread, since Dask runs many of them at once."""
    import dask

    return dask.delayed(partial(_on_one_thread, function), pure=False)(*arguments)


def merge_in_order(tasks: Sequence[Any], merge: Callable[[Result, Result], Result]) -> Result:
    """Compute tasks and merge their results along a fixed tree, so that few are held at once."""
    while len(tasks) > 1:
        tasks = [
            delayed_call(partial(_merge_all, merge), *tasks[start : start + _MERGED_AT_ONCE])
            for start in range(0, len(tasks), _MERGED_AT_ONCE)
        ]
    return tasks[0].compute()


def map_row_blocks(function: Callable[..., Result], X: Any, *aligned: Any) -> list[Result]:
    """Return `function(block, *same_rows)` for each block in order, from one pass.

    Each of `aligned` is a Dask array, an array in memory or None. The results are collected, so
    they should be small.
    """
    import dask

    tasks = [delayed_call(function, *block) for block in delayed_blocks(X, *aligned)]
    return list(dask.compute(*tasks))


def summarise_blocks(
    estimator: Summarises, X: Any, y: Any = None, sample_weight: Any = None
) -> Summary:
    """Return the statistics of all rows from one pass over `X`."""
    classes = _classes(y) if y is not None and is_classifier(estimator) else None
    if np.isscalar(sample_weight):
        X = in_row_blocks(X)
        sample_weight = np.full(X.shape[0], sample_weight)
    summarise = partial(summarise_rows, estimator.summarise, classes=classes)
    tasks = [delayed_call(summarise, *block) for block in delayed_blocks(X, y, sample_weight)]
    summary = merge_in_order(tasks, merge_summaries)
    if summary is None:
        raise ValueError("Every sample weight is zero; at least one row must have a weight.")
    return summary


def summarise_rows(
    summarise: Callable[..., Summary], X: Any, y: Any, sample_weight: Any, classes: Array | None
) -> Summary | None:
    """Return the statistics of one block, or None if none of its rows has any weight."""
    if sample_weight is not None and not np.any(sample_weight):
        return None
    return summarise(X, y, sample_weight, classes)


def merge_summaries(first: Summary | None, second: Summary | None) -> Summary | None:
    """Merge two summaries, where None stands for no rows."""
    if first is None or second is None:
        return second if first is None else first
    return first.merge(second)


def lazily(method: Callable[[Any], Array], X: Any) -> Any:
    """Return `method(X)` as a Dask array that is computed block by block when asked for."""
    X = in_row_blocks(X)
    # One made-up row checks the width now, and shows the shape and type of the answer.
    example = np.asarray(method(np.zeros((1, X.shape[1]), dtype=X.dtype)))
    nothing = example[:0]
    return X.map_blocks(
        partial(_answer_block, method, nothing),
        chunks=(X.chunks[0], *((size,) for size in example.shape[1:])),
        drop_axis=1 if example.ndim == 1 else None,
        meta=nothing,
        name=f"tenfold-{uuid4().hex}",
    )


def _answer_block(method: Callable[[Any], Array], nothing: Array, block: Any) -> Array:
    return _on_one_thread(method, block) if block.shape[0] else nothing


def _on_one_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    with using_threads(1):
        return function(*arguments)


def _merge_all(merge: Callable[[Result, Result], Result], *results: Result) -> Result:
    return reduce(merge, results)


def _as_array(values: Any) -> Any:
    return values.to_dask_array(lengths=True) if hasattr(values, "to_dask_array") else values


def _with_known_size(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def _classes(y: Any) -> Array:
    # A Dask array answers np.unique block by block.
    return np.asarray(np.unique(_as_array(y) if is_dask(y) else np.asarray(y)))


def _cut(values: Any, sizes: tuple[int, ...]) -> list[Any]:
    if values is None:
        return [None] * len(sizes)
    values = _with_known_size(_as_array(values)) if is_dask(values) else np.asarray(values)
    if values.shape[:1] != (sum(sizes),):
        raise ValueError(
            f"X has {sum(sizes)} rows, but an array given with it has shape {values.shape}."
        )
    if not is_dask(values):
        return np.split(values, np.cumsum(sizes[:-1], dtype=int))
    # Optimising would rename the tasks, and a y derived from X would then read X a second time.
    blocks = values.rechunk((sizes, *values.shape[1:])).to_delayed(optimize_graph=False)
    return list(blocks.ravel())
