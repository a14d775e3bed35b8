"""Fill a template. Everything is escaped unless it is `Markup`."""

import math
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket, FileSystemBytecodeCache

from tenfold.results.assessment import supported_digits
from tenfold.runtime.version import __version__
from tenfold.runtime.wording import capital, counted, shorten

# Control characters, half surrogates, and the marks that reverse the text that follows them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
NOTHING = "–"


def number(value: float | None, digits: int = 3) -> str:
    """Write significant digits, in full unless the number is huge or tiny.

    >>> number(0.012345), number(181234.2), number(2.5e20)
    ('0.0123', '181,234', '2.5e+20')
    """
    if value is None or math.isnan(value):
        return NOTHING
    whole = 10**digits - 0.5 <= abs(value) < 1e15
    return (f"{value:,.0f}" if whole else f"{value + 0.0:,.{digits}g}").replace("-", "−")


def supported(value: float, uncertainty: float) -> str:
    """Write only the digits that the uncertainty supports."""
    return NOTHING if math.isnan(value) else supported_digits(value, uncertainty).replace("-", "−")


def percent(share: float | None, decimals: int = 0) -> str:
    """Write a share, never rounding some to none or most to all.

    >>> percent(0.256), percent(0.001), percent(0.9999, 1), percent(1.0)
    ('26%', '<1%', '>99.9%', '100%')
    """
    if share is None or math.isnan(share):
        return NOTHING
    least = 10.0 ** -(decimals + 2)
    if 0 < share <= least / 2:
        return f"<{least:.{decimals}%}"
    if 1 - least / 2 <= share < 1:
        return f">{1 - least:.{decimals}%}"
    return f"{share:.{decimals}%}"


class _CompiledTemplates(FileSystemBytecodeCache):
    """Compiling takes ten times as long as filling in, so it is kept where Python keeps its own."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(exist_ok=True)
            super().dump_bytecode(bucket)


@cache
def _environment() -> Environment:
    names = f"template-%s-{__version__}-{jinja2.__version__}"
    environment = Environment(
        bytecode_cache=_CompiledTemplates(str(Path(__file__).with_name("__pycache__")), names),
        loader=PackageLoader("tenfold.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (number, supported, percent, shorten, capital, counted)
    environment.filters.update({each.__name__: each for each in filters})
    environment.globals.update(zip=zip)
    return environment


def render(template: str, **context: Any) -> str:
    """Return one page that needs no other file. `base.html` takes `provenance`."""
    page = _environment().get_template(template).render(**context)
    return _UNPRINTABLE.sub("\ufffd", page)


def compile_templates() -> None:
    for name in _environment().list_templates():
        _environment().get_template(name)
