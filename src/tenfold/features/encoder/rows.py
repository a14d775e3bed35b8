"""A table turned into arrays once, for every family and fold to select rows from."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from tenfold.base.inputs import refuse_dask
from tenfold.base.state import State
from tenfold.base.sweep import PreparedRows
from tenfold.features.encoder.frames import (
    Kinds,
    Ordered,
    apply_columns,
    as_frame,
    has_names,
    infer_columns,
)
from tenfold.features.encoder.layout import Layout
from tenfold.features.text.analysis import Analysis
from tenfold.features.text.bags import Bags, object_array
from tenfold.features.text.corpus import Corpus
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.tables.schema import Column


@dataclass(frozen=True, eq=False)
class TableRows(PreparedRows):
    """The selected `rows` of a table, whose other fields describe all of its rows.

    `given_names` are the column names as the user spelled them, if there were any.
    """

    layout: Layout
    given_names: Array | None
    frame: pl.DataFrame
    numbers: Floats
    slots: Ints
    rows: Ints
    corpora: dict[tuple[str, ...], Corpus] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pl.DataFrame, layout: Layout, given_names: Array | None = None) -> Self:
        arrays = layout.numbers(frame), layout.slots(frame), np.arange(frame.height)
        return cls(layout, given_names, frame, *arrays)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, rows=self.rows[rows])

    def measured(self, measures: Ints) -> Floats:
        """Return a copy of these measures of the selected rows, shape (n_measures, n_rows)."""
        values = np.empty((len(measures), len(self)))
        if len(measures) == len(self.numbers) and (np.diff(measures) > 0).all():
            return self.numbers.take(self.rows, axis=1, out=values, mode="clip")
        for position, measure in enumerate(measures.tolist()):
            self.numbers[measure].take(self.rows, out=values[position], mode="clip")
        return values

    def bags(self, names: tuple[str, ...], analysis: Analysis) -> Bags:
        """Count the terms of these text columns, taken together."""
        if names not in self.corpora:
            cells = [self.frame[name].fill_null("").to_list() for name in names]
            documents = list(map("\n".join, zip(*cells, strict=True)))
            self.corpora.setdefault(names, Corpus.of(documents))
        return self.corpora[names][self.rows].bags(analysis)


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

    def _table_state(self) -> dict[str, Any]:
        columns = [column.to_state() for column in self._layout.columns]
        return {"columns": columns, "named": hasattr(self, "feature_names_in_")}

    def _restore_table(self, state: State) -> Layout:
        layout = Layout(tuple(map(Column.from_state, state.parts("columns"))))
        is_distinct = 0 < len(layout.names) == len(set(layout.names))
        state.require(is_distinct, "columns are missing or repeated")
        self._adopt(layout, layout.names if state.flag("named") else None)
        return layout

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
