"""The commands of the manual's month run, and end as it says."""

import json
import re
import runpy
import shlex
from pathlib import Path
from unittest.mock import Mock

import pytest
from typer.testing import CliRunner

import tenfold
from tenfold.cli.main import app
from tenfold.workflows.serving.answers import answer

ROOT = Path(__file__).parent.parent


def test_the_month_runs(tmp_path, monkeypatch):
    pytest.importorskip("sqlalchemy")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tenfold.workflows.serve.serve", serve := Mock())
    runpy.run_path(str(ROOT / "examples" / "shop_database.py"))
    page = (ROOT / "docs" / "monthly.md").read_text(encoding="utf-8")
    for line in re.findall(r"^tenfold (.*)", page, re.MULTILINE):
        assert CliRunner().invoke(app, shlex.split(line), catch_exceptions=False).exit_code == 0
    assert json.loads(Path("shop-drift/summary.json").read_bytes())["drifted"]
    assert json.loads(Path("choice/summary.json").read_bytes())["better"] == "second"
    (body,) = re.findall(r"--data '(.*)'", page)
    served = tenfold.load(*serve.call_args.args)
    assert json.loads(answer(served, body.encode()))["predictions"][0]["prediction"] == "yes"
