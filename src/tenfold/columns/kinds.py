"""All the kinds of column. A new kind is its module, a place here, and a case in `onnx/columns`."""

from typing import TypeAlias, get_args

from tenfold.columns.category import Category
from tenfold.columns.clock import Duration, Time
from tenfold.columns.date import Date
from tenfold.columns.kind import Column
from tenfold.columns.number import Number
from tenfold.columns.period import Period, Year
from tenfold.columns.tags import Tags
from tenfold.columns.text import Text

# Cells are offered to the kinds in this order, and the first that recognises them takes them.
AnyColumn: TypeAlias = Year | Period | Date | Time | Duration | Number | Tags | Text | Category
KINDS: tuple[type[Column], ...] = get_args(AnyColumn)
KIND_NAMES = tuple(sorted({kind.kind for kind in KINDS}))
