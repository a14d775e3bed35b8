"""The command that applies a saved model to new rows."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tenfold.cli import console
from tenfold.cli.options import Data, Force, Jobs, Quiet, SavedModel, reads_data


@reads_data
def predict(
    model: SavedModel,
    data: Data,
    *,
    out: Annotated[
        Path | None, Option(help="A .csv or .parquet file; by default printed.", metavar="FILE")
    ] = None,
    copy: Annotated[
        list[str] | None, Option(help="Carry a column, such as an ID, over.", metavar="COLUMN")
    ] = None,
    threshold: Annotated[
        float | None, Option(help="Predict the positive class from this probability.", metavar="P")
    ] = None,
    jobs: Jobs = None,
    quiet: Quiet = False,
    force: Force = False,
    reading: dict[str, Any],
) -> None:
    """Apply a saved model to new rows."""
    from tenfold.inference.model import load
    from tenfold.runtime.threads import using_threads
    from tenfold.tables.writing import write_rows

    loaded = load(model)
    # A bar would be drawn over rows that are printed to the same terminal.
    with_bar = out is not None or not console.out.is_terminal
    with console.showing_progress(quiet, with_bar) as progress, using_threads(jobs):
        if with_bar:
            progress.stage("Predicting", 1)
        batches = loaded.predict_batches(
            data, copy=copy or (), threshold=threshold, progress=progress, **reading
        )
        try:
            write_rows(batches, out, force, inputs=[data, model])
        except BrokenPipeError:
            # The reader has all that it wants. Python would complain again as it flushes on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if out is not None and not quiet:
        console.say(f"Saved in {out}.", console=console.err)
