"""`refqcd fix`."""

import math
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from refqcd_backends import Array, FieldError, ParameterError, RefqcdError

from ..files import real_path
from ..gauge import fix_gauge, gauge_condition
from ..gauge.fixing import GAUGES, METHODS, tuning
from ..io.format import StoredField
from ..io.npy import NPY
from ..io.reading import open_gauge, read_links
from ..io.writing import Target, gauge_target
from ..parameters import find_name, positive_number
from .backends import FastestBackendOption, running_on
from .common import JsonOption, output_option, progress_display
from .destinations import check_results
from .gauge_files import (
    ByteOrderOption,
    ColoursOption,
    DestinationArgument,
    ExtentsOption,
    FormatOption,
    NoVerifyOption,
    OverwriteOption,
    PrecisionOption,
    RowsOption,
    SourceArgument,
    open_links,
    print_written,
)
from .outputs import CsvOption, Row, computed, print_pairs, print_table, print_warning, write_csv, write_json
from .time_boundaries import Configuration, load_configuration


def command(
    file: SourceArgument,
    out: DestinationArgument,
    gauge: Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(GAUGES)}.")] = "landau",
    method: Annotated[
        str, typer.Option(metavar="NAME", help="overrelaxation, or steepest descent: fourier (accelerated) or descent.")
    ] = "overrelaxation",
    tolerance: Annotated[float, typer.Option(help="The θ to reach; in Coulomb gauge, on every time slice.")] = 1e-12,
    max_steps: Annotated[int, typer.Option(min=1, metavar="N", help="Fail after this many steps.")] = 10_000,
    omega: Annotated[float | None, typer.Option(help="For overrelaxation (1.7).")] = None,
    alpha: Annotated[float | None, typer.Option(help="For fourier and descent (0.08).")] = None,
    transform: Annotated[Path | None, output_option("--transform", "Write g(x) as .npy, [t, z, y, x, N, N].")] = None,
    format: FormatOption = None,
    precision: PrecisionOption = None,
    rows: RowsOption = None,
    byte_order: ByteOrderOption = None,
    overwrite: OverwriteOption = False,
    extents: ExtentsOption = None,
    colours: ColoursOption = None,
    no_verify: NoVerifyOption = False,
    backend: FastestBackendOption = None,
    json: JsonOption = None,
    csv: CsvOption = None,
) -> None:
    """Fix a gauge file to Landau or Coulomb gauge. If OUT's suffix names no format, it gets that of FILE."""
    gauge, method = find_name("gauge", gauge, GAUGES), find_name("method", method, METHODS)
    tuned = {METHODS[method].parameter: tuning(method, alpha=alpha, omega=omega)}
    if positive_number("--tolerance", tolerance) >= 1:
        raise ParameterError(f"--tolerance must lie between 0 and 1, not {tolerance}")
    check_results(json, csv, overwrite=overwrite, links=out)
    stored = open_links(file, extents, colours)
    target = gauge_target(
        out, stored, format=format, precision=precision, rows=rows, byte_order=byte_order, overwrite=overwrite
    )
    g_target = transform and _transform_target(transform, stored, [file, out, json, csv], overwrite)
    with running_on(backend) as chosen:
        field = load_configuration(stored, no_verify, chosen, None, takes_sf=False)
        before = _means("before", field, gauge)
        if not math.isfinite(before["theta"]):
            raise FieldError(f"the links of {file} hold a NaN or an infinity")
        with progress_display("fixing, % of the digits of θ") as progress:

            def report(_steps: int, theta: float) -> None:
                if 0 < theta <= 1:
                    progress(min(int(100 * math.log(theta, tolerance)), 100), 100)

            found = fix_gauge(
                field.links, gauge, method=method, tolerance=tolerance, max_steps=max_steps, progress=report, **tuned
            )
        field._replace(links=found.links).write(target)
        if g_target:
            g_target.write(found.transform)
        results = [before, _means("after", field._replace(links=read_links(open_gauge(out), chosen)), gauge)]
    if results[-1]["theta"] > tolerance:
        print_warning(f"rounding the links for {out} has raised θ from {found.theta:.1e} to {results[-1]['theta']:.1e}")
    settings = {"gauge": gauge, "method": method, **tuned, "tolerance": tolerance, "steps": found.steps}
    settings |= field.settings
    write_json(json, {"format": 1, "extents": stored.payload.extents, **settings, "results": results})
    write_csv(csv, results)
    print_pairs(settings)
    print_table(results, digits=10)
    print_written(out)


def _transform_target(path: Path, links: StoredField, others: list[Path | None], overwrite: bool) -> Target:
    if real_path(path) in [real_path(other) for other in others if other]:
        raise RefqcdError(f"{path} is named for --transform and for another file")
    return Target(NPY, NPY.payload(path.absolute(), 0, links.payload.shape[1:], np.dtype(np.complex128)), overwrite)


def _means(stage: str, field: Configuration, gauge: str) -> Row:
    means = field.means()
    values: dict[str, Array] = {name: means[name] for name in ("plaquette", "link_trace")}
    found = computed(values | {"theta": gauge_condition(field.links, GAUGES[gauge])})
    return {"links": stage, **found, "theta": float(np.max(found["theta"]))}
