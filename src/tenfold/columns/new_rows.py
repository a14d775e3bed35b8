"""Read new rows as the training rows were read, and say how they differ from them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from tenfold.columns.amount import AmbiguityError, Amount
from tenfold.columns.cells import Cells
from tenfold.columns.kind import Column, Reading
from tenfold.columns.remarks import Remarks
from tenfold.columns.styles import settle_styles
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Array
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.threads import map_columns
from tenfold.runtime.wording import counted, listed

# A column without any value is an error from this many rows on, unless the gaps in training make
# that likelier than `_CHANCE`. Fewer rows are records that happen to lack it.
_ENOUGH_ROWS = 10
_CHANCE = 1e-4


class NewRows:
    """Reads the batches of one source. Nothing is remarked of the `target`'s range or levels."""

    def __init__(
        self,
        columns: Sequence[Column],
        target: str | None = None,
        allow_blank: Collection[str] = (),
    ) -> None:
        self._columns = {column.name: column for column in columns}
        self._target = target
        self._allow_blank = allow_blank
        self._remarks = Remarks()
        self._inferred: list[Finding] = []
        # Training on ISO dates stores no order, so the first rows that need one settle it.
        self._settled: dict[str, str | None] = {}

    def read(self, batch: Sequence[Cells]) -> list[Array]:
        """Return the values of some of the columns, which the cells name."""
        n_rows = max(map(len, batch), default=0)
        try:
            readings = map_columns(self._read, batch, n_rows)
        except AmbiguityError:
            self._settle(batch)
            readings = map_columns(self._read, batch, n_rows)
        for cells, reading in zip(batch, readings, strict=True):
            remarks = dict(reading.remarks)
            if cells.name == self._target:
                remarks.pop("out_of_range", None)
                remarks.pop("unseen_category", None)
            self._remarks.add(self._columns[cells.name], cells, remarks)
        return [reading.values for reading in readings]

    def _read(self, cells: Cells) -> Reading:
        column = self._columns[cells.name]
        if isinstance(column, Amount) and (style := self._settled.get(cells.name)):
            column = replace(column, style=style)
        return column.read(cells)

    def _settle(self, batch: Sequence[Cells]) -> None:
        """Settle the styles that training left open, by the columns that show one here."""
        open_columns = []
        for cells in batch:
            column = self._columns[cells.name]
            if isinstance(column, Amount) and column.styles and not column.usual_style:
                readings = column.parse(cells)
                if readings.shown or not (column.style or self._settled.get(cells.name)):
                    open_columns.append(readings)
        styles, findings = settle_styles(open_columns)
        for readings, style in zip(open_columns, styles, strict=True):
            name = readings.column.name
            if not (readings.column.style or self._settled.get(name)):
                self._settled[name] = style
        self._inferred += findings

    def findings(self, n_rows: int) -> Iterator[Finding]:
        yield from self._inferred
        yield from self._remarks.findings(n_rows)

    def check_filled(self, empty: Collection[str], n_rows: int) -> None:
        """Refuse the columns that had no value in any row, as when an export has lost them."""
        needed = (name for name in empty if name not in self._allow_blank)
        shares = {name: self._columns[name].missing_share or 0.0 for name in needed}
        lost = [name for name, share in shares.items() if share**n_rows < _CHANCE]
        if n_rows < _ENOUGH_ROWS or not lost:
            return
        unreadable = [
            finding.message
            for finding in self.findings(n_rows)
            if finding.code == "unreadable_cells" and finding.columns[0] in lost
        ]
        verb = "is" if len(lost) == 1 else "are"
        state = "empty or unreadable" if unreadable else "empty"
        need = f"The model needs {listed(lost, 20)}, which {verb} {state} in all"
        remedy = f"Supply the values, or go on without them with {option('allow_blank', lost)}."
        raise InputError(" ".join([need, f"{counted(n_rows, 'row')}.", *unreadable, remedy]))
