"""The commands that need no target: explore, cluster and reduce."""

from typing import Annotated, Any, Literal

from typer import Option

from tenfold.cli.options import Copy, Data, Force, Jobs, Only, Out, Quiet, Seed, reads_data
from tenfold.cli.running import run

ScaleOption = Annotated[Literal["z", "minmax", "none"], Option(help="How to scale numbers first.")]


@reads_data
def explore(
    data: Data,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="Compare every column with this one.")
    ] = None,
    quantiles: Annotated[
        str | None, Option(metavar="SHARES", help="Quantiles to add; by default 0.05,0.95.")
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
    """Describe each column, and how the columns go together."""
    run("explore", **locals())


@reads_data
def cluster(
    data: Data,
    k: Annotated[
        int | None, Option("--k", metavar="N", help="How many; by default the best from 2 to 12.")
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Leave it out, and summarise it for each cluster."),
    ] = None,
    scale: Annotated[
        Literal["auto", "z", "minmax", "none"],
        Option(help="How to scale numbers first. auto also draws in long tails."),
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
    """Group similar rows with k-means, and describe each group."""
    run("cluster", **locals())


@reads_data
def reduce(
    data: Data,
    components: Annotated[
        str | None,
        Option(metavar="COUNT_OR_SHARE", help="How many, or a share of variance; by default 0.95."),
    ] = None,
    method: Annotated[
        Literal["pca", "ica"], Option(help="Principal or independent components.")
    ] = "pca",
    scale: ScaleOption = "z",
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="Colour the map by it, and score the components.")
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
    """Replace many columns by a few components, with PCA or ICA."""
    run("reduce", **locals())
