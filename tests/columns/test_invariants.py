"""What holds for every kind of column."""

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from tenfold import InputError
from tenfold.columns.kind import Column
from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.records import Records
from tenfold.inference.storage.records import describe, restore
from tenfold.tables.conform import conform
from tenfold.tables.reading import read
from tests.columns.strategies import columns

N_ROWS = 14
STRAYS = ["NA", "", "lost", "1.234", "1,5", "12%", "3 lb", "1:30", "01/02/2024", "2024Q1", "7"]


def frame_of(cells):
    return pl.DataFrame({"x": cells}, {"x": pl.String})


@settings(max_examples=300)
@given(columns(N_ROWS))
def test_different_cells_stay_different_unless_a_notice_says_so(cells):
    table = read(frame_of(cells))
    assert table.findings or table.frame["x"].n_unique() == len(set(cells))


@settings(max_examples=150)
@given(columns(N_ROWS))
def test_the_training_cells_read_again_as_they_did_from_a_saved_column(cells):
    table = read(frame_of(cells))
    column = restore(Column, describe(table.columns["x"]))
    assert conform(frame_of(cells), [column]).frame.rows() == table.frame.rows()
    assert conform(table.frame, [column]).frame.rows() == table.frame.rows()


def alone(cell, column):
    """Return a cell's value as the only row of a frame, or the refusal."""
    try:
        return conform(frame_of([cell]), [column]).frame.item()
    except InputError as error:
        return error


@settings(max_examples=150)
@given(columns(2 * N_ROWS), st.lists(st.sampled_from(STRAYS), max_size=3), st.randoms())
def test_a_cell_reads_the_same_alone_in_any_batch_and_in_a_record(cells, strays, random):
    column = read(frame_of(cells[:N_ROWS])).columns["x"]
    layout = Layout((column,))
    values = {cell: alone(cell, column) for cell in [*cells[N_ROWS - 2 : N_ROWS + 5], *strays]}
    batch = [cell for cell, value in values.items() if not isinstance(value, InputError)]
    random.shuffle(batch)
    frame = conform(frame_of(batch), [column], allow_blank="x").frame
    assert frame["x"].to_list() == [values[cell] for cell in batch]
    records = Records.read([{"x": cell} for cell in batch], layout, allow_blank=["x"])
    assert records.table().frame.rows() == frame.rows()
    expected = TableRows.of(frame, layout)
    np.testing.assert_array_equal(records.rows.numbers, expected.numbers)
    np.testing.assert_array_equal(records.rows.slots, expected.slots)
    typed = Records.read(frame.to_dicts(), layout, allow_blank=["x"])
    np.testing.assert_array_equal(typed.rows.numbers, expected.numbers)
