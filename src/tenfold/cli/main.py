"""The `tenfold` command: its subcommands, and how it ends."""

import io
import sys
from typing import Annotated

import typer

from tenfold.cli import console, drift, effects, export, predict, supervised, unsupervised
from tenfold.cli.flags import Flags
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import spelled_by
from tenfold.runtime.version import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(supervised.demo)
app.command()(supervised.fit)
app.command()(predict.predict)
app.command()(supervised.evaluate)
app.command()(drift.drift)
app.command()(effects.effects)
app.command()(export.export)
app.command()(unsupervised.explore)
app.command()(unsupervised.cluster)
app.command()(unsupervised.reduce)


def _print_version(asked: bool) -> None:
    if asked:
        console.say(f"tenfold {__version__}")
        raise typer.Exit


@app.callback()
def _tenfold(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Classical machine learning, from a raw file to a verdict, a report and a model."""
    context.with_resource(spelled_by(Flags()))


def main() -> None:
    """Exit with 0, with 2 for input that the user must correct, or with 130 for Ctrl-C."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    except InputError as error:
        console.say(f"Error: {error}", "red", console.err)
        sys.exit(2)
    except MemoryError:
        advice = "Try fewer rows, fewer --models or --effort quick."
        console.say(f"Error: there is not enough memory. {advice}", "red", console.err)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
