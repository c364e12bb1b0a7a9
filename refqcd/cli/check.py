"""`refqcd check`."""

import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from ..validation.checking.several_folders import joint_report
from ..validation.checking.user_folder import check_folder
from ..validation.reports.report import Report
from ..validation.reports.terminal import print_check
from .assignments import GaugeOption, RanksOption, assignments, gauge_links
from .common import BackendOption, HtmlOption, JsonOption, JunitOption, OnlyOption, console, finish, progress_display
from .destinations import check_reports
from .gauge_files import ColoursOption, ExtentsOption, NoVerifyOption
from .user_entries import LoadOption

PrecisionOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="double, single, half, fixed16 or quda-half, if not as stored.")
]
ToleranceOption = Annotated[float | None, typer.Option(help="The largest error that passes.")]


def command(
    folders: Annotated[list[Path], typer.Argument(help="Case folders, each with its manifest.json and your outputs.")],
    backend: BackendOption = "numpy",
    only: OnlyOption = None,
    precision: PrecisionOption = None,
    tolerance: ToleranceOption = None,
    ranks: RanksOption = None,
    override: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PART=VALUE", help="Change a part of the formulas, or of the outputs' layout. Repeatable."
        ),
    ] = None,
    gauge: GaugeOption = None,
    extents: ExtentsOption = None,
    colours: ColoursOption = None,
    no_verify: NoVerifyOption = False,
    skip_missing: Annotated[bool, typer.Option("--skip-missing", help="Skip cases that have no output.")] = False,
    newer_than: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Refuse outputs that are older than this file, such as your program."),
    ] = None,
    load: LoadOption = None,
    json: JsonOption = None,
    junit: JunitOption = None,
    html: HtmlOption = None,
) -> None:
    """Check your code's outputs against refqcd, and explain each difference."""
    check_reports(json, junit, html)
    parts, links = assignments("--override", override, ranks=ranks), gauge_links(gauge, extents, no_verify, colours)

    def check(folder: Path) -> Report:
        with progress_display("checking") as progress:
            return check_folder(
                folder,
                backend=backend,
                only=only or (),
                precision=precision,
                tolerance=tolerance,
                override=parts,
                gauge=links,
                skip_missing=skip_missing,
                newer_than=newer_than,
                progress=progress,
            )

    report = joint_report(folders, check)
    flags = [f"--load={path}" for path in load or ()]
    if gauge:
        flags += ["--gauge", str(gauge), *["--no-verify"] * no_verify, *(["--extents", extents] if extents else [])]
        flags += ["--colours", str(colours)] if colours else []
    results = tuple(replace(r, replay=f"{r.replay} {shlex.join(flags)}".rstrip()) for r in report.results)
    print_and_finish(replace(report, results=results), json=json, junit=junit, html=html)


def print_and_finish(report: Report, *, json: Path | None, junit: Path | None, html: Path | None) -> NoReturn:
    """Print a report on someone's outputs, write its files, and exit with its status."""
    print_check(report, console())
    for message in dict.fromkeys(result.message for result in report.errors):
        print(f"refqcd: error: {message}", file=sys.stderr)
    finish(report, json=json, junit=junit, html=html)
