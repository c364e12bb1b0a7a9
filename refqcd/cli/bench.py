"""`refqcd bench`."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from ..benchmark import Timing, bench
from .backends import fastest_backend
from .common import BackendsOption, JsonOption, OnlyOption, console, progress_display
from .destinations import check_reports
from .gauge_files import parse_extents
from .outputs import Row, print_table, write_json
from .plots import PlotOption, check_plot, plot_bars


def command(
    backend: BackendsOption = None,
    only: OnlyOption = None,
    extents: Annotated[
        str | None, typer.Option(metavar="XxYxZxT", help="The lattice. By default each case's own.")
    ] = None,
    ls: Annotated[int | None, typer.Option(min=1, help="The fifth dimension. By default 16.")] = None,
    precision: Annotated[str | None, typer.Option(metavar="single|double", help="By default each case's own.")] = None,
    json: JsonOption = None,
    plot: PlotOption = None,
) -> None:
    """Time kernels, each after a check against its eager result. By default on the fastest backend."""
    check_reports(json, plot)
    check_plot(plot)
    with progress_display("timing") as progress:
        timings = bench(
            backends=backend or [fastest_backend()],
            only=only or (),
            extents=parse_extents(extents),
            ls=ls,
            precision=precision and precision.strip().lower(),
            progress=progress,
        )
    for name in dict.fromkeys(timing.backend for timing in timings):
        _print_timings([timing for timing in timings if timing.backend == name])
    write_json(json, {"results": [dataclasses.asdict(timing) for timing in timings]})
    if plot:
        _plot(plot, timings)
    raise typer.Exit(0 if all(timing.seconds for timing in timings) else 1)


def _lattice(timing: Timing) -> str:
    """Write a lattice as 24⁴×16 or as 8×8×8×16."""
    cube = len(set(timing.extents)) == 1
    extents = f"{timing.extents[0]}⁴" if cube else "×".join(map(str, timing.extents))
    return f"{extents}×{timing.ls}" if timing.ls else extents


def _row(timing: Timing) -> Row:
    row = {"case": timing.case, "lattice": _lattice(timing), "precision": timing.precision}
    figures = {
        "µs": (timing.seconds and timing.seconds * 1e6, ".0f"),
        "Gflop/s": (timing.gflops, ".1f"),
        "GB/s": (timing.gigabytes_per_second, ".1f"),
        "/ copy": (timing.copy_fraction, ".2f"),
        "/ QUDA": (timing.quda_ratio, ".2f"),
    }
    return row | {name: "" if value is None else format(value, style) for name, (value, style) in figures.items()}


def _print_timings(timings: Sequence[Timing]) -> None:
    rows = [_row(timing) for timing in timings]
    copies = [t.gigabytes_per_second / t.copy_fraction for t in timings if t.gigabytes_per_second and t.copy_fraction]
    console().print(timings[0].backend + (f"; a copy moves {copies[0]:.1f} GB/s" if copies else ""))
    print_table([{name: row[name] for name in row if any(other[name] for other in rows)} for row in rows], digits=3)
    for timing in timings:
        if timing.seconds is None:
            console().print(
                f"FAIL {timing.case} ({timing.precision}) differs from the eager result by {timing.error:.1e}, "
                f"more than {timing.tolerance:g}, and was not timed"
            )


def _plot(path: Path, timings: Sequence[Timing]) -> None:
    against_quda = any(timing.quda_ratio for timing in timings)
    several = len({timing.backend for timing in timings}) > 1
    bars = {
        f"{t.case} {_lattice(t)} {t.precision}" + (f" on {t.backend}" if several else ""): value
        for t in timings
        if (value := t.quda_ratio if against_quda else t.copy_fraction)
    }
    plot_bars(path, bars, "time / QUDA's best time, on an H100" if against_quda else "bandwidth / that of a copy")
