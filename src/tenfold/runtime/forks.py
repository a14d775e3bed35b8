"""Knowing when polars would hang: its threads do not survive a fork, and it waits for them."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

_THREADS = Path("/proc/self/task")
_had_threads = False
_lost_threads = False


def _polars_has_threads() -> bool:
    """Polars starts its threads at its first query. Only Linux shows whether it has."""
    if "polars" not in sys.modules or not _THREADS.is_dir():
        return "polars" in sys.modules
    for thread in _THREADS.iterdir():
        with suppress(OSError):  # A thread may end at any moment.
            if re.match(r"polars-\d", (thread / "comm").read_text(errors="replace")):
                return True
    return False


def _before_fork() -> None:
    global _had_threads
    _had_threads = _lost_threads or _polars_has_threads()


def _in_child() -> None:
    global _lost_threads
    _lost_threads = _had_threads


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)


def require_polars() -> None:
    """Raise at once where work on a file or a frame would hang."""
    if _lost_threads:
        raise RuntimeError(
            "Files and frames cannot be used here, because this process was forked from one that "
            "had used polars, whose threads do not survive a fork. Give records (dicts) to predict "
            "or predict_proba, or do nothing but load the model before the fork, or start "
            "processes with multiprocessing's 'spawn' or 'forkserver' method."
        )
