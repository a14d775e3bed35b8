import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_manuals_example_runs_and_prints_what_it_quotes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "store_sales.py"))
    page = (ROOT / "docs" / "forecasting.md").read_text(encoding="utf-8")
    command = re.search(r"^tenfold forecast .*", page, re.MULTILINE)[0]
    printed = subprocess.check_output([sys.executable, "-m", *command.split()], encoding="utf-8")
    quoted = re.search(r"```text\n(.*?)```", page, re.DOTALL)[1]
    for paragraph in quoted.split("\n\n")[0], quoted.split("\n\n")[-1]:
        assert " ".join(paragraph.split()) in " ".join(printed.split())

    folder = tmp_path / "sales-forecast"
    assert {file.name for file in folder.iterdir()} == {
        "forecast.csv",
        "report.html",
        "summary.json",
    }
    lines = (folder / "forecast.csv").read_text(encoding="utf-8").splitlines()
    assert lines[0] == "store,date,prediction,low_90,high_90"
    assert len(lines) == 1 + 6 * 28
    summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    assert set(summary["test"]["mae"]) == {"value", "low", "high", "baseline"}
    assert 0.85 < summary["interval_coverage"] < 0.97
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
