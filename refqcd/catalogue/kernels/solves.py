"""Propagators and correlators. Each operator's own solve is listed with that operator."""

from typing import Annotated, Any

from refqcd_backends import Array, backend_of, lattice_extents

from ... import measurements
from ...conventions.normalisation import Normalisation
from ...dirac import DiracOperator, Mobius, Wilson
from ...gauge.fields import random_gauge_transformation, transform_links
from ...lattice.boundary import PERIODIC
from ...lattice.fields import precision_of
from ...lattice.kinds import NUMBERS, SPINOR
from ...parameters import Boundary, Count, Kind, PerSlice, Real, Site
from .. import glossary, identities
from ..actions import HEAVY_QUARKS, SOLVE_LATTICE, parity_to_solve_on
from ..contraction_terms import by_slice, site_norms
from ..entry import ONE_STAGE, SITE_LOCAL, SOLVE_STAGES, UNBOUNDED, Call, Identity, Terms, entry
from ..inputs import Links, Spinor
from ..options import BOUNDARY
from ..roles import Role
from .contractions import Columns

HEAVY = {"mass": Role.MASS(*HEAVY_QUARKS[Role.MASS]), **BOUNDARY}
MOBIUS = {
    "mass": Role.MASS(0.5, -0.3),
    "m5": Role.WALL_HEIGHT(*HEAVY_QUARKS[Role.WALL_HEIGHT]),
    "ls": Role.SLICES(4, 6),
    "b": Role.MOBIUS_B(0.8, -1.6),
    "c": Role.MOBIUS_C(0.3, -0.15),
    **BOUNDARY,
}
_SITE = {"site": Role.OPTION((1, 0, 3, 2), (2, 1, 0, 3))}
SOLVE: dict[str, Any] = {
    "normalisation": Normalisation.NONE,
    "stages": SOLVE_STAGES,
    "reach": UNBOUNDED,
    "accuracy": "iterative",
    "long": True,
    "lattice": SOLVE_LATTICE,
}

Gamma = Annotated[str, Kind("1, or a product of gx, gy, gz, gt and g5", str)]


def point_source_on(links: Array, site: Site) -> Array:
    """Make the point source for the lattice, the colours, the precision and the backend of some links."""
    like: dict[str, Any] = {"colours": links.shape[-1], "precision": precision_of(links), "backend": backend_of(links)}
    return measurements.point_source(lattice_extents(links), site, **like)


def point_propagator(dirac: DiracOperator, links: Array, site: Site, **options: Any) -> measurements.Propagator:
    return measurements.propagator(dirac, point_source_on(links, site), parity=parity_to_solve_on(links), **options)


def _gauge_invariance(call: Call) -> tuple[Array, Array]:
    links = call.inputs[0]
    g = random_gauge_transformation(lattice_extents(links), seed=2)
    return call.run([transform_links(g, links)])["out"], call.run()["out"]


@entry(
    "solve",
    uses=["wilson", glossary.POINT_SOURCE],
    outputs={"out": NUMBERS},
    settings={**HEAVY, **_SITE},
    identities=[Identity("gauge invariance", _gauge_invariance)],
    **SOLVE,
)
def wilson_pion(links: Links, *, mass: Real, site: Site = (0, 0, 0, 0), boundary: Boundary = PERIODIC) -> Array:
    """C(t) = Σ |S|² over space, spin and colour, where S is the Wilson propagator from a point source at `site`."""
    return measurements.pion_correlator(point_propagator(Wilson(links, mass, boundary=boundary), links, site))


@entry(
    "solve",
    uses=["mobius", glossary.WALL_SOURCE],
    outputs={"out": SPINOR},
    settings=MOBIUS,
    identities=[identities.GAUGE_COVARIANCE],
    **SOLVE,
)
def mobius_propagator(
    links: Links,
    psi: Spinor,
    *,
    mass: Real,
    m5: Real,
    ls: Count,
    b: PerSlice,
    c: PerSlice,
    boundary: Boundary = PERIODIC,
) -> Array:
    """q = P₋y(0) + P₊y(Ls−1), where My = (1 − cD_W) w, and w is P₊ψ on the first slice and P₋ψ on the last."""
    dirac = Mobius(links, mass, m5, ls=ls, b=b, c=c, boundary=boundary)
    return measurements.propagator(dirac, psi, parity=parity_to_solve_on(links)).columns


@entry(
    "solve",
    uses=["mobius_propagator", glossary.POINT_SOURCE],
    outputs={"pion": NUMBERS, "j5q": NUMBERS},
    settings={**MOBIUS, **_SITE},
    **SOLVE,
)
def mobius_pion(
    links: Links,
    *,
    mass: Real,
    m5: Real,
    ls: Count,
    b: PerSlice,
    c: PerSlice,
    site: Site = (0, 0, 0, 0),
    boundary: Boundary = PERIODIC,
) -> dict[str, Array]:
    """pion(t) = Σ |q|² of the physical propagator from a point source at `site`, and j5q(t) = Σ |P₊y(Ls/2−1) +
    P₋y(Ls/2)|².
    """
    quark = point_propagator(Mobius(links, mass, m5, ls=ls, b=b, c=c, boundary=boundary), links, site)
    return {"pion": measurements.pion_correlator(quark), "j5q": measurements.midpoint_correlator(quark)}


def _meson_terms(quark: Array, antiquark: Array, **_: Any) -> Terms:
    """Whatever the gamma matrices, a site adds no more than the product of the propagators' norms there."""
    return {"out": by_slice(site_norms(quark), site_norms(antiquark))}


def _pseudoscalar_is_pion(call: Call) -> tuple[Array, Array]:
    quark = call.inputs[0]
    return call.run([quark, quark], sink="g5", source="g5")["out"], measurements.pion_correlator(quark) + 0j


@entry(
    "solve",
    uses=[glossary.PROPAGATORS],
    outputs={"out": NUMBERS},
    settings={"sink": Role.OPTION("gtg5", "g5", "gx"), "source": Role.OPTION("gy", "g5", "gxgz")},
    normalisation=Normalisation.NONE,
    stages=ONE_STAGE,
    reach=SITE_LOCAL,
    identities=[Identity("pseudoscalar", _pseudoscalar_is_pion)],
    terms=_meson_terms,
    lattice=SOLVE_LATTICE,
)
def meson_correlator(quark: Columns, antiquark: Columns, *, sink: Gamma = "g5", source: Gamma = "g5") -> Array:
    """C(t) = −Σ_x tr[Γ S γt Γ′† γt γ5 S̄† γ5], with Γ at the sink and Γ′ at the source."""
    return measurements.meson_correlator(quark, sink, source, antiquark=antiquark)
