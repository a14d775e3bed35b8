"""How a workflow read and used a column, and how to repeat the run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ColumnUse:
    """What became of one column.

    `kind` is the column's own, or identifier or constant. `note` says how it was used, or why not.
    """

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
