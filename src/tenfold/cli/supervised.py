"""The commands that learn and score a target: demo, fit and evaluate."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from tenfold.cli.options import (
    AllowBlank,
    Copy,
    Data,
    Force,
    Jobs,
    Only,
    Out,
    Quiet,
    SavedModel,
    Seed,
    path_or_url,
    reads_data,
)
from tenfold.cli.running import run
from tenfold.runtime.errors import InputError


def _models(help_text: str, metavar: str | None = None) -> Any:
    return Option(help=help_text, metavar=metavar, rich_help_panel="Choosing the model")


def _rows(help_text: str, metavar: str) -> Any:
    return Option(help=help_text, metavar=metavar, rich_help_panel="Splitting the rows")


Cost = Annotated[
    str | None, _models("Two classes: what each mistake costs.", "miss=N,false_alarm=N")
]
Weights = Annotated[str | None, Option(help="How much each row counts.", metavar="COLUMN")]
By = Annotated[
    list[str] | None,
    Option(help="Score each subgroup of this column. Can be repeated.", metavar="COLUMN"),
]
Group = Annotated[
    list[str] | None,
    _rows("Keep rows with the same value together. Repeat it for a pair of columns.", "COLUMN"),
]


def demo(
    *,
    out: Out = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    quiet: Quiet = False,
    force: Force = False,
) -> None:
    """Try it out: fit on the breast-cancer data that scikit-learn ships."""
    run("demo", **locals())


@reads_data
def fit(
    data: Data,
    *,
    target: Annotated[str, Option(help="The column to predict.", metavar="COLUMN")],
    out: Out = None,
    task: Annotated[
        Literal["classification", "regression"] | None, _models("By default, from the target.")
    ] = None,
    metric: Annotated[
        str | None, _models("By default roc_auc for two classes, else accuracy or rmse.", "NAME")
    ] = None,
    positive: Annotated[str | None, _models("The class to detect, of two.", "LABEL")] = None,
    cost: Cost = None,
    models: Annotated[
        str | None,
        _models(
            "Some of linear, bayes, tree, knn, svm, kernel, adaboost, forest, boosting, blend.",
            "A,B",
        ),
    ] = None,
    effort: Annotated[
        Literal["quick", "normal", "thorough"], _models("How many settings to try.")
    ] = "normal",
    prefer: Annotated[
        Literal["best", "simple"], _models("Or the simplest that cannot be told from the best.")
    ] = "best",
    shareable: Annotated[
        bool, Option("--shareable", help="Keep training rows out of the model and the report.")
    ] = False,
    split: Annotated[
        Literal["auto", "random"],
        _rows("Whether to notice time order and repeated entities.", "auto|random"),
    ] = "auto",
    group: Group = None,
    time_column: Annotated[str | None, _rows("Test on the latest rows.", "COLUMN")] = None,
    test: Annotated[
        Path | None,
        Option(
            help="Take the test rows from this file or database.",
            metavar="FILE",
            parser=path_or_url,
            rich_help_panel="Splitting the rows",
        ),
    ] = None,
    test_size: Annotated[
        float | None,
        _rows("Share of rows to set aside; by default 0.25, or none of up to 20,000.", "SHARE"),
    ] = None,
    folds: Annotated[
        int | None, _rows("By default 10 for a few rows, fewer for more.", "N")
    ] = None,
    weights: Weights = None,
    only: Only = None,
    copy: Copy = None,
    by: By = None,
    scheduler: Annotated[
        str | None,
        Option(help="Search on a Dask cluster.", metavar="ADDRESS", rich_help_panel="Running"),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    quiet: Quiet = False,
    force: Force = False,
    reading: dict[str, Any],
) -> None:
    """Tune and compare models for a column; write a report and the best model."""
    if shareable and copy:
        raise InputError("--shareable writes no rows for --copy to name. Leave one of them out.")
    run("fit", **locals())


@reads_data
def evaluate(
    model: SavedModel,
    data: Data,
    *,
    out: Out = None,
    group: Group = None,
    weights: Weights = None,
    cost: Cost = None,
    copy: Copy = None,
    by: By = None,
    allow_blank: AllowBlank = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    quiet: Quiet = False,
    force: Force = False,
    reading: dict[str, Any],
) -> None:
    """Score a saved model on newly labelled rows."""
    run("evaluate", **locals())
