"""The results row by row: every prediction, the worst mistakes and the doubtful labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from tenfold.inference.predictors import Supervised
from tenfold.results.assessment import Mistake
from tenfold.runtime.arrays import Bools
from tenfold.workflows.verdict.assess import Predicted

_MISTAKES_SHOWN = 10
_DOUBTS_SHOWN = 50
# A label is in doubt if another class gets this probability, and odds that are this many times
# those of the classes' shares. The second keeps a rare class from being doubted for its rarity.
_SURE = 0.9
_DOUBTFUL_ODDS = 10
# Rows are counted whose own label got no more than each of these probabilities.
_SURPRISES = (0.1, 0.03, 0.01, 0.003, 0.001)
# With twice the rows that the model predicts, a listed label is more likely wrong than not.
_EXCESS = 2
# The chance that true probabilities lead to a list all the same.
_FALSE_ALARMS = 0.01


def prediction_table(
    predictor: Supervised, parts: Mapping[str, Predicted], copy: Sequence[str]
) -> pl.DataFrame:
    """Return `row`, the copied columns, `part`, `actual`, and then the columns of `predict`."""
    frames = []
    labels = pl.Series(predictor.target.levels)
    for part, predicted in parts.items():
        table = predicted.dataset.table
        rows = predicted.rows
        actual = pl.Series(predicted.dataset.y[rows])
        outputs = predictor.outputs(predicted.answers)
        if predicted.bounds is None:
            actual = labels.gather(actual)
            outputs = outputs.with_columns(prediction=labels.gather(predicted.predictions))
        else:
            outputs = outputs.with_columns(
                low_90=predicted.bounds[:, 0], high_90=predicted.bounds[:, 1]
            )
        own = pl.DataFrame(
            {"row": table.row_numbers[rows].astype(np.int64), "part": part, "actual": actual}
        )
        own = own.hstack(outputs)
        cells = [table.cells(table.find(name)).gather(rows).alias(name) for name in copy]
        cells = [c.alias(f"{c.name}_input") if c.name in own.columns else c for c in cells]
        frames.append(pl.DataFrame([own["row"], *cells, *own.drop("row")]))
    whole = pl.concat(frames, how="vertical_relaxed")
    # Test rows from a file of their own have numbers of their own.
    return whole.sort("row") if whole["row"].is_unique().all() else whole.sort("part", "row")


def worst_mistakes(predicted: Predicted, copy: Sequence[str]) -> list[Mistake]:
    """Return the most confident wrong labels, or the largest errors."""
    truth = predicted.dataset.y[predicted.rows]
    guesses = predicted.predictions
    is_classes = predicted.bounds is None
    wrong = np.flatnonzero(truth != guesses)
    badness = (
        predicted.answers[wrong, guesses[wrong]] if is_classes else abs(guesses - truth)[wrong]
    )
    worst = wrong[np.argsort(-badness, kind="stable")[:_MISTAKES_SHOWN]]
    return [_mistake(predicted, place, guesses[place], copy) for place in worst]


def doubtful_labels(parts: Sequence[Predicted], copy: Sequence[str]) -> tuple[list[Mistake], int]:
    """Return the first of the rows whose inputs speak clearly for another class, and their count.

    Of rows that are 95% sure, one in twenty has another label and nothing wrong with it. So rows
    are doubted only at a level of surprise that far more of them reach than the model predicts.
    """
    if not parts[0].dataset.n_classes:
        return [], 0
    found: list[tuple[float, int, int]] = []
    expected = np.zeros(len(_SURPRISES))
    for number, part in enumerate(parts):
        would_doubt = _would_doubt(part)
        chances = part.answers[would_doubt]
        expected += [chances[chances <= level].sum() for level in _SURPRISES]
        truth = part.dataset.y[part.rows]
        places = np.flatnonzero(would_doubt[np.arange(len(truth)), truth])
        found += [(part.answers[at, truth[at]], number, at) for at in places.tolist()]
    found.sort()
    counts = np.searchsorted([chance for chance, _, _ in found], _SURPRISES, side="right")
    by_luck = special.pdtrc(np.maximum(counts - 1, 0), expected)
    is_excess = (counts >= _EXCESS * expected) & (by_luck < _FALSE_ALARMS / len(_SURPRISES))
    count = int(counts[is_excess].max(initial=0))
    first = [(parts[number], at) for _, number, at in found[: min(count, _DOUBTS_SHOWN)]]
    return [_mistake(part, at, part.answers[at].argmax(), copy) for part, at in first], count


def _would_doubt(part: Predicted) -> Bools:
    """Mark the labels that each row's inputs speak clearly against, shape (n_rows, n_classes).

    The odds are set against the classes' shares: a weak model doubts every row of a rare class.
    """
    dataset = part.dataset
    sizes = np.bincount(dataset.y[part.rows], dataset.weights_of(part.rows), dataset.n_classes)
    best = part.answers.argmax(axis=1, keepdims=True)
    sureness = part.answers.max(axis=1, keepdims=True)
    is_against = _DOUBTFUL_ODDS * part.answers * sizes[best] < sureness * sizes
    return is_against & (sureness >= _SURE)


def _mistake(predicted: Predicted, place: int, guess: Any, copy: Sequence[str]) -> Mistake:
    dataset = predicted.dataset
    row = int(predicted.rows[place])
    table = dataset.table
    target = dataset.target
    labels = dataset.target.levels

    def as_typed(name: str) -> str:
        return table.cells(table.find(name))[row : row + 1].cast(pl.String).fill_null("")[0]

    cells = {name: as_typed(name) for name in copy}
    number = int(table.row_numbers[row])
    truth = dataset.y[row]
    if labels:
        confidence = float(predicted.answers[place, guess])
        return Mistake(number, labels[truth], labels[guess], confidence, cells)
    actual = target.spell(float(truth))
    rounded = target.spell(float(f"{guess:.4g}"))
    return Mistake(number, actual, rounded, None, cells)
