import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Every run draws the same examples, and none fails for being slow on a busy machine.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Each of xdist's workers already has a core, so further threads would only take turns. Tests of
# threads ask for their own number.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets, which are not part of the project."""
    folder = os.environ.get("TENFOLD_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set TENFOLD_DATA to the folder of public data sets")
    return Path(folder)


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, exactly as given, and return its path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def piped():
    """Put a small frame into a pipe, which can be read only once, and return its path."""
    if os.name != "posix":
        pytest.skip("names a pipe by its descriptor, which needs POSIX")
    reader, writer = os.pipe()

    def write(frame):
        with os.fdopen(writer, "wb") as stream:
            frame.write_csv(stream)
        return f"/dev/fd/{reader}"

    yield write
    os.close(reader)
