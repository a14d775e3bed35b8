"""The commands that need no target: explore, cluster and reduce."""

from typing import Annotated, Any, Literal

from typer import Option

from tenfold.cli.options import Copy, Data, Force, Jobs, Only, Out, Quiet, Seed, reads_data
from tenfold.cli.running import run

ScaleOption = Annotated[
    Literal["z", "minmax", "none"],
    Option(metavar="z|minmax|none", help="How to scale numbers first."),
]


@reads_data
def explore(
    data: Data,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="Compare every column with this one.")
    ] = None,
    quantiles: Annotated[
        str | None,
        Option(
            metavar="SHARES", help="Quantiles to give beside the quartiles. By default 0.05,0.95."
        ),
    ] = None,
    only: Only = None,
    copy: Copy = None,
    out: Out = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    quiet: Quiet = False,
    force: Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Describe each column, and how the columns go together.

    Writes report.html and summary.json.

    Example: `tenfold explore churn.csv --target left`
    """
    run("explore", **locals())


@reads_data
def cluster(
    data: Data,
    k: Annotated[
        int | None,
        Option(
            "--k",
            metavar="N",
            help="How many clusters, up to 500. By default the best from 2 to 12.",
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="Keep this column out of the clustering, and summarise it for each cluster.",
        ),
    ] = None,
    scale: Annotated[
        Literal["auto", "z", "minmax", "none"],
        Option(
            metavar="auto|z|minmax|none",
            help="How to scale numbers first. auto is like z, but lets no one column dominate.",
        ),
    ] = "auto",
    only: Only = None,
    copy: Copy = None,
    out: Out = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    quiet: Quiet = False,
    force: Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Group similar rows with k-means, and describe each group.

    Writes report.html, summary.json, clusters.csv and model.tenfold.

    Example: `tenfold cluster shoppers.csv --k 4`
    """
    run("cluster", **locals())


@reads_data
def reduce(
    data: Data,
    components: Annotated[
        str | None,
        Option(
            metavar="COUNT_OR_SHARE",
            help="How many to keep, or what share of the variance: 1 is one component, "
            "and 1.0 all. "
            "By default 0.95.",
        ),
    ] = None,
    method: Annotated[
        Literal["pca", "ica"],
        Option(metavar="pca|ica", help="Principal or independent components."),
    ] = "pca",
    scale: ScaleOption = "z",
    target: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="Colour the map by this column, and score how well the components predict it.",
        ),
    ] = None,
    only: Only = None,
    copy: Copy = None,
    out: Out = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    quiet: Quiet = False,
    force: Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Replace many columns by a few components, with PCA or ICA.

    Writes report.html, summary.json, components.csv and model.tenfold.

    Example: `tenfold reduce iris.csv --components 2 --target species`
    """
    run("reduce", **locals())
