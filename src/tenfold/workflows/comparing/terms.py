"""Puts two models on the same terms: one set of labels, one positive class, metric and cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold.columns.category import Category
from tenfold.inference.predictors import Supervised, decide
from tenfold.metrics.choice import choose_metric
from tenfold.metrics.metric import Metric
from tenfold.metrics.table import METRICS, metric_named
from tenfold.results.assessment import Costs
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import command, option
from tenfold.runtime.wording import listed, quoted
from tenfold.tables.names import name_key
from tenfold.workflows.selection.objective import Cost, choose_positive, read_costs


@dataclass(frozen=True)
class Terms:
    """What both models are judged by. Unless the user says otherwise, it is the first model's.

    `places` has, for each model, the position among `labels` of each of its own classes.
    `asked_costs` are those that the user gave.
    """

    predictors: Sequence[Supervised]
    labels: tuple[str, ...]
    places: Sequence[Ints]
    metric: Metric
    positive: int | None = None
    asked_costs: Costs | None = None

    @classmethod
    def of(
        cls, first: Supervised, second: Supervised, metric: object, positive: object, cost: Cost
    ) -> Self:
        _check_targets(first, second)
        labels, places = _shared_labels(first, second)
        # A scorer is code, which no model file holds.
        own_metric = first.metric if first.metric in METRICS else None
        chosen = choose_metric(metric or own_metric, first.target.name, labels)
        position = first.positive if len(labels) == 2 else None
        if positive is not None:
            position = choose_positive(labels, np.zeros(0, np.int64), positive)
        return cls((first, second), labels, places, chosen, position, read_costs(cost, len(labels)))

    @property
    def costs(self) -> Costs | None:
        return self.asked_costs or self._own_costs(0) or self._own_costs(1)

    def _own_costs(self, side: int) -> Costs | None:
        """For the other class, a model's miss is a false alarm."""
        costs = self.predictors[side].costs
        if costs is None or self.positive is None:
            return None
        return Costs(*costs) if self._shares_positive(side) else Costs(*reversed(costs))

    def _shares_positive(self, side: int) -> bool:
        return bool(self.places[side][self.predictors[side].positive] == self.positive)

    def truth(self, side: int, y: Array) -> Array:
        return self.places[side][y] if self.labels else y

    def outputs(self, side: int, answers: Floats) -> tuple[Floats, Array]:
        """Return a model's answers and predictions in the shared labels.

        It decides as it does in `predict`, unless another cost than its own was asked for.
        """
        if not self.labels:
            return answers, answers
        probabilities = np.zeros((len(answers), len(self.labels)))
        np.add.at(probabilities.T, self.places[side], answers.T)
        if self.asked_costs and self.asked_costs != self._own_costs(side):
            return probabilities, decide(probabilities, self.positive, self.asked_costs.break_even)
        return probabilities, self.places[side][self.predictors[side].predictions(answers)]

    def findings(self) -> list[Finding]:
        """Say where the models were fitted on different terms, and which apply."""
        first, second = self.predictors
        messages = []
        if first.metric != second.metric:
            titles = [metric_named(own.metric).title for own in self.predictors]
            messages.append(
                f"The first model was tuned for {titles[0]}, and the second for {titles[1]}. Both "
                f"are judged by {self.metric.title}; for another, use {option('metric')}."
            )
        if self.positive is not None and self._shares_positive(0) != self._shares_positive(1):
            messages.append(
                "The models have different positive classes. Both are judged on "
                f"{quoted(self.labels[self.positive])}; for the other, use {option('positive')}."
            )
        if not self.asked_costs and self._own_costs(0) != self._own_costs(1):
            messages.append(
                "The models were not fitted with the same cost, and each keeps its threshold. To "
                f"set both thresholds by one cost, use {option('cost')}."
            )
        return [Finding("different_terms", message) for message in messages]


def _check_targets(first: Supervised, second: Supervised) -> None:
    remedy = f"Their scores cannot be compared. Score each by itself with {command('evaluate')}."
    names = [quoted(own.target.name) for own in (first, second)]
    if name_key(first.target.name) != name_key(second.target.name):
        raise InputError(
            f"The models have different targets: the first predicts {names[0]}, and the second "
            f"{names[1]}. {remedy}"
        )
    if bool(first.n_classes) != bool(second.n_classes):
        raise InputError(
            f"One model predicts the target {names[0]} as classes, and the other as a number. "
            f"{remedy}"
        )


def _shared_labels(first: Supervised, second: Supervised) -> tuple[tuple[str, ...], list[Ints]]:
    """The first model's labels come first, and then any that only the second knows."""
    target = first.target
    if not isinstance(target, Category):
        return (), []
    places = np.array(target.codes_of(list(second.target.levels)))
    is_new = places >= target.unseen_code
    if is_new.all():
        raise InputError(
            f"The models share no label of {quoted(target.name)}: the first knows "
            f"{listed(target.levels)}, and the second {listed(second.target.levels)}."
        )
    places[is_new] = first.n_classes + np.arange(is_new.sum())
    added = (label for label, new in zip(second.target.levels, is_new, strict=True) if new)
    return (*target.levels, *added), [np.arange(first.n_classes), places]
