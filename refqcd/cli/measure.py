"""`refqcd measure`."""

import math
from typing import Annotated, Any

import typer

from refqcd_backends import FieldError, ParameterError, lattice_extents

from .. import gauge
from ..gauge.clover import energy_by_site
from ..io.verification import evident_boundaries
from .backends import FastestBackendOption, running_on
from .common import JsonOption
from .destinations import check_results
from .gauge_files import (
    ColoursOption,
    ExtentsOption,
    NoVerifyOption,
    OverwriteOption,
    SourceArgument,
    open_links,
    parse_site,
)
from .hadrons import Hadrons, MesonsOption, MomentumOption, NucleonOption, csv_rows, print_hadrons
from .outputs import CsvOption, Row, computed, print_pairs, print_table, write_csv, write_json
from .pion import Pion, pion_actions
from .plots import PlotOption, check_plot, plot_pion
from .time_boundaries import Configuration, PhiPrimeOption, load_configuration, parse_phi_prime, slice_sums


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
    site: Annotated[
        str | None,
        _pion_option("Where the source is; by default the origin, or t = 1 beside a boundary.", metavar="X,Y,Z,T"),
    ] = None,
    source_width: Annotated[float | None, _pion_option("Smear the source to this Gaussian width.")] = None,
    source_iterations: Annotated[int | None, _pion_option("The steps of that smearing.", min=1)] = None,
    tolerance: Annotated[float | None, _pion_option("The residual to reach; by default 1e-12.")] = None,
    mesons: MesonsOption = False,
    nucleon: NucleonOption = False,
    momentum: MomentumOption = None,
    plot: PlotOption = None,
    phi_prime: PhiPrimeOption = None,
    overwrite: OverwriteOption = False,
    extents: ExtentsOption = None,
    colours: ColoursOption = None,
    no_verify: NoVerifyOption = False,
    backend: FastestBackendOption = None,
    json: JsonOption = None,
    csv: CsvOption = None,
) -> None:
    """Measure a gauge file: loops, energy density and topological charge, and with --action hadron correlators."""
    hadrons = Hadrons.from_options(mesons, nucleon, momentum)
    of_quarks = mass, param or None, ls, site, source_width, source_iterations, tolerance, plot
    if action is None and (mesons or nucleon or any(value is not None for value in of_quarks)):
        needing = "--mesons and --nucleon" if mesons or nucleon else "--plot and the pion's options"
        raise ParameterError(f"{needing} need --action, one of {', '.join(pion_actions())}")
    check_results(json, csv, plot, overwrite=overwrite)
    check_plot(plot)
    stored, angles = open_links(file, extents, colours), parse_phi_prime(phi_prime)
    lattice = stored.payload.extents

    def request(is_bounded: bool) -> Pion | None:
        if action is None:
            return None
        words = [*([] if mass is None else [f"mass={mass}"]), *(param or [])]
        origin = parse_site("--site", site or f"0,0,0,{int(is_bounded)}", "0,0,0,4")
        options = ls, lattice, origin, source_width, source_iterations, tolerance
        pion = Pion.from_options(action, words, *options, is_bounded=is_bounded)
        hadrons.check(pion, stored.payload.shape[-1])
        return pion

    request(angles is not None or not evident_boundaries(stored).are_periodic)  # Bad options fail before any long work.
    with running_on(backend) as chosen:
        field = load_configuration(stored, no_verify, chosen, angles)
        pion, observables = request(field.boundary is not None), _observables(field)
        print_pairs({**field.settings, **observables})
        if not all(map(math.isfinite, observables.values())):
            raise FieldError(f"the links of {file} hold a NaN or an infinity, or are far from unitary")
        if slices := _slices(field):
            print_table(slices, digits=10)
        found, others = None, list[Row]()
        if pion:
            quark = pion.solve(*field)
            found, others = pion.measure(quark), hadrons.measure(pion, quark)
    if pion and found:  # Printed first, so that a full disk cannot take the only copy.
        print_table(found["results"], digits=10)
        print_pairs({"pion": pion.label, "iterations": found["iterations"], "residual": f"{found['residual']:.1e}"})
        print_hadrons(others)
    about = ({**field.settings, "slices": slices} if slices else {}) | ({"hadrons": others} if others else {})
    write_json(json, {"format": 1, "extents": lattice, **observables, **about, "pion": found})
    rows = [{"quantity": name, "t": None, "value": value} for name, value in observables.items()]
    for name in ("energy", "topological_charge"):
        rows += [{"quantity": f"slice_{name}", "t": row["t"], "value": row[name]} for row in slices]
    for name in ("correlator", "effective_mass"):
        rows += [{"quantity": name, "t": row["t"], "value": row[name]} for row in (found["results"] if found else [])]
    write_csv(csv, [*rows, *csv_rows(others)])
    if pion and found and plot:
        plot_pion(plot, f"Pion on {file.name}\n{pion.label}", found["results"])


def _slices(field: Configuration) -> list[Row]:
    """Between boundaries nothing is the same on all slices, so give each one's mean energy and its charge."""
    links, own = field
    if own is None:
        return []
    energy = slice_sums(energy_by_site(links, traceless=True, time_boundary=own)) / math.prod(
        lattice_extents(links)[:3]
    )
    charge = slice_sums(gauge.topological_charge_density(links, traceless=True, time_boundary=own))
    found = computed({"energy": energy, "topological_charge": charge})
    return [{"t": t, **{name: values[t] for name, values in found.items()}} for t in own.times(links).tolist()]


def _observables(field: Configuration) -> dict[str, float]:
    (links, own), means = field, field.means()
    link_trace = means.pop("link_trace")
    found = computed(
        {
            **means,
            "rectangle": gauge.rectangle(links, time_boundary=own),
            "link_trace": link_trace,
            "energy": gauge.energy_density(links, traceless=True, time_boundary=own),
            "energy_plaquette": gauge.plaquette_energy_density(links, time_boundary=own),
            "topological_charge": gauge.topological_charge(links, traceless=True, time_boundary=own),
            **{f"polyakov_{axis}": gauge.polyakov_loop(links, mu) for mu, axis in enumerate("xyzt")},
        }
    )
    real: dict[str, float] = {}
    for name, value in found.items():
        real |= {f"{name}_re": value.real, f"{name}_im": value.imag} if isinstance(value, complex) else {name: value}
    return real
