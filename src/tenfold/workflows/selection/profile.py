"""What the candidates are planned from: the table's shape and the effort, never the clock."""

import math
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from tenfold.columns.amount import Amount
from tenfold.columns.moment import Moment
from tenfold.columns.tags import Tags
from tenfold.features.encoder.estimator import TableEncoder, tree_encoder
from tenfold.features.relevance import BestColumns
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.selection.candidate import Step, TargetForm

Choice = TypeVar("Choice")
EFFORTS = ("quick", "normal", "thorough")
# A category with more levels than this is also given as each level's mean of the target.
_FEW_LEVELS = 24
# With fewer rows than this to test on, every setting meets every fold.
_SMALL_ROWS = 1_000
# Beyond so many rows, a table is larger than those that the portfolio was chosen on.
LARGE_ROWS = 50_000
# Up to this many classes cost little more than two.
_FEW_CLASSES = 4
# Trees see only this many columns of a table that is far wider than it is long.
_TREE_COLUMNS = 1_000
# From this skewness, a positive target is tried as its logarithm, and whole numbers as counts.
_SKEW_OF_AMOUNTS = 1.2
_SKEW_OF_COUNTS = 0.5
# The most columns that a category is spread over, and the number that a date is.
_MOST_ONE_HOT = 50
_DATE_PARTS = 7
# Shares of the columns are meant for tables between these widths. A narrower table's trees
# still get a choice, and a wider one's try a number that grows as its square root.
_USUAL_WIDTHS = 8, 30
# Trees must be free to make at least this many leaves.
_FEWEST_LEAVES = 60
# A dense matrix of words may have this many cells: 160 MB.
_DENSE_CELLS = 2e7


@dataclass(frozen=True)
class TableProfile:
    """The size and the make-up of the training rows, and how hard to try on them.

    `width` is the number of columns once categories are spread out, words aside.
    `characters` counts all the text. A target that `is_skewed` is also tried as its logarithm.
    Where text `is_embedded`, encoders give its vectors. In a plan that `is_open`, all compete.
    """

    n_rows: int
    n_classes: int
    n_columns: int
    n_numbers: int
    n_nominal: int
    n_text: int
    width: int
    characters: int
    is_skewed: bool
    is_count: bool
    is_positive: bool
    is_series: bool
    seed: int
    effort: str
    min_leaf: int
    is_embedded: bool = False
    is_open: bool = True

    @classmethod
    def of(cls, train: Dataset, effort: str, min_leaf: int) -> Self:
        layout = train.features.layout
        y = train.y
        is_numbers = not train.n_classes
        nominal = [column for column in layout.categories if not column.is_ordered]
        n_tags = sum(
            len(column.levels) - 1 for column in layout.columns if isinstance(column, Tags)
        )
        n_dates = sum(isinstance(column, Moment) for column in layout.columns)
        spread = sum(min(len(column.levels), _MOST_ONE_HOT) - 1 for column in nominal)
        spread += (_DATE_PARTS - 1) * n_dates
        skew = np.mean(((y - y.mean()) / y.std()) ** 3)
        return cls(
            n_rows=len(y),
            n_classes=train.n_classes,
            n_columns=len(layout.columns),
            n_numbers=sum(isinstance(column, Amount) for column in layout.columns) - n_dates,
            n_nominal=len(nominal),
            n_text=len(layout.texts),
            width=max(len(layout.columns) - len(layout.texts) + spread + n_tags, 0),
            characters=sum(int(train.table.frame[n].str.len_chars().sum()) for n in layout.texts),
            is_skewed=bool(is_numbers and y.min() > 0 and skew > _SKEW_OF_AMOUNTS),
            is_count=bool(
                is_numbers and y.min() == 0 and skew > _SKEW_OF_COUNTS and np.all(y % 1 == 0)
            ),
            is_positive=bool(y.min() > 0),
            is_series=train.time in train.names,
            seed=train.seed,
            effort=effort,
            min_leaf=min_leaf,
            is_embedded=bool(layout.encoders),
        )

    def by_effort(self, quick: Choice, normal: Choice, thorough: Choice) -> Choice:
        return (quick, normal, thorough)[EFFORTS.index(self.effort)]

    def rows(self, normal: int) -> int:
        """Scale a limit on rows to the effort."""
        return self.by_effort(normal // 3, normal, normal * 3)

    @property
    def pilot_rows(self) -> int:
        """The rows on which the quicker families screen their settings."""
        return self.rows(int(np.clip(self.n_rows / 25, 4_000, 20_000)))

    @property
    def is_small(self) -> bool:
        return self.n_rows < _SMALL_ROWS

    @property
    def is_large(self) -> bool:
        return self.n_rows > LARGE_ROWS

    @property
    def has_many_classes(self) -> bool:
        """Boosting grows a tree for each class and an SVM solves each pair, so both slow down."""
        return self.n_classes > _FEW_CLASSES

    @property
    def is_wide(self) -> bool:
        return self.n_columns >= 20 and self.width > min(self.n_rows / 5, 200)

    def target_form(self, wanted: TargetForm) -> TargetForm:
        """Return the form that is wanted if the target suits it, and otherwise z-scores."""
        suits = {
            "log": self.is_skewed or (self.is_series and self.is_positive),
            "rate": self.is_skewed or self.is_count,
        }
        return wanted if suits.get(wanted) else "standard"

    def leaf_rows(self, wanted: int) -> int:
        return max(min(wanted, self.n_rows // _FEWEST_LEAVES), self.min_leaf)

    def share_of_columns(self, wanted: float) -> float:
        width = max(self.width + self.n_text * self.dense_words, 1)
        narrow, wide = _USUAL_WIDTHS
        return min(wanted * max(narrow / width, min(math.sqrt(wide / width), 1.0)), 1.0)

    def polynomial_degrees(self, interactions: bool) -> list[int]:
        """Return the degrees whose terms are still few beside the rows."""
        most_terms = min(self.n_rows / 4, 150 if self.n_classes <= 3 else 40)
        if not interactions:
            is_useful = self.width > 1 and self.n_numbers > 0
            fits = (d for d in (2, 3) if self.width + (d - 1) * self.n_numbers <= most_terms)
            return list(fits) if is_useful else []
        fitting = [d for d in range(2, 13) if math.comb(self.width + d, d) <= most_terms]
        return fitting[:3] if self.n_classes else fitting

    def encoder(self, scale: str = "robust", **options: Any) -> list[Step]:
        """No word of a single row is kept, and no number counts far beyond those seen."""
        usual: dict[str, Any] = {"min_df": 2, "target_means": _FEW_LEVELS, "clip": 1.0}
        return [("encode", TableEncoder(scale=scale, **usual, **{"embed": True, **options}))]

    @property
    def dense_words(self) -> int:
        """A dense matrix has room for only the commonest words."""
        return int(np.clip(_DENSE_CELLS / self.n_rows / max(self.n_text, 1), 20, self.rows(300)))

    def tree_encoder(self, **options: Any) -> list[Step]:
        # Splits on more levels than this find patterns in noise.
        levels = {"max_categories": _FEW_LEVELS, "target_means": _FEW_LEVELS, "embed": True}
        steps: list[Step] = []
        # Among so many columns, a few rows can show only those that tell something alone.
        if self.width > max(5 * self.n_rows, 2 * _TREE_COLUMNS) and not self.n_nominal:
            options["missing"] = "impute"
            steps.append(("select", BestColumns(_TREE_COLUMNS)))
        return [("encode", tree_encoder(self.dense_words, min_df=2, **levels, **options)), *steps]

    def tree_learner(self, learner: Any, **parameters: Any) -> Any:
        nominal = list(range(self.n_nominal)) or None
        return learner(categorical_features=nominal, random_state=self.seed, **parameters)
