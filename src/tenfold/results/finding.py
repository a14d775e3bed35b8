"""Something about the data or the result that the user should know."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

from tenfold.runtime.wording import quoted

# Text as `quoted` writes it. An apostrophe follows a letter, and so opens nothing.
_TEXT = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# An option with its value, as Python or the command line spells it. It quotes no cell.
_OPTION = rf"\w=(?:\{{.*?\}}|\[.*?\]|{_TEXT})|--[a-z-]+ {_TEXT}"
_QUOTATION = re.compile(rf"{_OPTION}|(?P<texts>{_TEXT}(?:, {_TEXT})*(?:, \.\.\.)?)")


@dataclass(frozen=True)
class Finding:
    """`code` is for programs and `message` for people. A `serious` one goes into the verdict.

    A message may quote cells. `redacted` is then what reports and summaries say in its place.
    """

    code: str
    message: str
    columns: tuple[str, ...] = ()
    serious: bool = False
    redacted: str | None = None

    @property
    def saved_message(self) -> str:
        return self.redacted or self.message

    def hiding_cells(self, names: Collection[str]) -> Self:
        """Take whatever the message quotes for a cell, unless it is one of these `names`.

        >>> finding = Finding("unreadable_cells", "'fee' has 2 cells: 'ask Jo', 'n/k' (row 4).")
        >>> finding.hiding_cells(["fee"]).saved_message
        "'fee' has 2 cells: [not shown] (row 4)."
        """

        def shown(match: re.Match[str]) -> str:
            texts = re.findall(_TEXT, match["texts"] or "")
            return match[0] if public.issuperset(texts) else "[not shown]"

        public = set(map(quoted, [*names, *self.columns]))
        return replace(self, redacted=_QUOTATION.sub(shown, self.message))
