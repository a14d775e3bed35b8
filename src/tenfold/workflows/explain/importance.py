"""How much a model relies on each column, or group of closely related columns."""

from collections.abc import Sequence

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

# Each group of columns costs a pass over the rows, and nobody reads a longer list.
_MAX_GROUPS = 60
# Each group takes a prediction for every row, so many groups get fewer rows.
_ROWS_PREDICTED = 24_000
_FEWEST_ROWS = 300
_MOST_ROWS = 4_000
# Nor may a wide table encode more cells than this, unless it has the fewest rows.
_CELLS_ENCODED = 1_500_000
_CELLS_AT_ONCE = 2_000_000
_COLUMNS_ENCODED = 200_000
_PARTS = 20


def _with_cells_of(rows: TableRows, donors: Sequence[tuple[list[str], Ints]]) -> TableRows:
    """Return a copy of the rows for each group in turn, in which it has the donors' cells."""
    layout = rows.layout
    n_rows = len(rows)
    places = np.tile(rows.rows, len(donors))
    numbers = rows.numbers.take(places, axis=1)
    slots = rows.slots[places]
    sources = np.array([measure.column.name for measure in layout.measures], dtype=object)
    texts = {name: places.copy() for name in layout.texts}
    categories = {column.name: position for position, column in enumerate(layout.categories)}
    for turn, (group, chosen) in enumerate(donors):
        own = slice(turn * n_rows, (turn + 1) * n_rows)
        given = rows.rows[chosen]
        for name in group:
            numbers[sources == name, own] = rows.numbers[sources == name][:, given]
            if name in categories:
                slots[own, categories[name]] = rows.slots[given, categories[name]]
            if name in texts:
                texts[name][own] = given
    frame = pl.DataFrame([rows.frame[name].gather(chosen) for name, chosen in texts.items()])
    return TableRows(layout, None, frame, numbers, slots, np.arange(len(places)))


def plan_shuffles(groups: Sequence[list[str]]) -> tuple[Sequence[list[str]], int]:
    """Return the groups to shuffle, of a very wide table only the first, and a number of rows."""
    n_columns = sum(map(len, groups))
    groups = groups[: int(np.clip(_COLUMNS_ENCODED // n_columns, 12, _MAX_GROUPS))]
    n_predicted = min(_ROWS_PREDICTED, _CELLS_ENCODED // n_columns)
    return groups, int(np.clip(n_predicted // len(groups), _FEWEST_ROWS, _MOST_ROWS))


def permutation_importance(
    held_out: Sequence[tuple[Model, Dataset]], objective: Objective, groups: Sequence[list[str]]
) -> list[Importance]:
    """Shuffle one group at a time and see how much worse the score gets, largest loss first.

    Each model comes with rows that it has not seen. A row gets all of a group's cells from one
    other row, so they stay a combination that really occurs.
    """
    if not held_out:
        return []
    samples = [rows for _, rows in held_out]
    n_parts = max(
        min(_PARTS // len(samples), *map(most_parts, samples), *(len(s) // 8 for s in samples)), 1
    )
    losses: list[Floats] = []
    by_part: list[Floats] = []
    for model, rows in held_out:
        answers = _shuffled_answers(model, rows, groups)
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
        Importance(group[0], loss, error, loss - reach * error, loss + reach * error, [*group])
        for group, loss, error in zip(
            groups, np.mean(losses, axis=0).tolist(), errors.tolist(), strict=True
        )
    ]
    return sorted(importances, key=lambda importance: -importance.loss)


def _shuffled_answers(model: Model, dataset: Dataset, groups: Sequence[list[str]]) -> Floats:
    """Return the answers to the rows as they are, and then with each group shuffled."""
    rows = TableRows.of(dataset.table.frame, model.layout)
    rng = stream("shuffles", dataset.seed)
    donors = [(group, rng.permutation(len(rows))) for group in groups]
    size = int(np.clip(_CELLS_AT_ONCE // (len(rows) * len(model.columns)), 1, len(groups) // 2 + 1))
    batches = [donors[batch] for batch in row_blocks(len(donors), size)]
    answers = thread_map(lambda own: model.predictor.apply(_with_cells_of(rows, own)), batches)
    plain = model.predictor.apply(rows)
    return np.concatenate([plain, *answers]).reshape(len(groups) + 1, *plain.shape)


def dispensable(importances: list[Importance]) -> list[str]:
    """Name the columns whose shuffling costs next to nothing beside the most important one's."""
    if not importances or importances[0].loss <= 0:
        return []
    slight = [i for i in importances if i.loss + i.std_error < 0.01 * importances[0].loss]
    return [name for importance in slight for name in importance.columns]
