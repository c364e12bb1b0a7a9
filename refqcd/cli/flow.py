"""`refqcd flow`."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from refqcd_backends import Array, ParameterError

from .. import gauge
from ..io.writing import gauge_target
from ..parameters import find_name, positive_number
from .backends import FastestBackendOption, running_on
from .common import JsonOption, output_option, progress_display
from .gauge_files import (
    ExtentsOption,
    NoVerifyOption,
    OverwriteOption,
    SourceArgument,
    load_links,
    open_su3,
    print_written,
)
from .outputs import CsvOption, Row, check_outputs, computed, print_pairs, print_table, write_csv, write_json
from .plots import PlotOption, check_plot, plot_flow

_RECTANGLE_WEIGHTS = {"wilson": 0.0, "symanzik": gauge.SYMANZIK_C1}
_MOST_STEPS = 1_000_000
_POINTS_PAST_A_SCALE = 3
"""The interpolation of a crossing uses points on both sides."""


def command(
    file: SourceArgument,
    time: Annotated[
        float | None,
        typer.Option(help="The last flow time. By default, until t0 and w0 are found or sqrt(8t) is half the lattice."),
    ] = None,
    step: Annotated[float, typer.Option(help="The step in flow time.")] = 0.02,
    every: Annotated[int, typer.Option(min=1, metavar="N", help="Measure after every N steps.")] = 1,
    action: Annotated[str, typer.Option(metavar="NAME", help="The flow's action: wilson or symanzik.")] = "wilson",
    reference: Annotated[float, typer.Option(help="The value that defines t0 and w0.")] = 0.3,
    out: Annotated[Path | None, output_option("--out", "Write the flowed links, in the format of the suffix.")] = None,
    overwrite: OverwriteOption = False,
    extents: ExtentsOption = None,
    no_verify: NoVerifyOption = False,
    backend: FastestBackendOption = None,
    json: JsonOption = None,
    csv: CsvOption = None,
    plot: PlotOption = None,
) -> None:
    """Run the gradient flow: energy density and topological charge against flow time, and the scales t0 and w0."""
    action = find_name("flow action", action, _RECTANGLE_WEIGHTS)
    for flag, value in (("--time", time), ("--step", step), ("--reference", reference)):
        if value is not None:
            positive_number(flag, value)
    check_outputs(json, csv, plot, overwrite=overwrite, links=out)
    check_plot(plot)
    stored = open_su3(file, extents)
    target = gauge_target(out, stored, overwrite=overwrite) if out else None
    steps = _count_steps(time, step, min(stored.payload.extents))
    rows: list[Row] = []
    with running_on(backend) as chosen:
        flow = gauge.flow_steps(
            load_links(file, extents, no_verify, chosen), step, steps=steps, c1=_RECTANGLE_WEIGHTS[action]
        )
        with progress_display("flowing") as progress:
            for number, (now, links) in enumerate(flow):
                progress(number, steps)
                if number % every == 0 or number == steps:
                    rows.append(_measure(now, links))
                    if time is None and _is_past_both_scales(rows, reference):
                        break
        if target:
            with progress_display("writing") as progress:
                target.write(links, progress)
    (t0, t0_text), (w0, w0_text) = (_scale(find, rows, reference) for find in (gauge.scale_t0, gauge.scale_w0))
    settings = {"extents": stored.payload.extents, "action": action, "step": step, "reference": reference}
    write_json(json, {"format": 1, **settings, "t0": t0, "w0": w0, "results": rows})
    write_csv(csv, rows)
    print_table([_shown(row) for row in rows], digits=7)
    print_pairs({"t0/a²": t0_text, "w0/a": w0_text})
    if plot:
        plot_flow(plot, f"{action.capitalize()} flow of {file.name}", rows, reference, t0, w0)
    if out:
        print_written(out)


def _count_steps(time: float | None, step: float, shortest_extent: int) -> int:
    steps = (time or shortest_extent**2 / 32) / step
    if steps > _MOST_STEPS:
        raise ParameterError(f"this flow takes {steps:.3g} steps, and the limit is {_MOST_STEPS}; raise --step")
    if time is not None and not math.isclose(steps, round(steps)):
        raise ParameterError(f"--time {time:g} is not a whole number of steps of {step:g}; change it, or --step")
    return max(1, round(steps))


def _measure(time: float, links: Array) -> Row:
    found = computed(
        {
            "plaquette": gauge.plaquette(links),
            "energy_plaquette": gauge.plaquette_energy_density(links),
            "energy_spatial": gauge.energy_density(links, "spatial", traceless=True),
            "energy_temporal": gauge.energy_density(links, "temporal", traceless=True),
            "topological_charge": gauge.topological_charge(links, traceless=True),
        }
    )
    energy = found["energy_spatial"] + found["energy_temporal"]
    return {"time": float(f"{time:.12g}"), "energy": energy, "t2e": time**2 * energy, **found}


def _shown(row: Row) -> Row:
    names = {"t": "time", "plaquette": "plaquette", "E": "energy", "t²E": "t2e", "Q": "topological_charge"}
    return {heading: row[name] for heading, name in names.items()}


def _is_past_both_scales(rows: Sequence[Row], reference: float) -> bool:
    if len(rows) < _POINTS_PAST_A_SCALE + 2:
        return False
    first, second = rows[-_POINTS_PAST_A_SCALE - 2 : -_POINTS_PAST_A_SCALE]
    slope = (second["t2e"] - first["t2e"]) / (second["time"] - first["time"])
    return bool(min(second["t2e"], second["time"] * slope) >= reference)


def _scale(find: Callable[..., float], rows: Sequence[Row], reference: float) -> tuple[float | None, str]:
    """Return a scale and its text, or None and the reason."""
    try:
        value = find([row["time"] for row in rows], [row["energy"] for row in rows], reference=reference)
    except ParameterError as error:
        return None, f"not found: {error}"
    return value, f"{value:.7g}"
