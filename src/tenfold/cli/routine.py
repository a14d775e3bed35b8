"""The commands that follow a first model: refit, compare and serve."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tenfold.cli import supervised
from tenfold.cli.console import print_table, say
from tenfold.cli.options import (
    AllowBlank,
    Data,
    Force,
    Jobs,
    Out,
    Quiet,
    SavedModel,
    Seed,
    reads_data,
)
from tenfold.cli.running import importing, run
from tenfold.cli.supervised import By, Cost, Group, Weights
from tenfold.runtime.wording import capital, shorten

if TYPE_CHECKING:
    from tenfold.results.comparison import Difference
    from tenfold.workflows.compare import Comparison

_MOST_LEVELS = 15
_HEADERS = ["First", "Second", "Difference", "Low", "High"]


def _takes_fits_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command all that `fit` takes, without defaults, which would hide the stored values."""
    own = inspect.signature(command).parameters
    added = [
        parameter.replace(default=None)
        for name, parameter in inspect.signature(inspect.unwrap(supervised.fit)).parameters.items()
        if name not in own
    ]
    named = [parameter for parameter in own.values() if parameter.kind != parameter.VAR_KEYWORD]
    command.__signature__ = inspect.Signature([*named, *added])  # type: ignore[attr-defined]
    return command


@reads_data
@_takes_fits_options
def refit(
    model: SavedModel,
    data: Data,
    *,
    out: Out = None,
    quiet: Quiet = False,
    force: Force = False,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Fit again on new rows with a model's own options.

    An option that you give replaces the stored one as a whole, and an empty value, as in
    `--by ""`, removes it. Writes what fit writes.

    Example: `tenfold refit churn all_months.csv --out churn-2`
    """
    given = {name: value for name, value in reading.items() if value not in ([], {})}
    run("refit", model=model, data=data, out=out, quiet=quiet, force=force, **given, **options)


@reads_data
def compare(
    first: Annotated[
        Path, Argument(metavar="MODEL", help="The first model, such as the one in use.")
    ],
    second: Annotated[
        Path,
        Argument(
            metavar="MODEL", help="The second model, of the same target. Its inputs may differ."
        ),
    ],
    data: Data,
    *,
    out: Out = None,
    metric: Annotated[
        str | None,
        Option(help="The score that decides. By default the first model's.", metavar="NAME"),
    ] = None,
    positive: Annotated[
        str | None,
        Option(
            help="Of two classes, the one to detect. By default the first model's.", metavar="LABEL"
        ),
    ] = None,
    cost: Cost = None,
    group: Group = None,
    weights: Weights = None,
    by: By = None,
    allow_blank: AllowBlank = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    quiet: Quiet = False,
    force: Force = False,
    reading: dict[str, Any],
) -> None:
    """Say which of two saved models is better, and by how much.

    The rows need their outcomes, and must be new to both models. The cost is by default the first
    model's, or else the second's. Writes report.html and summary.json.

    Example: `tenfold compare churn churn-2 march.csv`
    """
    run("compare", **locals())


def serve(
    model: SavedModel,
    *,
    host: Annotated[
        str, Option(help="Where to listen. There is no authentication.", metavar="ADDRESS")
    ] = "127.0.0.1",
    port: Annotated[
        int,
        Option(help="The port to listen on; 0 takes any free one.", min=0, max=65535, metavar="N"),
    ] = 8000,
) -> None:
    """Answer records over HTTP, with a page on which to try one.

    Example: `tenfold serve churn --port 8000`
    """
    with importing():
        from tenfold.workflows.serve import serve as start

    start(model, host=host, port=port)


def show_comparison(comparison: "Comparison") -> None:
    result = comparison.result
    scores = [own for own in (*result.differences.values(), result.cost) if own]
    rows = [[capital(own.title), *_cells(own)] for own in scores]
    print_table(["Metric", *_HEADERS, "Better"], rows, _HEADERS)
    say("The difference is the second less the first, with its 95% interval.", "dim")
    for name, groups in result.by.items():
        largest = sorted(groups, key=lambda group: -group.rows)[:_MOST_LEVELS]
        rows = [
            [shorten(own.level, 20), f"{own.rows:,}", *_cells(own.difference)]
            for own in groups
            if own in largest
        ]
        say("")
        print_table([shorten(name, 20), "Rows", *_HEADERS, "Better"], rows, ["Rows", *_HEADERS])
        if len(groups) > len(largest):
            say(f"The report has the other {len(groups) - len(largest)}.", "dim")
    say("")
    is_doubtful = any(finding.serious for finding in result.findings)
    say(comparison.verdict, "bold yellow" if is_doubtful else "bold")


def _cells(found: "Difference | None") -> list[str]:
    if found is None:
        return ["-"]
    scores = map(found.rounded, (found.first, found.second))
    changes = (found.rounded(own, signed=True) for own in (found.value, found.low, found.high))
    return [*scores, *changes, found.better or ""]
