"""Acting once another library is imported, without being the one to import it."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_waiting: dict[str, list[Callable[[], object]]] = {}


def after_import(name: str, action: Callable[[], object]) -> None:
    """Call `action` now if the module is loaded, and otherwise as soon as it is."""
    if sys.modules.get(name):
        action()
        return
    _waiting.setdefault(name, []).append(action)
    if _Watcher not in sys.meta_path:
        sys.meta_path.insert(0, _Watcher)


class _Watcher:
    """Leaves the finding to the other finders, and adds the actions to the end of the loading."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _waiting:
            return None
        others = (finder for finder in sys.meta_path if finder is not _Watcher)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_act(module: ModuleType) -> None:
                execute(module)
                for action in _waiting.pop(module.__name__, []):
                    action()

            spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec
