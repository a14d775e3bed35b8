"""Finds every kind of step that a model file may name."""

import pkgutil
from functools import cache
from importlib import import_module


@cache
def import_all_steps(*packages: str) -> None:
    """Import the packages' modules, which registers their storable classes.

    The file only ever picks from that register, so it cannot cause an import.
    """
    for package in packages:
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            import_module(module.name)
