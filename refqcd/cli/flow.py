"""`refqcd flow`."""

import math
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from refqcd_backends import FieldError, ParameterError, lattice_extents

from .. import gauge
from ..gauge.clover import energy_by_site
from ..gauge.flow import check_stable, largest_stable_step
from ..io.writing import gauge_target
from ..parameters import find_name, positive_number
from .backends import FastestBackendOption, running_on
from .common import JsonOption, output_option, progress_display
from .destinations import check_results
from .flow_checkpoint import Checkpoint
from .gauge_files import (
    ColoursOption,
    ExtentsOption,
    NoVerifyOption,
    OverwriteOption,
    SourceArgument,
    open_links,
    print_written,
)
from .outputs import CsvOption, Row, append_csv, computed, print_line, print_pairs, print_warning, write_csv, write_json
from .plots import PlotOption, check_plot, plot_flow
from .time_boundaries import Configuration, PhiPrimeOption, load_configuration, parse_phi_prime, slice_sums

_RECTANGLE_WEIGHTS = {"wilson": 0.0, "symanzik": gauge.SYMANZIK_C1}
_MOST_STEPS = 1_000_000
_POINTS_PAST_A_SCALE = 3
"""The interpolation of a crossing uses points on both sides."""
_COLUMNS = {"t": "time", "plaquette": "plaquette", "E": "energy", "t²E": "t2e", "Q": "topological_charge"}
_DIGITS = 7
_NEARLY_UNSTABLE = 2 / 3
"""Beyond this part of the largest stable step, a larger step damps the shortest waves less."""
_LARGEST_PLAQUETTE = 1 + 1e-4
"""That of unitary links is at most 1. Links that were stored in single precision are nearly unitary."""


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
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the flow here as it goes, and continue from what is here.")
    ] = None,
    save_every: Annotated[int, typer.Option(min=1, metavar="N", help="Save the checkpoint after every N steps.")] = 25,
    phi_prime: PhiPrimeOption = None,
    margin: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="With time boundaries, t0 and w0 use the slices at least N from them. By default Lt/4.",
        ),
    ] = None,
    overwrite: OverwriteOption = False,
    extents: ExtentsOption = None,
    colours: ColoursOption = None,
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
    c1, stored = _RECTANGLE_WEIGHTS[action], open_links(file, extents, colours)
    steps = _count_steps(time, step, min(stored.payload.extents))
    _check_step(step, c1, steps)
    angles = parse_phi_prime(phi_prime)
    identity = {"action": action, "step": step, "every": every, "phi-prime": angles and list(angles), "margin": margin}
    saved = checkpoint and Checkpoint.open(checkpoint, file, identity)
    if saved:
        saved.check_apart([json, csv, plot, out])
    first, rows = (saved.number, list(saved.rows)) if saved else (0, [])
    if first > steps:
        raise ParameterError(f"{checkpoint} is at the flow time {first * step:g}; give at least that as --time")
    check_results(json, csv, plot, overwrite=overwrite, links=out, resumed=saved.outputs if saved else ())
    check_plot(plot)
    target = gauge_target(out, stored, overwrite=overwrite) if out else None
    with running_on(backend) as chosen:
        # The file of a flow that continues has been verified, and still tells the boundary.
        field = load_configuration(stored, no_verify or first > 0, chosen, angles)
        field = field._replace(links=saved.links(chosen)) if saved and first else field
        centre = _central_slices(field, margin)
        if saved:
            saved.claim([json, csv, plot])
        if first:
            print(f"refqcd: continuing from the flow time {first * step:g} in {checkpoint}", file=sys.stderr)
        # The last row of an earlier run need not be on the grid of --every, and the row of `first` is measured again.
        rows = [row for row in rows if (number := round(row["time"] / step)) < first and number % every == 0]
        flow = enumerate(
            gauge.flow_steps(field.links, step, steps=steps - first, c1=c1, time_boundary=field.boundary), start=first
        )
        about = {**field.settings, "central_slices": [centre[0], centre[-1]]} if centre else {}
        if centre:
            print_pairs({**field.settings, "E and t²E": f"on the slices {centre[0]} to {centre[-1]}"})
        print_line(_COLUMNS, _DIGITS)
        for row in rows:
            _print_row(row)
        with progress_display("flowing") as progress:
            for number, (_, links) in flow:
                progress(number, steps)
                field = field._replace(links=links)
                is_last = number == steps
                if number % every == 0 or is_last:
                    rows.append(_measure(number * step, field, step, centre))
                    _print_row(rows[-1])
                    _extend_csv(csv, rows, is_new=number < first + every)
                    is_last |= time is None and _is_past_both_scales(
                        list(map(_central, rows[-_POINTS_PAST_A_SCALE - 2 :])), reference
                    )
                if saved and (is_last or number % save_every == 0):
                    saved.save(number, links, rows)
                if is_last:
                    break
        settings = {"extents": stored.payload.extents, "action": action, "step": step, "reference": reference}
        central = list(map(_central, rows))
        t0, w0 = _print_scales(central, reference)
        write_json(json, {"format": 1, **settings, **about, "t0": t0, "w0": w0, "results": rows})
        if plot:
            plot_flow(plot, f"{action.capitalize()} flow of {file.name}", central, reference, t0, w0)
        if target:
            field.write(target)
    if out:
        print_written(out)


def _count_steps(time: float | None, step: float, shortest_extent: int) -> int:
    steps = (time or shortest_extent**2 / 32) / step
    if steps > _MOST_STEPS:
        raise ParameterError(f"this flow takes {steps:.3g} steps, and the limit is {_MOST_STEPS}; raise --step")
    if time is not None and not math.isclose(steps, round(steps)):
        raise ParameterError(f"--time {time:g} is not a whole number of steps of {step:g}; change it, or --step")
    return max(1, round(steps))


def _check_step(step: float, c1: float, steps: int) -> None:
    check_stable(step, c1, steps)
    if step > _NEARLY_UNSTABLE * (limit := largest_stable_step(c1)):
        print_warning(
            f"a step size of {step:g} is close to {limit:.3g}, where the flow turns unstable, so short waves decay "
            "too slowly; compare with a smaller step"
        )


def _central_slices(field: Configuration, margin: int | None) -> range | None:
    """Choose the slices that are far enough from the boundaries to set the scale."""
    if field.boundary is None:
        if margin is not None:
            raise ParameterError("--margin is for open and SF boundaries, and these links are periodic")
        return None
    length = lattice_extents(field.links)[3]
    margin, last = margin or length // 4, length - 1 + field.boundary.ends_with_sf
    if 2 * margin > last:
        raise ParameterError(f"--margin {margin} leaves no slice between the boundaries t = 0 and t = {last}")
    return range(margin, last - margin + 1)


def _central(row: Row) -> Row:
    """Return a row with the energy of the central slices, if it has that, in place of the whole lattice's."""
    return {**row, **{name: row[f"{name}_central"] for name in ("energy", "t2e") if f"{name}_central" in row}}


def _measure(time: float, field: Configuration, step: float, centre: range | None) -> Row:
    links, own = field
    values = {
        "plaquette": gauge.plaquette(links, time_boundary=own),
        "energy_plaquette": gauge.plaquette_energy_density(links, time_boundary=own),
        "energy_spatial": gauge.energy_density(links, "spatial", traceless=True, time_boundary=own),
        "energy_temporal": gauge.energy_density(links, "temporal", traceless=True, time_boundary=own),
        "topological_charge": gauge.topological_charge(links, traceless=True, time_boundary=own),
    }
    found = computed(
        values | ({"slices": slice_sums(energy_by_site(links, traceless=True, time_boundary=own))} if centre else {})
    )
    if centre:
        sites = len(centre) * math.prod(lattice_extents(links)[:3])
        central = sum(found.pop("slices")[centre.start : centre.stop]) / sites
        found |= {"energy_central": central, "t2e_central": time**2 * central}
    if not (all(map(math.isfinite, found.values())) and abs(found["plaquette"]) <= _LARGEST_PLAQUETTE):
        raise FieldError(
            f"the plaquette is {found['plaquette']:.7g} at the flow time {time:g}, with a step size of {step:g}: "
            "the links are not finite or not unitary, and their flow is unstable"
        )
    energy = found["energy_spatial"] + found["energy_temporal"]
    return {"time": float(f"{time:.12g}"), "energy": energy, "t2e": time**2 * energy, **found}


def _print_row(row: Row) -> None:
    print_line((_central(row)[name] for name in _COLUMNS.values()), _DIGITS)


def _extend_csv(path: Path | None, rows: Sequence[Row], *, is_new: bool) -> None:
    """Write all rows when a run has measured its first, and from then on add each new one."""
    if is_new:
        write_csv(path, rows)
    else:
        append_csv(path, rows[-1])


def _print_scales(rows: Sequence[Row], reference: float) -> tuple[float | None, float | None]:
    """Print t0 and w0, or why they were not found, and return them."""
    (t0, t0_text), (w0, w0_text) = (_scale(find, rows, reference) for find in (gauge.scale_t0, gauge.scale_w0))
    print()
    print_pairs({"t0/a²": t0_text, "w0/a": w0_text})
    return t0, w0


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
