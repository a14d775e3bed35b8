"""The terminal: results on standard output, progress and notices on standard error."""

import errno
import io
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, TextIO

from tenfold.results.finding import Finding
from tenfold.results.progress import Progress
from tenfold.runtime.warning_log import held_warnings
from tenfold.runtime.wording import CONTROLS

if TYPE_CHECKING:
    import rich.console
    import rich.progress
    import rich.text

_INERT = str.maketrans(CONTROLS)


class _Stream:
    """Standard output or error. Rich is slow to import, so it waits until it is needed."""

    def __init__(self, name: str) -> None:
        self._name = name

    @property
    def file(self) -> TextIO:
        return getattr(sys, self._name)

    @property
    def is_terminal(self) -> bool:
        return self.file.isatty()

    @cached_property
    def rich(self) -> "rich.console.Console":
        from rich.console import Console

        # Markup, emoji codes and highlighting are off, so that users' text stays text.
        return Console(markup=False, emoji=False, highlight=False, stderr=self._name == "stderr")


out = _Stream("stdout")
err = _Stream("stderr")


class _Redirected(io.FileIO):
    """A standard stream on Windows, which calls a closed pipe an invalid argument."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
            raise


def prepare_streams() -> None:
    """Let standard output and error take any character, and report a closed pipe as one."""
    for name, original in (("stdout", sys.__stdout__), ("stderr", sys.__stderr__)):
        stream = getattr(sys, name)
        if not isinstance(stream, io.TextIOWrapper):
            continue
        if os.name == "nt" and stream is original and not stream.isatty():
            # Python would use the local code page, which has no minus sign and few alphabets.
            encoding = stream.encoding if "PYTHONIOENCODING" in os.environ else "utf-8"
            buffer = io.BufferedWriter(_Redirected(stream.fileno(), "w", closefd=False))
            stream = io.TextIOWrapper(buffer, encoding, line_buffering=True)
            setattr(sys, name, stream)
        stream.reconfigure(errors="backslashreplace")


def _inert(value: object) -> str:
    """Return any value as one line, with control characters spelled out."""
    return str(value).translate(_INERT)


def text(value: object, style: str = "") -> "rich.text.Text":
    from rich.text import Text

    return Text(_inert(value), style=style)


def say(value: object, style: str = "", console: _Stream = out) -> None:
    """Print a paragraph. In a pipe or a log it stays on one line, so that it can be searched."""
    if console.is_terminal:
        console.rich.print(_inert(value), style=style or None)
    else:
        print(_inert(value), file=console.file, flush=True)


def discard_output() -> None:
    """Give up on standard output, which Python would fail to flush once more as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[str] = ()
) -> None:
    """Print rows under headers. The columns named in `right` hold numbers."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="bold")
    for header in headers:
        number = header in right
        table.add_column(
            text(header),
            justify="right" if number else "left",
            no_wrap=number,
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    out.rich.print(table)


class _TerminalProgress(Progress):
    def __init__(self, bar: "rich.progress.Progress | None") -> None:
        self._bar = bar
        if bar:
            self._task = bar.add_task("Starting", total=None)

    def stage(self, title: str, total: float | None = None) -> None:
        if self._bar:
            self._bar.remove_task(self._task)
            self._task = self._bar.add_task(_inert(title), total=total)
        else:
            say(f"{title} ...", console=err)

    def advance(self, n: float = 1) -> None:
        if self._bar:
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
    compilations = logging.getLogger("tenfold.compile")
    notice = _CompileNotice()
    compilations.setLevel(logging.INFO)
    compilations.addHandler(notice)
    with ExitStack() as stack:
        stack.callback(compilations.removeHandler, notice)
        yield _TerminalProgress(
            stack.enter_context(_bar()) if with_bar and err.is_terminal else None
        )


def _bar() -> "rich.progress.Progress":
    from rich import progress

    return progress.Progress(
        progress.SpinnerColumn("line"),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=err.rich,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=5,
    )


@contextmanager
def noticing(progress: Progress) -> Iterator[None]:
    """Show as notices what the block would give Python as warnings."""
    with held_warnings() as held:
        yield
    for warning in held:
        progress.notice(Finding("warning", str(warning)))
