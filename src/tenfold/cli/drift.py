"""The `drift` command, and what it prints."""

from typing import TYPE_CHECKING, Any

import tenfold
from tenfold.cli.console import say
from tenfold.cli.options import Data, Force, Jobs, Out, Quiet, SavedModel, reads_data
from tenfold.cli.running import run
from tenfold.results.progress import Progress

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
    """Say whether new rows are still like a model's training rows. It needs no labels."""
    from tenfold.inference.model import MODEL_FILE

    def work(progress: Progress) -> "Drift":
        return tenfold.drift(model, data, jobs=jobs, progress=progress, **reading)

    inputs = [model, model / MODEL_FILE]
    run("drift", data, out, work, _show, quiet=quiet, force=force, other_inputs=inputs)


def _show(found: "Drift") -> None:
    headline, *rest = found.result.verdict
    say(headline, "bold yellow" if found.drifted else "bold")
    for sentence in rest:
        say(sentence)
