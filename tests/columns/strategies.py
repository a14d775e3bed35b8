"""Columns of every kind for Hypothesis: true values, and one of the ways to spell them."""

from datetime import date, datetime, timedelta

from hypothesis import strategies as st

_CENTS = st.integers(-(10**8), 10**8)
_DAYS = st.dates(date(1990, 1, 1), date(2030, 1, 1))
_MINUTES = st.integers(0, 10**7).map(lambda n: datetime(2005, 1, 1) + timedelta(minutes=n))
_MONTHS = st.integers(0, 400).map(lambda n: date(1990 + n // 12, n % 12 + 1, 1))
_WORDS = st.sampled_from(["red", "Green", "dark blue", "été", "İz", "x-ray"])
_COMMAS = str.maketrans(".,", ",.")

# Each way's values, and its spelling. Different values are always spelled differently.
WAYS = {
    "plain": (st.floats(-1e12, 1e12).map(lambda x: x + 0.0), repr),
    "whole": (st.integers(-(10**6), 10**6), str),
    "long": (st.integers(0, 20).map(lambda n: 1_700_000_000_000_000_000 + n), str),
    "padded": (st.integers(0, 9999), "{:05}".format),
    "money": (_CENTS, lambda cents: f"${cents / 100:,.2f}"),
    "commas": (_CENTS, lambda cents: f"{cents / 100:,.2f} €".translate(_COMMAS)),
    "share": (st.integers(0, 1000), lambda n: f"{n / 10}%"),
    "weight": (st.integers(1, 900), "{} kg".format),
    "iso": (_DAYS, str),
    "named": (_DAYS, "{:%d %B %Y}".format),
    "dotted": (_MINUTES, "{:%d.%m.%Y %H:%M}".format),
    "zoned": (_MINUTES, "{:%Y-%m-%dT%H:%M}+05:30".format),
    "month": (_MONTHS, "{:%b %Y}".format),
    "week": (_DAYS.map(lambda day: day - timedelta(day.weekday())), "{:%G-W%V}".format),
    "time": (st.integers(0, 1439), lambda n: f"{datetime(2000, 1, 1, *divmod(n, 60)):%I:%M %p}"),
    "duration": (st.integers(0, 10**5), lambda n: f"{n // 3600}h {n // 60 % 60}m {n % 60}s"),
    "level": (_WORDS, str),
    "tags": (st.frozensets(_WORDS, min_size=1), lambda tags: " | ".join(sorted(tags))),
    "text": (st.lists(_WORDS, min_size=5, max_size=8).map(" ".join), str),
}


@st.composite
def columns(draw, n_rows):
    """Return the cells of one column, with a few gaps."""
    values, spell = WAYS[draw(st.sampled_from(sorted(WAYS)))]
    cells = list(map(spell, draw(st.lists(values, min_size=n_rows, max_size=n_rows))))
    for row in draw(st.sets(st.integers(1, n_rows - 1), max_size=2)):
        cells[row] = None
    return cells
