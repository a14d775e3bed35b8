"""How much a model relies on each of the table's own columns."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from scipy import special

from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.model import Model
from tenfold.results.study import Importance
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.streams import stream
from tenfold.runtime.threads import row_blocks, thread_map
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.splitting import deal, most_parts
from tenfold.workflows.selection.objective import Objective

_MAX_COLUMNS = 60
_ROWS_PREDICTED = 12_000
_CELLS_AT_ONCE = 2_000_000
_COLUMNS_ENCODED = 200_000
_PARTS = 20


def _with_cells_of(rows: TableRows, donors: Mapping[str, Ints]) -> TableRows:
    """Return a copy of the rows for each column in turn, in which it has the donors' cells."""
    layout = rows.layout
    n_rows = len(rows)
    places = np.tile(rows.rows, len(donors))
    numbers = rows.numbers.take(places, axis=1)
    slots = rows.slots[places]
    sources = np.array([measure.column.name for measure in layout.measures], dtype=object)
    texts = {name: places.copy() for name in layout.texts}
    categories = {column.name: position for position, column in enumerate(layout.categories)}
    for turn, (name, chosen) in enumerate(donors.items()):
        own = slice(turn * n_rows, (turn + 1) * n_rows)
        given = rows.rows[chosen]
        numbers[sources == name, own] = rows.numbers[sources == name][:, given]
        if name in categories:
            slots[own, categories[name]] = rows.slots[given, categories[name]]
        if name in texts:
            texts[name][own] = given
    frame = pl.DataFrame([rows.frame[name].gather(chosen) for name, chosen in texts.items()])
    return TableRows(layout, None, frame, numbers, slots, np.arange(len(places)))


def permutation_importance(
    held_out: Sequence[tuple[Model, Dataset]], objective: Objective, strengths: Mapping[str, float]
) -> list[Importance]:
    """Shuffle one column at a time and see how much worse the score gets, largest loss first.

    Each model comes with rows that it has not seen. In a very wide table, only the columns with
    the greatest `strengths` alone are tried.
    """
    if not held_out:
        return []
    names = sorted(held_out[0][1].names, key=lambda name: -strengths.get(name, 0.0))
    names = names[: int(np.clip(_COLUMNS_ENCODED // len(names), 12, _MAX_COLUMNS))]
    budget = int(np.clip(_ROWS_PREDICTED // len(names), 300, 2_000)) // len(held_out)
    samples = [rows.take(rows.sample(budget)) for _, rows in held_out]
    n_parts = max(
        min(_PARTS // len(samples), *map(most_parts, samples), *(len(s) // 8 for s in samples)), 1
    )
    losses: list[Floats] = []
    by_part: list[Floats] = []
    for (model, _), rows in zip(held_out, samples, strict=True):
        answers = _shuffled_answers(model, rows, names)
        threshold = model.supervised.threshold
        part = deal(rows, n_parts, "parts")
        for found, is_own in [
            (losses, part >= 0),
            *((by_part, part == k) for k in np.unique(part)),
        ]:
            own = np.flatnonzero(is_own)
            scores = objective.scores(rows.y[own], answers[:, own], rows.weights_of(own), threshold)
            if np.isfinite(scores).all():
                found.append(objective.metric.sign * (scores[0] - scores[1:]))
    if not losses or len(by_part) < 2:
        return []
    # Folds that learn from each other's rows find the same chance pattern more than once.
    errors = np.std(by_part, axis=0, ddof=1) * np.sqrt(min(len(samples), 2) / len(by_part))
    reach = special.stdtrit(len(by_part) - 1, 0.975)
    importances = [
        Importance(name, loss, error, loss - reach * error, loss + reach * error)
        for name, loss, error in zip(
            names, np.mean(losses, axis=0).tolist(), errors.tolist(), strict=True
        )
    ]
    return sorted(importances, key=lambda importance: -importance.loss)


def _shuffled_answers(model: Model, dataset: Dataset, names: Sequence[str]) -> Floats:
    """Return the answers to the rows as they are, and then with each column shuffled."""
    rows = TableRows.of(dataset.table.frame, model.layout)
    rng = stream("shuffles", dataset.seed)
    donors = [(name, rng.permutation(len(rows))) for name in names]
    size = int(np.clip(_CELLS_AT_ONCE // (len(rows) * len(model.columns)), 1, len(names) // 2 + 1))
    batches = [dict(donors[batch]) for batch in row_blocks(len(donors), size)]
    answers = thread_map(lambda own: model.predictor.apply(_with_cells_of(rows, own)), batches)
    plain = model.predictor.apply(rows)
    return np.concatenate([plain, *answers]).reshape(len(names) + 1, *plain.shape)


def dispensable(importances: list[Importance]) -> list[str]:
    """Name the columns whose shuffling costs next to nothing beside the most important one's."""
    if not importances or importances[0].loss <= 0:
        return []
    return [i.column for i in importances if i.loss + i.std_error < 0.01 * importances[0].loss]
