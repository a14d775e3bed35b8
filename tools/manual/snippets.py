"""Runs a page as a reader would: its `sh` and `python` blocks in order, in an empty folder.

A comment on the line above a block, table or image says what to do with it. Readers do not see it.

    <!-- not run: REASON -->         The block is skipped.
    <!-- server -->                  The command runs in the background until the page ends.
    <!-- output -->                  The text block quotes what the last block printed.
    <!-- output: FIRST ... LAST -->  Only from the line that has FIRST to the next that has LAST.
    <!-- output: FIRST -->           Only from that line to the next empty one.
    <!-- table: FILE ROWS -->        The table shows the first rows of a CSV file. Names of columns
                                     may follow.
    <!-- picture: figure -->         The image is the figure that the last block drew.
    <!-- picture: FILE SELECTOR -->  The image is that part of a report.
    <!-- check: EXPRESSION -->       A claim of the prose, which must be true. It sees the page's
                                     variables, `printed`, and `summary(folder)`.
"""

import csv
import io
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
import traceback
import warnings
from collections import Counter
from contextlib import ExitStack, chdir, redirect_stdout
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from typer.testing import CliRunner

from tenfold.cli.main import app
from tools.manual import ROOT, pictures, write

WIDTH = 80
# Another processor may change digits, which are ignored, and so the winner's name or the order of
# two drivers. A reworded message changes more than this.
LEAST_SHARED_WORDS = 0.8

_STEP = re.compile(
    r"""
    ^(?=<!--|```)
    (?:<!--\ (?P<order>[a-z ]+?)(?::\ (?P<argument>[^\n]*))?\ -->\n)?
    (?P<body>
        ```(?P<language>\w*)\n(?P<code>.*?)^```\n
      | \n(?:\|[^\n]*\n)+
      | !\[[^\]]*\]\((?P<image>[^)]+)\)\n
    )?
    """,
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)


class Fault(Exception):
    """The page says something that running it does not bear out."""


def is_alike(quoted: str, printed: str) -> bool:
    """Whether two outputs have nearly the same words, whatever their numbers and their order."""
    first, second = (Counter(re.findall(r"[^\W\d]+", text)) for text in (quoted, printed))
    return (first & second).total() >= LEAST_SHARED_WORDS * max(first.total(), second.total())


def excerpt(printed: str, bounds: str) -> str:
    """Return the lines within `bounds`, wrapped as in a terminal."""
    first, _, last = (part.strip() for part in bounds.partition("..."))
    lines = printed.rstrip().splitlines()
    try:
        start = next(n for n, line in enumerate(lines) if first in line)
        lines = lines[start:]
        if last:
            lines = lines[: 1 + next(n for n, line in enumerate(lines) if last in line)]
        elif first:
            lines = list(takewhile(str.strip, lines))
    except StopIteration:
        raise Fault(f"nothing matches {bounds!r} in:\n{printed}") from None
    wrapped = (textwrap.fill(line.rstrip(), WIDTH, break_on_hyphens=False) for line in lines)
    return "\n".join(wrapped) + "\n"


def _cell(text: str) -> str:
    """Round a long fraction, and set dollars as code, which GitHub would take for a formula."""
    if re.fullmatch(r"-?\d+\.\d+(e-\d+)?", text):
        number = float(text)
        return f"{number:.0f}" if abs(number) >= 100 or number.is_integer() else f"{number:.2f}"
    return f"`{text}`" if "$" in text else text


def _table(path: str, n_rows: int, columns: list[str]) -> str:
    with Path(path).open(encoding="utf-8", newline="") as file:
        records = list(islice(csv.DictReader(file), n_rows))
    names = columns or list(records[0])
    rows = [names, ["---"] * len(names), *([_cell(own[name]) for name in names] for own in records)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _summary(folder: str) -> Any:
    return json.loads(Path(folder, "summary.json").read_bytes())


class Run:
    """One page's run: its variables, what it printed last, and what went wrong."""

    def __init__(self, page: Path, is_requoting: bool, at_end: ExitStack) -> None:
        self.page = page
        self.is_requoting = is_requoting
        self.at_end = at_end
        self.variables: dict[str, Any] = {}
        self.printed = ""
        self.n_snippets = 0
        self.faults: list[str] = []
        self.is_broken = False

    def step(self, found: re.Match[str]) -> str:
        """Take one step, and return its text as it should be."""
        if self.is_broken:
            return found[0]
        line = found.string.count("\n", 0, found.start()) + 1
        try:
            body = self._take(found)
        except Fault as fault:
            self.faults.append(f"line {line}: {fault}")
            return found[0]
        except Exception:
            # The later steps would fail for want of this one.
            self.is_broken = True
            self.faults.append(f"line {line}:\n{traceback.format_exc()}")
            return found[0]
        return found[0] if body is None else found[0].removesuffix(found["body"]) + body

    def _take(self, found: re.Match[str]) -> str | None:
        argument = found["argument"] or ""
        match found["order"]:
            case None:
                self._run(found["language"], found["code"])
            case "not run" | "generated":
                pass
            case "server":
                self._start_server(found["code"])
            case "output":
                lines = self._compared(found["code"], excerpt(self.printed, argument))
                return f"```text\n{lines}```\n"
            case "table":
                path, n_rows, *columns = argument.split()
                return self._compared(found["body"], "\n" + _table(path, int(n_rows), columns))
            case "picture":
                target = self.page.parent / found["image"]
                pictures.take(argument, target if self.is_requoting else None)
            case "check":
                known = {**self.variables, "printed": self.printed, "summary": _summary}
                if not eval(argument, known):
                    raise Fault(f"it is no longer true that {argument}")
            case unknown:
                raise Fault(f"there is no such order as {unknown!r}")
        return None

    def _compared(self, quoted: str, actual: str) -> str:
        if not self.is_requoting and not is_alike(quoted, actual):
            raise Fault(f"the quotation is stale; run `make requote`. It is now:\n{actual}")
        return actual

    def _run(self, language: str | None, code: str) -> None:
        if language not in ("sh", "python"):
            return
        self.n_snippets += 1
        with redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
            if language == "python":
                pictures.forget_figures()
                exec(code, self.variables)
            else:
                for line in code.replace("\\\n", "").splitlines():
                    _run_command(shlex.split(line, comments=True))
        self.printed = printed.getvalue()

    def _start_server(self, code: str) -> None:
        command = [sys.executable, "-m", *shlex.split(code)]
        server = self.at_end.enter_context(
            subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8")
        )
        self.at_end.callback(server.terminate)
        assert server.stderr
        said = server.stderr.readline()
        if "http://" not in said:
            raise RuntimeError(f"The server did not start: {said}")


def _run_command(words: list[str]) -> None:
    """Tenfold and Python run in this process, which spares each command its imports."""
    match words:
        case ["tenfold", *arguments]:
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
            if result.exit_code:
                raise RuntimeError(result.output)
            print(result.stdout, end="")
        case ["python", script]:
            runpy.run_path(script, run_name="__main__")
        case ["curl", *_]:
            print(subprocess.check_output(words, encoding="utf-8"))
        case _:
            raise RuntimeError(f"Only tenfold, python SCRIPT and curl are run, not {words}.")


def run_page(page: Path, is_requoting: bool = False) -> Run:
    text = page.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), ExitStack() as at_end:
        shutil.copytree(ROOT / "examples", "examples")
        run = Run(page, is_requoting, at_end)
        requoted = _STEP.sub(run.step, text)
    if is_requoting and requoted != text:
        write(page, requoted)
    return run
