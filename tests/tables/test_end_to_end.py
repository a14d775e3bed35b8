"""What reading and writing promise, seen through models and commands."""

import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tenfold
from tenfold import InputError
from tenfold.tables.writing import results_folder

TAGS = ["pool", "wifi", "spa", "gym", "bar", "pets", "view", "park", "sauna", "lift", "cot", "desk"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")


def hotels(seed, count):
    rng = np.random.default_rng(seed)
    minutes, size = rng.integers(1440, size=count), rng.integers(20, 90, count)
    tags = [rng.choice(TAGS, rng.integers(2, 6), replace=False) for _ in range(count)]
    wave = 20 * np.cos(2 * np.pi * minutes / 1440)
    return pl.DataFrame(
        {
            "at": [f"{m // 60:02}:{m % 60:02}" for m in minutes],
            "size": [f"{n} m²" for n in size],
            "extras": [";".join(each) for each in tags],
            "y": wave + size + [40 * ("pool" in each) for each in tags] + rng.normal(size=count),
        }
    )


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    study = tenfold.fit(hotels(0, 400), "y", models=["linear"], effort="quick")
    return study.save(tmp_path_factory.mktemp("fit") / "out")


def test_units_times_and_tags_are_learned_and_stored(fitted):
    model, new = tenfold.load(fitted), hotels(1, 200)
    assert np.std(model.predict(new) - new["y"].to_numpy()) < 1.3
    assert model.predict(new.row(0, named=True)) == pytest.approx(model.predict(new)[:1])


def test_the_exported_graph_reads_times_and_tags(fitted, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    model, new = tenfold.load(fitted), hotels(1, 50)
    model.to_onnx(tmp_path / "a.onnx")
    typed = tenfold.read_table(new).with_columns(new["extras"].str.to_uppercase())
    inputs = {column.name: typed[column.name].to_numpy() for column in model.columns}
    (found,) = runtime.InferenceSession(tmp_path / "a.onnx").run(["prediction"], inputs)
    assert found == pytest.approx(model.predict(new))


def test_midnight_is_no_distance():
    frame = pl.DataFrame({"at": ["23:59", "00:01", "12:00", "06:00", "18:00"]})
    late, early, noon, *_ = tenfold.TableEncoder().fit_transform(frame)
    assert np.linalg.norm(late - early) < 0.01 * np.linalg.norm(late - noon)


def test_explore_and_cluster_know_times_and_tags():
    rng = np.random.default_rng(0)
    is_night = np.arange(200) % 2 == 0
    minutes = (720 * ~is_night + rng.integers(-90, 90, 200)) % 1440
    frame = pl.DataFrame(
        {
            "at": [f"{m // 60:02}:{m % 60:02}" for m in minutes],
            "extras": [";".join(rng.choice(TAGS[:4], 2, replace=False)) for _ in minutes],
        }
    )
    clusters = tenfold.cluster(frame, k=2)
    assert len(set(zip(clusters.model.predict(frame), is_night, strict=True))) == 2
    assert set(tenfold.cluster(frame[:, 1:], k=2).clusters[0].description.split()) & set(TAGS)
    found = tenfold.explore(frame)
    assert sum(level.share for level in found.summaries["extras"].levels) == pytest.approx(2)
    assert f'<td class="n">{frame["at"].max()}</td>' in found.report()


def test_a_blank_record_has_an_empty_prediction(fitted):
    model, new = tenfold.load(fitted), hotels(1, 2)
    gapped = pl.concat([new[:1], new.clear(1), new[1:]])
    first, second = model.predict(new)
    assert model.predict(gapped) == pytest.approx([first, np.nan, second], nan_ok=True)
    assert model.predict_frame(gapped).row(1) == (None, None, None)


def test_columns_named_by_numbers_and_labels_that_are_floats():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(80, 3)))
    frame[3] = np.where(frame[0] > 0, 1.0, 0.5)
    options = {"task": "classification", "models": ["linear"], "effort": "quick"}
    model = tenfold.fit(frame, 3, drop=[1], kind={2: "number"}, **options).model
    assert [column.name for column in model.columns] == ["0", "2"]
    assert model.predict([{0: 1, 2: 0}, {0: None, 2: None}]).tolist() == [1.0, None]
    assert model.predict_frame(frame, copy=1, allow_blank=2).columns[0] == "1"


def test_force_never_touches_the_model_of_another_command(fitted, tmp_path):
    rows, before = hotels(1, 60), (fitted / "model.tenfold").read_bytes()
    clusters, components = tenfold.cluster(rows, k=2), tenfold.reduce(rows)
    for outcome in (tenfold.explore(rows), clusters, components):
        with pytest.raises(InputError, match=r"'model.tenfold'.* from another kind of run"):
            outcome.save(fitted, force=True)
    assert (fitted / "model.tenfold").read_bytes() == before
    for outcome, command in ((clusters, "cluster"), (components, "reduce")):
        folder = outcome.save(outcome.save(tmp_path / command), force=True)
        next(folder.glob("*.csv")).unlink()
        results_folder(folder, command, force=True)
        with pytest.raises(InputError, match="another kind of run"):
            results_folder(folder, "fit", force=True)


def predict(fitted, data, *options):
    return [sys.executable, "-m", "tenfold", "predict", fitted, data, *options]


@posix
def test_a_terminal_gets_no_escape_codes_and_hears_of_apostrophes(fitted, save):
    data = save("id,at,size,extras\n\x1b[2J,10:00,30,pool\n-A12,11:00,40,spa\n")
    screen, terminal = os.openpty()
    command = predict(fitted, data, "--copy", "id")
    done = subprocess.run(command, stdout=terminal, stderr=subprocess.PIPE, text=True, check=True)
    shown = os.read(screen, 10_000).decode()
    os.close(screen)
    os.close(terminal)
    assert "\x1b" not in shown and "\\x1b[2J," in shown and "'-A12," in shown
    assert "Note: Put an apostrophe before 1 cell of 'id'" in done.stderr
    assert "give --out a .parquet file" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_an_error_without_a_traceback(fitted, save):
    full = os.open("/dev/full", os.O_WRONLY)
    command = predict(fitted, save(hotels(1, 5).write_csv()), "--quiet")
    done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    os.close(full)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "No space left" in done.stderr


@posix
def test_being_terminated_leaves_no_temporary_folder(fitted, tmp_path):
    os.mkfifo(pipe := tmp_path / "rows")
    process = subprocess.Popen(predict(fitted, pipe, "--out", tmp_path / "a.csv", "--quiet"))
    with pipe.open("w"):  # This returns once the command has begun to read, and so to write.
        assert list(tmp_path.glob(".tenfold-*"))
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == [pipe]


def test_reading_a_plain_file_imports_nothing_heavy(save):
    path = save("a,b\n1,x\n2,y\n")
    script = f"""
import sys
from tenfold.cli import main
from tenfold.tables import conform, reading, writing
table = reading.read({str(path)!r})
writing.write_rows(conform.conform({str(path)!r}, list(table.columns.values())).frame, None)
print(*sorted({{name.split(".")[0] for name in sys.modules}}))
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    heavy = {"scipy", "sklearn", "numba", "joblib", "rich", "babel", "python_calamine", "pandas"}
    assert "polars" in loaded and not heavy.intersection(loaded)
