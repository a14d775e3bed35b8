"""Delimited text as people save it: dialects, encodings, and what surrounds the table."""

import gzip
import os
from types import SimpleNamespace

import pytest

from tenfold import InputError, read_table
from tenfold.tables.reading import read

CLEAN = "name,size,cost\nZoë,1,2.5\nBob,2,10\nCy,3,0.25\nDi,4,7\n"
ROWS = [("Zoë", 1, 2.5), ("Bob", 2, 10), ("Cy", 3, 0.25), ("Di", 4, 7)]
HEADER, BODY = CLEAN.split("\n", 1)


def numbered(header, quote=""):
    rows = [f"{quote}{i}{quote},{line}" for i, line in enumerate(BODY.splitlines(), 1)]
    return "\n".join([header, *rows])


SAME_TABLE = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", " "),
    "aligned": "name size cost\n Zoë   1   2.5\n Bob   2    10\n  Cy   3  0.25\n  Di   4 7\n",
    "space after comma": CLEAN.replace(",", ", ").replace("10", '"10"'),
    "single quotes": CLEAN.replace("Zoë", "'Zoë'").replace("Bob", "'Bob'").replace("Cy", "'Cy'"),
    "sep line": "sep=:\r\n" + CLEAN.replace(",", ":"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ë", "e\u0308"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no final line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Sales report\n\n" + CLEAN,
    "title as wide as the table": "Sales, north, 2024\n\n" + CLEAN,
    "padded title": "Sales report,,\nBy:,Ann,\n,,\n" + CLEAN,
    "comments": f"# made today\n# by me, you, them\n{HEADER}\n# part one\n{BODY}",
    "commented header": "# " + CLEAN,
    "grouped header": ",measures,\n" + CLEAN,
    "units": f"{HEADER}\n,cm,$\n{BODY}",
    "empty rows": CLEAN.replace("Bob", "\n,,\nBob") + "\n\n",
    "footnotes": CLEAN + "\nSource: the shop, its books\n* estimated\n",
    "padded footnote": CLEAN + "All prices include tax,,\n",
    "total": CLEAN + "Total,10,19.75\n",
    "repeated header": CLEAN.replace("Cy", f"{HEADER}\nCy"),
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "comma after the header only": f"{HEADER},\n{BODY}",
    "comma after the rows only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "leading column": "," + CLEAN.rstrip().replace("\n", "\n,"),
    "pandas index": numbered("," + HEADER),
    "pandas index saved twice": numbered("Unnamed: 0," + HEADER),
    "R row names": numbered(HEADER, '"'),
    "padded names": CLEAN.replace("size", " size "),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_clean_table(save, form):
    frame = read_table(save(SAME_TABLE[form], "data.txt"))
    assert (frame.columns, frame.rows()) == (["name", "size", "cost"], ROWS)


def test_skipped_lines_are_named_and_rows_are_numbered_by_position(save):
    table = read(save('Title\n\na,b\n"x\ny",1\n\nz,2\na,b\nw,3\nv,4\n\nSource: me\n'))
    assert table.row_numbers.tolist() == [1, 2, 3, 4]
    said = " ".join(finding.message for finding in table.findings)
    for part in ("(line 1), starting 'Title'", "(line 12)", "empty line (line 6)", "(line 8)"):
        assert part in said


@pytest.mark.parametrize("text", ["€5 £", "−1", "É", "我喜欢猫", "°µ²½"])
def test_short_utf8_is_never_taken_for_cp1252(save, text):
    assert read(save(f"a,b\n{text},1\n")).cells("a")[0] == text


def test_an_accent_far_into_the_file_decides_the_encoding(save, small_blocks):
    text = "a,b\n" + "x,1\n" * 500 + "café,2\n" + "x,1\n" * 500
    assert read_table(save(text.encode("cp1252")))["a"][500] == "café"


def test_options_overrule_detection(save):
    path = save("junk:1\nkod:waga\nżółć:2\nx:3\n".encode("cp1250"))
    frame = read_table(path, separator=":", encoding="cp1250", header_row=2)
    assert frame.to_dict(as_series=False) == {"kod": ["żółć", "x"], "waga": [2, 3]}
    assert read_table(save("a,b\nc,d\n"), header_row=0).rows() == [("a", "b"), ("c", "d")]


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ('a,b\n"x, ""y""\nz",1\nw,2\n', ['x, "y"\nz', "w"]),
        ('a,b\n5" pipe,1\n6" pipe,2\n', ['5" pipe', '6" pipe']),
        ('a,b\n"open,1\nx,2\n"y, z",3\n', ['"open', "x", "y, z"]),
        ('a,b\n"say \\"no\\", twice",1\nx,2\n', ['say "no", twice', "x"]),
        ('a,b\nx,1\n",2\n",3\n', ["x", '"', '"']),
        ('a\tb\n"open\t1\nx\t2\nshut"\t3\n', ['"open', "x", 'shut"']),
        ('a\tb\n"x"\t1\n"y" z\t2\nw "v"\t3\n5" 6"\t4\n', ['"x"', '"y" z', 'w "v"', '5" 6"']),
        ('a\tb\n"x\ty"\t1\n"two\nlines"\t2\n', ["x\ty", "two\nlines"]),
        ('a,b,c\npipe,"3,1\nrod,4,2\nbar,5",3\n', ["pipe", "rod", "bar"]),
        ('a,b,c\n1,"4 Elm St, Apt B\nLeeds, UK",5\n2,x,6\n', ["1", "2"]),
        ("a,b\n" + "x,1\n" * 600 + '"y, z",2\n', ["x"] * 600 + ["y, z"]),
    ],
    ids=range(11),
)
def test_quote_marks_never_swallow_or_split_a_row(save, text, cells):
    assert read(save(text)).cells("a").to_list() == cells


@pytest.mark.parametrize(
    ("text", "names", "height"),
    [
        ("1,2.5\n3,4.5\n", ["column_1", "column_2"], 2),
        ("red,big\nblue,small\nred,small\nblue,big\n", ["column_1", "column_2"], 4),
        ("hue,size\nblue,small\nred,small\nblue,big\n", ["hue", "size"], 3),
        ("1,,,\n2,3,5,5\n6,7,9,9\n1,2,4,4\n", [f"column_{n}" for n in (1, 2, 3, 4)], 4),
        ("Ann,2000\nBob,3500\nCy,1800\n", ["column_1", "column_2"], 3),
        ("land,2019,2020\nA,1.5,2\nB,4,5\n", ["land", "2019", "2020"], 2),
        ("2019,2020\n5,6\n7,8\n", ["2019", "2020"], 2),
        ("0,1,y\n0.5,0.2,a\n0.4,0.1,b\n", ["0", "1", "y"], 2),
        ("0,1,2\n0.5,0.2,3.1\n0.4,0.1,2.2\n", ["0", "1", "2"], 2),
        ("a,a,,A\n1,2,3,4\n5,6,7,8\n", ["a", "a_2", "column_3", "A"], 2),
        ("^a.*$,*\n1,x\n2,y\n", ["^a.*$_", "*_"], 2),
        ("#,a\n1,5\n2,6\n", ["#", "a"], 2),
        ('"a\nb",c\n1,2\n3,4\n', ["a b", "c"], 2),
        ("a,b,c\nlost,lost,x\n1,2,y\n3,4,x\n5,6,y\n7,8,x\n", ["a", "b", "c"], 5),
        ("note\nhello there you\nwhat, me\nsee you soon\n", ["note"], 3),
        ('note\nhello there\n""\nsee you\n', ["note"], 3),
        ("x\n1,5\n2,25\n", ["x"], 2),
        (
            "text,y\nall is well here,a\nnone of it works,b\nwho knows what this is,\n",
            ["text", "y"],
            3,
        ),
        ("a,b,c\n1,2,3\n4,5,6\n7,,\n", ["a", "b", "c"], 3),
        ("t\nx;y\ny;z\nx\nz;x;y\n", ["t"], 4),
        ("kind,n\nResponse,1\nRequest,2\nRequest,5\n", ["kind", "n"], 3),
        ("id,a,b\n,Rating,Rating\n1,3,4\n2,5,1\n3,2,2\n", ["id", "a", "b"], 3),
        (",2019,2019\nland,a,b\nx,1,2\ny,4,5\nz,1,1\n", ["land", "a", "b"], 3),
    ],
    ids=range(23),
)
def test_the_header_and_the_last_row_are_told_from_the_rest(save, text, names, height):
    frame = read_table(save(text))
    assert (frame.columns, frame.height) == (names, height)


@pytest.mark.parametrize("row", ["7,x", "7,8,x,10", "x", '"7,1",x'])
@pytest.mark.parametrize("before", [0, 3, 900])
@pytest.mark.parametrize("after", [1, 100])
def test_a_row_of_the_wrong_width_is_reported_by_line(save, small_blocks, row, before, after):
    text = "a,b,c\n1,2,u\n1,2,\n" + "4,5,v\n" * before + row + "\n" + "4,5,v\n" * after
    with pytest.raises(InputError, match=f"Line {before + 4} has"):
        read_table(save(text))


@pytest.mark.parametrize("before", [0, 900])
@pytest.mark.parametrize("short", [1, 5, 100])
def test_rows_may_leave_off_their_empty_last_fields(save, small_blocks, before, short):
    text = "a,b,c,d\n" + "1,x,3,u\n" * before + "4,y\n" * short + "5,x,6\n7,y,8,v\n9\n1,x,3,u\n"
    table = read(save(text))
    assert table.frame.rows()[before:] == [(4, "y", None, None)] * short + [
        (5, "x", 6, None), (7, "y", 8, "v"), (9, None, None, None), (1, "x", 3, "u")
    ]  # fmt: skip
    (finding,) = table.findings
    assert f"{short + 2} short lines (line {before + 2}, " in finding.message


@pytest.mark.parametrize("between", ["\n", ",,\n", "\nStock\n", "\n\nStock,,\n\n"])
@pytest.mark.parametrize("header", ["item,count,price", "item,count", "name,a,b,c"])
def test_of_two_tables_the_first_is_read_or_the_second_is_located(save, between, header):
    first = CLEAN + between + header + "\n"
    row = ",".join(["nut", *"123"[: header.count(",")]]) + "\n"
    table = read(save(first + row * 3))
    assert table.frame.rows() == ROWS
    assert "second table" in table.findings[0].message
    with pytest.raises(InputError, match=f"second table starts on line {first.count(chr(10))} "):
        read(save(first + row * 200))


def test_a_second_table_without_a_gap_is_located(save):
    with pytest.raises(InputError, match="second table starts on line 6"):
        read(save(CLEAN + "name,count,price\nnut,1,2\n"))


def test_a_survey_has_its_answers_in_a_second_header_row(save):
    text = "who,Happy?,Owns?,\n,Response,Cat,Dog\n" + "a,yes,Cat,\nb,no,,Dog\n" * 3
    table = read(save(text))
    assert table.frame.columns == ["who", "Happy?", "Owns?: Cat", "Owns?: Dog"]
    assert table.row_numbers.tolist() == [1, 2, 3, 4, 5, 6]
    text = 'Q1,Q2\nHappy?,Why?\n"{""ImportId"":""1""}","{""ImportId"":""2""}"\n' + "yes,a\n" * 3
    assert read(save(text)).frame.rows() == [("yes", "a")] * 3


def test_a_byte_that_cp1252_does_not_use_asks_for_the_encoding(save):
    assert read_table(save(b"a,b\ncaf\xe9,\x805\nx,\x806\n")).rows() == [("café", 5), ("x", 6)]
    with pytest.raises(InputError, match="encoding="):
        read_table(save("a,b\nchuť,5\nx,6\n".encode("cp1250")))


def test_python_hears_the_notices_as_warnings(save):
    path = save("a,b\n" + "".join(f"{i},x\n" for i in range(50)) + "lost,y\n")
    with pytest.warns(UserWarning, match="'a' has 1 cell that could not be read.*row 51"):
        read_table(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\n,,\n", "is empty"),
        (b"a,b\n", "no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not a table"),
        ("a,b\n1,2\n".encode("utf-16-le"), "encoding="),
        (b'[{"a": 1}', "JSON"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-9], "cut short"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"\0\x01\0\0Standard ACE DB" + bytes(99), "is an Access database"),
        (gzip.compress(b"X\n\0\0\0\3"), "is an R data file"),
        (b"<!DOCTYPE html><table>", "HTML"),
        (b"PAR1\0\0\0", "damaged"),
        (b"a,b\n1," + b"x" * 1_000_001, "longer than the limit"),
        (b"a," * 50_001 + b"b\n", "limit is 50,000"),
    ],
    ids=range(14),
)
def test_what_is_not_a_table_is_refused_with_its_cause(save, content, cause):
    with pytest.raises(InputError, match=cause):
        read_table(save(content))


def test_a_path_is_only_ever_a_local_file(save, tmp_path):
    # Windows allows no asterisk in a file's name.
    pattern = "[x].csv" if os.name == "nt" else "[x]*.csv"
    assert read_table(save("a,b\n1,2\n", pattern)).height == 1
    save(CLEAN, "sales.csv")
    with pytest.raises(InputError, match=r"no such file.*Did you mean 'sales.csv'"):
        read_table(tmp_path / "sale*.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path)


def test_a_table_too_large_for_memory_is_refused_from_its_first_rows(save, monkeypatch):
    monkeypatch.setattr("tenfold.tables.formats.decoding.BLOCK_BYTES", 2**16)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=2 * 10**7))
    with pytest.raises(InputError, match="GB of memory"):
        read_table(save("a,b\n" + "1,2\n" * 10**6 + "never,gets,here\n"))


@pytest.mark.parametrize(
    "option",
    [
        {"separator": "ab"},
        {"encoding": "klingon"},
        {"header_row": 40},
        {"decimal": ";"},
        {"date_order": "dmy"},
        {"kind": {"size": "float"}},
        {"sheet": "one"},
    ],
    ids=str,
)
def test_a_wrong_option_is_named(save, option):
    with pytest.raises(InputError, match=next(iter(option)) + "="):
        read_table(save(CLEAN), **option)


@pytest.mark.parametrize("n_before", [0, 5])
def test_a_document_of_many_lines_among_the_first_rows_is_one_cell(n_before, save):
    rows = "".join(f"{n},short\n" for n in range(n_before))
    documents = ('9,"' + "two words\n" * 2000 + '"\n') * 3
    assert read_table(save(f"a,b\n{rows}{documents}")).shape == (n_before + 3, 2)
