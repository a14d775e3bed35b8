"""The manual's links lead somewhere, and its generated pages are current.

Its snippets take longer, so `make check-docs` runs them. The last tests here are of that check.
"""

import re
from pathlib import Path

import pytest

import tenfold
from tools.manual import DOCS, ROOT, pages, reference, snippets

PAGES = [*pages(), ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    for script in re.findall(r"examples/[\w/]+\.py", page.read_text(encoding="utf-8")):
        assert (ROOT / script).exists()


def test_every_page_is_in_the_menu_and_on_the_first_page():
    menu = (ROOT / "zensical.toml").read_text(encoding="utf-8")
    first_page = prose(DOCS / "index.md")
    for name in (page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")):
        assert f'"{name}"' in menu
        assert name == "index.md" or f"({name})" in first_page


def test_the_generated_pages_are_current():
    for page, text in reference.generated().items():
        assert page.read_text(encoding="utf-8") == text, "Run python -m tools.manual generate"


def test_every_public_name_loads_and_is_declared_for_type_checkers():
    source = Path(tenfold.__file__).read_text(encoding="utf-8")
    declared = set(re.findall(r"\b(\w+) as \1\b", source))
    assert declared == {*tenfold.__all__, "__version__"}
    assert all(getattr(tenfold, name) for name in declared)


def quoting(printed, quoted):
    return f"```python\nprint({printed!r})\n```\n\n<!-- output -->\n```text\n{quoted}\n```\n"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (quoting("The error is 17.5", "The error is 18"), None),
        (quoting("The error is 17.5", "The loss was 17.5"), "stale"),
        (quoting("a b c d e", "a b c d x"), None),
        (quoting("a b c d", "a b c x"), "stale"),
        ("```python\n1 / 0\n```\n", "ZeroDivisionError"),
        ("<!-- not run: it divides by zero -->\n```python\n1 / 0\n```\n", None),
        ("```sh\ntenfold fit data.csv --traget y\n```\n", "No such option"),
        ("```python\nx = 1\n```\n\n<!-- check: x == 2 -->\n", "no longer true"),
        ("<!-- picture: figure -->\n![A plot](plot.png)\n", "no figure"),
        ("<!-- outptu -->\n```text\n```\n", "no such order"),
    ],
)
def test_the_check_ignores_digits_and_finds_what_is_broken(tmp_path, text, fault):
    page = tmp_path / "page.md"
    page.write_text(text, encoding="utf-8")
    snippets.pictures.forget_figures()
    faults = snippets.run_page(page).faults
    assert fault in faults[0] if fault else not faults


def test_requoting_rewrites_only_the_quotation(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"Before.\n\n{quoting('new', 'old')}\nAfter.\n", encoding="utf-8")
    assert not snippets.run_page(page, is_requoting=True).faults
    assert page.read_text(encoding="utf-8") == f"Before.\n\n{quoting('new', 'new')}\nAfter.\n"
