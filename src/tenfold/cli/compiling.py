"""The command that prepares an installation."""

from tenfold.cli import console
from tenfold.cli.options import Jobs, Quiet
from tenfold.runtime.errors import InputError


def compile_kernels(*, jobs: Jobs = None, quiet: Quiet = False) -> None:
    """Compile all the learners now, so that no later run waits.

    Run it in a Dockerfile after the install, or as the owner of a shared install.
    """
    from tenfold.report.page import compile_templates
    from tenfold.runtime.kernel_cache import writable_folder
    from tenfold.workflows import compiling

    if (folder := writable_folder("tenfold")) is None:
        raise InputError(
            "There is nowhere to keep compiled code. Set NUMBA_CACHE_DIR to a folder that you can "
            "write to, here and for later runs."
        )
    with console.showing_progress(quiet) as progress:
        compiling.compile_kernels(jobs, progress)
        compile_templates()
    if not quiet:
        console.say(f"The compiled code is in {folder}.")
