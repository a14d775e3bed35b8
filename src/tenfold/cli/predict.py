"""The command that applies a saved model to new rows."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tenfold.cli import console
from tenfold.cli.options import AllowBlank, Data, Force, Jobs, Quiet, SavedModel, reads_data
from tenfold.cli.running import importing
from tenfold.runtime.urls import without_secrets

_SMALL_BYTES = 2**20


def _answers(help_text: str, metavar: str | None = None, *names: str) -> Any:
    return Option(*names, help=help_text, metavar=metavar, rich_help_panel="What to write")


@reads_data
def predict(
    model: SavedModel,
    data: Data,
    *,
    out: Annotated[
        str | None,
        Option(
            help="A .csv, .jsonl, .parquet or .xlsx file, or a database. By default CSV "
            "is printed.",
            metavar="FILE",
        ),
    ] = None,
    into: Annotated[
        str | None, Option(help="The new table, if --out is a database.", metavar="TABLE")
    ] = None,
    copy: Annotated[
        list[str] | None, _answers("Copy this column, such as an ID, to the output.", "COLUMN")
    ] = None,
    reasons: Annotated[int | None, _answers("Give each row's N strongest reasons.", "N")] = None,
    sort: Annotated[
        bool,
        _answers(
            "Put the highest probability or number first, and add each row's position. "
            "This holds the output in memory.",
            None,
            "--sort",
        ),
    ] = False,
    top: Annotated[
        int | None,
        _answers("Give the K likeliest labels, in place of a column for every class.", "K"),
    ] = None,
    unsure_below: Annotated[
        float | None,
        _answers("Leave the prediction empty where the best probability is under P.", "P"),
    ] = None,
    threshold: Annotated[
        float | None, _answers("Predict the positive class from this probability up.", "P")
    ] = None,
    level: Annotated[
        float | None,
        _answers(
            "The share of outcomes that a number's interval should hold. By default 0.9.", "SHARE"
        ),
    ] = None,
    allow_blank: AllowBlank = None,
    jobs: Jobs = None,
    quiet: Quiet = False,
    force: Force = False,
    reading: dict[str, Any],
) -> None:
    """Apply a saved model to new rows.

    Example: `tenfold predict churn next.csv --sort --reasons 3 --copy id --out calls.csv`
    """
    with importing():
        from tenfold.inference.model import load
        from tenfold.runtime.threads import using_threads
        from tenfold.tables.writing import check_file

        loaded = load(model)
    if out is not None and os.path.realpath(out) == os.path.realpath(model):
        check_file(out, force, inputs=[model])
    # A bar would be drawn over rows that are printed to the same terminal.
    with_bar = out is not None or not console.out.is_terminal
    is_small = isinstance(data, Path) and data.is_file() and data.stat().st_size <= _SMALL_BYTES
    if is_small and not reasons:
        # Drawing one, or counting the cores, takes longer than a small file does.
        with_bar = False
        jobs = jobs or 1
    with console.showing_progress(quiet, with_bar) as progress, using_threads(jobs):
        if with_bar:
            progress.stage("Predicting", 1)
        try:
            with console.noticing(progress):
                loaded.predict_to(
                    data,
                    out,
                    into=into,
                    force=force,
                    copy=copy or (),
                    threshold=threshold,
                    reasons=reasons,
                    sort=sort,
                    top=top,
                    unsure_below=unsure_below,
                    level=level,
                    allow_blank=allow_blank or (),
                    progress=progress,
                    **reading,
                )
        except BrokenPipeError:
            console.discard_output()  # The reader has all that it wants.
    if out is not None and not quiet:
        table = "" if into is None else f"the table {into!r} of "
        console.say(f"Saved in {table}{without_secrets(out)}.", console=console.err)
