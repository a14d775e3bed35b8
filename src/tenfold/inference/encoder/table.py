"""The form that turns a table's rows into one matrix."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tenfold.base.matrices import marked
from tenfold.inference.encoder.categories import Categories, TargetMeans
from tenfold.inference.encoder.layout import Layout, Output
from tenfold.inference.encoder.numbers import CELLS_PER_BLOCK, Numbers
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.form import Form
from tenfold.runtime.arrays import Floats, Matrix
from tenfold.runtime.threads import check_cancelled, row_blocks


class TextForm(Form):
    """Stands for `Words` and `Embeddings`, so that only a model with text imports what reads it."""

    columns: tuple[str, ...]

    def outputs(self) -> list[Output]:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Encoder(Form):
    """Target means, numbers, one-hot categories and then words; or first the categories' codes."""

    numbers: Numbers
    categories: Categories
    words: tuple[TextForm, ...]
    is_sparse: bool
    means: TargetMeans | None = None

    @property
    def parts(self) -> list[Numbers | Categories | TargetMeans]:
        numbers = [self.means, self.numbers] if self.means else [self.numbers]
        one_hot = self.categories.one_hot
        parts = [*numbers, self.categories] if one_hot else [self.categories, *numbers]
        return [part for part in parts if part.width]

    def apply(self, rows: TableRows, means: Floats | None = None) -> Matrix:
        """`means` take the place of the stored ones, for the rows that those were learned from."""
        parts, blocks = self.parts, [part.apply(rows) for part in self.words]
        if self.is_sparse and self.categories.one_hot and self.categories.width:
            places = self.categories.codes[rows.slots[rows.rows]]
            blocks.insert(0, marked(places, parts.pop().width))
        start = sum(part.width for part in parts)
        rest = 0 if self.is_sparse else sum(block.shape[1] for block in blocks)
        matrix = np.zeros((len(rows), max(start + rest, int(not blocks))))
        for block in row_blocks(len(rows), max(256, CELLS_PER_BLOCK // max(matrix.shape[1], 1))):
            check_cancelled()
            chosen, first = rows[block], 0
            for part in parts:
                out = matrix[block, first : (first := first + part.width)]
                if part is self.means and means is not None:
                    out[:] = means[block]
                else:
                    part.write(chosen, out)
        if self.is_sparse:
            blocks = list(map(sparse.csr_array, [matrix, *blocks] if matrix.shape[1] else blocks))
            return sparse.hstack(blocks, format="csr") if blocks[1:] else blocks[0]
        for text in blocks:
            if sparse.issparse(text):
                words = sparse.coo_array(text)
                matrix[words.row, start + words.col] = words.data
            else:
                matrix[:, start : start + text.shape[1]] = text
            start += text.shape[1]
        return matrix

    def outputs(self, layout: Layout) -> list[Output]:
        outputs = [output for part in self.parts for output in part.outputs(layout)]
        outputs += [output for part in self.words for output in part.outputs()]
        return outputs or [Output("(nothing to encode)", layout.names[0], "indicator")]
