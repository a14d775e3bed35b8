"""Which candidates enter, and on what terms one is chosen."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils.validation import has_fit_parameter

from tenfold.inference.encoder.embeddings import vectors_of
from tenfold.results.assessment import FEWEST_SHARED
from tenfold.results.progress import Progress
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.search.job import Executor
from tenfold.workflows.data.coarsening import coarsened
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.selection.candidate import Candidate
from tenfold.workflows.selection.families import BLEND, FAMILIES, Family, Skipped, candidates_of
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.selection.profile import EFFORTS, TableProfile
from tenfold.workflows.selection.texts import needs_embeddings_alone


@dataclass(frozen=True)
class Plan:
    """Which models to try, how hard, and how to choose among them.

    `models` are names of families, or the user's own candidates. It is empty unless given. A model
    that `hides_rows` stores no number that could be a single row's.
    """

    models: tuple[str | Candidate, ...] = ()
    effort: str = "normal"
    prefer: str = "best"
    hides_rows: bool = False

    @classmethod
    def of(cls, models: Any, effort: str, prefer: str, *, hides_rows: bool) -> Self:
        if isinstance(models, str):
            models = [name.strip() for name in models.split(",")]
        if hasattr(models, "fit") or not isinstance(models, Iterable):
            models = [] if models is None else [models]
        models = [Candidate(type(m).__name__, m) if hasattr(m, "fit") else m for m in models]
        names = [model for model in models if not isinstance(model, Candidate)]
        for keyword, given, known in (
            ("models", names, (*FAMILIES, BLEND)),
            ("effort", [effort], EFFORTS),
            ("prefer", [prefer], ("best", "simple")),
        ):
            if unknown := [value for value in given if value not in known]:
                raise InputError(
                    f"{option(keyword)} has no {quoted(unknown[0])}. Choose from "
                    f"{', '.join(known)}."
                )
        own = [model.name for model in models if isinstance(model, Candidate)]
        if len({*own, *FAMILIES, BLEND}) < len(own) + len(FAMILIES) + 1:
            raise InputError("Give each Candidate a name of its own, which no family has.")
        return cls(tuple(models), effort, prefer, hides_rows)

    @property
    def blends(self) -> bool:
        return not self.models or BLEND in self.models

    @property
    def is_open(self) -> bool:
        """Whether every family enters. A blend that is named alone draws on them all."""
        return set(self.models) <= {BLEND}

    def check_embeddings_are_used(self) -> None:
        if set(self.models) - {BLEND} == {"bayes"}:
            raise InputError(
                f"Naive Bayes counts words, so {option('embed', True)} would change nothing. Add "
                f"linear to {option('models')}."
            )

    def may_choose(self, candidate: Candidate) -> bool:
        """People pass models on, so one that holds training rows must have been named."""
        return not (candidate.holds_rows and self.is_open)

    def rows_to_store(self, rows: Dataset) -> Dataset:
        """Return the rows as a model that will be saved may see them."""
        return coarsened(rows) if self.hides_rows else rows

    def candidates(self, train: Dataset) -> tuple[list[Candidate], dict[str, str]]:
        """Return those that enter, and why a family has none."""
        table = TableProfile.of(train, self.effort, FEWEST_SHARED if self.hides_rows else 1)
        table = replace(table, is_open=self.is_open)
        for name in train.features.layout.encoders:
            # The vectors then travel with the rows, so a cluster's workers need no encoder.
            vectors_of(train.features[:0], name)
        own = [_completed(model, table) for model in self.models if isinstance(model, Candidate)]
        candidates = []
        notes = {}
        for name, family in FAMILIES.items():
            if name in self.models or self.is_open:
                try:
                    self._check_size(family, table)
                    candidates += self._usable(candidates_of(name, table), train)
                except Skipped as reason:
                    notes[name] = f"skipped: {reason}"
        for candidate in own:
            try:
                candidates += self._usable([candidate], train)
            except Skipped as reason:
                raise InputError(f"The candidate {quoted(candidate.name)} {reason}.") from None
        return candidates, notes

    def _check_size(self, family: Family, table: TableProfile) -> None:
        if needs_embeddings_alone(table) and family is not FAMILIES["linear"]:
            remedy = f"name it in {option('models')} to try it"
            raise Skipped(f"too few texts to show that it beats a linear model; {remedy}")
        allowance = table.by_effort(1, 1, 3) if self.is_open else math.inf
        for size, most, noun in (
            (table.n_rows, family.most_rows, "rows"),
            (table.n_classes, family.most_classes, "classes"),
            (table.n_columns, family.most_columns, "columns"),
        ):
            if size > most * allowance:
                remedy = f"name it in {option('models')} to try it"
                raise Skipped(f"slow on over {most * allowance:,.0f} {noun}; {remedy}")

    def _usable(self, candidates: list[Candidate], train: Dataset) -> list[Candidate]:
        if self.hides_rows and not self.is_open:
            candidates = [c for c in candidates if not c.holds_rows]
            if not candidates:
                raise Skipped("would hold training rows")
        if train.weights is not None:
            candidates = [c for c in candidates if has_fit_parameter(c.estimator, "sample_weight")]
            if not candidates:
                raise Skipped("takes no row weights")
        return candidates


@dataclass(frozen=True)
class Contest:
    """What the candidates compete for and on which plan, where they run, and who hears of it."""

    objective: Objective
    plan: Plan
    executor: Executor | None = None
    progress: Progress = field(default_factory=Progress)


def _completed(candidate: Candidate, table: TableProfile) -> Candidate:
    """Check a user's candidate, and give it the table as a matrix."""
    estimator = candidate.estimator
    name = quoted(candidate.name)
    suits = is_classifier if table.n_classes else is_regressor
    if not (hasattr(estimator, "__sklearn_tags__") and suits(estimator)):
        kind = "classifier" if table.n_classes else "regressor"
        raise InputError(
            f"The target needs a scikit-learn {kind}, and the candidate {name} is none."
        )
    try:
        clone(estimator).set_params(**{k: v for own in candidate.settings for k, v in own.items()})
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"The grid of {name} needs a list for each parameter. {error}") from error
    steps = table.encoder("z", sparse=False, max_words=table.dense_words)
    return replace(candidate, family=candidate.name, steps=steps, target="plain")
