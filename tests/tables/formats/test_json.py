"""JSON gives the rows and columns that were saved, in their order."""

import json
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tenfold import InputError, read_table
from tenfold.tables.reading import read


def shuffled(rows, columns):
    rng = np.random.default_rng(0)
    names = [f"x{n}" for n in rng.permutation(columns)]
    return pd.DataFrame(rng.integers(0, 99, (rows, columns)) / 4, rng.permutation(rows), names)


@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table"])
@pytest.mark.parametrize("shape", [(100, 3), (40, 50), (1, 2)], ids=str)
def test_each_orient_of_pandas_keeps_the_order(save, orient, shape):
    frame = shuffled(*shape)
    assert_frame_equal(read_table(save(frame.to_json(orient=orient))), read_table(frame))


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_rows_with_names_are_told_from_columns(save, orient):
    frame = shuffled(4, 6).rename(index="car {}".format)
    path = save(frame.to_json(orient=orient))
    assert read(path, target="x1", task="regression").frame.columns == list(frame)
    assert read(path).findings[0].code == "rows_guessed"
    frame["make"] = list("abab")
    assert_frame_equal(read_table(save(frame.to_json(orient=orient))), read_table(frame))


def test_years_may_name_columns(save):
    frame = pd.DataFrame({1990: [1, 2, 3], 1991: [4, 5, 6]}, index=["fr", "de", "it"])
    assert read_table(save(frame.to_json())).columns == ["1990", "1991"]


def test_cells_are_paired_by_key(save):
    text = '{"a": {"0": 1, "1": 2, "2": 3}, "b": {"2": 30, "0": 10}}'
    assert read_table(save(text)).rows() == [(1, 10), (2, None), (3, 30)]


def test_lists_of_values_keep_their_types(save):
    path = save('[["n", "s"], [1, "a"], [2.5, null]]')
    assert read_table(path, header_row=1).rows() == [(1, "a"), (2.5, None)]
    assert read_table(path).shape == (3, 2)
    with pytest.raises(InputError, match="Row 2 is not a list of 2"):
        read_table(save("[[1, 2], [3], [4, 5]]"))


def test_a_table_schema_keeps_a_named_index_and_the_order_of_levels(save):
    size = pd.Categorical(["S", "L"], ["S", "M", "L"], ordered=True)
    frame = pd.DataFrame({"size": size}, pd.Index([2001, 2002], name="year"))
    assert_frame_equal(read_table(save(frame.to_json(orient="table"))), read_table(frame))


def test_one_line_that_holds_a_list_of_objects_is_one_record(save):
    line = '{"total": 7, "items": [{"sku": "a"}, {"sku": "b"}]}\n'
    assert read_table(save(line, "orders.jsonl")).rows() == [(7,)]
    assert read(save(line, "orders.json"), as_typed=["total"]).frame.rows() == [("7",)]
    wrapped = read(save(line, "orders.json"))
    assert wrapped.frame.rows() == [("a",), ("b",)]
    assert "skipped 'total'" in wrapped.findings[0].message


def test_a_record_is_not_mistaken_for_a_table_nor_a_table_for_a_record(save):
    record = read_table(save('{"home": {"city": "a"}, "work": {"floor": 1}}'))
    assert record.columns == ["home.city", "work.floor"]
    page = save('{"count": 2, "rows": [{"count": 5}, {"count": 6}]}')
    assert read(page, as_typed=["count"]).frame.rows() == [("5",), ("6",)]


def test_comments_are_skipped_and_a_broken_line_is_named(save):
    text = '# exported today\n\n{"a": 1, "b": "#"}\n# more\n{"a": 2, "b": "y"}\n'
    assert read_table(save(text)).rows() == [(1, "#"), (2, "y")]
    with pytest.raises(InputError, match="line 6"):
        read_table(save(text + '{"a": oops}\n'))


def test_no_value_is_lost_in_a_column_of_several_types(save):
    records = [{"a": 2**70, "b": {"c": 1}, "d": True}, {"a": 2**70 + 1, "b": "x", "d": "no"}]
    assert read(save(json.dumps(records))).source.rows() == [
        (str(2**70), 1, None, "true"),
        (str(2**70 + 1), None, "x", "no"),
    ]


KEYS = st.sampled_from(["a", "b", "0", "", "*", "columns", "data", "schema", "fields", "index"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "a", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=12,
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=3)


@settings(max_examples=200)
@given(st.lists(OBJECTS | st.lists(OBJECTS | st.lists(VALUES, max_size=2)), min_size=1, max_size=2))
@example([{"a": [10**400, 0.5]}])
@example([{"schema": {"fields": [1]}, "data": [{"index": 1}]}])
def test_any_json_is_read_or_refused(tmp_path_factory, documents):
    path = tmp_path_factory.getbasetemp() / "any.json"
    path.write_text("\n".join(map(json.dumps, documents)))
    with suppress(InputError):
        read(path)


def test_nesting_without_end_is_refused(save):
    with pytest.raises(InputError, match="JSON"):
        read_table(save("[" * 100_000))
