"""The `drift` command, and what it prints."""

from typing import TYPE_CHECKING, Any

from tenfold.cli.console import say
from tenfold.cli.options import Data, Force, Jobs, Out, Quiet, SavedModel, reads_data
from tenfold.cli.running import run

if TYPE_CHECKING:
    from tenfold.workflows.drift import Drift


@reads_data
def drift(
    model: SavedModel,
    data: Data,
    *,
    out: Out = None,
    jobs: Jobs = None,
    quiet: Quiet = False,
    force: Force = False,
    reading: dict[str, Any],
) -> None:
    """Say whether new rows are still like a model's training rows.

    It needs no outcomes. Writes report.html and summary.json.

    Example: `tenfold drift churn next.csv`
    """
    run("drift", **locals())


def show_drift(found: "Drift") -> None:
    headline, *rest = found.result.verdict
    say(headline, "bold yellow" if found.drifted else "bold")
    for sentence in rest:
        say(sentence)
