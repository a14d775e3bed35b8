"""Digits that are not amounts: codes that look like numbers, and numbers that mean "missing"."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from tenfold.columns.amount import Readings
from tenfold.columns.calendar import is_unix_time
from tenfold.columns.cells import MISSING, Cells
from tenfold.columns.names import is_id_name, says
from tenfold.runtime.arrays import Floats

_CODE_NAMES = r"codes?|icd|diag.*|dx|version|ver|section|dewey"
# From here up, a float cannot hold every whole number.
_SIXTEEN_DIGITS = 1e15
# Grades and bands have no more spellings than this.
_FEW_SPELLINGS = 12
_SAMPLE_SIZE = 5000

_NINES = [10.0**digits - less for digits in range(3, 11) for less in (1, 2, 3)]
_DECIMAL_NINES = [float(f"{'9' * whole}.{'9' * part}") for whole in range(2, 6) for part in (1, 2)]
_USUAL_CODES = frozenset(
    sign * code for sign in (1, -1) for code in (*_NINES, *_DECIMAL_NINES, 99, 777, 888, 7777, 8888)
)
# How many widths of the other values' range a code must lie away from them. One cell is weaker
# evidence than several, and a long tail or a list of prices can reach such a number in earnest.
_GAP_OF_SEVERAL = 3
_GAP_OF_ONE = 10
_GAP_BEYOND_A_TAIL = 50
# So many values, none of them negative, show that a column cannot be negative.
_ENOUGH_POSITIVES = 30


def are_codes(readings: Readings) -> bool:
    """Say whether reading some text as numbers would lose what tells its cells apart."""
    cells = readings.cells
    values = readings.values()
    if np.isnan(values).all():
        # A column of nothing but "None" is a category.
        return any(text not in MISSING for text in cells.texts)
    if loses_digits(cells, values):
        return True
    if (readings.strays.any() or not cells.has_points) and cells.any_match(r"^\s*0[0-9]+\s*$"):
        return True
    # Of numbers as a program writes them, only 250.10 could be another code than 250.1.
    if cells.numbers is not None and not re.search(r"\.[0-9]*[1-9]0+$", cells.lines, re.MULTILINE):
        return False
    rows = np.arange(0, len(cells), len(cells) // _SAMPLE_SIZE + 1)
    rows = rows[~np.isnan(values[rows])]
    texts = cells.at(rows)
    value_of = dict(zip(texts, values[rows].tolist(), strict=True))
    n_spellings = Counter(value_of.values())
    twins = {text for text, value in value_of.items() if n_spellings[value] > 1}
    if _are_grades(value_of) or _are_bands(readings, value_of, twins):
        return True
    return _are_decimal_codes(readings, Counter(texts), value_of, twins)


def loses_digits(cells: Cells, values: Floats | None) -> bool:
    """Say whether whole numbers are too long for floats, and so are codes."""
    if values is None or not ((values >= _SIXTEEN_DIGITS) | (values <= -_SIXTEEN_DIGITS)).any():
        return False
    is_long = np.array([bool(re.fullmatch(r"-?[0-9]{16,}", text)) for text in cells.texts])
    rows = np.flatnonzero(cells.spread(is_long))
    if len(np.unique(values[rows])) < len(set(cells.at(rows))):
        return True
    known = values[~np.isnan(values)]
    are_times = is_unix_time(known).all() and not is_id_name(cells.name)
    return 2 * len(rows) > len(known) and not are_times


def _are_grades(spellings: Collection[str]) -> bool:
    """Recognise 2- and 3+, whose signs are not those of a ledger or of a bound."""
    if len(spellings) > 2 * _FEW_SPELLINGS:
        return False
    if not all(re.fullmatch("[0-9]{1,2}[+-]?", text) for text in spellings):
        return False
    n_marked = sum(text[-1] in "+-" for text in spellings)
    return n_marked > 1 or (n_marked == 1 and len(spellings) <= _FEW_SPELLINGS)


def _are_bands(readings: Readings, spellings: Collection[str], twins: set[str]) -> bool:
    """Recognise a few levels such as <=50K and >50K, 5G and 1990s."""
    if len(spellings) > _FEW_SPELLINGS:
        return False
    if any(re.fullmatch("[0-9]+(?:[AC-JN-UX-Z]|WD|XL)", text) for text in spellings):
        return True
    if all(re.fullmatch("[0-9]B|(?:19|20)?[0-9]0s", text) for text in spellings):
        return True
    bounds = set(readings.cells.at(np.flatnonzero(readings.remarks.get("bounds", []))))
    return 2 * len(bounds) > len(spellings) or bool(bounds & twins)


def _are_decimal_codes(
    readings: Readings, counts: Counter[str], value_of: dict[str, float], twins: set[str]
) -> bool:
    """Recognise diagnoses and versions, where 250.10 is not 250.1, or V45.8 stands among them."""
    cells = readings.cells
    is_named = says(cells.words, _CODE_NAMES)
    padded = [text for text in twins if re.fullmatch(r"[0-9]+\.[0-9]*[1-9]0+", text)]
    strays = cells.at(np.flatnonzero(readings.strays))
    n_lettered = sum(bool(re.fullmatch(r"[A-Z]{1,3}-?[0-9][0-9.]+", text)) for text in strays)
    repeats = 2 * len(counts) <= counts.total()
    if n_lettered and (is_named or padded or (repeats and n_lettered > 2)):
        return True
    return bool(padded) and (is_named or _is_padded_unevenly(counts, value_of, twins, padded))


def _is_padded_unevenly(
    counts: Counter[str], value_of: dict[str, float], twins: set[str], padded: list[str]
) -> bool:
    """Careless padding falls on all values alike, while a code such as 401.9 never has a twin."""
    padded_values = {value_of[text] for text in padded}
    paired = [counts[text] for text in twins if value_of[text] in padded_values]
    alone = [n for text, n in counts.items() if text not in twins and re.search(r"\.[1-9]$", text)]
    # Two pairs of spellings with five rows each are no accident, and nor are ten rows without one.
    has_steady_pairs = sum(count >= 5 for count in paired) >= 4
    has_steady_singles = sum(count >= 10 for count in alone) > len(padded) / 2
    return has_steady_pairs and has_steady_singles and sum(paired) > counts.total() / 10


def missing_codes(values: Floats, known_codes: Collection[float] = ()) -> tuple[float, ...]:
    """Return the numbers such as -999 that lie far from all of a column's other values.

    `known_codes` are those that other columns of the table use, which need less evidence.

    >>> missing_codes(np.array([48.0, 52, 50, -999])), missing_codes(np.array([1, -99.0]), [-99])
    ((-999.0,), (-99.0,))
    """
    ends = {np.fmin.reduce(values), np.fmax.reduce(values)}
    if ends.isdisjoint(_USUAL_CODES):
        return ()
    numbers = values[~np.isnan(values)]
    is_usual = np.isin(numbers, list(_USUAL_CODES))
    others = numbers[~is_usual]
    codes, counts = np.unique(numbers[is_usual], return_counts=True)
    if not len(others):
        return tuple(code for code in codes.tolist() if code in known_codes)
    return tuple(
        code
        for code, count in zip(codes.tolist(), counts.tolist(), strict=True)
        if _stands_apart(code, count, others, code in known_codes)
    )


def _stands_apart(code: float, count: int, others: Floats, is_known: bool) -> bool:
    least, tenth, ninetieth, most = np.quantile(others, [0, 0.1, 0.9, 1])
    if code < 0 <= least and (is_known or (count > 1 and len(others) >= _ENOUGH_POSITIVES)):
        return bool(is_known or least < most)
    width = most - least
    if not is_known and (len(others) < 3 or width == 0):
        return False
    has_tail = width > 10 * (ninetieth - tenth) and len(np.unique(others)) > 2
    are_prices = np.mean(np.isin(others.round(2) * 100 % 1000, (900, 999, 499))) > 0.5
    needed = _GAP_OF_SEVERAL if count > 1 or is_known else _GAP_OF_ONE
    if has_tail or (are_prices and code > 0):
        needed = _GAP_BEYOND_A_TAIL
    return bool(max(least - code, code - most) > needed * width)
