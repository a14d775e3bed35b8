"""A small file that describes a huge table is refused before the table is built."""

import json

import polars as pl
import pytest

from tenfold import InputError, read_table
from tenfold.tables.limits import MAX_CELL_LENGTH, MAX_SPARSE_CELLS, SPARSE_SHARE, check_sparse


def sparse_arff(rows, columns):
    attributes = "".join(f"@attribute a{n} real\n" for n in range(columns))
    return f"@relation r\n{attributes}@data\n" + "{0 1}\n" * rows


def test_a_table_is_refused_only_if_it_is_both_large_and_sparse():
    check_sparse(MAX_SPARSE_CELLS, 1, cells_given=1)
    enough = round(2 * MAX_SPARSE_CELLS * SPARSE_SHARE)
    check_sparse(MAX_SPARSE_CELLS, 2, enough)
    with pytest.raises(InputError, match="so sparse"):
        check_sparse(MAX_SPARSE_CELLS, 2, enough - 1)


def test_sparse_arff(save):
    with pytest.raises(InputError, match="limit is 50,000"):
        read_table(save(sparse_arff(1000, 50_001)))
    with pytest.raises(InputError, match="so sparse"):
        read_table(save(sparse_arff(4000, 3000)))


def test_json_with_a_new_key_in_each_record(save):
    with pytest.raises(InputError, match="so sparse"):
        read_table(save("\n".join(json.dumps({"a": {f"k{n}": 1}}) for n in range(4000))))


@pytest.mark.parametrize("line", ["\n", "\t\r\n", ",\n"])
def test_empty_lines(save, monkeypatch, line):
    monkeypatch.setattr("tenfold.tables.formats.delimited.MAX_EMPTY_LINES", 1000)
    with pytest.raises(InputError, match="are empty"):
        read_table(save("a,b\n1,2\n" + line * 1000))
    assert read_table(save("a,b\n1,2\n" + line * 999)).height == 1
    assert read_table(save("a,b\n" + f"10,20\n{line}" * 2000)).height == 2000


def test_a_long_cell_among_numbers(save):
    rows = "a,b\n" + "1,2\n" * 600 + "1,"
    assert read_table(save(rows + "é" * MAX_CELL_LENGTH)).height == 601
    with pytest.raises(InputError, match=r"longer than the limit.*row 601"):
        read_table(save(rows + "x" * (MAX_CELL_LENGTH + 1)))


def test_parquet_is_refused_from_its_stated_size(tmp_path, monkeypatch):
    pl.DataFrame({"a": [1] * 1000}).write_parquet(tmp_path / "a")
    monkeypatch.setattr("tenfold.tables.limits.available_memory", lambda: 30_000)
    monkeypatch.delattr("tenfold.tables.formats.columnar.from_polars")
    with pytest.raises(InputError, match="GB of memory"):
        read_table(tmp_path / "a")


@pytest.mark.parametrize("n_before", [5, 600])
def test_a_quoted_cell_of_very_many_lines_is_refused_where_it_starts(n_before, save):
    rows = "".join(f"{n},word {n}\n" for n in range(n_before))
    with pytest.raises(InputError, match=f"Line {n_before + 2} has a cell longer"):
        read_table(save(f'a,b\n{rows}600,"' + "x\n" * 600_000 + '"\n'))


def test_a_quote_mark_that_is_never_closed_swallows_no_rows(save):
    rows = "".join(f"{n},word number {n}\n" for n in range(60_000))
    assert read_table(save(f'a,b\n1,x\n2,"open\n{rows}')).height == 60_002
