"""Holding back the warnings of many trial fits, from any thread."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


class _Log:
    """`catch_warnings` changes global state, so overlapping callers must share one."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.catcher = ExitStack()
        self.caught: list[warnings.WarningMessage] = []


_log = _Log()


@contextmanager
def held_warnings() -> Iterator[list[warnings.WarningMessage]]:
    """Show no warnings inside. On leaving, the list holds those that were raised."""
    with _log.lock:
        if _log.holders == 0:
            _log.caught = _log.catcher.enter_context(warnings.catch_warnings(record=True))
            warnings.simplefilter("always")
        _log.holders += 1
        start = len(_log.caught)
    raised: list[warnings.WarningMessage] = []
    try:
        yield raised
    finally:
        with _log.lock:
            raised += _log.caught[start:]
            _log.holders -= 1
            if _log.holders == 0:
                _log.catcher.close()
