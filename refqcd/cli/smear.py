"""`refqcd smear`."""

import functools
import itertools
from typing import Annotated, Any

import numpy as np
import typer

from refqcd_backends import Array, Backend, ParameterError, repeat

from ..catalogue import CATALOGUE
from ..catalogue.kernels.smearing import SMEARINGS
from ..io.format import StoredField
from ..io.means import measure_means
from ..io.reading import open_gauge, read_links
from ..io.writing import gauge_target
from ..parameters import find_name
from .backends import FastestBackendOption, running_on
from .common import JsonOption, progress_display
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
from .outputs import CsvOption, Row, computed, print_pairs, print_table, write_csv, write_json
from .time_boundaries import Configuration, PhiPrimeOption, load_configuration, parse_phi_prime

_LARGEST_WEIGHT = 5
"""Useful weights are below 1. Far beyond this one, the exponential of stout smearing is no longer unitary."""


def command(
    file: SourceArgument,
    out: DestinationArgument,
    method: Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(SMEARINGS)}.")] = "stout",
    steps: Annotated[int, typer.Option(min=1, help="How often to smear.")] = 1,
    rho: Annotated[float | None, typer.Option(help="For stout (0.1) and over-improved (0.06).")] = None,
    epsilon: Annotated[float | None, typer.Option(help="For over-improved (-0.25).")] = None,
    alpha: Annotated[float | None, typer.Option(help="For ape and ape-trace (0.5).")] = None,
    alphas: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="For hyp, outermost first (0.75,0.6,0.3; or 0.6,0.3 in xyz).")
    ] = None,
    directions: Annotated[str, typer.Option(help="The links to smear and to use: xyz leaves time alone.")] = "xyzt",
    phi_prime: PhiPrimeOption = None,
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
    """Smear a gauge file in double precision. If OUT's suffix names no format, it gets that of FILE."""
    method, active = find_name("smearing", method.replace("_", "-"), SMEARINGS), _parse_directions(directions)
    given = {"rho": rho, "epsilon": epsilon, "alpha": alpha, "alphas": _parse_alphas(alphas)}
    parameters, angles = _parameters(method, given, len(active)), parse_phi_prime(phi_prime)
    check_results(json, csv, overwrite=overwrite, links=out)
    stored = open_links(file, extents, colours)
    target = gauge_target(
        out, stored, format=format, precision=precision, rows=rows, byte_order=byte_order, overwrite=overwrite
    )
    with running_on(backend) as chosen:
        field = load_configuration(stored, no_verify, chosen, angles)
        before = _means("before", stored, field, chosen)
        with progress_display("smearing") as progress:
            done = itertools.count()

            def step(links: Array) -> Array:
                progress(next(done), steps)
                return _smeared(field._replace(links=links), method, {**parameters, "directions": active})

            field = field._replace(links=repeat(step, field.links, steps))
        field.write(target)
        results = [before, _means("after", open_gauge(out), field, chosen)]
    settings = {"method": method, **parameters, "steps": steps, "directions": "".join("xyzt"[mu] for mu in active)}
    settings |= field.settings
    write_json(json, {"format": 1, "extents": stored.payload.extents, **settings, "results": results})
    write_csv(csv, results)
    print_pairs(settings)
    print_table(results, digits=10)
    print_written(out)


def _smeared(field: Configuration, method: str, parameters: Row) -> Array:
    """Make one step. A path that would leave the boundaries is left out, and an SF boundary keeps its links."""
    (links, own), function = field, SMEARINGS[method].function
    smear = functools.partial(function, **parameters)
    if own is None:
        return smear(links)
    reach = CATALOGUE[function.__name__].reach.per_step if 3 in parameters["directions"] else 0
    return own.imposed(own.apply(smear, links, np.ones(len(own.times(links))), reach or 0))


def _parse_directions(text: str) -> tuple[int, ...]:
    letters = text.lower().replace(",", "").replace(" ", "")
    active = tuple(mu for mu, letter in enumerate("xyzt") if letter in letters)
    if len(active) != len(letters) or len(active) < 2:
        raise ParameterError(f"--directions takes two to four of the letters x, y, z and t, not {text!r}")
    return active


def _parse_alphas(text: str | None) -> tuple[float, ...] | None:
    try:
        return None if text is None else tuple(map(float, text.replace(",", " ").split()))
    except ValueError:
        raise ParameterError(f"--alphas takes numbers such as 0.75,0.6,0.3, not {text!r}") from None


def _parameters(method: str, given: Row, dimensions: int) -> dict[str, Any]:
    """Fill in the usual values, and refuse a parameter of another method."""
    usual = SMEARINGS[method].usual_weights(dimensions)
    for name, value in given.items():
        if value is not None and name not in usual:
            raise ParameterError(f"--method {method} takes --{' and --'.join(usual)}, and not --{name}")
        if value is not None and not np.max(np.abs(value), initial=0) <= _LARGEST_WEIGHT:
            raise ParameterError(f"--{name} must be finite and within ±{_LARGEST_WEIGHT}, not {value}")
    return {name: value if given[name] is None else given[name] for name, value in usual.items()}


def _means(stage: str, stored: StoredField, field: Configuration, backend: Backend) -> Row:
    """Measure in the file, so that a lazy field is neither kept nor computed twice."""
    if field.boundary:
        links = read_links(stored, backend)
        return {"links": stage, **computed(field._replace(links=field.boundary.imposed(links)).means())}
    with progress_display("measuring") as progress:
        means = measure_means(stored.payload, backend, progress)
    return {
        "links": stage,
        "plaquette": means.plaquette,
        "plaquette_spatial": means.plaquette_spatial,
        "plaquette_temporal": means.plaquette_temporal,
        "link_trace": means.link_trace,
    }
