"""Machine code on disk, keyed on the whole package and on the compiler.

Numba's own cache watches only a kernel's file, so a constant or a callee from another could go
stale. This takes its place on a dispatcher, through Numba's internals: hence the bounded version.
"""

import contextlib
import hashlib
import logging
import os
import pickle
import shutil
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

# Gets a record whenever a kernel must be compiled, so that a caller can explain the wait.
compilations = logging.getLogger("tenfold.compile")


@cache
def _package_digest(package: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(package.rglob("*.py")):
        digest.update(path.relative_to(package).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()


def _folders(module: str) -> list[Path]:
    """Return the places for a module's machine code: a chosen one, the package's, the user's."""
    top = Path(sys.modules[module.partition(".")[0]].__dict__.get("__file__") or "")
    if top.name != "__init__.py" or not top.is_file():
        return []
    versions = sys.version, np.__version__, numba.__version__, llvmlite.__version__
    key = repr((_package_digest(top.parent), versions, numba.config.BOUNDSCHECK))
    name = f"kernels-{hashlib.sha256(key.encode()).hexdigest()[:20]}"
    chosen = [Path(numba.config.CACHE_DIR)] if numba.config.CACHE_DIR else []
    own = Path(caching.AppDirs(appname="tenfold", appauthor=False).user_cache_dir)
    return [root / name for root in (*chosen, top.parent / "__pycache__", own)]


class KernelCache(caching.NullCache):
    """One file for each signature, written whole or not at all, and read wherever it is found.

    A file that is damaged or cannot be written costs a compilation, never an error.
    """

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._folders, self._allocates = _folders(function.__module__), allocates

    def _file_name(self, signature: Any, codegen: Any) -> str:
        key = repr((str(signature), codegen.magic_tuple()))
        return f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:20]}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        for folder in self._folders:
            with contextlib.suppress(Exception):
                content = (folder / self._file_name(sig, target_context.codegen())).read_bytes()
                if content[:32] == hashlib.sha256(content[32:]).digest():
                    # Numba would also load all that compiling needs, which takes far longer.
                    if self._allocates:
                        rtsys.initialize(target_context)
                    return compiler.CompileResult._rebuild(
                        target_context, *pickle.loads(content[32:])
                    )
        compilations.info("compiling %s", self._name)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        if data.library.has_dynamic_globals:
            return
        content = serialize.dumps(data._reduce())
        for folder in self._folders:
            with contextlib.suppress(OSError):
                _make_folder(folder)
                draft = folder / f".{os.getpid()}-{threading.get_ident()}"
                try:
                    draft.write_bytes(hashlib.sha256(content).digest() + content)
                    draft.replace(folder / self._file_name(sig, data.codegen))
                finally:
                    draft.unlink(missing_ok=True)
                return

    def is_empty(self) -> bool:
        return not any(any(folder.glob(f"{self._name}-*")) for folder in self._folders)


def is_worth_storing(kernel: Any) -> bool:
    """Say whether a kernel has yet to be compiled, and the result could be kept on disk."""
    if kernel.signatures or not kernel._cache.is_empty():
        return False
    return writable_folder(kernel.__module__) is not None


def writable_folder(module: str) -> Path | None:
    """Return where a module's machine code would be written, if anywhere."""
    for folder in _folders(module):
        with contextlib.suppress(OSError):
            _make_folder(folder)
            if os.access(folder, os.W_OK):
                return folder
    return None


def _make_folder(folder: Path) -> None:
    # Inside the package, any other folder is that of a version that is gone.
    if folder.parent.name == "__pycache__" and not folder.exists():
        for stale in folder.parent.glob("kernels-*"):
            if stale != folder:
                shutil.rmtree(stale, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
