"""Savings at the start and end of a process, which only its owner may make."""

import gc
import sys
from importlib import util

# SciPy copies every name of NumPy's, and so would import all of these.
_UNUSED = ("f2py", "testing", "polynomial", "ctypeslib", "fft", "char", "strings", "rec")


def start_light() -> None:
    """Hold off the collector until `settle`, and load the parts of NumPy only when used."""
    gc.disable()
    import numpy

    for name in _UNUSED:
        spec = None if f"numpy.{name}" in sys.modules else util.find_spec(f"numpy.{name}")
        if spec and spec.loader:
            spec.loader = util.LazyLoader(spec.loader)
            sys.modules[spec.name] = module = util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, name, module)


def settle() -> None:
    """Spare the collector all that exists now, as modules live to the end, and let it run again."""
    gc.freeze()
    gc.enable()
