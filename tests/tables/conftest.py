import warnings

import pytest


@pytest.fixture(autouse=True)
def quiet_notices():
    """`read_table` warns of all that it skips, which most of these tests make it do."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        yield


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, exactly as given, and return its path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a small file cross many block boundaries."""
    monkeypatch.setattr("tenfold.tables.formats.decoding.BLOCK_BYTES", 256)
    monkeypatch.setattr("tenfold.tables.formats.delimited._HEAD_BYTES", 128)
