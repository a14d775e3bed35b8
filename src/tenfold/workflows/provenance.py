"""The command and the Python code that repeat a run."""

import os
import platform
import shlex
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tenfold.results.columns import Provenance
from tenfold.runtime.version import __version__

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "polars")
_REPEATED = ("drop", "include", "copy", "by", "interaction")


def _plain(value: Any) -> Any:
    """Return a path as text, and Ellipsis for a frame, which no command can spell."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "columns"):
        return ...
    return value.tolist() if hasattr(value, "tolist") else value


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    def spell(value: Any) -> str:
        if isinstance(value, list | tuple):
            return ",".join(map(str, value))
        return "FILE" if value is ... else str(value)

    for name, value in options.items():
        if isinstance(value, Mapping):
            value_list = [f"{column}={spell(item)}" for column, item in value.items()]
        elif name in _REPEATED and isinstance(value, list | tuple | set):
            value_list = list(map(str, value))
        else:
            value_list = [spell(value)]
        for item in value_list:
            yield from (f"--{name.replace('_', '-')}", item)


def provenance(
    command: str, data: Any, options: Mapping[str, Any], seed: int = 0, model: Any = None
) -> Provenance:
    """`options` are the workflow's keywords; those that are None or empty were not given."""
    given = {name: _plain(value) for name, value in options.items()}
    given = {name: value for name, value in given.items() if value not in (None, (), [], {})}
    if seed:
        given["seed"] = seed
    inputs = [_plain(data)] if model is None else [_plain(model), _plain(data)]
    words = [item if isinstance(item, str) else "FILE" for item in inputs]
    names = ["model", "frame"][-len(inputs) :]
    arguments = [repr(x) if isinstance(x, str) else n for x, n in zip(inputs, names, strict=True)]
    arguments += [f"{name}={'frame' if v is ... else repr(v)}" for name, v in given.items()]
    return Provenance(
        source=Path(words[-1]).name if isinstance(inputs[-1], str) else "a data frame",
        command=shlex.join(["tenfold", command, *words, *_flags(given)]),
        python=f"import tenfold\n\nresult = tenfold.{command}({', '.join(arguments)})",
        seed=seed,
        versions={
            "tenfold": __version__,
            "Python": platform.python_version(),
            **{name: version(name) for name in _LIBRARIES},
        },
    )
