"""Cells of any type as text, numbers or dates."""

import polars as pl


def without(text: pl.Series, spellings: list[str]) -> pl.Series:
    """Trim the cells, and make null those spelled as one of `spellings`."""
    text = text.str.strip_chars()
    absent = text.is_in(spellings)
    return text.zip_with(~absent, pl.Series([None], dtype=pl.String)) if absent.any() else text


def as_text(values: pl.Series) -> pl.Series:
    """Spell values as a CSV file would, with no decimals on whole numbers.

    >>> as_text(pl.Series([1.0, 2.5, float("nan")])).to_list()
    ['1', '2.5', None]
    """
    if values.dtype == pl.Duration:
        values = as_number(values)
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if values.dtype == pl.Datetime:
        return as_date(values).cast(pl.String).str.replace(r"( 00:00:00)?\.0+$", "")
    if values.dtype == pl.Time:
        return values.dt.to_string("%H:%M:%S%.f")
    return values.cast(pl.String)


def as_number(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Duration:
        return values.dt.total_microseconds() / 1e6
    # Widened directly, 0.1 would become 0.10000000149, which no CSV of the same table holds.
    return (values.cast(pl.String) if values.dtype == pl.Float32 else values).cast(pl.Float64)


def as_scale(values: pl.Series) -> pl.Series:
    """Return numbers as they are, and dates as seconds since 1970."""
    return values.dt.epoch("us") / 1e6 if values.dtype == pl.Datetime else values


def as_date(values: pl.Series) -> pl.Series:
    """Return plain times, in UTC where they had a zone."""
    if getattr(values.dtype, "time_zone", None):
        # The stored integers are in UTC, even under a fixed offset that polars cannot name.
        values = values.to_physical().cast(pl.Datetime(values.dtype.time_unit))  # type: ignore[attr-defined]
    return values.cast(pl.Datetime("us"), strict=False)


def filled(cells: pl.Series) -> pl.Series:
    """Dropping nulls runs a query, which a wide table would wait for in each column."""
    return cells.drop_nulls() if cells.has_nulls() else cells
