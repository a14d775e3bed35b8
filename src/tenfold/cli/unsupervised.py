"""The commands that need no target: explore, cluster and reduce."""

from typing import Annotated, Any, Literal

from typer import Option

import tenfold
from tenfold.cli.options import Data, Force, Jobs, Out, Quiet, Seed, reads_data
from tenfold.cli.running import run

Scale = Annotated[Literal["z", "minmax", "none"], Option(help="How to scale numbers first.")]


@reads_data
def explore(
    data: Data,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="Compare every column with this one.")
    ] = None,
    quantiles: Annotated[
        str | None, Option(metavar="SHARES", help="Quantiles to add; by default 0.05,0.95.")
    ] = None,
    out: Out = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    quiet: Quiet = False,
    force: Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Describe each column, and how the columns go together."""
    from tenfold.cli.unsupervised_results import show_exploration

    options = {"target": target, "quantiles": quantiles, "seed": seed, "jobs": jobs, **reading}
    run(
        "explore",
        data,
        out,
        lambda progress: tenfold.explore(data, progress=progress, **options),
        show_exploration,
        quiet=quiet,
        force=force,
    )


@reads_data
def cluster(
    data: Data,
    k: Annotated[
        int | None, Option("--k", metavar="N", help="How many; by default the best from 2 to 12.")
    ] = None,
    scale: Scale = "z",
    out: Out = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    quiet: Quiet = False,
    force: Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Group similar rows with k-means, and describe each group."""
    from tenfold.cli.unsupervised_results import show_clustering

    options = {"k": k, "scale": scale, "seed": seed, "jobs": jobs, **reading}
    run(
        "cluster",
        data,
        out,
        lambda progress: tenfold.cluster(data, progress=progress, **options),
        show_clustering,
        quiet=quiet,
        force=force,
    )


@reads_data
def reduce(
    data: Data,
    components: Annotated[
        str, Option(metavar="COUNT_OR_SHARE", help="How many, or the share of variance to keep.")
    ] = "0.95",
    method: Annotated[
        Literal["pca", "ica"], Option(help="Principal or independent components.")
    ] = "pca",
    scale: Scale = "z",
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="Colour the map by it, and score the components.")
    ] = None,
    out: Out = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    quiet: Quiet = False,
    force: Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Replace many columns by a few components, with PCA or ICA."""
    from tenfold.cli.unsupervised_results import show_reduction

    choices = {"components": components, "method": method, "scale": scale, "target": target}
    options: dict[str, Any] = {**choices, "seed": seed, "jobs": jobs, **reading}
    run(
        "reduce",
        data,
        out,
        lambda progress: tenfold.reduce(data, progress=progress, **options),
        show_reduction,
        quiet=quiet,
        force=force,
    )
