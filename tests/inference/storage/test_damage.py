"""A damaged or hostile model file is refused, or predicts; it never does anything else."""

import contextlib
import io
import json
import pickle
import warnings
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import tenfold
from tenfold.inference.storage import archive
from tests.inference.storage.test_released import MODELS, SAVED, rows_for

BLEND = SAVED / "format-1" / "two-blend.tenfold"

pytestmark = pytest.mark.filterwarnings("ignore:.*a code for missing")


def repacked(path, change):
    with zipfile.ZipFile(BLEND) as original:
        members = {name: original.read(name) for name in original.namelist()}
    manifest = json.loads(members.pop("manifest.json"))
    change(manifest, members)
    with zipfile.ZipFile(path, "w") as copy:
        for name, content in {"manifest.json": json.dumps(manifest), **members}.items():
            copy.writestr(name, content)
    return path


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    path = repacked(tmp_path / "m", lambda manifest, _: manifest.update(format_version=99))
    with pytest.raises(tenfold.ModelFileError, match="Upgrade"):
        tenfold.load(path)


def test_an_edit_is_noticed(tmp_path):
    assert tenfold.load(repacked(tmp_path / "same", lambda *_: None)).columns
    path = repacked(tmp_path / "m", lambda m, _: m["model"]["predictor"].update(threshold=0.1))
    with pytest.raises(tenfold.ModelFileError, match="altered"):
        tenfold.load(path)


def test_a_model_too_large_for_memory_is_refused_before_it_is_unpacked(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=3000))
    with pytest.raises(tenfold.ModelFileError, match="too much to load"):
        tenfold.load(BLEND)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(("dtype", "shape"), [("|O", (1,)), ("<f8", (2**40,))])
def test_a_pickled_or_lying_array_is_refused(tmp_path, dtype, shape):
    def change(manifest, members):
        content = io.BytesIO()
        header = {"descr": dtype, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(content, header)
        members[min(members)] = content.getvalue() + pickle.dumps(Touches(tmp_path / "ran"))
        manifest["checksum"] = archive._checksum(manifest["model"], members)

    with pytest.raises(tenfold.ModelFileError, match="does not match its header"):
        tenfold.load(repacked(tmp_path / "m", change))
    assert not (tmp_path / "ran").exists()


def test_cut_or_flipped_bytes_never_change_a_prediction(tmp_path):
    content, rng, path = BLEND.read_bytes(), np.random.default_rng(0), tmp_path / "m"
    right = tenfold.load(BLEND).predict_frame(SAVED / "rows.csv")
    for place in rng.integers(0, len(content), 60):
        path.write_bytes(content[:place])
        with pytest.raises(tenfold.ModelFileError):
            tenfold.load(path)
        path.write_bytes(content[:place] + bytes([content[place] ^ 255]) + content[place + 1 :])
        with contextlib.suppress(tenfold.ModelFileError):
            assert tenfold.load(path).predict_frame(SAVED / "rows.csv").equals(right)


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value[:4]):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


def mutated(value, rng):
    if isinstance(value, np.ndarray) and value.size and rng.random() < 0.9:
        odd = [-1, 0, 1, 2, 100, 2**30] if value.dtype.kind != "f" else [np.nan, np.inf, 1e308, -1]
        changed = value.astype(np.float64 if value.dtype.kind == "f" else np.int64)
        changed.flat[rng.integers(value.size)] = rng.choice(odd)
        options = [changed] * 4 + [value[:-1], value[..., :-1], value[::-1], value[:0], value[None]]
    elif isinstance(value, list) and rng.random() < 0.8:
        options = [value[:-1], value[::-1], value + value, []]
    elif type(value) is int and rng.random() < 0.8:
        options = [value + 1, value - 1, 0, 2**31 - 1]
    else:
        options = [None, -1, 0, 1e308, 10**30, "", "x", True, False, [], {}, np.zeros(3)]
    return options[rng.integers(len(options))]


def fuzz(model, rows, path, rounds, seed=0):
    """Return how many altered copies, each with a valid checksum, were refused."""
    rng, refused, rows = np.random.default_rng(seed), 0, tenfold.read_table(rows)
    for _ in range(rounds):
        values = archive.read_archive(model)[0]
        spots = list(places(values))
        weights = np.array([8.0 if isinstance(h[k], np.ndarray) else 1.0 for h, k in spots])
        holder, key = spots[rng.choice(len(spots), p=weights / weights.sum())]
        holder[key] = mutated(holder[key], rng)
        archive.write_archive(path, values)
        try:
            with warnings.catch_warnings(action="ignore"):
                assert tenfold.load(path).predict_frame(rows).height == rows.height
        except tenfold.InputError:
            refused += 1
    return refused


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_altered_values_are_refused_or_harmless(model, tmp_path):
    tenfold.load(model).save(tmp_path / "current")
    assert fuzz(tmp_path / "current", rows_for(model), tmp_path / "m", rounds=25) > 0


@pytest.mark.parametrize("model", MODELS[::3], ids=lambda path: path.stem)
def test_altered_values_are_refused_or_harmless_through_a_migration(model, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "FORMAT_VERSION", archive.read_archive(model)[1])
    assert fuzz(model, rows_for(model), tmp_path / "m", rounds=25) > 0
