import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from tenfold.runtime.arrays import readonly
from tenfold.runtime.jit import kernel

CALLER = """
from tenfold.runtime.jit import kernel
from callee import inner

@kernel
def outer():
    return inner()
"""
CALLEE = """
from tenfold.runtime.jit import kernel

@kernel
def inner():
    return {}
"""
PROGRAM = "from caller import outer; print(outer(), sum(outer.stats.cache_hits.values()))"


def run(path, **variables):
    """Return the kernel's answer, and whether it came from the cache."""
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment = {**inherited, "PYTHONPATH": os.pathsep.join([str(path), *sys.path]), **variables}
    command = [sys.executable, "-B", "-c", PROGRAM]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    answer, hits = map(int, done.stdout.split())
    return answer, bool(hits)


@pytest.fixture
def package(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    return tmp_path


def test_the_cache_serves_until_a_callee_changes_or_it_is_damaged(package):
    assert run(package) == (1, False)
    assert run(package) == (1, True)
    (package / "callee.py").write_text(CALLEE.format(22))
    assert run(package) == (22, False)
    for index in package.rglob("*.nbi"):
        index.write_bytes(b"")
    assert run(package) == (22, False)
    assert run(package) == (22, True)


@pytest.mark.parametrize("form", ["folder", "code.zip", "code.pyz"])
def test_kernels_run_with_nowhere_to_cache(package, form):
    # A file in a folder's place blocks even the superuser.
    (package / "__pycache__").touch()
    path = package
    if form != "folder":
        path = package / form
        with zipfile.ZipFile(path, "w") as archive:
            for name in ("caller.py", "callee.py"):
                archive.write(package / name, name)
    blocked = str(package / "__pycache__")
    assert run(path, HOME=blocked, XDG_CACHE_HOME=blocked) == (1, False)


@kernel
def _is_gap(value):
    return value != value


@kernel(reorder=True)
def _count_gaps(values):
    count = 0
    for value in values.flat:
        count += _is_gap(value) + np.isnan(value)
    return count


def test_every_layout_compiles_once_and_nan_stays_nan():
    values = np.array([[1, np.nan], [np.nan, 4]])
    layouts = [values, values.T, np.repeat(values, 2, axis=1)[:, ::2], values.astype(np.float32)]
    assert [_count_gaps(readonly(layout)) for layout in layouts] == [4] * 4
    assert len(_count_gaps.signatures) == 1
    assert values.flags.writeable
