"""Options as the command line spells them, for the messages of the layers below."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from tenfold.runtime.options import Spelling

# These take several values in one word. Any other option is repeated for each.
_WITH_COMMAS = ("models", "only", "quantiles", "cost", "series")
_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:,./\\-]+")


def _joined(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _quoted(value: Any) -> str:
    """Return a value as one word for the shell. Windows' Command Prompt has only double quotes."""
    word = str(value)
    if os.name != "nt":
        return shlex.quote(word)
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    # Backslashes are literal, except before a quote mark.
    return '"' + re.sub(r'(\\*)("|$)', lambda m: m[1] * 2 + m[2] * 2, word) + '"'


class Flags(Spelling):
    def option(self, name: str, value: Any) -> str:
        flag = f"--{name.replace('_', '-')}"
        if value is None or value is True:
            return flag
        if isinstance(value, Mapping):
            value = [f"{key}={_joined(item)}" for key, item in value.items()]
        is_repeated = isinstance(value, list | tuple) and name not in _WITH_COMMAS
        words = value if is_repeated else [_joined(value)]
        return " ".join(f"{flag} {_quoted(word)}" for word in words)

    def command(self, name: str) -> str:
        return f"tenfold {name}"

    def call(self, command: str, inputs: Sequence[Any], options: Mapping[str, Any]) -> str:
        flags = (self.option(*pair) for pair in options.items())
        return " ".join([self.command(command), *map(_quoted, inputs), *flags])
