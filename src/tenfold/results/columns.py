"""How a workflow read and used a column, and how to repeat the run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ColumnUse:
    """`kind` is number, category, text, date, identifier or constant. `note` says how it was used,
    or why not, in a few words."""

    name: str
    kind: str
    used: bool
    missing: int
    distinct: int
    note: str = ""


@dataclass(frozen=True)
class Provenance:
    source: str
    call: str
    seed: int
    versions: dict[str, str]
