"""Savings at the start and end of a process, which only its owner may make."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, util
from typing import Any

# Imported by SciPy, which copies every name of NumPy's, or by scikit-learn, and seldom used.
_UNUSED = {
    "numpy": ("f2py", "testing", "polynomial", "ctypeslib", "fft", "char", "strings", "rec"),
    "scipy": ("stats",),
}


def start_light() -> None:
    """Hold off the collector until `settle`, and load the parts of libraries only when used."""
    gc.disable()
    for package, parts in _UNUSED.items():
        for part in parts:
            _defer(package, part)


def _defer(package: str, part: str) -> None:
    """Unlike a `LazyLoader`'s module, this one is not woken by a mere `import`."""
    parent, name = import_module(package), f"{package}.{part}"
    spec = None if name in sys.modules else util.find_spec(name)
    if spec is None or spec.loader is None:
        return
    module, lock, pending = util.module_from_spec(spec), threading.RLock(), [spec.loader]

    def load(attribute: str) -> Any:
        with lock:
            if pending and (attribute == "__all__" or not attribute.startswith("__")):
                pending.pop().exec_module(module)
        if attribute in vars(module):
            return vars(module)[attribute]
        if (own := vars(module)["__getattr__"]) is not load:
            return own(attribute)
        raise AttributeError(f"module {name!r} has no attribute {attribute!r}")

    vars(module)["__getattr__"] = load
    sys.modules[name] = vars(parent)[part] = module


@contextmanager
def importing_without_pandas() -> Iterator[None]:
    """scikit-learn would import pandas, if it is installed, only to know that it is."""
    hidden: Any = {} if "pandas" in sys.modules else {"pandas": None}
    sys.modules.update(hidden)
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
    settle()


def settle() -> None:
    """Spare the collector all that exists now, as modules live to the end, and let it run again."""
    gc.freeze()
    gc.enable()
