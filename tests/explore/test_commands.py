import csv
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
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
