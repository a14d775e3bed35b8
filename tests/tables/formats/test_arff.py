"""ARFF is read as Weka documents it."""

from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenfold import InputError, read_table
from tenfold.tables.reading import read

HEADER = "@relation r\n@attribute n numeric % metres\n@attribute c {a, 'b, 5%'} % two\n@data\n"
ROWS = [(1, "a"), (2, "b, 5%")]


@pytest.mark.parametrize(
    "text",
    [
        "% a line of the description\n" * 2000 + HEADER + "1,a\n2,'b, 5%'\n",
        HEADER + "1,a % it's a note, with a comma\n2,'b, 5%'% note\n",
        HEADER + "1,a,{5}\n2,'b, 5%', {0.5} % heavy\n",
        HEADER + "{0 1}, {5}\n{0 2, 1 'b, 5%'} % 1 a\n",
        ("% old\n" + HEADER + "1,a\n2,'b, 5%'").replace("\n", "\r"),
        (HEADER + "1\ta\n2\t'b, 5%'").encode("utf-16"),
    ],
    ids=["long comments", "notes", "weights", "sparse", "carriage returns", "utf-16"],
)
def test_comments_and_weights_are_not_cells(save, text):
    assert read_table(save(text)).rows() == ROWS


def test_weights_that_are_left_out_are_counted(save):
    assert "of 1 row" in read(save(HEADER + "1,a,{5}\n2,a\n")).findings[0].message


@pytest.mark.parametrize(
    ("pattern", "cell", "moment"),
    [
        ("", "2024-02-03T04:05:06", datetime(2024, 2, 3, 4, 5, 6)),
        ('"yyyy-dd-MM"', "2024-02-03", datetime(2024, 3, 2)),
        ("MM/dd/yy", "02/03/65", datetime(1965, 2, 3)),
        ("\"d MMM yyyy 'at' h:mm a\"", "'3 Feb 2024 at 4:05 PM'", datetime(2024, 2, 3, 16, 5)),
        ("HHmm", "1430", 14.5),
        ("yyyyMMddHHmm", "202402030405", datetime(2024, 2, 3, 4, 5)),
    ],
)
def test_a_date_is_read_by_its_own_pattern(save, pattern, cell, moment):
    text = f"@relation r\n@attribute day date {pattern}\n@attribute n real\n@data\n{cell},1\n?,2\n"
    assert read_table(save(text))["day"].to_list() == [moment, None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("% one\n\n" + HEADER + "1\n", "Line 7 has 1 field"),
        (HEADER + "{2 1}\n", "Line 5 is not a sparse row"),
        (HEADER + "{0 1, a}\n", "Line 5 is not a sparse row"),
        ("@relation r\n@attribute d date yyyy\n@data\nsoon\n", "'soon'"),
        ("@relation r\n@attribute bag relational\n@attribute f real\n@end bag\n", "unsupported"),
    ],
    ids=range(5),
)
def test_what_breaks_the_declarations_is_named(save, text, cause):
    with pytest.raises(InputError, match=cause):
        read_table(save(text))


SCRAPS = st.lists(st.sampled_from([*"{}',\"\\%? \t01ay", "yy", "{1}", "0 "]), max_size=6).map(
    "".join
)
TYPES = st.sampled_from(["real", "string", "date ", "{", "{a,1}", ""])


@settings(max_examples=200)
@given(st.lists(st.tuples(SCRAPS, TYPES, SCRAPS), max_size=2), st.lists(SCRAPS, max_size=2))
def test_any_arff_is_read_or_refused(tmp_path_factory, attributes, rows):
    declared = [f"@attribute {name}x {kind}{rest}" for name, kind, rest in attributes]
    path = tmp_path_factory.getbasetemp() / "any.arff"
    path.write_text("\n".join(["@relation r", *declared, "@data", *rows]))
    with suppress(InputError):
        read(path)
