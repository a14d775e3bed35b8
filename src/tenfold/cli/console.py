"""The terminal: results on standard output, progress and notices on standard error."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import rich.progress
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tenfold.results.finding import Finding
from tenfold.results.progress import Progress

# Markup, emoji codes and highlighting are off, so that users' text stays text.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

# Control characters and direction overrides could move the cursor or disguise a line.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def text(value: object, style: str = "") -> Text:
    """Return any value as one line of inert text, with control characters spelled out."""
    return Text(_CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(value)), style=style)


def say(value: object, style: str = "", console: Console = out) -> None:
    """Print a paragraph. In a pipe or a log it stays on one line, so that it can be searched."""
    console.print(text(value, style), soft_wrap=not console.is_terminal)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[str] = ()
) -> None:
    """Print rows under headers. The columns named in `right` hold numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="bold")
    for header in headers:
        number = header in right
        table.add_column(
            text(header), justify="right" if number else "left", no_wrap=number, overflow="fold"
        )
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    out.print(table)


class _TerminalProgress(Progress):
    def __init__(self, bar: rich.progress.Progress) -> None:
        self._bar = bar
        self._task = bar.add_task("Starting", total=None)

    def stage(self, title: str, total: float | None = None) -> None:
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(text(title).plain, total=total)
        if self._bar.disable:
            say(f"{title} ...", console=err)

    def advance(self, n: float = 1) -> None:
        self._bar.advance(self._task, n)

    def notice(self, finding: Finding) -> None:
        say(f"Note: {finding.message}", "yellow" if finding.serious else "dim", err)


class _CompileNotice(logging.Handler):
    said = False

    def emit(self, record: logging.LogRecord) -> None:
        if not self.said:
            self.said = True
            say("Compiling for this machine. This happens once; later runs are faster.", "dim", err)


@contextmanager
def showing_progress(quiet: bool, with_bar: bool = True) -> Iterator[Progress]:
    if quiet:
        yield Progress()
        return
    compilations, notice = logging.getLogger("tenfold.compile"), _CompileNotice()
    compilations.setLevel(logging.INFO)
    compilations.addHandler(notice)
    bar = rich.progress.Progress(
        rich.progress.SpinnerColumn("line"),
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TimeElapsedColumn(),
        console=err,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=5,
        disable=not (with_bar and err.is_terminal),
    )
    try:
        with bar:
            yield _TerminalProgress(bar)
    finally:
        compilations.removeHandler(notice)
