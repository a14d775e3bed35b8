"""What cells mean: numbers, dates, categories, text and labels."""

from datetime import datetime

import polars as pl
import pytest

from tenfold import InputError, read_table
from tenfold.tables.reading import read


def column(cells, **options):
    return read_table(pl.DataFrame({"x": cells}), **options)["x"]


def labelled(save, labels, **options):
    rows = "".join(f"{i},{label}\n" for i, label in enumerate(labels))
    return read(save("x,y\n" + rows), target="y", **options)


def codes(table):
    return [finding.code for finding in table.findings]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "1,234", "12"], [1234.5, 1234, 12]),
        (["1.234,5", "1.234", "12"], [1234.5, 1234, 12]),
        (["1 234,5", "1\u00a0234", "1'234,5"], [1234.5, 1234, 1234.5]),
        (["12,34,567", "1,234"], [1234567, 1234]),
        (["$5", "-$3.50", "$-2", "($4)", "$.5", "$1,200"], [5, -3.5, -2, -4, 0.5, 1200]),
        (["5 €", "3,5€", "EUR 7"], [5, 3.5, 7]),
        (["Rs. 5", "Rs.6.5"], [5, 6.5]),
        (["12%", "0.07 %", "−3%"], [0.12, 0.0007, -0.03]),
        (["−1.5", "+2", "1e−3", "4-", "１２.５"], [-1.5, 2, 0.001, -4, 12.5]),
        (["1,5E-3", "2"], [0.0015, 2]),
        (["1", "NA", "N/A", "?", "-", "#N/A", "", " ", "nan", "None"], [1] + [None] * 9),
        (["1", "inf"], [1, None]),
        (["1"] * 200 + ["1.5"], [1] * 200 + [1.5]),
    ],
    ids=range(13),
)
def test_numbers_as_people_write_them(cells, values):
    assert column(cells).to_list() == values


def test_stray_words_among_numbers_are_counted_and_shown(save):
    cells = [*map(str, range(2000)), "lost", "lost", "#DIV/0!"]
    table = read(save("x,y\n" + "".join(f"{cell},a\n" for cell in cells)))
    assert table.frame["x"].to_list() == [*range(2000), None, None, None]
    (finding,) = table.findings
    assert "3 cells" in finding.message
    assert "'lost', '#DIV/0!' (first on row 2001)" in finding.message


def test_mixed_units_are_pointed_out():
    assert (
        codes(read(pl.DataFrame({"a": ["5%", "7"], "b": ["$5", "€7"], "c": ["$5", "7"]})))
        == ["mixed_units"] * 2
    )


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("a,b\n1.234,x\n2.345,y\n", 1.234),
        ('a,b\n"1,234",x\n"2,345",y\n', 1234),
        ("a;b\n1,234;x\n2,345;y\n", 1.234),
        ("a;b\n1.234;0,5\n2.345;2\n", 1234),
        ("a;b\n1.234;0.5\n2.345;2\n", 1.234),
        ("a\tb\n1,234\t0.5\n2,345\t2\n", 1234),
        ("a;b\n" + "1.234;x\n" * 99 + "0.125;y\n", 1.234),
    ],
    ids=range(7),
)
def test_the_rest_of_the_file_settles_a_doubtful_number(save, text, first):
    assert read_table(save(text))["a"][0] == first


@pytest.mark.parametrize(
    ("cells", "option", "value"),
    [
        (["1.234", "2.500"], {"decimal": ","}, 1234),
        (["1.234", "2.500"], {"decimal": "point"}, 1.234),
        (["1.234", "2.5", "3,5"], {"decimal": "."}, 1.234),
        (["01/02/2024", "03/04/2024"], {"date_order": "day-first"}, datetime(2024, 2, 1)),
        (["01/02/24", "13/01/24", "01/13/24"], {"date_order": "month-first"}, datetime(2024, 1, 2)),
    ],
    ids=range(5),
)
def test_what_nothing_settles_stops_with_row_value_and_option(save, cells, option, value):
    path = save("a;b\n" + "".join(f"{cell};x\n" for cell in cells))
    with pytest.raises(InputError, match=f"row 1, '{cells[0]}' could be .*{next(iter(option))}="):
        read_table(path)
    assert read_table(path, **option)["a"][0] == value


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-25", "2024/3/25", "25/03/2024", "3/25/24", "25.03.2024", "25-Mar-24"),
        *("25 March 2024", "March 25th, 2024", "Mon, 25 Mar 2024", "25MAR2024"),
        *("2024-03-25T00:00:00", "2024-03-25 00:00:00.000+02:30", "3/25/2024 12:00 AM"),
        "2024-03-25T00:00-0500",
    ],
)
def test_dates_as_people_write_them(cell):
    assert column([cell, "NA"]).to_list() == [datetime(2024, 3, 25), None]


def test_date_order_is_decided_for_each_column_and_lent_to_doubtful_ones():
    frame = pl.DataFrame({"a": ["01/02/2024", "13/02/2024"], "b": ["01/02/2024", "02/13/2024"]})
    table = read(frame)
    assert table.frame.row(0) == (datetime(2024, 2, 1), datetime(2024, 1, 2))
    assert [c.style for c in table.columns.values()] == ["day-first", "month-first"]
    lent = read(frame.with_columns(b=pl.lit("03/04/2024")))
    assert (lent.frame["b"][0], codes(lent)) == (datetime(2024, 4, 3), ["format_inferred"])


def test_a_declared_date_may_be_written_as_a_number():
    assert column([20240325, 45376], kind={"x": "date"}).to_list() == [datetime(2024, 3, 25)] * 2


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["007", "7", "12"], ["007", "7", "12"]),
        (["1", "2", "x"], ["1", "2", "x"]),
        (["0", "1", "2", "3+"] * 9, ["0", "1", "2", "3+"]),
        (["1.2.3", "1.2.10"], ["1.2.10", "1.2.3"]),
        (["None", "Brick", "NA", "?"], ["Brick", "None"]),
        (["male", " Male", "male ", "MALE", "male.", "f"], ["f", "male"]),
        (["M", "m", "M", "F", "f", "F"], ["F", "M"]),
        (["New  York", "New\u00a0York"], ["New York"]),
        (["AA", "Aa", "aa"] * 3, ["AA", "Aa", "aa"]),
        (["a", "A", "b", "B"] * 3, ["A", "B", "a", "b"]),
        (["mW", "MW"] * 3, ["MW", "mW"]),
        (["strongly in favour", "not at all sure"] * 9, ["not at all sure", "strongly in favour"]),
    ],
    ids=range(12),
)
def test_levels_of_a_category(cells, levels):
    assert column(cells).dtype == pl.Enum(levels)


def test_text_is_recognised_in_any_script():
    assert column([f"the {n}th message of the day" for n in range(30)]).dtype == pl.String
    assert column(["我非常喜欢这只猫", "今天天气真的很好", "这部电影不太好看"]).dtype == pl.String


def test_declared_kinds_and_orders():
    assert column([3, 10, 3], kind={" X": "category"}).dtype == pl.Enum(["3", "10"])
    assert column(["007", "8"], kind={"x": "number"}).to_list() == [7, 8]
    assert column(["a", "b"], kind={"x": "text"}).dtype == pl.String
    ordered = column(["High", "low", "NA"], order={"x": ["low", "mid", "high"]})
    assert ordered.to_physical().to_list() == [2, 0, None]
    with pytest.raises(InputError, match="lacks 'top'"):
        column(["top", "low"], order={"x": ["low", "high"]})
    with pytest.raises(InputError, match="holds no numbers"):
        column(["a", "b"], kind={"x": "number"})


@pytest.mark.parametrize(
    "labels",
    [["007", "07", "7"], ["EU", "NA", "None", "null"], ["1.1", "1.10"], ["2", "10"]],
    ids=str,
)
def test_labels_stay_as_typed(save, labels):
    table = labelled(save, labels * 2)
    assert table.columns["y"].levels == tuple(labels)
    assert table.frame["y"].to_list() == labels * 2
    assert ("label_like_missing" in codes(table)) == ("NA" in labels)


def test_rows_without_a_target_are_left_out_and_counted(save):
    table = labelled(save, ["1", "", "0", "NA", "1.0", "1"])
    assert table.frame.rows() == [(0, "1"), (2, "0"), (4, "1"), (5, "1")]
    assert (table.rows_read, table.row_numbers.tolist()) == (6, [1, 3, 5, 6])
    assert "2 rows with no 'y' (row 2, 4)" in table.findings[-1].message


def test_the_target_decides_the_task_unless_it_is_given(save):
    assert codes(labelled(save, range(10))) == ["integer_classes"]
    assert labelled(save, range(11)).columns["y"].kind == "number"
    assert labelled(save, [0.5, 1.5, 2.5]).columns["y"].kind == "number"
    assert labelled(save, range(3), task="regression").columns["y"].kind == "number"
    assert len(labelled(save, [*range(15)] * 3, task="classification").columns["y"].levels) == 15


@pytest.mark.parametrize(
    ("labels", "task", "cause"),
    [
        ([f"u{n}" for n in range(50)], None, "looks like an identifier"),
        ([f"c{n}" for n in range(1001)] * 3, None, "limit is 1,000"),
        (["a", "b"], "regression", "needs numbers"),
        (["", ""], None, "empty in every row"),
    ],
    ids=range(4),
)
def test_a_target_that_cannot_be_learned_is_refused(save, labels, task, cause):
    with pytest.raises(InputError, match=cause):
        labelled(save, labels, task=task)


def test_a_numbered_id_is_refused_as_a_target():
    with pytest.raises(InputError, match="looks like an identifier"):
        read(pl.DataFrame({"UserID": range(50), "x": range(50)}), target="UserID")


def test_a_name_is_forgiven_its_case_and_a_mistyped_one_gets_a_suggestion():
    table = read(pl.DataFrame({"Sale Price": [1.5], "x": [1], "X": [2]}))
    assert (table.find(" sale price"), table.find("X")) == ("Sale Price", "X")
    with pytest.raises(InputError, match="Did you mean 'Sale Price'"):
        table.find("SalPrice")


def test_groups_are_not_parsed():
    table = read(pl.DataFrame({"g": ["1.1", "1.10", "01/02/2024"]}), as_typed=["g"])
    assert table.frame["g"].to_list() == ["1.1", "1.10", "01/02/2024"]


def test_the_last_moment_of_the_calendar_is_read():
    table = read(pl.DataFrame({"until": ["2024-01-01", "9999-12-31 24:00"]}))
    assert table.columns["until"].high == 253_402_300_800
