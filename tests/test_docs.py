"""The manual's Python runs, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import tenfold

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    plt.close("all")
    assert (tmp_path / "wine" / "model.tenfold").exists()
    assert (tmp_path / "confusion.png").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8"))
    assert not [target for target in targets if not (page.parent / target).exists()]


def test_every_public_name_loads_and_is_declared_for_type_checkers():
    source = Path(tenfold.__file__).read_text(encoding="utf-8")
    declared = set(re.findall(r"\b(\w+) as \1\b", source))
    assert declared == {*tenfold.__all__, "__version__"}
    assert all(getattr(tenfold, name) for name in declared)


def test_the_tutorial_runs_and_quotes_what_it_prints(tmp_path):
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    commands = [["-m", *line.split()] for line in re.findall(r"```sh\n(.*)\n```", page)]
    printed = "".join(
        subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, encoding="utf-8")
        for arguments in [[ROOT / "examples" / "call_list.py"], *commands]
    )
    for sample in re.findall(r"```text\n(On new .*?)```", page, re.DOTALL):
        assert " ".join(sample.split()) in " ".join(printed.split())
    assert "C10495,yes" in (tmp_path / "calls.csv").read_text(encoding="utf-8").splitlines()[1]
