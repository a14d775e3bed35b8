"""Which labels are doubted, given probabilities that are known to be true."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

from tenfold.tables.options import ReadOptions
from tenfold.tables.table import RawTable
from tenfold.tables.typed import typed_table
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.verdict.assess import Predicted
from tenfold.workflows.verdict.rows import doubtful_labels

N_ROWS = 4000


def drawn(n_classes, seed):
    """Return rows whose labels were drawn from the very probabilities that they are given."""
    rng = np.random.default_rng(seed)
    chances = softmax(3 * rng.normal(size=(N_ROWS, n_classes)), axis=1)
    frame = pl.DataFrame({"y": np.resize(list("abcde")[:n_classes], N_ROWS)})
    table = typed_table(RawTable(frame, np.arange(N_ROWS) + 1), ReadOptions())
    y = (rng.random((N_ROWS, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    dataset = replace(Dataset.of(table, [], table.columns["y"]), y=y)
    return Predicted(dataset, np.arange(N_ROWS), chances, chances.argmax(axis=1), None)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_ordinary_surprises_are_not_called_wrong_labels(n_classes):
    for seed in range(10):
        rows = drawn(n_classes, seed)
        is_surprise = (rows.answers.max(axis=1) > 0.9) & (rows.predictions != rows.dataset.y)
        assert is_surprise.sum() > 20
        assert doubtful_labels([rows], ()) == ([], 0)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_a_few_spoiled_labels_are_found_among_many_ordinary_surprises(n_classes):
    rows = drawn(n_classes, 0)
    spoiled = np.argsort(-rows.answers.max(axis=1))[:8]
    rows.dataset.y[spoiled] = rows.answers[spoiled].argmin(axis=1)
    listed, count = doubtful_labels([rows], ())
    assert set(spoiled + 1) <= {mistake.row for mistake in listed}
    assert count <= 2 * len(spoiled)
