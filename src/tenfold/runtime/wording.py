"""Users' values, counts and places as they appear in messages."""

import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import islice

# Control characters and direction overrides could move a terminal's cursor or disguise a line.
CONTROLS = {
    chr(code): ascii(chr(code))[1:-1]
    for first, last in ((0, 0x1F), (0x7F, 0x9F), (0x202A, 0x202E), (0x2066, 0x2069))
    for code in range(first, last + 1)
}


def quoted(value: object, longest: int = 60) -> str:
    r"""Quote a value on one line, with control characters spelled out.

    >>> print(quoted("a\nb"), quoted("abcdef", longest=3))
    'a\nb' 'abc...'
    """
    text = str(value)
    return repr(text if len(text) <= longest else f"{text[:longest]}...")


def printable(text: object) -> str:
    """Return text on one line, without the control characters that a picture cannot show."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", str(text))


def listed(values: Iterable[object], most: int = 5) -> str:
    """List the first few values: text in quotes, numbers bare.

    >>> listed(["a", "b", "c"], most=2), listed([4, 9])
    ("'a', 'b', ...", '4, 9')
    """
    shown = [quoted(v) if isinstance(v, str) else str(v) for v in islice(values, most + 1)]
    return ", ".join(shown if len(shown) <= most else [*shown[:most], "..."])


def counted(count: int, noun: str = "", plural: str = "") -> str:
    """Write a whole number, and the noun that it counts.

    >>> counted(12000), counted(1, "row"), counted(3, "class", "classes")
    ('12,000', '1 row', '3 classes')
    """
    return f"{count:,} {noun if count == 1 or not noun else plural or noun + 's'}".rstrip()


def shorten(text: object, limit: int = 80) -> str:
    """Cut the middle out of long text, since long names often differ only at the end.

    >>> shorten("temperature_of_sensor_12", limit=13)
    'temperat…r_12'
    """
    whole = str(text)
    if len(whole) <= limit:
        return whole
    tail = limit // 3
    return f"{whole[: limit - 1 - tail]}…{whole[len(whole) - tail :]}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def share(value: float) -> str:
    """Write a share with two digits, which near 100% are those of what it lacks.

    >>> [share(value) for value in (0, 2e-7, 0.0333, 0.256, 0.9943, 0.99999, 1)]
    ['0%', '0.00002%', '3.3%', '26%', '99.4%', '99.999%', '100%']
    """
    if value < 0.1:
        return f"{Decimal(f'{100 * value:.2g}'):f}%"
    if value > 0.99:
        return f"{100 - float(f'{100 * (1 - value):.1g}'):.10g}%"
    return f"{value:.0%}"
