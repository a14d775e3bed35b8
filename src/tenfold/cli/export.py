"""The command that hands a model over to other programs."""

from pathlib import Path
from typing import Annotated

from typer import Option

from tenfold.cli import console
from tenfold.cli.options import Force, Quiet, SavedModel


def export(
    model: SavedModel,
    *,
    out: Annotated[Path, Option(help="The .onnx file to write.", metavar="FILE")],
    with_rows: Annotated[
        bool, Option("--with-rows", help="Allow a model that holds training rows.")
    ] = False,
    quiet: Quiet = False,
    force: Force = False,
) -> None:
    """Write a saved model as an ONNX graph, which runs without Tenfold."""
    from tenfold.inference.model import MODEL_FILE, load
    from tenfold.tables.writing import check_file

    check_file(out, force, inputs=[model, model / MODEL_FILE])
    load(model).to_onnx(out, with_rows=with_rows, force=force)
    if not quiet:
        console.say(f"Saved in {out}.")
