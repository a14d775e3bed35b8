"""How much a model relies on each of the table's own columns."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from tenfold.inference.model import Model
from tenfold.results.study import Importance
from tenfold.runtime.arrays import Floats
from tenfold.runtime.threads import thread_map
from tenfold.workflows.supervised.contest import standard_error
from tenfold.workflows.supervised.objective import Objective
from tenfold.workflows.supervised.problem import Rows
from tenfold.workflows.supervised.splitting import thin_rows

_MAX_COLUMNS = 100
_ROWS_PREDICTED = 30_000
_CELLS_AT_ONCE = 2_000_000


def permutation_importance(
    predictor: Model,
    test: Rows,
    columns: Sequence[str],
    strengths: Mapping[str, float],
    seed: int,
) -> list[Importance]:
    """Shuffle one column at a time and see how much worse the score gets, largest loss first.

    In a very wide table, only the columns with the greatest `strengths` alone are tried.
    """
    objective, rng = Objective.of(predictor), np.random.default_rng(seed)
    tried = sorted(columns, key=lambda name: -strengths.get(name, 0.0))[:_MAX_COLUMNS]
    # Predicting many classes costs several times more for each row.
    budget = min(_ROWS_PREDICTED // len(tried) // (3 if objective.n_classes > 10 else 1), 3_000)
    classes = test.y if objective.n_classes else None
    rows = thin_rows(np.arange(len(test)), max(budget // 2, 200), classes, seed)
    frame, y = pl.DataFrame([test.table.frame[name] for name in columns])[rows], test.y[rows]
    orders = [rng.permutation(len(y)) for _ in range(int(np.clip(budget // len(y), 2, 5)))]

    def scores(frames: list[pl.DataFrame]) -> Floats:
        answers = predictor.answers(pl.concat(frames))
        stack = answers.reshape(len(frames), len(y), *answers.shape[1:])
        return objective.score(y, objective.outputs(stack, predictor.supervised.threshold))

    def shuffled_scores(names: Sequence[str]) -> Floats:
        return scores([frame.with_columns(frame[n].gather(o)) for n in names for o in orders])

    step = max(_CELLS_AT_ONCE // (frame.height * frame.width * len(orders)), 1)
    batches = [tried[start : start + step] for start in range(0, len(tried), step)]
    shuffled = np.concatenate(thread_map(shuffled_scores, batches)).reshape(len(tried), -1)
    losses = objective.sign * (scores([frame])[0] - shuffled)
    importances = [
        Importance(name, float(loss.mean()), standard_error(loss))
        for name, loss in zip(tried, losses, strict=True)
        if np.isfinite(loss).all()
    ]
    return sorted(importances, key=lambda importance: -importance.loss)


def dispensable(importances: list[Importance]) -> list[str]:
    """Name the columns whose shuffling costs next to nothing beside the most important one's."""
    if not importances or importances[0].loss <= 0:
        return []
    return [i.column for i in importances if i.loss + i.std_error < 0.01 * importances[0].loss]
