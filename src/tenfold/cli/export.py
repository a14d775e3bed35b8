"""The command that hands a model over to other programs."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tenfold.cli import console
from tenfold.cli.options import Force, Quiet, SavedModel
from tenfold.runtime.wording import quoted

if TYPE_CHECKING:
    from tenfold.columns.kind import Column


def export(
    model: SavedModel,
    *,
    out: Annotated[Path, Option(help="The .onnx file to write.", metavar="FILE")],
    with_rows: Annotated[
        bool,
        Option(
            "--with-rows",
            help="Allow a model that holds training rows, which anyone could then read.",
        ),
    ] = False,
    quiet: Quiet = False,
    force: Force = False,
) -> None:
    """Write a saved model as an ONNX graph, which runs without Tenfold.

    Example: `tenfold export churn --out churn.onnx`
    """
    from tenfold.inference.model import load
    from tenfold.tables.writing import MODEL_FILE, check_file

    check_file(out, force, inputs=[model, model / MODEL_FILE])
    loaded = load(model)
    loaded.to_onnx(out, with_rows=with_rows, force=force)
    if not quiet:
        console.say(f"Saved in {out}.")
        _show_conversions(loaded.columns)


def _show_conversions(columns: Sequence["Column"]) -> None:
    """Name the inputs that the caller must turn into plain numbers."""
    from tenfold.columns.amount import Amount
    from tenfold.inference.onnx.columns import meaning

    for column in columns:
        if isinstance(column, Amount) and meaning(column) != "a number":
            console.say(f"Give {quoted(column.name)} as {meaning(column)}.")
