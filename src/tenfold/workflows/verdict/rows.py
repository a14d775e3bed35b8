"""The results row by row: every prediction, and the worst mistakes."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from tenfold.inference.predictors import Supervised
from tenfold.results.assessment import Mistake
from tenfold.tables.schema import Column
from tenfold.tables.values.kinds import spell
from tenfold.workflows.verdict.assess import Predicted

_MISTAKES_SHOWN = 10
_CELLS_SHOWN = 4


def prediction_table(
    predictor: Supervised, parts: Mapping[str, Predicted], copy: Sequence[str]
) -> pl.DataFrame:
    """Return `row`, the copied columns, `part`, `actual`, and then the columns of `predict`."""
    frames = []
    for part, predicted in parts.items():
        table, rows, labels = (
            predicted.dataset.table,
            predicted.rows,
            pl.Series(predictor.target.levels),
        )
        actual, outputs = pl.Series(predicted.dataset.y[rows]), predictor.outputs(predicted.answers)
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
        cells = [table.cells[table.find(name)].gather(rows).alias(name) for name in copy]
        cells = [c.alias(f"{c.name}_input") if c.name in own.columns else c for c in cells]
        frames.append(pl.DataFrame([own["row"], *cells, *own.drop("row")]))
    whole = pl.concat(frames, how="vertical_relaxed")
    # Test rows from a file of their own have numbers of their own.
    return whole.sort("row") if whole["row"].is_unique().all() else whole.sort("part", "row")


def worst_mistakes(
    predicted: Predicted, columns: Sequence[Column], copy: Sequence[str]
) -> list[Mistake]:
    """Return the most confident wrong labels, or the largest errors, with the first columns."""
    dataset, rows, guesses = predicted.dataset, predicted.rows, predicted.predictions
    table, target, truth = dataset.table, dataset.target, dataset.y[rows]
    labels = target.levels
    badness = (
        predicted.answers[np.arange(len(rows)), guesses] if labels else np.abs(guesses - truth)
    )
    wrong = np.flatnonzero(truth != guesses)

    def mistake(place: int) -> Mistake:
        row = int(rows[place])
        names = {
            name: table.cells[table.find(name)][row : row + 1].cast(pl.String).fill_null("")[0]
            for name in copy
        }
        cells = {c.name: spell(c, table.frame[c.name][row]) for c in columns[:_CELLS_SHOWN]}
        return Mistake(
            row=int(table.row_numbers[row]),
            actual=labels[truth[place]] if labels else spell(target, float(truth[place])),
            predicted=labels[guesses[place]]
            if labels
            else spell(target, float(f"{guesses[place]:.4g}")),
            confidence=float(badness[place]) if labels else None,
            cells={**names, **cells},
        )

    return list(
        map(mistake, wrong[np.argsort(-badness[wrong], kind="stable")[:_MISTAKES_SHOWN]].tolist())
    )
