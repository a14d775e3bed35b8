"""Merged cells and times in workbooks."""

import zipfile

import pytest
import xlsxwriter

from tenfold import read_table

BODY = [[f"land {n}", n + 0.5, n + 1.5, n] for n in range(6)]
NAMES = ["Country", "Interval: Lower", "Interval: Upper", "Year"]


def workbook(folder, rows, merges, corner=(0, 0)):
    """`merges` are (first row, first column, last row, last column) among the `rows`."""
    top, left = corner
    with xlsxwriter.Workbook(folder / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for first_row, first, last_row, last in merges:
            sheet.merge_range(top + first_row, left + first, top + last_row, left + last, "")
        for number, row in enumerate(rows):
            sheet.write_row(top + number, left, row)
    return folder / "a.xlsx"


HEADERS = {
    "others merged down": (
        [["Country", "Interval", None, "Year"], [None, "Lower", "Upper"]],
        [(0, 1, 0, 2), (0, 0, 1, 0), (0, 3, 1, 3)],
    ),
    "others above": (
        [["Country", "Interval", None, "Year"], [None, "Lower", "Upper"]],
        [(0, 1, 0, 2)],
    ),
    "others below": ([[None, "Interval"], ["Country", "Lower", "Upper", "Year"]], [(0, 1, 0, 2)]),
    "under a title": (
        [["Estimates"], [None, "Interval"], ["Country", "Lower", "Upper", "Year"]],
        [(0, 0, 0, 3), (1, 1, 1, 2)],
    ),
    "index named by pandas": (
        [[None, "Interval", None, "Year"], [None, "Lower", "Upper"], ["Country"]],
        [(0, 1, 0, 2)],
    ),
    "only a title": ([["Estimates"], NAMES], [(0, 0, 0, 2)]),
}


@pytest.mark.parametrize("corner", [(0, 0), (2, 1)], ids=str)
@pytest.mark.parametrize("header", HEADERS)
def test_a_merged_name_joins_those_below_it(tmp_path, header, corner):
    rows, merges = HEADERS[header]
    frame = read_table(workbook(tmp_path, rows + BODY, merges, corner))
    assert (frame.columns, frame.rows()) == (NAMES, list(map(tuple, BODY)))


def test_three_rows_of_names_end_in_years(tmp_path):
    header = [["Country", "Sales"], [None, "Home", None, "Abroad"], [None, 2020, 2021, 2020]]
    frame = read_table(workbook(tmp_path, header + BODY, [(0, 1, 0, 3), (1, 1, 1, 2)]))
    assert frame.columns[1:] == ["Sales: Home: 2020", "Sales: Home: 2021", "Sales: Abroad: 2020"]


def test_header_row_names_the_row_where_the_header_starts(tmp_path):
    rows, merges = HEADERS["others merged down"]
    path = workbook(tmp_path, rows + BODY, merges)
    assert read_table(path, header_row=1).columns == NAMES
    assert read_table(path, header_row=2).columns == ["Country", "Lower", "Upper", "Year"]


def test_data_under_a_merged_name_stays_data(tmp_path):
    path = workbook(tmp_path, [["Country", "Interval", None, "Year"], *BODY], [(0, 1, 0, 2)])
    assert read_table(path).rows() == list(map(tuple, BODY))


def test_a_cell_merged_downwards_is_in_each_of_its_rows(tmp_path):
    rows = [["region", "n"], ["north", 1], [None, 2], [None, 3], ["south", 4], [None, 5]]
    frame = read_table(workbook(tmp_path, rows, [(1, 0, 2, 0), (4, 0, 99, 0)]))
    assert frame["region"].to_list() == ["north", "north", None, "south", "south"]


def test_times_and_durations_in_opendocument(tmp_path):
    name = '<table:table-cell office:value-type="string" office:string-value="{}"/>'.format
    time = '<table:table-cell office:value-type="time" office:time-value="PT{}M00S"/>'.format
    rows = [
        name("start") + name("lap"),
        time("14H30") + time("01H00"),
        time("09H15") + time("26H05"),
    ]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{table}</table:table>')
    assert read_table(tmp_path / "a.ods").rows() == [(14.5, 3600), (9.25, 93_900)]
