"""The pages that come from the code: the commands, the Python API, and the lessons' snippets."""

import inspect
import re
import textwrap
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any

import typer

import tenfold
from tenfold.cli import help
from tenfold.cli.main import app
from tools.manual import DOCS, ROOT

_MARK = "<!-- generated: `python -m tools.manual generate` rewrites the rest of this page -->\n"

# Where each command is shown at work.
_GUIDES = {
    "fit": "[A first model](../guides/first-model.md)",
    "predict": "[Whom to call](../guides/whom-to-call.md)",
    "forecast": "[A forecast](../guides/forecast.md)",
    "effects": "[Effects for a paper](../guides/effects.md)",
    "explore": "[Explore](../learn/explore.md)",
    "cluster": "[Segments](../guides/segments.md)",
    "reduce": "[Explore](../learn/explore.md#principal-components)",
    "drift": "[The monthly routine](../guides/monthly.md)",
    "evaluate": "[The monthly routine](../guides/monthly.md)",
    "refit": "[The monthly routine](../guides/monthly.md)",
    "compare": "[The monthly routine](../guides/monthly.md)",
    "serve": "[Deploying a model](deploying.md#a-web-service)",
    "export": "[Deploying a model](deploying.md#onnx)",
    "compile": "[Deploying a model](deploying.md#compiling-ahead)",
}
_MODEL_MEMBERS = [
    "predict", "predict_proba", "classes_", "predict_frame", "predict_batches", "predict_to",
    "explain", "holds_rows", "save", "to_onnx",
]  # fmt: skip


def _escaped(text: str) -> str:
    """Keep Markdown from reading plain text as markup, and set options as code."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.split()))
    for position in range(0, len(parts), 2):
        plain = re.sub(r"([*|])", r"\\\1", parts[position]).replace("<", "&lt;")
        parts[position] = re.sub(r"--[a-z][a-z-]*", r"`\g<0>`", plain)
    return "".join(parts)


def _code(term: str) -> str:
    """A bar would end a table's cell, so choices are listed with commas."""
    return ", ".join(f"`{choice}`" for choice in term.split("|"))


def _table(heading: str, entries: Iterable[tuple[str, str]]) -> str:
    rows = [f"| {term} | {_escaped(meaning)} |" for term, meaning in entries]
    return "\n".join([f"| {heading} | Meaning |", "| --- | --- |", *rows])


def _paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False, break_long_words=False)


def _cli() -> dict[str, Any]:
    group: Any = typer.main.get_command(app)
    return group.commands


def _options(entries: Iterable[tuple[str, str]]) -> str:
    return _table("Option", ((_code(term), meaning) for term, meaning in entries))


def _command(name: str, command: Any, homes: dict[tuple[str, str], str]) -> list[str]:
    """Describe a command. An option that is in `homes` already is named, with a link to there."""
    own = []
    elsewhere: dict[str, list[str]] = {}
    for heading, entries in help.sections(command).items():
        for term, meaning in entries:
            # `refit` has the options of `fit` without their defaults.
            key = term, meaning.split(" Default: ")[0]
            home = homes.setdefault(key, name)
            if home == name:
                own.append((term, meaning))
            elif term.startswith("--") and heading not in help.SHARED_HEADINGS:
                elsewhere.setdefault(home, []).append(f"`{term.split()[0]}`")

    text = [_escaped(part) for part in help.paragraphs(command) if not part.startswith("Example")]
    if name in _GUIDES:
        text.append(f"See {_GUIDES[name]}.")
    usage = " ".join(["tenfold", name, *help.usage(command)])
    blocks = [f"## {name}", f"```text\n{usage}\n```", _paragraph(" ".join(text))]
    if own:
        blocks.append(_options(own))
    for home, options in elsewhere.items():
        blocks.append(_paragraph(f"As in [{home}](#{home}): {', '.join(options)}."))
    return blocks


def _commands() -> list[str]:
    commands = _cli()
    homes: dict[tuple[str, str], str] = {}
    shared = []
    for heading in help.SHARED_HEADINGS:
        entries: dict[str, str] = {}
        for command in commands.values():
            for term, meaning in help.sections(command).get(heading, []):
                entries.setdefault(term, meaning)
                homes[term, meaning.split(" Default: ")[0]] = heading
        shared += [f"## {heading}", _options(entries.items())]
    described = (_command(name, command, homes) for name, command in commands.items())
    return [*chain.from_iterable(described), *shared]


def _summary(thing: Any) -> str:
    return (inspect.getdoc(thing) or "").split("\n\n")[0]


def _entries(section: str) -> Iterable[tuple[str, str]]:
    """Read a section of a NumPy docstring: names at the margin, and their meaning indented."""
    for names, meaning in re.findall(r"^(\S.*)\n((?: {4}.*\n?)+)", section, re.MULTILINE):
        yield ", ".join(f"`{name}`" for name in names.split(" : ")[0].split(", ")), meaning


def _docstring(thing: Any) -> list[str]:
    text = inspect.getdoc(thing) or ""
    prose, *rest = re.split(r"^(\w+)\n-{4,}\n", text, flags=re.MULTILINE)
    blocks = [_paragraph(_escaped(part)) for part in prose.strip().split("\n\n")]
    for title, section in zip(rest[::2], rest[1::2], strict=True):
        if title in ("Parameters", "Attributes"):
            # What follows an empty line, as in `Candidate`, is for Tenfold's own use.
            blocks.append(_table(title[:-1], _entries(section.split("\n\n")[0])))
    return blocks


def _signature(name: str, thing: Any) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(thing).parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def _heading(name: str) -> list[str]:
    call = _signature(f"tenfold.{name}", getattr(tenfold, name))
    return [f"### {name}", f"```text\n{textwrap.fill(call, 80, subsequent_indent='    ')}\n```"]


def _described(name: str) -> list[str]:
    return [*_heading(name), *_docstring(getattr(tenfold, name))]


def _member(owner: type, name: str) -> tuple[str, str]:
    member = getattr(owner, name)
    term = _signature(name, member) if callable(member) else name
    return f"`{term}`", (inspect.getdoc(member) or "").split("\nParameters\n")[0]


def _result(owner: type) -> list[str]:
    """Describe a workflow's result. A member without a docstring of its own is left out."""
    names = [
        name
        for name, member in vars(owner).items()
        if isinstance(member, property) and member.__doc__ and not name.startswith("_")
    ]
    first, *rest = _docstring(owner)
    blocks = [f"**`{owner.__name__}`.** {first}", *rest]
    if names:
        blocks.append(_table("Property", (_member(owner, name) for name in names)))
    return blocks


def _listed(module: ModuleType, names: Iterable[str]) -> str:
    return _table("Name", ((f"`{name}`", _summary(getattr(module, name))) for name in names))


def _workflows(names: list[str]) -> list[str]:
    """The options are explained with the commands, so each workflow links to there."""
    blocks = ["## Workflows"]
    described = {None}
    for name in names:
        function = getattr(tenfold, name)
        link = f"See [the command](commands.md#{name})."
        blocks += [*_heading(name), _paragraph(f"{_escaped(_summary(function))} {link}")]
        result = inspect.signature(function).return_annotation
        if result not in described:
            described.add(result)
            blocks += _result(result)
    return blocks


def _model() -> list[str]:
    blocks = ["### Model", *_docstring(tenfold.Model)]
    blocks.append(_table("Member", (_member(tenfold.Model, name) for name in _MODEL_MEMBERS)))
    return blocks


def _python() -> list[str]:
    workflows = [name for name in _cli() if name in dir(tenfold)]
    errors = ["InputError", "ModelFileError"]
    others = ["read_table", "load", "Model", "Candidate", "Study", "metrics", "plots"]
    estimators = sorted(set(dir(tenfold)) - {*workflows, *errors, *others, "GridSearchCV"})
    return [
        *_workflows(workflows),
        "## Tables and models",
        *_described("read_table"),
        *_described("load"),
        *_model(),
        "### Candidate",
        *_docstring(tenfold.Candidate),
        "### Errors",
        _listed(tenfold, errors),
        "## Estimators and searches",
        _listed(tenfold, estimators),
        *_described("GridSearchCV"),
        *_metrics(),
        *_plots(),
    ]


def _metrics() -> list[str]:
    metrics = tenfold.metrics
    names = metrics.__all__
    own = [name for name in names if getattr(metrics, name).__module__.startswith("tenfold")]
    others = ", ".join(f"`{name}`" for name in names if name not in own)
    return [
        "## Metrics",
        _paragraph(f"`tenfold.metrics`: {_summary(metrics)}"),
        _listed(metrics, own),
        _paragraph(f"It also has {others}."),
    ]


def _plots() -> list[str]:
    plots = tenfold.plots
    entries = []
    for name in plots.__all__:
        parameters = inspect.signature(getattr(plots, name)).parameters.values()
        needed = ", ".join(own.name for own in parameters if own.default is own.empty)
        entries.append((f"`{name}({needed})`", _summary(getattr(plots, name))))
    return ["## Plots", f"`tenfold.plots`: {_summary(plots)}", _table("Function", entries)]


def _below_mark(page: Path, blocks: list[str]) -> str:
    introduction = page.read_text(encoding="utf-8").split(_MARK)[0]
    return f"{introduction}{_MARK}\n" + "\n\n".join(blocks) + "\n"


def _lesson(page: Path) -> str:
    """Fill a lesson's Python blocks with the cells of its script, in order."""
    script = ROOT / "examples" / "learn" / f"{page.stem}.py"
    cells = script.read_text(encoding="utf-8").split("# %%\n")[1:]
    *before, end = re.split(r"```python\n.*?```", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    pairs = zip(before, cells, strict=True)
    return "".join(f"{prose}```python\n{cell.strip()}\n```" for prose, cell in pairs) + end


def generated() -> dict[Path, str]:
    """Return what each of these pages should hold."""
    commands = DOCS / "reference" / "commands.md"
    python = DOCS / "reference" / "python.md"
    return {
        commands: _below_mark(commands, _commands()),
        python: _below_mark(python, _python()),
        **{page: _lesson(page) for page in sorted((DOCS / "learn").glob("*.md"))},
    }
