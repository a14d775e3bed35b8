"""A few small tables, which a terminal shows as text and a notebook as HTML."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Self

_MOST_ROWS = 40
_CELL = "text-align:left;padding-right:1em"


@dataclass(frozen=True)
class Section:
    """Rows of cells under a `header`. Without one, they are lines of text."""

    title: str
    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()

    @classmethod
    def of_text(cls, title: str, text: str) -> Self:
        return cls(title, [[line] for line in text.splitlines()])

    def _shown(self) -> list[Sequence[str]]:
        rows = [self.header] if self.header else []
        rows += self.rows[:_MOST_ROWS]
        if len(self.rows) > _MOST_ROWS:
            rest = f"… and {len(self.rows) - _MOST_ROWS:,} more lines"
            rows.append([rest, *[""] * (len(self.header) - 1)])
        return rows

    def text(self) -> str:
        rows = self._shown()
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def html(self) -> str:
        title = f"<h4>{escape(self.title)}</h4>"
        if not self.header:
            return f'{title}<pre style="white-space:pre-wrap">{escape(self.text())}</pre>'
        rows = []
        for position, row in enumerate(self._shown()):
            tag = "td" if position else "th"
            cells = (f'<{tag} style="{_CELL}">{escape(cell)}</{tag}>' for cell in row)
            rows.append(f"<tr>{''.join(cells)}</tr>")
        return f"{title}<table>{''.join(rows)}</table>"


def as_html(sections: Iterable[Section]) -> str:
    return "".join(section.html() for section in sections if section.rows)


class Shown:
    """Displays as its `sections`, less any that is empty."""

    def sections(self) -> Iterable[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(f"{own.title}\n{own.text()}" for own in self.sections() if own.rows)

    def _repr_html_(self) -> str:
        return as_html(self.sections())
