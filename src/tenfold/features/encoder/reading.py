"""How the estimators that take a whole frame read it."""

from typing import Any

import polars as pl

from tenfold.base.inputs import refuse_dask
from tenfold.features.encoder.frames import (
    Kinds,
    Ordered,
    apply_columns,
    as_frame,
    has_names,
    infer_columns,
)
from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.rows import TableRows
from tenfold.runtime.arrays import Array, object_array


class ReadsTables:
    """What the estimators that take a whole frame share."""

    kinds: Kinds
    ordered: Ordered
    _layout: Layout

    def prepare_rows(self, X: Any) -> TableRows:
        """Settle each column's kind and convert its cells. Nothing is learned from the values.

        Any selection of the result can be passed as `X`, to this or any other table estimator.
        """
        if isinstance(X, TableRows):
            return X
        refuse_dask(self, X)
        frame, columns = infer_columns(as_frame(X), self.kinds, self.ordered)
        names = object_array(X.columns) if has_names(X) else None
        return TableRows.of(frame, Layout(columns), names)

    def _adopt(self, layout: Layout, names: Array | None) -> None:
        self._layout, self.n_features_in_ = layout, len(layout.names if names is None else names)
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = names

    def _rows_like_training(self, X: Any) -> TableRows:
        return rows_like(self, X, self._layout, by_name=hasattr(self, "feature_names_in_"))


def rows_like(estimator: Any, X: Any, layout: Layout, *, by_name: bool) -> TableRows:
    """Read new rows as the training rows were read: by name if both have names, else by place."""
    if isinstance(X, TableRows):
        if X.layout is layout or X.layout == layout:
            return X
        X = X.frame[X.rows]
    frame = apply_columns(named_frame(estimator, X, layout, by_name=by_name), layout.columns)
    return TableRows.of(frame, layout)


def named_frame(estimator: Any, X: Any, layout: Layout, *, by_name: bool) -> Any:
    """Return new rows as a frame in which the training columns can be found by name."""
    refuse_dask(estimator, X)
    if by_name and has_names(X):
        return X
    frame, names = as_frame(X), layout.names.tolist()
    if len(frame.columns) != len(names):
        raise ValueError(
            f"X has {len(frame.columns)} features, but {type(estimator).__name__} is expecting "
            f"{len(names)} features as input."
        )
    if isinstance(frame, pl.DataFrame):
        return frame.rename(dict(zip(frame.columns, names, strict=True)))
    return frame.set_axis(names, axis=1)
