import io
import json
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import polars as pl
import pytest
import typer

from tenfold.cli.main import app, main
from tests.workflows.tables import amounts, classes

QUICK = ["--models", "linear,knn", "--effort", "quick"]
TENFOLD = [sys.executable, "-m", "tenfold"]


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Run a command in a folder that holds data.csv; return its status, output and notices."""
    monkeypatch.chdir(tmp_path)
    classes().with_columns(id=pl.format("00{}", pl.int_range(240))).write_csv("data.csv")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tenfold", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capfd.readouterr()

    return run


def test_fit_predict_and_evaluate(run, tmp_path):
    status, out, err = run("fit", "data.csv", "--target", "y", *QUICK)
    assert status == 0
    assert "On new rows, expect ROC AUC" in out
    assert "Left out 'id'" in err
    assert "Left out" not in out
    files = {path.name for path in (tmp_path / "data-fit").iterdir()}
    assert files == {"report.html", "model.tenfold", "summary.json", "predictions.csv"}

    status, out, _ = run("predict", "data-fit", "data.csv", "--copy", "id")
    rows = pl.read_csv(io.StringIO(out), infer_schema=False)
    assert rows.columns == ["id", "prediction", "probability_no", "probability_yes"]
    assert rows["id"].to_list() == [f"00{i}" for i in range(240)]
    assert (rows["prediction"] == classes()["y"]).mean() > 0.7
    _, out, _ = run("predict", "data-fit/model.tenfold", "data.csv", "--threshold", "0")
    assert set(pl.read_csv(io.StringIO(out))["prediction"]) == {"yes"}

    classes(seed=1).write_csv("new.csv")
    status, out, _ = run("evaluate", "data-fit", "new.csv")
    summary = json.loads((tmp_path / "new-evaluate" / "summary.json").read_text(encoding="utf-8"))
    assert (status, summary["rows"]["test"]) == (0, 240)
    assert summary["test"]["roc_auc"]["low"] > 0.7


def test_a_regression_gets_intervals_in_parquet(run):
    amounts().write_parquet("amounts.parquet")
    assert run("fit", "amounts.parquet", "--target", "y", "--out", "m", "--quiet", *QUICK)[::2] == (
        0,
        "",
    )
    assert run("predict", "m", "amounts.parquet", "--out", "p.parquet")[:2] == (0, "")
    rows = pl.read_parquet("p.parquet")
    assert rows.columns == ["prediction", "low_90", "high_90"]
    assert (rows["low_90"] < rows["prediction"]).all()


def test_earlier_results_and_inputs_are_kept(run, tmp_path):
    fit = ["fit", "data.csv", "--target", "y", *QUICK]
    run(*fit)
    run(*fit)
    assert (tmp_path / "data-fit-2" / "report.html").exists()
    status, _, err = run(*fit, "--out", "data-fit")
    assert (status, "--force" in err, "Reading" in err) == (2, True, False)
    assert run(*fit, "--out", "data-fit", "--force")[0] == 0
    before = (tmp_path / "data.csv").read_bytes()
    assert run("predict", "data-fit", "data.csv", "--out", "data.csv", "--force")[0] == 2
    assert (tmp_path / "data.csv").read_bytes() == before


def test_a_shareable_fit_refuses_a_folder_with_rows_before_the_work(run):
    fit = ["fit", "data.csv", "--target", "y", "--models", "linear", "--out", "m", "--force"]
    assert run(*fit)[0] == 0
    status, _, err = run(*fit, "--shareable")
    assert (status, "predictions.csv" in err, "Reading" in err) == (2, True, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit nothing.csv --target y", "nothing.csv"),
        ("fit empty.csv --target y", "empty"),
        ("fit data.csv --target yy", "'y'"),
        ("fit data.csv --target id", "ID"),
        ("fit data.csv --target y --kind a", "--kind zip=category"),
        ("fit data.csv --target y --metric recall", "trivial"),
        ("predict nothing data.csv", "no model"),
        ("predict data.csv data.csv", "not a Tenfold model"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(run, tmp_path, arguments, message):
    (tmp_path / "empty.csv").touch()
    status, out, err = run(*arguments.split(), "--quiet")
    assert (status, out) == (2, "")
    assert message in err
    assert len(err.splitlines()) == 1
    assert {path.name for path in tmp_path.iterdir()} == {"data.csv", "empty.csv"}


def test_a_missing_column_leaves_no_predictions(run, tmp_path):
    run("fit", "data.csv", "--target", "y", *QUICK)
    classes().drop("b").write_csv("short.csv")
    status, _, err = run("predict", "data-fit", "short.csv", "--out", "p.csv")
    assert (status, "'b'" in err, (tmp_path / "p.csv").exists()) == (2, True, False)


def test_users_text_stays_text_on_the_terminal(run):
    labels = {"yes": "[red]:smile:[/blue]", "no": "\x1b[2Jgone"}
    classes(cut=1.5).with_columns(pl.col("y").replace(labels)).write_csv("odd.csv")
    status, out, err = run("fit", "odd.csv", "--target", "y", *QUICK)
    assert status == 0
    assert labels["yes"] in out
    assert "gone" in err
    assert "\x1b" not in out + err


def test_help_imports_no_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "tenfold", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--target" in done.stdout
    assert "typer" in done.stderr
    assert "numpy" not in done.stderr


def test_a_closed_pipe_ends_quietly(run):
    run("fit", "data.csv", "--target", "y", *QUICK)
    classes(50_000).write_csv("many.csv")
    command = [*TENFOLD, "predict", "data-fit", "many.csv", "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"prediction")
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_a_search_and_leaves_nothing(tmp_path):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(30_000, 20)))
    frame.write_parquet(tmp_path / "noise.parquet")
    arguments = ["fit", "noise.parquet", "--target=column_0", "--models=svm", "--effort=thorough"]
    with subprocess.Popen(
        [*TENFOLD, *arguments],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs inherit an ignored signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any("Screening" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert [path.name for path in tmp_path.iterdir()] == ["noise.parquet"]


def test_the_demo_diagnoses_breast_cancer(run, tmp_path):
    assert run("demo")[0] == 0
    summary = json.loads((tmp_path / "demo-fit" / "summary.json").read_text(encoding="utf-8"))
    assert summary["positive"] == "malignant"
    assert summary["test"]["accuracy"]["value"] > 0.94


def single_valued_options():
    for name, command in typer.main.get_command(app).commands.items():
        for option in command.params:
            if option.param_type_name == "option" and not (option.multiple or option.is_flag):
                yield name, option.opts[0]


def test_no_option_that_takes_one_value_can_be_repeated(run):
    pairs = list(single_valued_options())
    assert {("fit", "--target"), ("predict", "--out"), ("cluster", "--k")} <= set(pairs)
    for command, flag in pairs:
        status, _, err = run(command, flag, "1", f"{flag}=2")
        assert status == 2
        assert f"{flag} is given 2 times" in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--kind", "id=text", "--kind", "id=number"], "--kind is given twice for 'id'"),
        (["--shareable", "--copy", "id"], "--shareable writes no rows"),
        (["--group", "y", "--group", "id"], "--group cannot be the target"),
    ],
)
def test_fit_refuses_options_that_would_be_lost(run, options, message):
    status, _, err = run("fit", "data.csv", "--target", "y", *options)
    assert status == 2
    assert message in err


def test_commands_read_a_database_by_its_url(run, tmp_path):
    with closing(sqlite3.connect("shop.db")) as shop:
        classes().to_pandas().to_sql("rows", shop, index=False)
    with closing(sqlite3.connect("later.db")) as later:
        classes(seed=1).to_pandas().to_sql("rows", later, index=False)
    data = ["sqlite:///shop.db?password=hunter2", "--table", "rows"]
    for command in (
        ["fit", *data, "--target", "y", "--test", data[0].replace("shop", "later"), *QUICK],
        ["evaluate", "shop-fit", *data],
        ["drift", "shop-fit", *data],
        ["explore", *data],
        ["predict", "shop-fit", *data, "--out", data[0], "--into", "scores"],
    ):
        status, out, err = run(*command)
        assert status == 0, err
        assert "hunter2" not in out + err
    assert not any(b"hunter2" in file.read_bytes() for file in tmp_path.glob("shop-*/*"))
    status, _, err = run("explore", "data.csv", data[0])
    assert (status, "too many arguments" in err, "hunter2" in err) == (2, True, False)


@pytest.mark.parametrize("command", typer.main.get_command(app).commands)
def test_help_shows_no_python_types_and_fits_the_terminal(run, command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shown = run(command, "--help")[1]
    assert not re.search(r"[<{]|None|False", shown)
    assert max(map(len, shown.splitlines())) <= 80
    assert re.search(rf"^  {command}  ", run("--help")[1], re.MULTILINE)


def test_help_says_what_is_required_repeatable_and_the_default(run):
    shown = " ".join(run("fit", "--help")[1].split())
    assert "fit DATA --target COLUMN [OPTIONS]" in shown
    assert "--drop COLUMN Leave a column out. Can be repeated." in shown
    assert "settings to try. Default: normal." in shown
    assert "--quiet Show no" in shown


def test_no_arguments_give_the_help(run):
    assert "Start with `tenfold demo`" in "".join(run()[1:])
