"""Models of chosen learners, put together without a search."""

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import tenfold
from tenfold.columns.category import Category
from tenfold.columns.number import Number
from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.ensemble import Calibration, Ensemble, Member, TargetScale
from tenfold.inference.intervals import Intervals
from tenfold.inference.people import with_shared_levels
from tenfold.inference.predictors import Supervised
from tenfold.inference.summarising import with_summaries
from tenfold.tables.options import ReadOptions
from tenfold.tables.reading import read

SHARES = np.linspace(0.01, 0.99, 99)
# Errors are even from -1 to 1.
INTERVALS = Intervals(np.zeros(1), np.ones(1), np.ones(1), SHARES, 2 * SHARES - 1, False)


def encoded(*steps, **options):
    return make_pipeline(tenfold.TableEncoder(**options), *steps)


def coded(learner):
    return encoded(learner, scale="none", categories="codes", missing="keep", sparse=False)


def model_of(frame, y, *pipelines, log=False, limits=None, **reading):
    """Blend the pipelines evenly. Text in `y` makes classes, and the second of two is positive."""
    table = read(frame, ReadOptions.of(reading))
    people = np.arange(table.frame.height)
    layout = Layout(
        tuple(
            with_shared_levels(own, table.frame[name], people)
            for name, own in table.columns.items()
        )
    )
    rows, y = TableRows.of(table.frame, layout), np.asarray(y)
    labels, codes = np.unique(y, return_inverse=True) if y.dtype.kind in "UO" else ((), None)
    members = []
    for pipeline in map(clone, pipelines):
        if len(labels):
            pipeline.fit(rows, codes)
            are_probabilities = hasattr(pipeline, "predict_proba")
            biases = np.linspace(0, 0.1, len(labels))
            finish = Calibration(are_probabilities, np.array([0.8, 0.1]), biases)
        else:
            pipeline.fit(rows, np.log(y) if log else y)
            finish = TargetScale(0.0, 1.0, 50.0 if log else None)
        steps = tuple(step.fitted_form() for _, step in pipeline.steps)
        classes = np.arange(len(labels)) if len(labels) else None
        members.append(Member(steps, finish, 1 / len(pipelines), classes))
    predictor = Supervised(
        "model",
        Category("y", levels=tuple(map(str, labels))) if len(labels) else Number("y"),
        "accuracy" if len(labels) else "rmse",
        Ensemble(tuple(members), limits),
        positive=1 if len(labels) == 2 else None,
        intervals=None if len(labels) else INTERVALS,
    )
    return with_summaries(tenfold.Model(layout.columns, predictor), table.frame)


def few_values(n_rows=400, seed=0):
    """Columns of so few values that the summaries hold their exact distributions."""
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "town": rng.choice(["Ayr", "Bath", "Cork"], n_rows, p=[0.5, 0.3, 0.2]),
            "a": rng.choice([-1.5, 0.5, 2.5], n_rows),
            "b": rng.choice([0.5, 1.5, 3.5, np.nan], n_rows),
            "c": rng.choice([-0.5, 0.5], n_rows, p=[0.7, 0.3]),
        },
        nan_to_null=True,
    )
    town, (a, b, c) = frame["town"].to_numpy(), frame.drop("town").fill_null(2.0).to_numpy().T
    y = a * b + 3 * (town == "Bath") * c + a * c * (b > 1) + b + rng.normal(size=n_rows) / 2
    return frame, y
