"""Writing new dates in the style of a file's own."""

import re
from datetime import datetime

from tenfold.columns.calendar import (
    MONTH_NAMES,
    WEEKDAY_NAMES,
    month_number,
)
from tenfold.columns.cells import Cells
from tenfold.columns.date import Date, match_date
from tenfold.columns.moment import as_datetime
from tenfold.runtime.arrays import Floats

_FIELDS = ("year", "month", "day", "hour", "minute", "second", "half")
_WEEKDAY = "(?i)^(?:mon|tue|wed|thu|fri|sat|sun)([a-z]*)"
_ORDINALS = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}


def written_like(examples: Cells, column: Date, moments: Floats) -> list[str]:
    """Put each moment's fields in the places that they have in the first example.

    >>> written_like(Cells("at", ["Fri, Jan 9th, 1970 2:30 PM"]), Date("at"), [86_400])
    ['Fri, Jan 2nd, 1970 12:00 AM']
    """
    order = column.style or "day-first"
    matches = [(own, match) for own in examples.shapes if (match := match_date(own.text, order))]
    if not matches:
        return list(map(column.spell, moments))
    # Some programs leave out the time at midnight.
    shape, match = min(matches, key=lambda pair: (not pair[1]["hour"], min(pair[0].positions)))
    fields = [name for name in _FIELDS if match.groupdict().get(name)]
    unpadded = {name for name in fields for _, own in matches if own.groupdict().get(name) == "9"}
    month_names = {month_number(own["month"]): own["month"] for _, own in matches}
    is_short = all(len(name) <= len("Sept.") for name in month_names.values())

    def write_field(name: str, when: datetime) -> str:
        if name == "half":
            letter = "ap"[when.hour >= 12]
            return letter.upper() if match[name].isupper() else letter
        number = getattr(when, name)
        if name == "month" and "9" not in match[name]:
            return month_names.get(number, MONTH_NAMES[number - 1][: 3 if is_short else None])
        if name == "year":
            return f"{number:04}"[-len(match[name]) :]
        if name == "hour" and match["half"]:
            number = (number - 1) % 12 + 1
        fraction = match[name][2:].replace("9", "0")
        return str(number) if name in unpadded else f"{number:02}{fraction}"

    def write(when: datetime) -> str:
        text = shape.cells[0]
        for name in sorted(fields, key=match.start, reverse=True):
            text = text[: match.start(name)] + write_field(name, when) + text[match.end(name) :]
        weekday = WEEKDAY_NAMES[when.weekday()]
        text = re.sub(_WEEKDAY, lambda old: weekday if old[1] else weekday[:3], text)
        return re.sub(r"(?<=\d)(st|nd|rd|th)\b", _ORDINALS.get(when.day, "th"), text)

    return [write(as_datetime(moment)) for moment in moments]
