import polars as pl

from tenfold.tables.reading import read


def test_the_brackets_of_lists_in_lists_are_no_part_of_a_tag():
    cells = ["[hot, [rice, corn]]", "[[corn], hot]", "[rice]", "[hot, rice]", "{corn, 'rice'}"]
    table = read(pl.DataFrame({"x": cells}))
    assert table.columns["x"].levels == ("corn", "hot", "rice")
    assert table.frame["x"][0] == "corn;hot;rice"
