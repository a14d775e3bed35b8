import json
import runpy
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_command_writes_a_forecast_for_every_series(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "data" / "sales.py"))
    command = "tenfold forecast sales.csv --target units --horizon 28 --future plans.csv"
    printed = subprocess.check_output([sys.executable, "-m", *command.split()], encoding="utf-8")
    assert "Found 6 series by 'store'" in printed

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
