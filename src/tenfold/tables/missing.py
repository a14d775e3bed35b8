"""The usual spellings of a missing value."""

import polars as pl


def _in_any_case(*words: str) -> list[str]:
    return sorted({form for word in words for form in (word, word.lower(), word.upper())})


MISSING = _in_any_case(
    "", "NA", "N/A", "n.a.", "#N/A", "<NA>", "NaN", "NaT", "Null", "?", "-", "\\N"
)
# "None" or "missing" can be a category, but not a number or a date.
NO_VALUE = MISSING + _in_any_case("None", "Missing", "Na", "Nan", ".", "..", "--", "–", "—")


def without(text: pl.Series, spellings: list[str]) -> pl.Series:
    """Trim the cells, and make null those spelled as one of `spellings`."""
    text = text.str.strip_chars()
    absent = text.is_in(spellings)
    return text.zip_with(~absent, pl.Series([None], dtype=pl.String)) if absent.any() else text
