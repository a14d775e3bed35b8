"""Warnings that a caller can hold back for its own work, leaving the process's filters alone."""

import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_held: ContextVar[list[Warning] | None] = ContextVar("held_warnings", default=None)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called into Tenfold, unless warnings are being held."""
    if (held := _held.get()) is not None:
        held.append(category(message))
        return
    modules = (f.f_globals.get("__name__", "") for f, _ in traceback.walk_stack(sys._getframe()))
    level = next((i for i, name in enumerate(modules, 1) if not name.startswith("tenfold.")), 1)
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def held_warnings() -> Iterator[list[Warning]]:
    """Collect what `warn` is given inside, also on the threads of `thread_map`."""
    held: list[Warning] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)
