"""The course of every command that writes a folder of results."""

import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from tenfold.cli import console
from tenfold.cli.startup import import_workflow
from tenfold.results.progress import Progress

if TYPE_CHECKING:
    from tenfold.workflows.outcome import Outcome

Result = TypeVar("Result", bound="Outcome")


def run(
    command: str,
    data: Path,
    out: Path | None,
    work: Callable[[Progress], Result],
    show: Callable[[Result], None],
    *,
    quiet: bool,
    force: bool,
    other_inputs: Sequence[Path | None] = (),
) -> None:
    """Check that the results can be written, do the work, save it, and only then print it."""
    from tenfold.tables.writing import claimed_folder, results_folder, unused_folder

    name = f"{Path(re.sub(r'[.](gz|bz2|xz|zip)$', '', data.name)).stem}-{command}"
    folder = results_folder(
        out or unused_folder(name), command, force, inputs=[data, *other_inputs]
    )
    with console.showing_progress(quiet) as progress:
        import_workflow(command)
        outcome = work(progress)
        progress.stage("Writing the report")
        # Another run may have taken the default folder in the meantime.
        with (
            nullcontext(folder) if out else claimed_folder(name) as folder,
            console.noticing(progress),
        ):
            outcome.save(folder, force=force)
    show(outcome)
    console.say("")
    console.say(f"Saved in {folder}. Open {folder / 'report.html'} for the full report.")
