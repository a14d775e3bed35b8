"""The command or the call that repeats a run."""

import inspect
import os
import platform
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import version
from numbers import Integral
from typing import Any

from tenfold.results.columns import Provenance
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import call, option
from tenfold.runtime.urls import source_name, without_secrets
from tenfold.runtime.version import __version__

_NOT_GIVEN = ("None", "()", "[]", "{}")
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "polars")


class _Given:
    """Stands for a frame or a model, which no command can spell."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


def _plain(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return without_secrets(value)
    if hasattr(value, "columns") or hasattr(value, "to_frame"):
        return _Given("frame")
    return value.tolist() if hasattr(value, "tolist") else value


def provenance(
    command: str,
    data: Any,
    options: Mapping[str, Any],
    seed: int = 0,
    models: Iterable[object] = (),
) -> Provenance:
    """`options` are the workflow's keywords; those that are None or empty were not given."""
    if not (isinstance(seed, Integral) and 0 <= seed < 2**32):
        raise InputError(f"{option('seed')} must be a whole number from 0, got {seed}.")
    given = {name: _plain(value) for name, value in options.items()}
    given = {name: value for name, value in given.items() if repr(value) not in _NOT_GIVEN}
    if seed:
        given["seed"] = seed
    inputs = [
        _plain(own) if isinstance(own, str | os.PathLike) else _Given("model") for own in models
    ]
    return Provenance(
        source=_source(data, options.get("table")),
        call=call(command, [*inputs, _plain(data)], given),
        seed=seed,
        versions={
            "tenfold": __version__,
            "Python": platform.python_version(),
            **{name: version(name) for name in _LIBRARIES},
        },
    )


def _source(data: object, table: str | None) -> str:
    if not isinstance(data, str | os.PathLike):
        return "a data frame"
    return source_name(data) if table is None else f"{table} in {source_name(data)}"


def changed_options(workflow: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords that the caller set, and that bear on the result."""
    defaults = inspect.unwrap(workflow).__kwdefaults__
    names = [name for name in defaults if name not in ("seed", "jobs", "scheduler", "progress")]
    changed = {n: arguments[n] for n in names if repr(arguments[n]) != repr(defaults[n])}
    return {**changed, **arguments["reading"]}
