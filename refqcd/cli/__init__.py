"""The command `refqcd`. Exit status 0: all is well; 1: a comparison failed; 2: the request cannot be used."""

import importlib.metadata
import sys
from typing import Annotated

import typer

from refqcd_backends import RefqcdError

from . import bench, check, convert, evaluate, export, flow, info, measure, smear, validate

app = typer.Typer(
    help="The reference that lattice-QCD programmers check their kernels against.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("validate")(validate.command)
app.command("evaluate")(evaluate.command)
app.command("export")(export.command)
app.command("check")(check.command)
app.command("info")(info.command)
app.command("convert")(convert.command)
app.command("smear")(smear.command)
app.command("flow")(flow.command)
app.command("measure")(measure.command)
app.command("bench")(bench.command)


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
    try:
        app(prog_name="refqcd")
    except (RefqcdError, OSError, MemoryError) as error:
        print(f"refqcd: error: {str(error) or 'out of memory'}", file=sys.stderr)
        sys.exit(2)
