"""Record n answers record n, and a record's values depend on nothing but its own cells."""

import os
import random
from datetime import datetime, timedelta

import pandas as pd
import polars as pl
import pytest

from tenfold import InputError
from tenfold.tables.conform import conform, conform_batches
from tenfold.tables.reading import read

HEADER = "city,age,rate\n"


def columns_of(source):
    return list(read(source).columns.values())


@pytest.fixture
def columns(save):
    rows = "".join(f"{('Oslo', 'Rome')[i % 2]},{20 + i},{i + 1}\n" for i in range(30))
    return columns_of(save(HEADER + rows, "train.csv"))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r\r\n"])
@pytest.mark.parametrize("copies", [1, 60])
def test_a_blank_record_keeps_its_place(save, columns, small_blocks, line_end, copies):
    text = HEADER + ",,\nOslo,30,2\n,,\nRome,,\nNA,NA,NA\n,,\n" * copies
    path = save(text.replace("\n", line_end))
    tables = list(conform_batches(path, columns))
    assert [b for table in tables for b in table.blank] == [1, 0, 1, 0, 1, 1] * copies
    assert [n for table in tables for n in table.row_numbers] == [*range(1, 6 * copies + 1)]
    assert read(path).row_numbers.tolist()[:3] == [2, 4, 5]


def test_a_blank_keeps_its_place_in_one_column_and_without_a_header(save, columns):
    for source in (pl.DataFrame({"age": [None, 30, None, 31]}), save("age\n\n30\n\n31\n")):
        assert conform(source, columns[1:2]).blank.tolist() == [True, False, True, False]
    bare = columns_of(save("a,1,2\nb,3,4\na,5,6\n"))
    assert conform(save(",,\na,,\nb,3,4\n"), bare).blank.tolist() == [True, False, False]


@pytest.mark.skipif(os.name != "posix", reason="names a pipe by its descriptor")
def test_a_pipe_reads_as_a_file_does(columns):
    reader, writer = os.pipe()
    with os.fdopen(writer, "w") as stream:
        stream.write(HEADER + "Oslo,30,2\n,,\nRome,31,3\n")
    with os.fdopen(reader):
        assert conform(f"/dev/fd/{reader}", columns).blank.tolist() == [False, True, False]


@pytest.mark.parametrize(
    "record",
    ["Salt Lake City,,", "Total,40,3", "Salt Lake City", "Bergen,unknown,lost", "#1 Town,5", "*,,"],
)
@pytest.mark.parametrize("place", [0, 2, 5])
def test_no_record_is_guessed_away(save, columns, record, place):
    records = ["Oslo,30,2", "Rome,31,3", "Oslo,32,4", "Rome,33,5", "Oslo,34,6"]
    records.insert(place, record)
    table = conform(save(HEADER + "\n".join(records)), columns)
    assert table.cells("city").to_list() == [each.split(",")[0] for each in records]


def test_what_is_plainly_no_record_is_still_skipped(save, columns):
    text = f"Report\n\n{HEADER},years,%\nOslo,30,2\nRome,31,3\n{HEADER}Oslo,32,4\n\nSource: us\n"
    assert conform(save(text), columns).frame["age"].to_list() == [30, 31, 32]


@pytest.mark.parametrize(
    ("trained", "cell"),
    [
        (["1", "30"], "12.5%"),
        (["$5", "$900"], "¥700"),
        (["5%", "30%"], "12.5"),
        (["5%", "30%"], 12.5),
        (["60 kg", "90 kg"], "180 cm"),
        (["60", "90"], "180 lb"),
        (["74 bhp", "90 bhp"], "55 PS"),
    ],
    ids=str,
)
def test_a_changed_unit_is_an_error_with_both_spellings(trained, cell):
    columns = columns_of(pl.DataFrame({"rate": trained}))
    with pytest.raises(InputError) as error:
        conform(pl.DataFrame({"rate": [cell]}), columns)
    assert all(f"'{word}'" in str(error.value) for word in ("rate", cell, trained[1]))


@pytest.mark.parametrize(
    ("trained", "cell"),
    [
        (["01400", "02100"], 1400),
        (["01400", "02100"], 1400.0),
        (["250.10", "V45", "E88"], 250.1),
        (["1E5", "AB1", "CD2"], 100000),
        (["TRUE", "FALSE"], True),
        (["-A12", "B7"], "'-A12"),
        (["None", "Brick"], None),
        (["$5", "$900"], "5.00"),
        (["$5", "$900"], "USD 5"),
        (["1200", "900"], "$1,200.00"),
        (["12000", "900"], "12K"),
        (["12.5%", "30%"], 0.125),
        (["0.125", "0.3"], "12.5%"),
        (["1.5 kg", "3 kg"], "1500 g"),
        (["14:30", "09:10"], "2:30:00 PM"),
        (["14:30", "09:10"], timedelta(hours=14.5)),
        (["1:02:33", "0:10:01"], "0 days 01:02:33"),
        (["90 min", "20 min"], timedelta(minutes=90)),
    ],
    ids=str,
)
def test_a_value_spelled_another_way_matches(trained, cell):
    table = read(pl.DataFrame({"x": trained}))
    found = conform(pl.DataFrame({"x": [cell]}), [table.columns["x"]])
    assert found.frame["x"][0] == table.frame["x"][0]


def test_a_column_that_is_empty_in_all_of_many_rows_is_an_error(save, columns, small_blocks):
    with pytest.raises(InputError, match=r"'rate', which is empty in all 50 rows.*allow_blank="):
        next(
            conform_batches(pl.DataFrame({"city": "Oslo", "age": [30] * 50, "rate": None}), columns)
        )
    path = save(HEADER + "Oslo,30,\n" * 200)
    with pytest.raises(InputError, match="all 200 rows"):
        list(conform_batches(path, columns))
    assert conform(path, columns, allow_blank="Rate").frame.height == 200
    assert conform(save(HEADER + "Oslo,30,\n" * 3), columns).frame.height == 3
    assert (
        len(list(conform_batches(save(HEADER + "Oslo,30,\n" * 200 + "Oslo,30,2\n"), columns))) > 1
    )
    with pytest.raises(InputError, match=r"empty or unreadable.*'high'"):
        conform(save(HEADER + "Oslo,30,high\n" * 50), columns)


def test_a_column_that_training_seldom_filled_may_be_empty():
    columns = columns_of(pl.DataFrame({"a": range(100), "b": [1.5] * 5 + [None] * 95}))
    assert conform(pl.DataFrame({"a": range(50), "b": None}), columns).frame.height == 50


def test_a_needed_name_may_be_repeated_only_if_it_was_in_training(save, columns):
    frame = pd.DataFrame([["Oslo", 30, 2, 99]], columns=["city", "age", "rate", "age"])
    for source in (frame, save("city,age,rate,age\nOslo,30,2,99\n")):
        with pytest.raises(InputError, match="more than one column named 'age'"):
            conform(source, columns)
        assert conform(source, columns_of(source)[:2]).frame.rows() == [("Oslo", 30)]


def random_rows(rng, count, mark, date_form):
    def number(value):
        return f"{value:.3f}".replace(".", mark)

    return pl.DataFrame(
        {
            "zip": rng.choice(["01400", "02100", "75001"]),
            "ratio": number(rng.uniform(0, 9)),
            "weight": f"{rng.randrange(50, 99)} kg",
            "share": f"{rng.randrange(1, 60)}%",
            "day": (datetime(2024, 1, 1) + timedelta(rng.randrange(300))).strftime(date_form),
            "at": f"{rng.randrange(24):02}:{rng.randrange(60):02}",
            "region": rng.choice(["EU", "AS", "NA"]),
            "extras": ";".join(rng.sample(["wifi", "pool", "spa", "gym"], rng.randint(1, 3))),
        }
        for _ in range(count)
    )


def trained_and_new(save, seed):
    rng = random.Random(seed)
    style = rng.choice(".,"), rng.choice(["%d/%m/%Y", "%m/%d/%Y"])
    training = save(random_rows(rng, 200, *style).write_csv(separator=";"), "train.csv")
    return rng, columns_of(training), random_rows(rng, 30, *style)


@pytest.mark.parametrize("seed", range(6))
def test_any_subset_or_order_of_the_rows_reads_alike(save, seed):
    rng, columns, new = trained_and_new(save, seed)
    new[3, "ratio"], new[4, "ratio"] = "2,5", "2.5"
    new[5, "day"], new[6, "day"] = "25/01/2024", "01/25/2024"
    new[7, "weight"], new[8, "at"], new[9, "zip"] = "150 lb", "soon", None
    whole = conform(new, columns).frame
    for size in (1, 1, 2, 5, 30):
        rows = rng.sample(range(30), size)
        source = rng.choice([new[rows], save(new[rows].write_csv(separator=rng.choice(",;\t")))])
        assert conform(source, columns).frame.equals(whole[rows])


@pytest.mark.parametrize("seed", range(6))
def test_a_round_trip_through_another_program_reads_alike(save, tmp_path, seed):
    _, columns, new = trained_and_new(save, seed)
    path = save(new.write_csv(separator=";"), "new.csv")
    expected = conform(path, columns).frame
    decimal = columns[1].style
    pandas = pd.read_csv(path, sep=";", decimal=decimal)
    polars = pl.read_csv(path, separator=";", decimal_comma=decimal == ",")
    sheet = polars.with_columns(
        expected["day", "share"].get_columns(),
    ).with_columns(pl.col("at").str.to_time("%H:%M"))
    sheet.write_excel(tmp_path / "a.xlsx")
    for source in (
        pandas,
        polars,
        expected,
        tmp_path / "a.xlsx",
        save(pandas.to_csv(), "pandas.csv"),
        save(sheet.write_csv(separator=";", decimal_comma=True), "commas.csv"),
        save(polars.write_ndjson(), "a.jsonl"),
    ):
        assert conform(source, columns).frame.rows() == expected.rows()
