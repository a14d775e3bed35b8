"""The `tenfold` command: its subcommands, and how it ends."""

import errno
import io
import signal
import sys
from copy import copy
from typing import Annotated

import typer

from tenfold.cli import (
    compiling,
    console,
    drift,
    effects,
    export,
    predict,
    supervised,
    unsupervised,
)
from tenfold.cli.flags import Flags
from tenfold.cli.startup import settle, start_light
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
app.command("compile")(compiling.compile_kernels)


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


def _fail(message: str) -> None:
    console.say(f"Error: {message}", "red", console.err)
    sys.exit(2)


def main() -> None:
    """Exit with 0, with 2 for what the user must correct, or with 128 plus a signal's number."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        # Unwinding, as for Ctrl-C, removes half-written results. What nohup ignores stays ignored.
        if number and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    chosen = copy(app)
    if sys.argv[1:] and not {"--help", "--version", "compile", "export"} & {*sys.argv[1:]}:
        start_light()
    if sys.argv[1:2] == ["predict"]:
        # Typer would work through the options of every command.
        chosen.registered_commands = [
            own for own in app.registered_commands if own.callback is predict.predict
        ]
    try:
        try:
            chosen()
        finally:
            settle()
            sys.stdout.flush()
    except InputError as error:
        _fail(str(error))
    except MemoryError:
        _fail("there is not enough memory. Try fewer rows, fewer --models or --effort quick.")
    except BrokenPipeError:
        console.discard_output()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        console.discard_output()
        _fail(f"the output is incomplete: {error.strerror}. Make room, or write somewhere else.")
    except KeyboardInterrupt:
        sys.exit(130)
