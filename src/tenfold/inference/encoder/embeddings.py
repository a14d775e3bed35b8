"""Encodes a text column as its sentence embeddings."""

from dataclasses import dataclass

import numpy as np

from tenfold.inference.encoder.layout import Output
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.encoder.table import TextForm
from tenfold.inference.form import require, require_shape
from tenfold.inference.text.encoders import embedder_for
from tenfold.runtime.arrays import Array, Floats


@dataclass(frozen=True, eq=False)
class Embeddings(TextForm):
    """One column's vectors, less their `mean` and times a `gain`. A missing text is all zeros."""

    columns: tuple[str, ...]
    mean: Floats
    gain: float

    def check(self) -> None:
        require(len(self.columns) == 1, "embeddings are of one column")
        require_shape((None,), mean=self.mean)

    def apply(self, rows: TableRows) -> Floats:
        vectors = vectors_of(rows, self.columns[0])
        return (vectors - self.mean) * (self.gain * vectors.any(axis=1, keepdims=True))

    def outputs(self) -> list[Output]:
        (name,) = self.columns
        numbers = range(1, len(self.mean) + 1)
        return [Output(f"{name}: embedding {number}", name, "embedding") for number in numbers]


def vectors_of(rows: TableRows, name: str) -> Array:
    """Return the selected rows' vectors, with zeros for a missing text."""
    encoder = rows.layout.encoders[name]
    key = (name, encoder.checksum)
    if key not in rows.corpora:
        cells = rows.frame[name]
        vectors = np.zeros((len(cells), encoder.width), np.float32)
        # Loading a model checks it on a blank row, which must not need the encoder.
        if texts := cells.drop_nulls().to_list():
            vectors[cells.is_not_null().to_numpy()] = embedder_for(encoder).embed(texts)
        rows.corpora.setdefault(key, vectors)
    return rows.corpora[key][rows.rows]
