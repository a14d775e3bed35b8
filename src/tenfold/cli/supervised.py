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
    str | None,
    Option(
        help="For two classes, what a missed case and a false alarm cost. This sets the threshold.",
        metavar="miss=N,false_alarm=N",
    ),
]
Weights = Annotated[
    str | None,
    Option(
        help="A column that says how much each row counts. Only proportions matter.",
        metavar="COLUMN",
    ),
]
By = Annotated[
    list[str] | None,
    Option(
        help="Score each subgroup of this column, which need not be an input.", metavar="COLUMN"
    ),
]
Group = Annotated[
    list[str] | None,
    _rows(
        "Treat rows with the same value, such as one patient's visits, as one group. "
        "With two columns, the group is the pair.",
        "COLUMN",
    ),
]


def demo(
    *,
    out: Out = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    quiet: Quiet = False,
    force: Force = False,
) -> None:
    """Try Tenfold on the breast-cancer data that scikit-learn ships."""
    run("demo", **locals())


@reads_data
def fit(
    data: Data,
    *,
    target: Annotated[str, Option(help="The column to predict.", metavar="COLUMN")],
    out: Out = None,
    task: Annotated[
        Literal["classification", "regression"] | None,
        _models(
            "Predict classes or a number. By default this follows from the target.",
            "classification|regression",
        ),
    ] = None,
    metric: Annotated[
        str | None,
        _models(
            "The score to tune for. For classes: roc_auc (the default for two), accuracy "
            "(for more), "
            "balanced_accuracy, kappa, f1, average_precision or log_loss. For a number: rmse (the "
            "default), mae or r2. Or the name of a scikit-learn scorer.",
            "NAME",
        ),
    ] = None,
    positive: Annotated[
        str | None,
        _models(
            "Of two classes, the one to detect. By default 1, true or yes, or else the rarer.",
            "LABEL",
        ),
    ] = None,
    cost: Cost = None,
    models: Annotated[
        str | None,
        _models(
            "Try only these families: linear, bayes, tree, knn, svm, kernel, adaboost, forest, "
            "boosting, blend. knn and svm hold training rows, so they win only if you name them.",
            "A,B",
        ),
    ] = None,
    effort: Annotated[
        Literal["quick", "normal", "thorough"],
        _models("How many settings to try.", "quick|normal|thorough"),
    ] = "normal",
    prefer: Annotated[
        Literal["best", "simple"],
        _models("Take the best model, or the simplest that ties with it.", "best|simple"),
    ] = "best",
    shareable: Annotated[
        bool,
        Option(
            "--shareable",
            help="Keep every single row out of the model and the report, and write no "
            "predictions.csv.",
        ),
    ] = False,
    embed: Annotated[
        bool,
        Option(
            "--embed", help="Also learn from sentence embeddings of text. Downloads 90 MB once."
        ),
    ] = False,
    encoder: Annotated[
        str | None,
        Option(help="Embed with this encoder: a name on the hub, or a folder.", metavar="NAME"),
    ] = None,
    split: Annotated[
        Literal["auto", "random"],
        _rows(
            "auto checks whether time order or repeated entities matter, and splits to suit them. "
            "random does not look.",
            "auto|random",
        ),
    ] = "auto",
    group: Group = None,
    time_column: Annotated[
        str | None,
        _rows(
            "Test on the latest rows by this column, and always learn from earlier ones.", "COLUMN"
        ),
    ] = None,
    test: Annotated[
        Path | None,
        Option(
            help="Take the test rows from this file or database. The saved model never "
            "learns from them.",
            metavar="FILE",
            parser=path_or_url,
            rich_help_panel="Splitting the rows",
        ),
    ] = None,
    test_size: Annotated[
        float | None,
        _rows(
            "Set aside this share of the rows for the test. By default every row is tested in "
            "turn, or up to a quarter of a series or of over 20,000 rows.",
            "SHARE",
        ),
    ] = None,
    folds: Annotated[
        int | None,
        _rows("Folds of cross-validation. By default 10 for few rows, and fewer for more.", "N"),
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
    """Find the best model for a column, and say how well it will predict.

    Writes report.html, summary.json, predictions.csv and model.tenfold.

    Example: `tenfold fit churn.csv --target left --out churn`
    """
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
    """Score a saved model on new rows whose outcomes are now known.

    Writes report.html, summary.json and predictions.csv. The cost and the groups are by default
    those of the model's fit.

    Example: `tenfold evaluate churn march.csv`
    """
    run("evaluate", **locals())
