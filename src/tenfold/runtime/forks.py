"""Work on tables from a forked process, where polars would wait for threads that are gone."""

import functools
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_inherited: set[str] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _inherited.update({"polars"} & sys.modules.keys()))


def _serve() -> None:
    function, arguments, options = pickle.load(sys.stdin.buffer)
    answer: tuple[Any, Exception | None]
    try:
        answer = function(*arguments, **options), None
    except Exception as error:
        answer = None, error
    pickle.dump(answer, sys.stdout.buffer)


def survives_forks(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """In a fork of a process that had polars, run the function in a new interpreter."""

    @functools.wraps(function)
    def wrapper(*arguments: Any, **options: Any) -> Result:
        if not _inherited:
            return function(*arguments, **options)
        # multiprocessing would not do: the workers of its pools may not have children.
        served = subprocess.run(
            [sys.executable, "-c", f"from {__name__} import _serve; _serve()"],
            input=pickle.dumps((wrapper, arguments, options)),
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            check=True,
        )
        result, error = pickle.loads(served.stdout)
        if error is not None:
            raise error
        return result

    return wrapper
