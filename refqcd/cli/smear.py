"""`refqcd smear`."""

import itertools
from typing import Annotated, Any

import numpy as np
import typer

from refqcd_backends import Array, Backend, ParameterError, repeat

from ..catalogue.kernels.smearing import SMEARINGS
from ..io.means import measure_means
from ..io.payload import Payload
from ..io.reading import open_gauge
from ..io.writing import gauge_target
from ..parameters import find_name
from .backends import FastestBackendOption, running_on
from .common import JsonOption, progress_display
from .destinations import check_results
from .gauge_files import (
    ByteOrderOption,
    DestinationArgument,
    ExtentsOption,
    FormatOption,
    NoVerifyOption,
    OverwriteOption,
    PrecisionOption,
    RowsOption,
    SourceArgument,
    load_periodic_links,
    open_su3,
    print_written,
)
from .outputs import CsvOption, Row, print_pairs, print_table, write_csv, write_json

_LARGEST_WEIGHT = 5
"""Useful weights are below 1. Far beyond this one, the exponential of stout smearing is no longer unitary."""


def command(
    file: SourceArgument,
    out: DestinationArgument,
    method: Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(SMEARINGS)}.")] = "stout",
    steps: Annotated[int, typer.Option(min=1, help="How often to smear.")] = 1,
    rho: Annotated[float | None, typer.Option(help="For stout (0.1) and over-improved (0.06).")] = None,
    epsilon: Annotated[float | None, typer.Option(help="For over-improved (-0.25).")] = None,
    alpha: Annotated[float | None, typer.Option(help="For ape (0.5).")] = None,
    alphas: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="For hyp, outermost first (0.75,0.6,0.3; or 0.6,0.3 in xyz).")
    ] = None,
    directions: Annotated[str, typer.Option(help="The links to smear and to use: xyz leaves time alone.")] = "xyzt",
    format: FormatOption = None,
    precision: PrecisionOption = None,
    rows: RowsOption = None,
    byte_order: ByteOrderOption = None,
    overwrite: OverwriteOption = False,
    extents: ExtentsOption = None,
    no_verify: NoVerifyOption = False,
    backend: FastestBackendOption = None,
    json: JsonOption = None,
    csv: CsvOption = None,
) -> None:
    """Smear a gauge file in double precision. If OUT's suffix names no format, it gets that of FILE."""
    method, active = find_name("smearing", method.replace("_", "-"), SMEARINGS), _parse_directions(directions)
    given = {"rho": rho, "epsilon": epsilon, "alpha": alpha, "alphas": _parse_alphas(alphas)}
    parameters = _parameters(method, given, len(active))
    check_results(json, csv, overwrite=overwrite, links=out)
    stored = open_su3(file, extents)
    target = gauge_target(
        out, stored, format=format, precision=precision, rows=rows, byte_order=byte_order, overwrite=overwrite
    )
    with running_on(backend) as chosen:
        links = load_periodic_links(file, extents, no_verify, chosen)
        before = _means("before", stored.payload, chosen)
        with progress_display("smearing") as progress:
            done = itertools.count()

            def step(links: Array) -> Array:
                progress(next(done), steps)
                return SMEARINGS[method].function(links, **parameters, directions=active)

            links = repeat(step, links, steps)
        with progress_display("writing") as progress:
            target.write(links, progress)
        results = [before, _means("after", open_gauge(out).payload, chosen)]
    settings = {"method": method, **parameters, "steps": steps, "directions": "".join("xyzt"[mu] for mu in active)}
    write_json(json, {"format": 1, "extents": stored.payload.extents, **settings, "results": results})
    write_csv(csv, results)
    print_pairs(settings)
    print_table(results, digits=10)
    print_written(out)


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


def _means(stage: str, payload: Payload, backend: Backend) -> Row:
    """Measure in the file, so that a lazy field is neither kept nor computed twice."""
    with progress_display("measuring") as progress:
        means = measure_means(payload, backend, progress)
    return {
        "links": stage,
        "plaquette": means.plaquette,
        "plaquette_spatial": means.plaquette_spatial,
        "plaquette_temporal": means.plaquette_temporal,
        "link_trace": means.link_trace,
    }
