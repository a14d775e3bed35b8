"""The table's own words for its rows and its target, and its units."""

import math
import re
from dataclasses import dataclass
from typing import Self

from tenfold.columns.clock import Time, spell_duration
from tenfold.columns.kind import Column
from tenfold.columns.names import words_of
from tenfold.columns.number import Number
from tenfold.columns.units import is_currency
from tenfold.runtime.wording import counted, quoted
from tenfold.workflows.data.dataset import Dataset

# An identifier's name is often shortened, as in emp_id, so only whole words like these are taken.
_ROW_NOUNS = re.compile(
    r"(account|applicant|application|booking|borrower|car|claim|client|customer|donor|employee"
    r"|house|household|invoice|item|lead|listing|loan|member|message|order|participant|passenger"
    r"|patient|player|product|shipment|student|subscriber|ticket|transaction|trip|user|visit)"
    r"(?:id|no|number)?"
)
# In an hour, which is what a time of day counts.
_MINUTES = 60
_SECONDS = 3600


@dataclass(frozen=True)
class Terms:
    """`row` is what one row stands for, such as a customer."""

    target: Column
    row: str = "row"

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """A column such as `customerID` says what a row is, if no two rows share a value of it."""
        for name in dataset.table.source.columns:
            noun = _ROW_NOUNS.fullmatch("".join(words_of(name)))
            is_given = name in (*dataset.names, dataset.target.name)
            if noun and not is_given and dataset.table.cells(name).is_unique().all():
                return cls(dataset.target, noun[1])
        return cls(dataset.target)

    @property
    def rows(self) -> str:
        return f"{self.row}s"

    @property
    def a_row(self) -> str:
        return f"an {self.row}" if self.row[0] in "aeio" else f"a {self.row}"

    @property
    def name(self) -> str:
        return quoted(self.target.name, 40)

    def count(self, n_rows: int) -> str:
        return counted(n_rows, self.row)

    def label(self, position: int) -> str:
        return quoted(self.target.levels[position], 40)

    def case(self, position: int) -> str:
        """A label such as 1 or yes means nothing without the target's name."""
        return f"{self.name} is {self.label(position)}"

    def rounded(self, value: float, scale: float) -> float:
        """Round to the digit that gives two digits of `scale`. A time of day goes by minutes."""
        if not scale > 0:
            return value
        unit = _MINUTES if isinstance(self.target, Time) else 1
        return round(unit * value, 1 - math.floor(math.log10(unit * scale))) / unit

    def amount(self, value: float, scale: float) -> str:
        """Write a value of the target, rounded as `scale` deserves. Money shows both decimals."""
        text = self.target.spell(self.rounded(value, scale))
        if isinstance(self.target, Number) and is_currency(self.target.unit):
            return re.sub(r"\.\d(?!\d)", r"\g<0>0", text)
        return text

    def gap(self, value: float, scale: float) -> str:
        """Write the distance between two values of the target."""
        if isinstance(self.target, Time):
            return spell_duration(_SECONDS * self.rounded(value, scale))
        return re.sub("%$", " percentage points", self.amount(value, scale))
