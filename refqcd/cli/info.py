"""`refqcd info`."""

import math
from dataclasses import asdict

import typer

from ..io import GaugeInfo, inspect_gauge
from ..io.format import lattice_name
from ..io.means import UNITARY
from ..io.verification import Comparison
from .backends import FastestBackendOption, running_on
from .common import JsonOption, console, progress_display
from .destinations import check_reports
from .gauge_files import ColoursOption, ExtentsOption, SourceArgument, parse_extents
from .outputs import CsvOption, Row, print_pairs, write_csv, write_json

_VERDICTS = {
    "ok": "agrees",
    "bad": "DISAGREES",
    "possible": "counts a slice that the file lacks, and is in the possible range",
    "not comparable": "counts a slice that the file lacks, and is not compared",
}


def command(
    file: SourceArgument,
    extents: ExtentsOption = None,
    colours: ColoursOption = None,
    backend: FastestBackendOption = None,
    json: JsonOption = None,
    csv: CsvOption = None,
) -> None:
    """Read a gauge file, and verify its checksum and all that its headers state about the links."""
    check_reports(json, csv)
    with running_on(backend) as chosen, progress_display("verifying") as progress:
        info = inspect_gauge(file, extents=parse_extents(extents), colours=colours, backend=chosen, progress=progress)
    write_json(json, asdict(info))
    write_csv(csv, [info_row(info)])
    _print(info)
    raise typer.Exit(1 if info.problems else 0)


def info_row(info: GaugeInfo) -> Row:
    """Flatten a file's description into one row."""
    return {
        **asdict(info),
        "extents": lattice_name(info.extents),
        "problems": "; ".join(info.problems),
        "comparisons": "; ".join(f"{found.source}: {_stated(found)}" for found in info.comparisons),
    }


def _stated(found: Comparison) -> str:
    stated = found.stated if isinstance(found.stated, str) else f"{found.stated:.14g}"
    return f"{found.quantity.replace('_', ' ')} {stated} {_VERDICTS[found.verdict]}"


def _with_header(value: float, stated: float | None) -> str:
    return f"{value:.14g}" + ("" if stated is None else f" (header: {stated:.14g})")


def _print(info: GaugeInfo) -> None:
    remark = " (these links are not unitary)" if info.unitarity_deviation > UNITARY else ""
    if info.boundaries.startswith("open in") and math.isclose(info.unitarity_deviation, 1):
        remark = " (the links across the open boundary are zero)"
    words = f" (header: {info.header_boundaries})" if info.header_boundaries else ""
    print_pairs(
        {
            "format": f"{info.format}, {info.precision}-bit {info.byte_order}-endian",
            "extents": f"{lattice_name(info.extents)} (x, y, z, t)",
            "links": f"SU({info.colours}), {info.rows} row{'s' * (info.rows > 1)} stored",
            "boundaries": info.boundaries + words,
            "checksum": info.checksum + (f" ({info.computed_checksum})" if info.checksum == "ok" else ""),
            "plaquette": _with_header(info.plaquette, info.header_plaquette),
            "  spatial": info.plaquette_spatial,
            "  temporal": info.plaquette_temporal,
            "link trace": _with_header(info.link_trace, info.header_link_trace),
            "max |UU† - 1|": f"{info.unitarity_deviation:.1e}{remark}",
        }
    )
    for found in info.comparisons:
        console().print(f"In {found.source}: {_stated(found)}", soft_wrap=True)
    for problem in info.problems:
        console().print(f"FAILED: {problem}", style="bold red", soft_wrap=True)
