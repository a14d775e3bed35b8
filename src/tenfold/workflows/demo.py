"""A first run that needs no file and no network."""

from dataclasses import replace

import polars as pl
from sklearn.datasets import load_breast_cancer

from tenfold.results.progress import Progress
from tenfold.runtime.options import call
from tenfold.workflows.fit import fit
from tenfold.workflows.study import Study


def fit_demo(seed: int = 0, jobs: int | None = None, progress: Progress | None = None) -> Study:
    """Diagnose the Wisconsin breast-cancer cases of Wolberg, Street and Mangasarian (1995)."""
    cases = load_breast_cancer()
    frame = pl.DataFrame(cases.data, schema=cases.feature_names.tolist())
    frame = frame.with_columns(diagnosis=pl.Series(cases.target_names[cases.target]))
    study = fit(frame, "diagnosis", seed=seed, jobs=jobs, progress=progress)
    origin = replace(
        study.result.provenance,
        source="Wisconsin breast cancer data",
        call=call("demo", [], {"seed": seed}),
    )
    return replace(study, result=replace(study.result, provenance=origin))
