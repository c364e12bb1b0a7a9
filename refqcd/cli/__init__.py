"""The command `refqcd`. Exit status 0: all is well; 1: a comparison failed; 2: the request cannot be used."""

import importlib.metadata
import signal
import sys
from typing import Annotated

import typer

from refqcd_backends import RefqcdError

from ..io import VerificationError
from . import bench, check, compare, convert, evaluate, export, fix, flow, info, listing, measure, smear, validate
from .cluster import with_cluster_options
from .streams import forgiving_streams

app = typer.Typer(
    help="The reference that lattice-QCD programmers check their kernels against.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("list")(listing.command)
for _module in (validate, evaluate, export, check, compare, info, convert, smear, flow, fix, measure, bench):
    app.command(_module.__name__.rpartition(".")[2])(with_cluster_options(_module.command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"refqcd {importlib.metadata.version('refqcd')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    """Run a command. What the user can mend ends in a message, not a traceback."""
    # Unwinding lets a command that is told to stop remove its partial files and end its workers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with forgiving_streams():
        try:
            app(prog_name="refqcd")
        except (RefqcdError, OSError, MemoryError) as error:
            print(f"refqcd: error: {str(error) or 'out of memory'}", file=sys.stderr)
            sys.exit(1 if isinstance(error, VerificationError) else 2)
