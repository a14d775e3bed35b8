"""Where a table starts, and that no arrangement of cells upsets the search for it."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenfold import InputError
from tenfold.tables.layout.body import table_rows
from tenfold.tables.layout.grid import Grid, Record
from tenfold.tables.layout.start import find_layout
from tenfold.tables.options import ReadOptions, ReadRequest

BODY = ["x,1,2", "y,3,4", "z,5,6", "w,7,8"]
NAMES = ["id", "a", "b"]
NUMBERED = ["column_1", "column_2", "column_3"]


def records(rows):
    return [Record(number, fields) for number, fields in enumerate(rows, 1)]


@pytest.mark.parametrize(
    ("top", "names", "first_row"),
    [
        (["id,a,b"], NAMES, 2),
        (["Report,,", "id,a,b"], NAMES, 3),
        (["Sales,north,east", "", "id,a,b"], NAMES, 4),
        (["#,id,a,b"], NAMES, 2),
        (["a,b"], ["column_1", "a", "b"], 2),
        (["id,a,b", ",kg,cm"], NAMES, 3),
        (["id,a,b", "--,--,--"], NAMES, 3),
        (["id,a,b", "code,mmHg,bpm"], NAMES, 3),
        (["id,a,b", "code,pressure,pulse", ",[Pa],[Hz]"], NAMES, 4),
        (["id,a,b", "v,lost,lost"], NAMES, 2),
        (["Report"], NUMBERED, 2),
        (["9,,"], NUMBERED, 1),
    ],
    ids=str,
)
def test_the_names_and_the_first_row(top, names, first_row):
    head = records(line.split(",") for line in top + BODY)
    layout = find_layout(head, ReadRequest(ReadOptions(), {}), "line")
    assert (layout.names, layout.first_row) == (names, first_row)


def test_a_doubtful_row_of_labels_is_kept_among_new_rows():
    head = records(line.split(",") for line in ["id,a,b", "code,mmHg,bpm", *BODY])
    assert find_layout(head, ReadRequest(ReadOptions(), {}, new_rows=True), "line").first_row == 2


CELLS = st.sampled_from(
    [
        *["", "", " ", "a", "b", "id", "1", "2.5", "2020", "0", "NA", "2024-01-31", "3 kg", "kg"],
        *["#", "# note", "Source: x", "Total", "Response", "---", "one more sentence", "²", "a\nb"],
    ]
)
TABLES = st.integers(1, 4).flatmap(
    lambda width: st.lists(
        st.lists(CELLS, min_size=width, max_size=width) | st.lists(CELLS, max_size=5), max_size=9
    )
)


@settings(max_examples=300, deadline=None)
@given(TABLES, st.sampled_from([None, None, 0, 2]), st.booleans(), st.sampled_from(["", "ab"]))
def test_any_cells_give_a_table_or_an_input_error(rows, header_row, new_rows, expected):
    request = ReadRequest(ReadOptions(header_row=header_row), dict.fromkeys(expected), new_rows)
    head = records(rows)
    with suppress(InputError):
        layout = find_layout(head, request, "line")
        grid = Grid.of_records(head[layout.first_row - 1 :], len(layout.names))
        (cells,) = table_rows([grid], layout, [])
        assert cells.frame.columns == layout.names
        assert len(cells.row_numbers) == cells.frame.height <= len(rows)
