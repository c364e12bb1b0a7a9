"""`refqcd compare`."""

from pathlib import Path
from typing import Annotated

import typer

from ..conventions.named import NATIVE, get_convention
from ..lattice.kinds import DECLARABLE_KINDS
from ..parameters import read_as, whole_numbers
from ..validation.checking.baselines import compare_folders
from ..validation.checking.several_folders import joint_report
from .assignments import assignments
from .check import PrecisionOption, ToleranceOption, print_and_finish
from .common import HtmlOption, JsonOption, JunitOption, OnlyOption
from .destinations import check_reports
from .gauge_files import parse_extents
from .user_entries import LoadOption

_BARE = "Files without a manifest"


def command(
    folder: Annotated[Path, typer.Argument(help="A folder of outputs.")],
    baseline: Annotated[Path, typer.Argument(help="The folder that it should agree with.")],
    only: OnlyOption = None,
    precision: PrecisionOption = None,
    tolerance: ToleranceOption = None,
    kind: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"One of {', '.join(DECLARABLE_KINDS)}.", rich_help_panel=_BARE)
    ] = None,
    convention: Annotated[str | None, typer.Option(metavar="NAME", help="Their layout.", rich_help_panel=_BARE)] = None,
    override: Annotated[
        list[str] | None,
        typer.Option(metavar="PART=VALUE", help="Change a part of the layout. Repeatable.", rich_help_panel=_BARE),
    ] = None,
    extents: Annotated[str | None, typer.Option(metavar="XxYxZxT", help="The lattice.", rich_help_panel=_BARE)] = None,
    ls: Annotated[int | None, typer.Option(min=1, help="The fifth dimension's length.", rich_help_panel=_BARE)] = None,
    parity: Annotated[str | None, typer.Option(help="even or odd, if they have one.", rich_help_panel=_BARE)] = None,
    raw_type: Annotated[
        str | None, typer.Option(metavar="TYPE", help="That of .bin files, such as float32.", rich_help_panel=_BARE)
    ] = None,
    rhs: Annotated[int | None, typer.Option(min=1, help="Their right-hand sides.", rich_help_panel=_BARE)] = None,
    colours: Annotated[
        int | None, typer.Option("--colours", "--colors", metavar="N", help="Their SU(N).", rich_help_panel=_BARE)
    ] = None,
    representation: Annotated[
        str | None, typer.Option(metavar="NAME", help="Their fermions' representation.", rich_help_panel=_BARE)
    ] = None,
    ranks: Annotated[str | None, typer.Option(metavar="X,Y,Z,T", help="The rank grid.", rich_help_panel=_BARE)] = None,
    load: LoadOption = None,
    json: JsonOption = None,
    junit: JunitOption = None,
    html: HtmlOption = None,
) -> None:
    """Compare two folders of outputs with no reference, as of two builds, and locate each difference."""
    check_reports(json, junit, html)
    parts = assignments("--override", override)
    layout = get_convention(convention or NATIVE, **parts) if convention or parts else None
    described = {"kind": kind, "convention": layout, "extents": parse_extents(extents), "ls": ls, "parity": parity}
    described |= {"rhs": rhs, "ranks": ranks and read_as(whole_numbers(4, 1), "--ranks", ranks)}
    described |= {"colours": colours, "representation": representation}
    report = joint_report(
        [folder],
        lambda own: compare_folders(
            own, baseline, only=only or (), precision=precision, tolerance=tolerance, raw_type=raw_type, **described
        ),
    )
    print_and_finish(report, json=json, junit=junit, html=html)
