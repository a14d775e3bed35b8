"""Keeps the manual true: generates its reference, runs its snippets and redraws its pictures."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]


def runnable_pages() -> list[Path]:
    """The commands on the page of performance are benchmarks, which take hours."""
    return [page for page in pages() if page.name != "performance.md"]


def write(page: Path, text: str) -> None:
    page.write_text(text, encoding="utf-8", newline="\n")
