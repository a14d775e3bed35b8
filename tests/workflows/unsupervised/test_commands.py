import csv
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from typer.testing import CliRunner

import tenfold
from tenfold.cli.main import app

NAME = "<img src=x> $a^$ [red]"
LEVELS = ["=1+1", "</svg><b>[/bold]$_{$"]


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.names.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("command", ["explore", "cluster", "reduce"])
def test_users_text_stays_text_in_every_output(command, tmp_path):
    rng = np.random.default_rng(0)
    group = np.arange(60) % 2
    columns = {NAME: 9 * group + rng.random(60), "b": rng.random(60), "c": rng.random(60)}
    pl.DataFrame({**columns, "y": np.array(LEVELS)[group]}).write_csv(tmp_path / "rows.csv")
    options = ["--k", "2"] if command == "cluster" else ["--target", "y"]

    arguments = [command, str(tmp_path / "rows.csv"), "--out", str(tmp_path / "out"), *options]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)

    assert result.exit_code == 0
    assert "[red]" in result.stdout
    page = Tags((tmp_path / "out" / "report.html").read_text("utf-8"))
    assert "img" not in page.names
    assert NAME in page.text
    assert LEVELS[1] in page.text
    for file in (tmp_path / "out").glob("*.csv"):
        with file.open(encoding="utf-8", newline="") as stream:
            assert next(csv.DictReader(stream))["y"] == "'=1+1"


@pytest.mark.parametrize(("command", "file"), [("cluster", "clusters"), ("reduce", "components")])
def test_predict_applies_the_saved_model(command, file, iris, tmp_path):
    data, out = str(tmp_path / "iris.csv"), tmp_path / "out"
    iris.write_csv(data)
    CliRunner().invoke(app, [command, data, "--out", str(out)], catch_exceptions=False)

    result = CliRunner().invoke(app, ["predict", str(out), data, "--quiet"], catch_exceptions=False)

    predicted = pl.read_csv(result.stdout.encode())
    assert predicted.equals(pl.read_csv(out / f"{file}.csv").select(predicted.columns))


@pytest.mark.parametrize("command", ["explore", "cluster", "reduce"])
@pytest.mark.parametrize(
    "values",
    [[0.5, 2.5], ["a", "b", "b", "a", None], [1e150, -1e150, 3.0, 7e149, 0.5]],
    ids=["two rows", "levels", "huge"],
)
@pytest.mark.filterwarnings("error")
def test_a_table_of_one_column_shows_its_report_in_a_notebook(command, values):
    result = getattr(tenfold, command)(pl.DataFrame({"x": values}))

    assert "How to repeat this" in result._repr_html_()


def run_on_patients(command, folder, *options):
    """Return all that the command shows: terminal, report and summary."""
    rng = np.random.default_rng(0)
    far = np.arange(90) % 2
    columns = {
        "patient_id": [f"ZQX{7000 + i}" for i in range(90)],
        "ward_id": [f"ZQXW{i % 15}" for i in range(90)],
        "ssn": ["secretword", *(str(918273640 + i % 3) for i in range(89))],
        "clinic": np.array(["Hushville", "HUSHVILLE", "Mumtown"])[2 * far + (np.arange(90) == 4)],
        "x": 9 * far + rng.normal(size=90).round(1),
        "z": far.astype(float),
    }
    pl.DataFrame(columns).write_csv(folder / "rows.csv")
    arguments = [command, str(folder / "rows.csv"), "--out", str(folder / "out"), *options]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    files = [(folder / "out" / name).read_text("utf-8") for name in ("report.html", "summary.json")]
    return " ".join([result.output, *files]).lower().replace(",", "")


@pytest.mark.parametrize("command", ["explore", "cluster", "reduce"])
@pytest.mark.parametrize("options", ["--drop ssn --drop clinic", "--only x,z"])
def test_no_cell_of_an_identifier_or_a_dropped_column_is_shown(command, options, tmp_path):
    shown = run_on_patients(command, tmp_path, *options.split())

    assert "patient_id" in shown
    assert not [c for c in ("zqx", "secretword", "9182736", "hushville", "mumtown") if c in shown]


@pytest.mark.parametrize("command", ["explore", "cluster"])
def test_copy_names_the_rows_that_are_shown(command, tmp_path):
    shown = run_on_patients(command, tmp_path, "--drop", "ssn", "--copy", "patient_id")

    assert "zqx70" in shown
    assert "9182736" not in shown


def test_copy_keeps_an_input_beside_the_components(iris):
    found = tenfold.reduce(iris, components=1, copy="species")

    assert found.frame.columns == ["species", "component_1"]


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("explore", {"target": "y"}),
        ("cluster", {}),
        ("reduce", {"target": "y"}),
        ("reduce", {"method": "ica", "components": 6}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_scikit_learns_output_setting_changes_nothing_and_nothing_warns(command, options):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(["red", "green", "blue", "pink", "grey"], 6)) for _ in range(80)]
    y = ["rare", *rng.choice(["a", "b"], 79)]
    frame = pl.DataFrame(rng.normal(size=(80, 6))).with_columns(
        text=pl.Series(texts), y=pl.Series(y)
    )

    with sklearn.config_context(transform_output="pandas"):
        found = getattr(tenfold, command)(frame, **options)

    assert found.report() == getattr(tenfold, command)(frame, **options).report()


@pytest.mark.parametrize(
    ("command", "keyword"), [("explore", "target"), ("cluster", "by"), ("reduce", "target")]
)
def test_columns_may_be_named_by_integers(command, keyword):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 6)))
    work = getattr(tenfold, command)

    dropped = work(frame, drop=[1], include=2, copy=3, kind={4: "number"}, **{keyword: 0})
    chosen = work(frame, only=[2, 3, 4, 5], **{keyword: 0})

    for found in (dropped, chosen):
        assert [use.name for use in found.columns if not use.used] == ["1"]
        assert "How to repeat this" in found.report()
