"""Outputs appear whole or not at all, and replace nothing unasked."""

import csv
import errno
import os
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from tenfold import InputError
from tenfold.tables.writing import atomic_folder, claimed_folder, results_folder, write_rows

FRAME = pl.DataFrame({"a": [1, 2], "b": ["x", "ɛ"]})


def contents(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_text() for p in folder.rglob("*")}


def fill(path, force=False, **files):
    with atomic_folder(path, force) as draft:
        for name, text in files.items():
            (draft / name.replace("_", ".")).write_text(text)


def test_two_runs_never_take_one_default_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with claimed_folder("a-fit") as first:
        with pytest.raises(KeyboardInterrupt), claimed_folder("a-fit") as second:
            raise KeyboardInterrupt
        fill(first, report_html="1")
    assert (first, second) == (Path("a-fit"), Path("a-fit-2"))
    assert contents(tmp_path) == {"a-fit": False, str(first / "report.html"): "1"}


def test_force_replaces_what_it_writes_and_keeps_permissions(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    fill(tmp_path, report_html="old", model_tenfold="old")
    write_rows(FRAME, tmp_path / "a.csv")
    private = [tmp_path / "model.tenfold", tmp_path / "a.csv"]
    for file in private:
        file.chmod(0o640)
    modes = [file.stat().st_mode for file in private]
    with pytest.raises(InputError, match="force="):
        results_folder(tmp_path, "fit")
    fill(tmp_path, force=True, report_html="new", model_tenfold="new")
    write_rows(FRAME.head(0), tmp_path / "a.csv", force=True)
    assert contents(tmp_path) == {
        "thesis.txt": "mine", "report.html": "new", "model.tenfold": "new", "a.csv": "a,b\n"
    }  # fmt: skip
    assert [file.stat().st_mode for file in private] == modes


@pytest.mark.parametrize("existing", [False, True])
@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_failure_leaves_everything_as_it_was(tmp_path, existing, failure):
    out = tmp_path / "deep" / "out"
    if existing:
        fill(out, report_html="old")
    before = contents(tmp_path)
    expected = InputError if isinstance(failure, OSError) else KeyboardInterrupt
    with pytest.raises(expected), atomic_folder(out, force=True) as draft:
        (draft / "report.html").write_text("half")
        raise failure
    assert contents(tmp_path) == before


@pytest.mark.parametrize("moves", range(4))
def test_an_interrupt_between_two_moves_restores_the_old_results(tmp_path, monkeypatch, moves):
    fill(tmp_path, report_html="old", summary_json="old")
    move, calls = Path.replace, iter(range(99))

    def interrupted(source, destination):
        move(source, destination)
        if next(calls) == moves:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fill(tmp_path, force=True, report_html="new", summary_json="new")
    assert contents(tmp_path) == {"report.html": "old", "summary.json": "old"}


def test_an_input_is_never_replaced(save, tmp_path):
    data = save("a,b\n1,2\n", "clusters.csv")
    # On Windows, a symbolic link takes a privilege.
    link = os.link if os.name == "nt" else os.symlink
    link(data, tmp_path / "link.csv")
    with pytest.raises(InputError, match="is an input"):
        results_folder(tmp_path, "cluster", force=True, inputs=[data, FRAME])
    with pytest.raises(InputError, match="is an input"):
        write_rows(FRAME, tmp_path / "link.csv", force=True, inputs=[str(data)])


def test_a_place_that_cannot_be_written_is_refused_before_the_work(save):
    with pytest.raises(InputError, match="is a file"):
        results_folder(save("x"), "unused")
    with pytest.raises(InputError, match="Cannot write"):
        results_folder(save("x") / "below", "unused")


@pytest.mark.parametrize(
    ("name", "reader"), [("a.csv", pl.read_csv), ("a.parquet", pl.read_parquet)]
)
def test_batches_are_joined_in_order_or_not_at_all(tmp_path, name, reader):
    def failing():
        yield FRAME
        raise InputError("a bad row")

    with pytest.raises(InputError, match="a bad row"):
        write_rows(failing(), tmp_path / name)
    assert contents(tmp_path) == {}
    frames = [FRAME.with_columns(pl.col("a") + n) for n in range(12)]
    write_rows(iter(frames), tmp_path / name)
    assert reader(tmp_path / name).equals(pl.concat(frames))
    with pytest.raises(InputError, match="force="):
        write_rows(FRAME, tmp_path / name)


def test_a_long_wide_parquet_file_gets_fewer_groups_of_rows(tmp_path, monkeypatch):
    """The writer holds an entry for each column of each group until the end."""
    sizes = []
    monkeypatch.setattr(
        pl.LazyFrame, "sink_parquet", lambda *_, row_group_size: sizes.append(row_group_size)
    )
    for n_rows in (1_000, 1_000_000):
        nulls = pl.Series(dtype=pl.Null).clear(n_rows)
        write_rows(
            pl.DataFrame({f"c{i}": nulls for i in range(500)}), tmp_path / f"{n_rows}.parquet"
        )
    assert sizes[0] < 10_000 < sizes[1] < 20_000


def test_formulas_stay_text_and_ordinary_values_are_untouched(capsys):
    formulas = ["=1+1", "@SUM(A1)", "+A1", "-2+3", " =x", "\tx"]
    ordinary = ["-3.5", "+1", "-1e-3", "-", "+", "<=50K", "A+", "007", "-5%"]
    cells = pl.Series(formulas + ordinary)
    with pytest.warns(
        UserWarning, match="apostrophe before 13 cells.*needs, take the frame in Python.$"
    ):
        write_rows(
            pl.DataFrame({"=name": cells, "level": cells.cast(pl.Categorical), "n": -1}), None
        )
    header, *rows = csv.reader(capsys.readouterr().out.splitlines())
    expected = ["'" + cell for cell in formulas] + ordinary
    assert (header, rows) == (["'=name", "level", "n"], [[cell, cell, "-1"] for cell in expected])


def test_an_empty_answer_in_one_column_is_a_row_to_other_programs(tmp_path):
    write_rows(pl.DataFrame({"cluster": [1, None, 2]}), tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv")["cluster"].isna().tolist() == [False, True, False]
