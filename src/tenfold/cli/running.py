"""The course of every command that writes a folder of results."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from tenfold.cli import console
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
    from tenfold.tables.writing import results_folder

    name = Path(data.name.removesuffix(".gz")).stem
    folder = results_folder(out, f"{name}-{command}", force, inputs=[data, *other_inputs])
    with console.showing_progress(quiet) as progress:
        outcome = work(progress)
        progress.stage("Writing the report")
        outcome.save(folder, force=force)
    show(outcome)
    console.say("")
    console.say(f"Saved in {folder}. Open {folder / 'report.html'} for the full report.")
