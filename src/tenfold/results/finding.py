"""Something about the data or the result that the user should know."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """`code` is for programs and `message` for people. A `serious` one goes into the verdict."""

    code: str
    message: str
    columns: tuple[str, ...] = ()
    serious: bool = False
