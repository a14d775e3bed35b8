"""What a plan is made from: the table's shape, and candidates with their settings."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
from scipy import stats
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from tenfold.features.encoder import TableEncoder
from tenfold.workflows.supervised.problem import Problem

Choice = TypeVar("Choice")
Step: TypeAlias = tuple[str, Any]
EFFORTS = ("quick", "normal", "thorough")


class Skipped(Exception):
    """A family does not suit this table. The message says why."""


def grid(**values: Sequence[Any]) -> list[dict[str, Any]]:
    """Return every combination, the last name changing fastest. Plain names are the learner's."""
    names = [full_name(name) for name in values]
    return [dict(zip(names, row, strict=True)) for row in itertools.product(*values.values())]


def tree_encoder(max_words: int, **options: Any) -> TableEncoder:
    """Trees take categories and gaps as they are."""
    as_they_are = {"scale": "none", "categories": "codes", "missing": "keep", "text": "counts"}
    return TableEncoder(sparse=False, max_words=max_words, **{**as_they_are, **options})


def full_name(name: str) -> str:
    return name if "__" in name else f"model__{name}"


@dataclass(frozen=True)
class Candidate:
    """A pipeline and its settings. `axis` is the main setting, along which the report draws it.

    No fit sees more than `max_rows`. With `pilot_rows`, a large table picks the setting on a few
    folds of that size, and only that setting meets every fold. If the axis is a `path`, which one
    fit serves whole, it is tuned again then. A `readable` model's coefficients are reported.
    """

    title: str
    steps: list[Step]
    settings: list[dict[str, Any]]
    axis: str
    max_rows: int | None = None
    pilot_rows: int | None = None
    path: bool = False
    log_target: bool = False
    readable: bool = False

    @property
    def full_title(self) -> str:
        return f"{self.title} on the log target" if self.log_target else self.title

    def pipeline(self, setting: dict[str, Any] | None = None) -> Pipeline:
        return clone(Pipeline(self.steps)).set_params(**(setting or {}))


@dataclass(frozen=True)
class Shape:
    """`width` is the number of columns once categories are spread out, words aside.

    `characters` counts all the text. A target that `is_skewed` is also tried as its logarithm.
    `insist` means that the user named the families, so none is skipped for the table's size.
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
    effort: str
    insist: bool
    seed: int

    @classmethod
    def of(cls, problem: Problem, effort: str, insist: bool, all_positive: bool) -> Self:
        columns, y, n_classes = problem.columns, problem.rows.y, problem.objective.n_classes
        nominal = [column for column in columns if column.kind == "category" and not column.ordered]
        text_columns = [problem.rows.table.frame[c.name] for c in columns if c.kind == "text"]
        n_text = len(text_columns)
        n_dates = sum(column.kind == "date" for column in columns)
        spread = sum(min(len(column.levels), 50) - 1 for column in nominal) + 6 * n_dates
        return cls(
            n_rows=len(y),
            n_classes=n_classes,
            n_columns=len(columns),
            n_numbers=sum(column.kind == "number" for column in columns),
            n_nominal=len(nominal),
            n_text=n_text,
            width=len(columns) - n_text + spread,
            characters=sum(int(texts.str.len_chars().sum()) for texts in text_columns),
            is_skewed=bool(not n_classes and all_positive and stats.skew(y) > 1.2),
            effort=effort,
            insist=insist,
            seed=problem.seed,
        )

    def by_effort(self, quick: Choice, normal: Choice, thorough: Choice) -> Choice:
        return (quick, normal, thorough)[EFFORTS.index(self.effort)]

    def rows(self, normal: int) -> int:
        """Scale a limit on rows to the effort."""
        return self.by_effort(normal // 3, normal, normal * 3)

    def require_at_most(self, rows: int) -> None:
        if self.n_rows > self.rows(rows) and not self.insist:
            raise Skipped(f"slow on over {self.rows(rows):,} rows; name it in --models to try it")

    @property
    def is_wide(self) -> bool:
        return self.n_columns >= 20 and self.width > min(self.n_rows / 5, 200)

    @property
    def tree_words(self) -> int:
        """Trees take a dense matrix, so they see only the commonest words."""
        return int(np.clip(2e7 / self.n_rows / max(self.n_text, 1), 20, self.rows(300)))

    def polynomial_degrees(self, interactions: bool) -> list[int]:
        """Return the degrees whose terms are still few beside the rows."""
        most_terms = min(self.n_rows / 4, 150 if self.n_classes <= 3 else 40)
        if not interactions:
            is_useful = self.width > 1 and self.n_numbers > 0
            return [
                d
                for d in (2, 3)
                if is_useful and self.width + (d - 1) * self.n_numbers <= most_terms
            ]
        fitting = [d for d in range(2, 13) if math.comb(self.width + d, d) <= most_terms]
        return fitting[:3] if self.n_classes else fitting

    def with_text_forms(self, settings: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Repeat the settings for each way of counting text that is worth its cost."""
        forms: list[dict[str, Any]] = [{}]
        if self.n_text and self.effort != "quick":
            joined = {"encode__join_text": True} if self.n_text > 1 else {}
            forms.append({"encode__stemmer": "english", **joined})
            # Pieces of words catch the spelling and codes of short messages, and swamp long ones.
            if self.characters <= self.n_rows * 150 and self.characters <= self.rows(1_000_000):
                forms.append({"encode__analyzer": "both"})
        return [{**form, **setting} for form in forms for setting in settings]

    def encoder(self, scale: str = "robust", **options: Any) -> Step:
        return "encode", TableEncoder(scale=scale, **options)

    def tree_steps(self, learner: Any, **parameters: Any) -> list[Step]:
        nominal = list(range(self.n_nominal)) or None
        model = learner(categorical_features=nominal, random_state=self.seed, **parameters)
        return [("encode", tree_encoder(self.tree_words)), ("model", model)]
