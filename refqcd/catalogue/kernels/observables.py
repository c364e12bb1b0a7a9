"""Gauge observables, and the terms of their sums."""

from typing import Annotated, Any, TypeAlias

import numpy as np

from refqcd_backends import Array

from ... import gauge
from ...algebra.colour import trace
from ...conventions.normalisation import Normalisation, Quantity
from ...gauge.loops import both_orientations, loop_trace, polyakov_lines
from ...gauge.planes import PLANE_CHOICES, PLANES, Plane, chosen_planes
from ...lattice.kinds import DENSITY, FIELD_STRENGTH, NUMBERS
from ...parameters import Flag, one_of
from .. import glossary
from ..entry import NEIGHBOURS, ONE_STAGE, SITE_LOCAL, UNBOUNDED, Reach, Terms, entry
from ..gauge_identities import CENTRE, GAUGE_SYMMETRY, GLOBAL_SYMMETRY, REFLECTION, on_uniform_flux
from ..inputs import Links
from ..roles import Role
from ..supported_groups import Groups

Planes: TypeAlias = Annotated[str, one_of(*PLANE_CHOICES)]
Direction: TypeAlias = Annotated[int, one_of(0, 1, 2, 3, x=0, y=1, z=2, t=3)]

_PARTS = ("all", "spatial", "temporal")
_PLANES = {"planes": Role.DIRECTIONS("all", "spatial", "temporal", "zt", "xy")}
_TRACELESS = {"traceless": Role.OPTION(True, False)}
_OBSERVABLE: dict[str, Any] = {"normalisation": Normalisation.NONE, "stages": ONE_STAGE, "groups": Groups.GAUGE}
_NUMBER: dict[str, Any] = {"outputs": {"out": NUMBERS}, **_OBSERVABLE}


def _terms_of_mean(traces: Array, links: Array) -> Array:
    return np.ravel(traces) / (links.shape[-1] * traces.size)


def loop_terms(links: Array, planes: tuple[Plane, ...], length: int) -> Array:
    """Return the terms of the mean trace of the loops with `length` steps along the first direction of each plane."""
    return _terms_of_mean(np.stack([loop_trace(links, mu, nu, length) for mu, nu in planes]), links)


def deficit_terms(links: Array, planes: tuple[Plane, ...], length: int) -> Array:
    """Return the terms of 1 less that mean, which cancel on smooth links."""
    loops = loop_terms(links, planes, length)
    return np.concatenate([-loops, np.full_like(loops, 1 / loops.size)])


def energy_terms(links: Array, planes: str, traceless: bool) -> Array:
    """Return the terms of the clover energy density."""
    strength = gauge.field_strength(links, traceless=traceless)[[PLANES.index(p) for p in chosen_planes(planes)]]
    return (np.abs(strength) ** 2).sum(axis=(-2, -1)).ravel() / np.prod(links.shape[1:5])


def charge_terms(links: Array, traceless: bool) -> Array:
    """Return the terms of the topological charge."""
    return gauge.topological_charge_density(links, traceless=traceless).ravel()


def _polyakov_terms(links: Array, direction: int) -> Array:
    return _terms_of_mean(trace(polyakov_lines(links, direction)), links)


def plaquette_energy_terms(links: Array, planes: str) -> Array:
    """Return the terms of the plaquettes' energy density."""
    chosen = chosen_planes(planes)
    return 2 * links.shape[-1] * len(chosen) * deficit_terms(links, chosen, 1)


@entry(
    "observables",
    uses=[glossary.U, glossary.PLANES],
    settings=_PLANES,
    reach=NEIGHBOURS,
    identities=(GAUGE_SYMMETRY, on_uniform_flux(lambda theta: np.cos(theta).mean())),
    terms=lambda links, planes: {"out": loop_terms(links, chosen_planes(planes), 1)},
    quantities={"out": Quantity.PLAQUETTE},
    **_NUMBER,
)
def plaquette(links: Links, *, planes: Planes = "all") -> Array:
    """The mean of Re tr[U_μ(x) U_ν(x + μ̂) U_μ(x + ν̂)† U_ν(x)†]/Nc over the sites and `planes`."""
    return gauge.plaquette(links, planes)


@entry(
    "observables",
    uses=[glossary.LONG_LOOP, glossary.PLANES],
    settings=_PLANES,
    reach=Reach(2),
    identities=(GAUGE_SYMMETRY, on_uniform_flux(lambda theta: np.cos(2 * theta).mean())),
    terms=lambda links, planes: {"out": loop_terms(links, both_orientations(chosen_planes(planes)), 2)},
    quantities={"out": Quantity.PLAQUETTE},
    **_NUMBER,
)
def rectangle(links: Links, *, planes: Planes = "all") -> Array:
    """The mean of Re tr/Nc of the 2×1 loops, over the sites and both orientations in `planes`."""
    return gauge.rectangle(links, planes)


@entry(
    "observables",
    uses=[glossary.U],
    settings={},
    reach=SITE_LOCAL,
    identities=[GLOBAL_SYMMETRY],
    terms=lambda links: {"out": _terms_of_mean(trace(links).real, links)},
    **_NUMBER,
)
def link_trace(links: Links) -> Array:
    """The mean of Re tr U_μ(x)/Nc over the sites and the directions."""
    return gauge.link_trace(links)


@entry(
    "observables",
    uses=[glossary.U, glossary.EXTENT],
    settings={"direction": Role.DIRECTIONS(3, 0, 1, 2)},
    reach=UNBOUNDED,
    identities=(GAUGE_SYMMETRY, CENTRE),
    terms=lambda links, direction: {"out": _polyakov_terms(links, direction)},
    quantities={"out": Quantity.POLYAKOV_LOOP},
    **_NUMBER,
)
def polyakov_loop(links: Links, *, direction: Direction = 3) -> Array:
    """The mean of tr[U_μ(0) U_μ(1) … U_μ(L_μ − 1)]/Nc over the lines along `direction`."""
    return gauge.polyakov_loop(links, direction)


@entry(
    "observables",
    uses=[glossary.LEAVES, glossary.TRACELESS],
    outputs={"out": FIELD_STRENGTH},
    settings=_TRACELESS,
    reach=NEIGHBOURS,
    identities=[GAUGE_SYMMETRY],
    **_OBSERVABLE,
)
def field_strength(links: Links, *, traceless: Flag) -> Array:
    """F_μν = (Q_μν − Q_μν†)/8 for the planes xy, xz, yz, xt, yt and zt, where Q is the sum of the four leaves."""
    return gauge.field_strength(links, traceless=traceless)


@entry(
    "observables",
    uses=[glossary.TRACELESS, glossary.PLANES],
    settings={**_TRACELESS, **_PLANES},
    reach=NEIGHBOURS,
    identities=(GAUGE_SYMMETRY, on_uniform_flux(lambda theta: (np.sin(theta) ** 2).sum())),
    terms=lambda links, planes, traceless: {"out": energy_terms(links, planes, traceless)},
    **_NUMBER,
)
def energy_density(links: Links, *, traceless: Flag, planes: Planes = "all") -> Array:
    """The site mean of −Σ tr F_μν², summed over `planes`."""
    return gauge.energy_density(links, planes, traceless=traceless)


@entry(
    "observables",
    uses=[glossary.PLAQUETTE, glossary.PLANES],
    settings=_PLANES,
    reach=NEIGHBOURS,
    identities=(GAUGE_SYMMETRY, on_uniform_flux(lambda theta: 2 * (1 - np.cos(theta)).sum())),
    terms=lambda links, planes: {"out": plaquette_energy_terms(links, planes)},
    **_NUMBER,
)
def plaquette_energy_density(links: Links, *, planes: Planes = "all") -> Array:
    """The site mean of 2 Σ Re tr(1 − P_μν), summed over `planes`, where P is the plaquette."""
    return gauge.plaquette_energy_density(links, planes)


@entry(
    "observables",
    uses=[glossary.TRACELESS, glossary.LEVI_CIVITA],
    outputs={"out": NUMBERS, "density": DENSITY},
    quantities={"out": Quantity.CHARGE, "density": Quantity.CHARGE},
    settings=_TRACELESS,
    reach=NEIGHBOURS,
    identities=(
        GAUGE_SYMMETRY,
        REFLECTION,
        on_uniform_flux(lambda theta: 2 * np.sinc(theta[0, 0] / np.pi) * np.sinc(theta[-1, 0] / np.pi)),
    ),
    terms=lambda links, traceless: {"out": charge_terms(links, traceless)},
    **_OBSERVABLE,
)
def topological_charge(links: Links, *, traceless: Flag) -> dict[str, Array]:
    """Q = Σ_x q(x), and the `density` q = −ε_μνρσ tr(F_μν F_ρσ)/32π² with ε_xyzt = +1."""
    density = gauge.topological_charge_density(links, traceless=traceless)
    return {"out": gauge.topological_charge(links, traceless=traceless), "density": density}


def _observables_terms(links: Array, *, traceless_energy: bool, traceless_charge: bool) -> Terms:
    return {
        "plaquette": tuple(loop_terms(links, chosen_planes(part), 1) for part in _PARTS),
        "energy": tuple(energy_terms(links, part, traceless_energy) for part in _PARTS),
        "charge": charge_terms(links, traceless_charge),
        "polyakov_loop": _polyakov_terms(links, 3),
    }


@entry(
    "observables",
    uses=[glossary.OBSERVABLES, "plaquette", "energy_density", "topological_charge", "polyakov_loop"],
    outputs={"charge_density": DENSITY, **dict.fromkeys(("plaquette", "energy", "charge", "polyakov_loop"), NUMBERS)},
    quantities={
        "plaquette": Quantity.PLAQUETTE,
        "charge": Quantity.CHARGE,
        "charge_density": Quantity.CHARGE,
        "polyakov_loop": Quantity.POLYAKOV_LOOP,
    },
    settings={"traceless_energy": Role.OPTION(True, False), "traceless_charge": Role.OPTION(False, True)},
    reach=UNBOUNDED,
    identities=[GAUGE_SYMMETRY],
    terms=_observables_terms,
    **_OBSERVABLE,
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
