import warnings

import pytest


@pytest.fixture(autouse=True)
def quiet_notices():
    """`read_table` warns of all that it skips, which most of these tests make it do."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        yield


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a small file cross many block boundaries."""
    monkeypatch.setattr("tenfold.tables.formats.decoding.BLOCK_BYTES", 256)
    monkeypatch.setattr("tenfold.tables.formats.delimited._HEAD_BYTES", 128)
