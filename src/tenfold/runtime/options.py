"""How a message names an option or a command: in Python's words, unless a caller sets others."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any


class Spelling:
    """Keywords and functions. The command line overrides these with its flags."""

    def option(self, name: str, value: Any) -> str:
        return f"{name}=" if value is None else f"{name}={value!r}"

    def command(self, name: str) -> str:
        return f"tenfold.{name}"

    def call(self, command: str, inputs: Sequence[Any], options: Mapping[str, Any]) -> str:
        arguments = [*map(repr, inputs), *(self.option(*pair) for pair in options.items())]
        return f"{self.command(command)}({', '.join(arguments)})"


_PYTHON = Spelling()
_spelling: ContextVar[Spelling] = ContextVar("spelling", default=_PYTHON)


@contextmanager
def spelled_by(spelling: Spelling) -> Iterator[None]:
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)


def option(name: str, value: Any = None) -> str:
    """Name the option with this keyword, alone or with a value.

    >>> print(option("drop"), option("header_row", 0), option("kind", {"zip": "category"}))
    drop= header_row=0 kind={'zip': 'category'}
    """
    return _spelling.get().option(name, value)


def command(name: str) -> str:
    return _spelling.get().command(name)


def call(command: str, inputs: Sequence[Any], options: Mapping[str, Any]) -> str:
    """Spell a whole run, so that the user can repeat it."""
    return _spelling.get().call(command, inputs, options)
