"""Numbers as people write them: either decimal mark, groups, currency, percent and signs."""

import math

import polars as pl

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Rs\.?)"
_GAP = r"[ \u00a0\u202f\u2009]"
_SIGN = r"[+\-−–]"
_BEFORE = rf"(?:{_SIGN}?(?:{_CURRENCY}{_GAP}*)?|{_CURRENCY}{_GAP}*{_SIGN})"
_AFTER = rf"(?:{_GAP}*(?:{_CURRENCY}|%))?"


def _pattern(decimal: str) -> str:
    group = "," if decimal == "." else r"\."
    thousands = rf"[1-9][0-9]{{0,2}}(?:(?:{group}|{_GAP}|['’])[0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    digits = rf"(?:(?:[0-9]+|{thousands}|{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    amount = rf"{_BEFORE}{digits}(?:[eE]{_SIGN}?[0-9]+)?{_AFTER}"
    # Accountants put a loss in brackets, and some ledgers put the minus last.
    return rf"^(?:{amount}|\({amount}\)|{digits}-)$"


_PATTERNS = {decimal: _pattern(decimal) for decimal in ".,"}


def narrowed(text: pl.Series) -> pl.Series:
    """Replace the full-width digits and signs of East Asian keyboards."""
    return text.str.replace_many({chr(ord(c) + 0xFEE0): c for c in "0123456789.,+-%"})


def units_of(text: pl.Series) -> list[str]:
    """Return the currency and percent signs in use, with "" for none if that is beside percent."""
    signs = text.str.extract(f"({_CURRENCY}|%)").fill_null("").unique().sort().to_list()
    return signs if "%" in signs else [sign for sign in signs if sign]


def look_like_numbers(text: pl.Series) -> pl.Series:
    return narrowed(text).str.contains("|".join(_PATTERNS.values()))


def parse_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """Read trimmed cells with the given decimal mark. What is not such a number becomes null.

    >>> parse_numbers(pl.Series(["-1.234,5 €", "12%", "(3)", "1.5"]), ",").to_list()
    [-1234.5, 0.12, -3.0, None]
    """
    cell = pl.first()
    digits = (
        cell.str.replace_all(_CURRENCY, "")
        .str.replace_all("[−–]", "-")
        .str.replace_all(rf"^[^0-9.,]+|[^0-9eE\-{decimal}]|-$", "")
        .str.replace(",", ".", literal=True)
    )
    # Dividing by 100 would round twice, so that 0.07% differed from 0.0007.
    hundredths = (digits + "e-2").cast(pl.Float64, strict=False)
    value = digits.cast(pl.Float64, strict=False)
    value = pl.when(cell.str.contains("%")).then(hundredths.fill_null(value / 100)).otherwise(value)
    signed = pl.when(cell.str.contains(r"^[^0-9]*[(\-−–]|-$")).then(-value).otherwise(value)
    parsed = pl.when(cell.str.contains(_PATTERNS[decimal])).then(signed)
    return finite(narrowed(text).to_frame().select(parsed.alias(text.name)).to_series())


def spell_number(value: float, unit: str) -> str:
    """Write a number to six digits or its whole part, with its unit.

    >>> [spell_number(*pair) for pair in [(91, "kg"), (-56.7e6, "$"), (0.125, "%"), (2024, "")]]
    ['91 kg', '-$56,700,000', '12.5%', '2024']
    """
    size = abs(100 * value if unit == "%" else value)
    digits = f"{size:,.0f}" if 1e5 <= size < 1e15 else f"{size:{',' if size >= 1e4 else ''}.6g}"
    sign = "-" if value < 0 else ""
    if unit.endswith(tuple("$€£¥₹")):
        return f"{sign}{unit}{digits}"
    return f"{sign}{digits}{'' if unit in ('', '%') else ' '}{unit}"


def finite(values: pl.Series) -> pl.Series:
    if math.isfinite(values.sum()):
        return values
    return values.zip_with(values.is_finite(), pl.Series([None], dtype=pl.Float64))
