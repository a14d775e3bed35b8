"""Options as the command line spells them, for the messages of the layers below."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from tenfold.runtime.options import Spelling

# These take several values in one word. Any other option is repeated for each.
_WITH_COMMAS = ("models", "only", "quantiles", "cost", "series")


def _joined(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


class Flags(Spelling):
    def option(self, name: str, value: Any) -> str:
        flag = f"--{name.replace('_', '-')}"
        if value is None or value is True:
            return flag
        if isinstance(value, Mapping):
            value = [f"{key}={_joined(item)}" for key, item in value.items()]
        is_repeated = isinstance(value, list | tuple) and name not in _WITH_COMMAS
        words = value if is_repeated else [_joined(value)]
        return " ".join(f"{flag} {shlex.quote(str(word))}" for word in words)

    def command(self, name: str) -> str:
        return f"tenfold {name}"

    def call(self, command: str, inputs: Sequence[Any], options: Mapping[str, Any]) -> str:
        flags = (self.option(*pair) for pair in options.items())
        return " ".join([self.command(command), *(shlex.quote(str(x)) for x in inputs), *flags])
