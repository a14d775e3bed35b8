import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from tenfold.runtime.arrays import readonly
from tenfold.runtime.jit import kernel

KERNELS = """
import numpy as np
from tenfold.runtime.jit import kernel
from sample.constants import SIZE

@kernel
def answer():
    return len(np.zeros(SIZE))
"""
PROGRAM = (
    "from sample.kernels import answer; print(answer(), sum(answer.stats.cache_hits.values()))"
)
# Makes every write fail half way, as on a full disk.
FULL_DISK = """
import pathlib
def fail(path, content):
    with path.open("wb") as file:
        file.write(content[:100])
    raise OSError(28, "No space left on device")
pathlib.Path.write_bytes = fail
"""


def run(path, before="", home=None):
    """Return the kernel's answer, and whether it came from the cache."""
    home = str(home or path / "home")
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": os.pathsep.join([str(path), *sys.path])}
    # No variable moves the user's cache on Windows, where an earlier run's code would be found.
    moving = f"from numba.core.caching import AppDirs; AppDirs.user_cache_dir = {home!r}"
    command = [sys.executable, "-B", "-c", f"{moving}\n{before}\n{PROGRAM}"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    answer, hits = map(int, done.stdout.split())
    return answer, bool(hits)


@pytest.fixture
def package(tmp_path):
    (tmp_path / "sample").mkdir()
    for name, text in {"__init__": "", "kernels": KERNELS, "constants": "SIZE = 1"}.items():
        (tmp_path / "sample" / f"{name}.py").write_text(text)
    return tmp_path / "sample"


def test_the_cache_serves_until_any_file_changes_or_it_is_damaged(package):
    assert run(package.parent) == (1, False)
    assert run(package.parent) == (1, True)
    (package / "constants.py").write_text("SIZE = 2")
    assert run(package.parent) == (2, False)
    (code,) = package.glob("__pycache__/kernels-*/*")
    code.write_bytes(code.read_bytes()[:-200] + bytes(200))
    assert run(package.parent) == (2, False)
    assert run(package.parent) == (2, True)


def test_another_compiler_compiles_again(package):
    assert run(package.parent) == (1, False)
    assert run(package.parent, "import numba, llvmlite; llvmlite.__version__ += '.1'") == (1, False)


def test_a_failed_write_leaves_nothing_stale_and_a_read_only_cache_is_used(package):
    assert run(package.parent) == (1, False)
    assert run(package.parent, FULL_DISK) == (1, True)
    (package / "constants.py").write_text("SIZE = 2")
    assert run(package.parent, FULL_DISK) == (2, False)
    assert run(package.parent) == (2, False)


@pytest.mark.parametrize("form", ["folder", "code.zip"])
def test_kernels_run_with_nowhere_to_cache(package, form):
    # A file in a folder's place blocks even the superuser.
    (package / "__pycache__").touch()
    path = package.parent
    if form != "folder":
        path = package.parent / form
        with zipfile.ZipFile(path, "w") as archive:
            for source in package.glob("*.py"):
                archive.write(source, f"sample/{source.name}")
    assert run(path, home=package / "__pycache__") == (1, False)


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
