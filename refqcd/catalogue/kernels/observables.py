"""Gauge observables. Magnitudes are computed from NumPy links."""

from typing import Annotated, Any, TypeAlias

import numpy as np

from refqcd_backends import Array

from ... import gauge
from ...algebra.colour import trace
from ...gauge.loops import both_orientations, loop_trace, polyakov_lines
from ...gauge.planes import PLANE_CHOICES, Plane, chosen_planes
from ...parameters import Flag, one_of
from ..entry import combinations, entry
from ..gauge_identities import CENTRE, GAUGE_SYMMETRY, GLOBAL_SYMMETRY, REFLECTION, on_uniform_flux
from ..inputs import Links

Planes: TypeAlias = Annotated[str, one_of(*PLANE_CHOICES)]
Direction: TypeAlias = Annotated[int, one_of(0, 1, 2, 3, x=0, y=1, z=2, t=3)]

_PARTS = ("all", "spatial", "temporal")
_PLANE_VARIANTS = [{}, *combinations(planes=("spatial", "temporal", "zt"))]
_TRACE_VARIANTS = [{}, {"traceless": False}]


def _mean_modulus(traces: Array) -> Array:
    return np.abs(traces).mean() / 3


def _loop_magnitude(links: Array, planes: tuple[Plane, ...], length: int) -> Array:
    return _mean_modulus([loop_trace(links, mu, nu, length) for mu, nu in planes])


def _polyakov_magnitude(links: Array, direction: int) -> Array:
    return _mean_modulus(trace(polyakov_lines(links, direction)))


def charge_magnitude(links: Array, traceless: bool) -> Array:
    """Return the sum of the charge density's absolute values."""
    return np.abs(gauge.topological_charge_density(links, traceless=traceless)).sum()


@entry(
    "observables",
    variants=_PLANE_VARIANTS,
    identities=(GAUGE_SYMMETRY, on_uniform_flux(lambda theta: np.cos(theta).mean())),
    magnitudes=lambda links, planes: {"out": _loop_magnitude(links, chosen_planes(planes), 1)},
)
def plaquette(links: Links, *, planes: Planes = "all") -> Array:
    """The mean of Re tr[U_μ(x) U_ν(x + μ̂) U_μ(x + ν̂)† U_ν(x)†]/3 over the sites and `planes`."""
    return gauge.plaquette(links, planes)


@entry(
    "observables",
    variants=_PLANE_VARIANTS,
    identities=(GAUGE_SYMMETRY, on_uniform_flux(lambda theta: np.cos(2 * theta).mean())),
    magnitudes=lambda links, planes: {"out": _loop_magnitude(links, both_orientations(chosen_planes(planes)), 2)},
)
def rectangle(links: Links, *, planes: Planes = "all") -> Array:
    """The mean of Re tr/3 of the 2×1 loops, over the sites and both orientations in `planes`."""
    return gauge.rectangle(links, planes)


@entry("observables", identities=[GLOBAL_SYMMETRY], magnitudes=lambda links: {"out": _mean_modulus(trace(links).real)})
def link_trace(links: Links) -> Array:
    """The mean of Re tr U_μ(x)/3 over the sites and the directions."""
    return gauge.link_trace(links)


@entry(
    "observables",
    variants=[{}, *combinations(direction=(0, 1, 2))],
    identities=(GAUGE_SYMMETRY, CENTRE),
    magnitudes=lambda links, direction: {"out": _polyakov_magnitude(links, direction)},
)
def polyakov_loop(links: Links, *, direction: Direction = 3) -> Array:
    """The mean of tr[U_μ(0) U_μ(1) … U_μ(L_μ − 1)]/3 over the lines along `direction`."""
    return gauge.polyakov_loop(links, direction)


@entry("observables", example={"traceless": True}, variants=_TRACE_VARIANTS, identities=[GAUGE_SYMMETRY])
def field_strength(links: Links, *, traceless: Flag) -> Array:
    """F_μν = (Q_μν − Q_μν†)/8 for the planes xy, xz, yz, xt, yt and zt, where Q is the sum of the four leaves."""
    return gauge.field_strength(links, traceless=traceless)


@entry(
    "observables",
    example={"traceless": True},
    variants=[*_PLANE_VARIANTS, {"traceless": False}],
    identities=(GAUGE_SYMMETRY, on_uniform_flux(lambda theta: (np.sin(theta) ** 2).sum())),
)
def energy_density(links: Links, *, traceless: Flag, planes: Planes = "all") -> Array:
    """The site mean of −Σ tr F_μν², summed over `planes`."""
    return gauge.energy_density(links, planes, traceless=traceless)


@entry(
    "observables",
    variants=_PLANE_VARIANTS,
    identities=(GAUGE_SYMMETRY, on_uniform_flux(lambda theta: 2 * (1 - np.cos(theta)).sum())),
)
def plaquette_energy_density(links: Links, *, planes: Planes = "all") -> Array:
    """The site mean of 2 Σ Re tr(1 − P_μν), summed over `planes`, where P is the plaquette."""
    return gauge.plaquette_energy_density(links, planes)


@entry(
    "observables",
    example={"traceless": True},
    variants=_TRACE_VARIANTS,
    identities=(
        GAUGE_SYMMETRY,
        REFLECTION,
        on_uniform_flux(lambda theta: 2 * np.sinc(theta[0, 0] / np.pi) * np.sinc(theta[-1, 0] / np.pi)),
    ),
    magnitudes=lambda links, traceless: {"out": charge_magnitude(links, traceless)},
)
def topological_charge(links: Links, *, traceless: Flag) -> dict[str, Array]:
    """Q = Σ_x q(x), and the `density` q = −ε_μνρσ tr(F_μν F_ρσ)/32π² with ε_xyzt = +1."""
    density = gauge.topological_charge_density(links, traceless=traceless)
    return {"out": gauge.topological_charge(links, traceless=traceless), "density": density}


def _observables_magnitudes(links: Array, *, traceless_energy: bool, traceless_charge: bool) -> dict[str, Any]:
    return {
        "plaquette": tuple(_loop_magnitude(links, chosen_planes(part), 1) for part in _PARTS),
        "charge": charge_magnitude(links, traceless_charge),
        "polyakov_loop": _polyakov_magnitude(links, 3),
    }


@entry(
    "observables",
    example={"traceless_energy": True, "traceless_charge": False},
    identities=[GAUGE_SYMMETRY],
    magnitudes=_observables_magnitudes,
)
def gauge_observables(links: Links, *, traceless_energy: Flag, traceless_charge: Flag) -> dict[str, Any]:
    """The `plaquette` and the `energy`, each [all, spatial, temporal], the `charge` and the `polyakov_loop` along t."""
    return {
        "plaquette": tuple(gauge.plaquette(links, part) for part in _PARTS),
        "energy": tuple(gauge.energy_density(links, part, traceless=traceless_energy) for part in _PARTS),
        "charge": gauge.topological_charge(links, traceless=traceless_charge),
        "charge_density": gauge.topological_charge_density(links, traceless=traceless_charge),
        "polyakov_loop": gauge.polyakov_loop(links),
    }
