"""The `efakit` command: a thin adapter, with no statistics of its own."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from efakit.core.errors import EfakitError, Remedy
from efakit.core.jit import on_compile


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command. A user's mistake ends in a message and a non-zero exit, not a traceback."""
    if arguments is None:
        # Imports make a great many objects that all live on: collecting among them, now or at
        # exit, would cost a fifth of a short run.
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
    from efakit.cli.commands import app

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a legacy code page may lack χ
    if sys.stderr.isatty():
        on_compile(
            lambda: print("Compiling for this machine; later runs skip this…", file=sys.stderr)
        )
    try:
        app(arguments, result_action="return_value")
        sys.stdout.flush()
    except EfakitError as error:
        from efakit.report.model import printable

        print("efakit:", "\n".join(map(printable, error.lines(Remedy.flag))), file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
