"""Libraries that only some features need, which are installed as extras."""

from importlib import import_module
from types import ModuleType

from tenfold.runtime.errors import MissingPartError


def import_extra(module: str, purpose: str, extra: str = "") -> ModuleType:
    """Import `module`, or say how to install it or its `extra`. `purpose` starts the sentence."""
    try:
        return import_module(module)
    except ImportError as error:
        wanted = f"'tenfold[{extra}]'" if extra else module
        raise MissingPartError(
            f"{purpose} needs the package {module}. Install it with: pip install {wanted}"
        ) from error
