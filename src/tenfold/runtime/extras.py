"""Libraries that only some features need, which are installed as extras."""

from importlib import import_module
from types import ModuleType

from tenfold.runtime.errors import InputError


def import_extra(module: str, purpose: str) -> ModuleType:
    """Import `module`, or say how to install it. `purpose` starts the sentence."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the package {module}. Install it with: pip install {module}"
        ) from error
