"""The `tenfold` command: its subcommands, and how it ends."""

import errno
import gc
import io
import signal
import sys
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from tenfold.cli import (
    compiling,
    console,
    drift,
    effects,
    export,
    forecast,
    predict,
    routine,
    supervised,
    unsupervised,
)
from tenfold.cli.flags import Flags
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import spelled_by
from tenfold.runtime.urls import without_secrets
from tenfold.runtime.version import __version__

_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": supervised.demo,
    "fit": supervised.fit,
    "predict": predict.predict,
    "evaluate": supervised.evaluate,
    "drift": drift.drift,
    "refit": routine.refit,
    "compare": routine.compare,
    "serve": routine.serve,
    "effects": effects.effects,
    "forecast": forecast.forecast,
    "export": export.export,
    "explore": unsupervised.explore,
    "cluster": unsupervised.cluster,
    "reduce": unsupervised.reduce,
    "compile": compiling.compile_kernels,
}


def _with_bare_flags(parameters: list[Any]) -> list[Any]:
    """Typer's help would show <bool> beside a flag, as if it took a value."""
    for parameter in parameters:
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            parameter.metavar = ""
    return parameters


class _Group(TyperGroup):
    # The type of the context is Click's or Typer's own, depending on the release.
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second value for an option that takes one. Typer would keep only the last."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            is_single = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            times = given.count(option)
            if is_single and times > 1:
                raise InputError(f"{option.opts[0]} is given {times} times. Give it once.")
        # Typer's own message about a word too many would show a URL's password.
        ctx.allow_extra_args = True
        if extra := super().parse_args(ctx, args):
            shown = " ".join(map(without_secrets, extra))
            raise InputError(f"There are too many arguments: {shown}. See --help.")
        return []


def _print_version(asked: bool) -> None:
    if asked:
        console.say(f"tenfold {__version__}")
        raise typer.Exit


def _tenfold(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Classical machine learning, from a raw file to a verdict, a report and a model."""
    context.with_resource(spelled_by(Flags()))


def _app_of(names: Iterable[str]) -> typer.Typer:
    built = typer.Typer(
        cls=_Group,
        callback=_tenfold,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    for name in names:
        built.command(name, cls=_Command)(_COMMANDS[name])
    return built


app = _app_of(_COMMANDS)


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
    # Typer would work through the options of every command, where one is wanted.
    named = _COMMANDS.keys() & sys.argv[1:2]
    try:
        try:
            (_app_of(named) if named else app)()
        finally:
            # The collector need not walk through the modules on the way out.
            gc.freeze()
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
