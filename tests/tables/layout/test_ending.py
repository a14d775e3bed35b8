"""Which of the last rows are notes, and which row starts another table."""

import pytest

from tenfold.tables.layout.ending import is_second_header, table_end
from tenfold.tables.layout.grid import Grid, Record
from tenfold.tables.layout.start import find_layout
from tenfold.tables.options import ReadOptions, ReadRequest

TABLE = ["town,a,b,c", "Ayr,1,2,3", "Bath,4,5,6", "Cork,7,8,9", "Derry,1,5,9"]


def placed(lines, new_rows=False):
    rows = [Record(n, line.split(",") if line else []) for n, line in enumerate(lines, 1)]
    return rows, find_layout(rows, ReadRequest(ReadOptions(), {}, new_rows), "line")


def n_kept(lines, new_rows=False):
    rows, layout = placed(lines, new_rows)
    return table_end(Grid.of_records(rows[1:], len(layout.names)), layout, [])


@pytest.mark.parametrize(
    ("below", "is_note"),
    [
        (["Source: us"], True),
        (["Prices include tax,,,"], True),
        (["Checked by Ann, Bob and Cy"], True),
        (["Salt Lake City,lost,lost,lost"], False),
        (["New York,,,"], False),
        (["Total,13,20,27"], False),
        (["Note: late,1,,"], False),
        (["Exported,2024,,"], False),
        (["", "Exported,2024,,"], True),
        (["", "Ely,2024,5,"], False),
        (["", "2024-01-31"], True),
        (["", "7,,,"], False),
        (["", "item,price", "nut,2"], True),
    ],
    ids=str,
)
def test_a_note_is_told_from_a_sparse_record(below, is_note):
    assert n_kept(TABLE + below) == (4 if is_note else 4 + len(below))


def test_a_sentence_under_sentences_is_a_record():
    assert n_kept(["text,n", "all is well,1", "none of it works,2", "who knows what,"]) == 3


def test_an_empty_row_sets_nothing_apart_in_a_table_that_has_many():
    assert n_kept([*TABLE[:2], "", *TABLE[2:], "Ely,5,,"]) == 6


@pytest.mark.parametrize(
    ("below", "kept"),
    [(["Source: us"], 5), (["", "* late,,,"], 4), (["* late,,,"], 5), (["", "Prices with tax"], 6)],
    ids=str,
)
def test_new_rows_end_only_at_a_marked_note_that_stands_apart(below, kept):
    assert n_kept(TABLE + below, new_rows=True) == kept


@pytest.mark.parametrize(
    ("line", "after_gap", "expected"),
    [
        ("item,x,y,z", False, True),
        ("item,x,y", False, False),
        ("item,x,y", True, True),
        ("town,x", False, True),
        ("Ely,lost,lost,lost", True, False),
        ("Ely,x,y,3", True, False),
        (TABLE[0], True, False),
    ],
)
def test_a_second_header_has_different_words_in_place_of_numbers(line, after_gap, expected):
    _, layout = placed(TABLE)
    assert is_second_header(Record(9, line.split(",")), layout, after_gap) == expected
