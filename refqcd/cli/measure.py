"""`refqcd measure`."""

import math
from typing import Annotated, Any

import typer

from refqcd_backends import Array, FieldError, ParameterError

from .. import gauge
from .backends import FastestBackendOption, running_on
from .common import JsonOption
from .destinations import check_results
from .gauge_files import (
    ExtentsOption,
    NoVerifyOption,
    OverwriteOption,
    SourceArgument,
    load_periodic_links,
    open_periodic,
    open_su3,
    parse_site,
)
from .outputs import CsvOption, computed, print_pairs, print_table, write_csv, write_json
from .pion import Pion, pion_actions
from .plots import PlotOption, check_plot, plot_pion


def _pion_option(description: str, *flags: str, **settings: Any) -> Any:
    return typer.Option(*flags, help=description, rich_help_panel="Pion correlator", **settings)


def command(
    file: SourceArgument,
    action: Annotated[
        str | None, _pion_option(f"Measure the pion with one of {', '.join(pion_actions())}.", metavar="NAME")
    ] = None,
    mass: Annotated[float | None, _pion_option("The bare quark mass.")] = None,
    param: Annotated[
        list[str] | None,
        _pion_option(
            "Another parameter of the action, such as csw=1.2, m5=1.8 or boundary=1,1,1,-1 (the default). Repeatable.",
            metavar="NAME=VALUE",
        ),
    ] = None,
    ls: Annotated[int | None, _pion_option("The length of the fifth dimension.", min=2)] = None,
    site: Annotated[str | None, _pion_option("Where the source is; by default the origin.", metavar="X,Y,Z,T")] = None,
    source_width: Annotated[float | None, _pion_option("Smear the source to this Gaussian width.")] = None,
    source_iterations: Annotated[int | None, _pion_option("The steps of that smearing.", min=1)] = None,
    tolerance: Annotated[float | None, _pion_option("The residual to reach; by default 1e-12.")] = None,
    plot: PlotOption = None,
    overwrite: OverwriteOption = False,
    extents: ExtentsOption = None,
    no_verify: NoVerifyOption = False,
    backend: FastestBackendOption = None,
    json: JsonOption = None,
    csv: CsvOption = None,
) -> None:
    """Measure a gauge file: loops, energy density and topological charge, and with --action a pion correlator."""
    if action is None and any(
        value is not None for value in (mass, param or None, ls, site, source_width, source_iterations, tolerance, plot)
    ):
        raise ParameterError(f"--plot and the pion's options need --action, one of {', '.join(pion_actions())}")
    check_results(json, csv, plot, overwrite=overwrite)
    check_plot(plot)
    lattice = (open_periodic if action is None else open_su3)(file, extents).payload.extents
    pion = None
    if action is not None:
        words = [*([] if mass is None else [f"mass={mass}"]), *(param or [])]
        origin = parse_site("--site", site or "0,0,0,0", "0,0,0,4")
        pion = Pion.from_options(action, words, ls, lattice, origin, source_width, source_iterations, tolerance)
    with running_on(backend) as chosen:
        links = load_periodic_links(file, extents, no_verify, chosen)
        observables = _observables(links)
        print_pairs(observables)
        if not all(map(math.isfinite, observables.values())):
            raise FieldError(f"the links of {file} hold a NaN or an infinity, or are far from unitary")
        found = pion.measure(links) if pion else None
    if pion and found:  # Printed first, so that a full disk cannot take the only copy.
        print_table(found["results"], digits=10)
        print_pairs({"pion": pion.label, "iterations": found["iterations"], "residual": f"{found['residual']:.1e}"})
    write_json(json, {"format": 1, "extents": lattice, **observables, "pion": found})
    rows = [{"quantity": name, "t": None, "value": value} for name, value in observables.items()]
    for name in ("correlator", "effective_mass"):
        rows += [{"quantity": name, "t": row["t"], "value": row[name]} for row in (found["results"] if found else [])]
    write_csv(csv, rows)
    if pion and found and plot:
        plot_pion(plot, f"Pion on {file.name}\n{pion.label}", found["results"])


def _observables(links: Array) -> dict[str, float]:
    found = computed(
        {
            "plaquette": gauge.plaquette(links),
            "plaquette_spatial": gauge.plaquette(links, "spatial"),
            "plaquette_temporal": gauge.plaquette(links, "temporal"),
            "rectangle": gauge.rectangle(links),
            "link_trace": gauge.link_trace(links),
            "energy": gauge.energy_density(links, traceless=True),
            "energy_plaquette": gauge.plaquette_energy_density(links),
            "topological_charge": gauge.topological_charge(links, traceless=True),
            **{f"polyakov_{axis}": gauge.polyakov_loop(links, mu) for mu, axis in enumerate("xyzt")},
        }
    )
    real: dict[str, float] = {}
    for name, value in found.items():
        real |= {f"{name}_re": value.real, f"{name}_im": value.imag} if isinstance(value, complex) else {name: value}
    return real
