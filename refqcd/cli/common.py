"""Options and displays that the commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from refqcd_backends import BACKENDS, SLAB_PROGRESS, setting

from ..conventions.named import SELECTABLE
from ..validation.reports.report import Report
from .completion import backend_names, convention_names

_BACKEND_HELP = f"One of {', '.join(BACKENDS)}."
_LOGGED_STEPS = 10


def output_option(flag: str, description: str) -> typer.models.OptionInfo:
    """Make an option that names a file to write."""
    option: typer.models.OptionInfo = typer.Option(flag, metavar="FILE", help=description)
    return option


BackendOption = Annotated[
    str, typer.Option("--backend", metavar="NAME", help=_BACKEND_HELP, autocompletion=backend_names)
]
BackendsOption = Annotated[
    list[str] | None,
    typer.Option("--backend", metavar="NAME", help=f"{_BACKEND_HELP} Repeatable.", autocompletion=backend_names),
]
ConventionOption = Annotated[
    str | None, typer.Option(metavar="NAME", help=f"One of {', '.join(SELECTABLE)}.", autocompletion=convention_names)
]
OnlyOption = Annotated[
    list[str] | None, typer.Option("--only", metavar="PATTERN", help="A glob on family or case name. Repeatable.")
]
JsonOption = Annotated[Path | None, output_option("--json", "Write the results as JSON.")]
JunitOption = Annotated[Path | None, output_option("--junit", "Write the results as JUnit XML, for CI.")]
HtmlOption = Annotated[Path | None, output_option("--html", "Write one self-contained page, with error maps.")]


def finish(report: Report, *, json: Path | None, junit: Path | None, html: Path | None) -> NoReturn:
    """Write the reports that were asked for, and exit with the status of the comparisons."""
    for path, write in ((json, report.write_json), (junit, report.write_junit), (html, report.write_html)):
        if path:
            write(path)
    raise typer.Exit(2 if report.errors else 0 if report.passed else 1)


def console() -> Console:
    """Return a console that prints users' text as it is, and that does not squeeze tables in a log."""
    width = None if Console().is_terminal else 120
    return Console(markup=False, highlight=False, emoji=False, width=width)


@contextmanager
def progress_display(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show progress on standard error: a bar on a terminal, and a few lines in a log.

    While large fields are streamed, a second bar follows each pass over their slabs.
    """
    errors = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    logged = 0
    # Lines that are printed meanwhile go above the bar, unless they are meant for a file or a pipe.
    shared = Console().is_terminal
    with Progress(
        *columns, console=errors, transient=True, disable=not errors.is_terminal, redirect_stdout=shared
    ) as bar:
        task = bar.add_task(description, total=None)

        def update(done: int, total: int) -> None:
            nonlocal logged
            bar.update(task, completed=done, total=total)
            if not errors.is_terminal and total > _LOGGED_STEPS and done * _LOGGED_STEPS // total > logged:
                logged = done * _LOGGED_STEPS // total
                errors.print(f"{description}: {done}/{total}", highlight=False)

        slabs, passes = bar.add_task("", visible=False), 1

        def update_pass(done: int, total: int) -> None:
            nonlocal passes
            if done == 1:
                bar.reset(slabs, description=f"pass {passes} over the slabs", total=total, visible=True)
                passes += 1
            bar.update(slabs, completed=done, total=total, visible=done < total)

        with setting(SLAB_PROGRESS, update_pass if errors.is_terminal else None):
            yield update
