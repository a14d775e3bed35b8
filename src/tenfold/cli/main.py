"""The `tenfold` command: its subcommands, and how it ends."""

import errno
import gc
import signal
import sys
from collections.abc import Container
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
    help,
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

_COMMANDS: dict[str, dict[str, Any]] = {
    "Build a model and use it": {
        "demo": supervised.demo,
        "fit": supervised.fit,
        "predict": predict.predict,
    },
    "Answer other questions": {
        "forecast": forecast.forecast,
        "effects": effects.effects,
        "explore": unsupervised.explore,
        "cluster": unsupervised.cluster,
        "reduce": unsupervised.reduce,
    },
    "Keep a model up to date": {
        "drift": drift.drift,
        "evaluate": supervised.evaluate,
        "refit": routine.refit,
        "compare": routine.compare,
    },
    "Deploy a model": {
        "serve": routine.serve,
        "export": export.export,
        "compile": compiling.compile_kernels,
    },
}
_NAMES = {name for commands in _COMMANDS.values() for name in commands}


class _Group(TyperGroup):
    # The type of the context is Click's or Typer's own, depending on the release.
    def get_help(self, ctx: Any) -> str:
        listed = help.command_sections(self.commands) | help.sections(self)
        return help.page(self.get_usage(ctx), help.paragraphs(self), listed)


class _Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return help.usage(self)

    def get_help(self, ctx: Any) -> str:
        return help.page(self.get_usage(ctx), help.paragraphs(self), help.sections(self))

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
    """Classical machine learning, from a raw file to a verdict, a report and a model.

    Start with `tenfold demo`. Add --help to a command for its options.
    """
    context.with_resource(spelled_by(Flags()))


def _app_of(names: Container[str]) -> typer.Typer:
    built = typer.Typer(
        cls=_Group,
        callback=_tenfold,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for heading, commands in _COMMANDS.items():
        for name, command in commands.items():
            if name in names:
                built.command(name, cls=_Command, rich_help_panel=heading)(command)
    return built


app = _app_of(_NAMES)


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
    console.prepare_streams()
    # Typer would work through the options of every command, where one is wanted.
    named = _NAMES.intersection(sys.argv[1:2])
    try:
        try:
            # On Windows, Typer would expand the *, $ and % of a query or a password.
            (_app_of(named) if named else app)(windows_expand_args=False)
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
