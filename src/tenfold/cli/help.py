"""What `--help` prints. The manual's page of commands is generated from the same parts.

Typer's own help shows Python's types, and its boxes leave a third of a line for each explanation.
Commands and parameters are typed Any, since they are Click's or Typer's own, by release.
"""

import inspect
import shutil
import textwrap
from collections.abc import Mapping
from typing import Any

from typer.core import TyperArgument

# Each heading's entries: what is typed, and what it means.
Sections = dict[str, list[tuple[str, str]]]

SHARED_HEADINGS = ("Reading the file", "Running")
_WIDEST = 100
_TERM_WIDTH = 26


def paragraphs(command: Any) -> list[str]:
    return [" ".join(part.split()) for part in inspect.cleandoc(command.help).split("\n\n")]


def _term(parameter: Any) -> str:
    if isinstance(parameter, TyperArgument):
        return str(parameter.metavar)
    if parameter.is_flag:
        return parameter.opts[0]
    return f"{parameter.opts[0]} {parameter.metavar}"


def usage(command: Any) -> list[str]:
    """Return what must be typed after the command's name."""
    return [*(_term(parameter) for parameter in command.params if parameter.required), "[OPTIONS]"]


def _meaning(parameter: Any) -> str:
    sentences = [parameter.help]
    if getattr(parameter, "multiple", False):
        sentences.append("Can be repeated.")
    has_default = parameter.default is not None and parameter.default is not False
    if has_default and not parameter.required:
        sentences.append(f"Default: {parameter.default}.")
    return " ".join(sentences)


def sections(command: Any) -> Sections:
    found: Sections = {"Required": [], "Options": []}
    for parameter in command.params:
        heading = "Required" if parameter.required else parameter.rich_help_panel or "Options"
        found.setdefault(heading, []).append((_term(parameter), _meaning(parameter)))
    # These are nearly the same for every command, so they come last.
    for heading in SHARED_HEADINGS:
        found[heading] = found.pop(heading, [])
    return {heading: entries for heading, entries in found.items() if entries}


def command_sections(commands: Mapping[str, Any]) -> Sections:
    found: Sections = {}
    for name, command in commands.items():
        found.setdefault(command.rich_help_panel, []).append((name, paragraphs(command)[0]))
    return found


def _wrapped(text: str, first: str = "", indent: int = 0) -> str:
    width = min(max(shutil.get_terminal_size().columns, 60), _WIDEST) - 1
    return textwrap.fill(
        text, width, initial_indent=first, subsequent_indent=" " * indent, break_on_hyphens=False
    )


def _entry(term: str, meaning: str, indent: int) -> str:
    start = f"  {term}  ".ljust(indent)
    if len(start) > indent:
        return f"  {term}\n{_wrapped(meaning, ' ' * indent, indent)}"
    return _wrapped(meaning, start, indent)


def page(usage_line: str, introduction: list[str], listed: Sections) -> str:
    longest = max(len(term) for entries in listed.values() for term, _ in entries)
    indent = min(longest + 4, _TERM_WIDTH)
    blocks = [usage_line, *map(_wrapped, introduction)]
    for heading, entries in listed.items():
        blocks.append("\n".join([f"{heading}:", *(_entry(*entry, indent) for entry in entries)]))
    return "\n\n".join(blocks)
