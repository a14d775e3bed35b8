"""The course of every command that writes a folder of results."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tenfold.cli import console
from tenfold.runtime.urls import source_name

# Each command's workflow, and what prints its outcome. They bring NumPy, which --help must not.
_PARTS = {
    "demo": ("workflows.demo:fit_demo", "cli.results:show_study"),
    "fit": ("workflows.fit:fit", "cli.results:show_study"),
    "evaluate": ("workflows.evaluate:evaluate", "cli.results:show_evaluation"),
    "drift": ("workflows.drift:drift", "cli.drift:show_drift"),
    "refit": ("workflows.refit:refit", "cli.results:show_study"),
    "compare": ("workflows.compare:compare", "cli.routine:show_comparison"),
    "effects": ("workflows.effects:effects", "cli.effects:show_effects"),
    "forecast": ("workflows.forecast:forecast", "cli.forecast:show_forecast"),
    "explore": ("workflows.explore:explore", "cli.unsupervised_results:show_exploration"),
    "cluster": ("workflows.cluster:cluster", "cli.unsupervised_results:show_clustering"),
    "reduce": ("workflows.reduce:reduce", "cli.unsupervised_results:show_reduction"),
}


@contextmanager
def importing() -> Iterator[None]:
    """Spare the garbage collector the modules, which live to the end of the process."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def run(command: str, *, out: Path | None, quiet: bool, force: bool, **options: Any) -> None:
    """Check that the results can be written, do the work, save it, and only then print it.

    The workflow takes the `options` that were given, under the same names.
    """
    with importing():
        from tenfold.tables.writing import MODEL_FILE, claimed_folder, results_folder, unused_folder

    options |= options.pop("reading", {})
    given = {name: value for name, value in options.items() if value is not None}
    data, maker = (Path("demo"), "fit") if command == "demo" else (given["data"], command)
    model = given.get("model")
    inputs = [given.get("data"), given.get("test"), given.get("future")]
    inputs += [model, model and model / MODEL_FILE]
    name = f"{Path(re.sub(r'[.](gz|bz2|xz|zip)$', '', source_name(data))).stem}-{maker}"
    folder = results_folder(
        out or unused_folder(name),
        "fit" if maker == "refit" else maker,
        force,
        inputs=inputs,
        writes_rows=not given.get("shareable"),
    )
    with console.showing_progress(quiet) as progress:
        with importing():
            workflow, show = (resolve_name(f"tenfold.{part}") for part in _PARTS[command])
        outcome = workflow(progress=progress, **given)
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
