"""Hadrons from the links: the solves from a point source, and their contraction."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np

from refqcd_backends import Array, constant, namespace, shift

from ... import measurements
from ...algebra.gamma import GAMMA5
from ...algebra.representations import represent
from ...conventions.contraction_parameters import GammaPairs, Momenta
from ...conventions.normalisation import Quantity
from ...dirac import DiracOperator, Mobius, Wilson
from ...lattice.boundary import PERIODIC
from ...lattice.fields import DIRECTIONS
from ...lattice.kinds import NUMBERS
from ...measurements.gammas import gamma_structures
from ...measurements.plane_waves import AT_REST, ORIGIN, TIME
from ...measurements.propagators import solve_between_walls
from ...parameters import Boundary, Count, Real, Site, one_of
from .. import contraction_glossary, contraction_terms
from ..actions import parity_to_solve_on
from ..contraction_identities import GAUGE_INVARIANCE
from ..contraction_terms import by_slice, site_norms
from ..entry import Call, Identity, Terms, entry
from ..identities import Sides
from ..inputs import Lattice, Links
from ..roles import Role
from ..supported_groups import Groups
from .contractions import BY_GAMMA, MOMENTA, NUCLEON_AXES, NUCLEON_OUTPUTS, PAIRS, SITE
from .solves import HEAVY, MOBIUS, SOLVE, point_propagator, point_source_on

HopSign = Annotated[int, one_of(-1, 1)]
"""The other sign is γ → −γ, which turns a propagator S into γ5 S γ5."""

_HOP_SIGN = {"hop_sign": Role.HOP_SIGN(-1)}
_SECOND_MASS = Role.COUPLING(1.4, 0.8, -0.3)
_FROM_LINKS = SOLVE | {"lattice": Lattice((4, 2, 4, 4)), "exported_extents": (6, 4, 8, 4), "groups": Groups.ALL}


def _two_quarks(links: Array, masses: Sequence[Any], site: Site, boundary: Boundary) -> list[measurements.Propagator]:
    """Solve once if the second mass is unset, or the same."""
    own = [masses[0] if mass is None else mass for mass in masses]
    solved = {mass: point_propagator(Wilson(links, mass, boundary=boundary), links, site) for mass in set(own)}
    return [solved[mass] for mass in own]


def _estimate(dirac: DiracOperator, links: Array, site: Site) -> Array:
    """Estimate how large the solutions from a point source are: one column, solved roughly, stands for all."""
    sources = point_source_on(links, site)
    column = sources[0] * len(sources) ** 0.5
    options: dict[str, Any] = {"parity": parity_to_solve_on(links), "tolerance": 0.1}
    if isinstance(dirac, Mobius):
        return solve_between_walls(dirac, column, options)[-1]
    return measurements.propagator(dirac, column, **options).columns


def _of_two_quarks(terms: Callable[..., Terms], second_mass: str) -> Callable[..., Terms]:
    def estimated(links: Array, *, mass: Real, site: Site, boundary: Boundary, **others: Any) -> Terms:
        masses = mass, mass if others[second_mass] is None else others[second_mass]
        return terms(*(_estimate(Wilson(links, own, boundary=boundary), links, site) for own in masses))

    return estimated


@entry(
    "solve",
    uses=["meson_contraction", "wilson", contraction_glossary.POINT_SOURCE],
    outputs={"out": NUMBERS},
    axes=BY_GAMMA,
    settings={**HEAVY, "antiquark_mass": _SECOND_MASS, **PAIRS, **MOMENTA, **SITE, **_HOP_SIGN},
    defaults_to={"antiquark_mass": "mass"},
    identities=[GAUGE_INVARIANCE],
    terms=_of_two_quarks(contraction_terms.of_two_fields, "antiquark_mass"),
    **_FROM_LINKS,
)
def wilson_mesons(
    links: Links,
    *,
    mass: Real,
    antiquark_mass: Real | None = None,
    pairs: GammaPairs,
    momenta: Momenta = AT_REST,
    site: Site = ORIGIN,
    boundary: Boundary = PERIODIC,
    hop_sign: HopSign = -1,
) -> Array:
    """`meson_contraction` of the Wilson propagators with `mass` and `antiquark_mass`, from a point source."""
    quark, antiquark = _two_quarks(links, (mass, antiquark_mass), site, boundary)
    own = pairs if hop_sign < 0 else [GAMMA5 @ gamma_structures(pair) @ GAMMA5 for pair in pairs]
    return measurements.meson_contraction(quark, antiquark, own, momenta)


@entry(
    "solve",
    uses=["nucleon_contraction", "wilson", contraction_glossary.POINT_SOURCE],
    outputs=NUCLEON_OUTPUTS,
    quantities={"links": Quantity.CHARGED_LINKS},
    axes=NUCLEON_AXES,
    settings={**HEAVY, "down_mass": _SECOND_MASS, **MOMENTA, **SITE, **_HOP_SIGN},
    defaults_to={"down_mass": "mass"},
    identities=[GAUGE_INVARIANCE],
    terms=_of_two_quarks(contraction_terms.of_nucleon, "down_mass"),
    **_FROM_LINKS | {"groups": Groups.SU3},
)
def wilson_nucleon(
    links: Links,
    *,
    mass: Real,
    down_mass: Real | None = None,
    momenta: Momenta = AT_REST,
    site: Site = ORIGIN,
    boundary: Boundary = PERIODIC,
    hop_sign: HopSign = -1,
) -> dict[str, Array]:
    """`nucleon_contraction` of the Wilson propagators with `mass` for `up`, and `down_mass`, from a point source."""
    up, down = _two_quarks(links, (mass, down_mass), site, boundary)
    positive, negative, matrix = measurements.nucleon_correlator(up, down, momenta)
    if hop_sign > 0:
        signs = np.outer(GAMMA5.diagonal(), GAMMA5.diagonal())
        positive, negative, matrix = negative, positive, constant(signs, matrix) * matrix
    return {"positive": positive, "negative": negative, "matrix": matrix}


def _current_terms(links: Array, *, site: Site, hop_sign: int, **action: Any) -> Terms:
    """The solve is accurate beside a slice's largest sites, so those set the scale of all in `axial_field`."""
    sizes = site_norms(_estimate(Mobius(links, **action), links, site))
    terms = np.stack([by_slice(sizes, np.roll(sizes, -1, TIME - mu)) for mu in DIRECTIONS])
    return {"axial": terms[TIME], "vector": terms, "axial_field": terms.max(axis=-1)[..., None, None, None, None]}


def _ward_identity(call: Call) -> Sides:
    """At every site but the source, the divergence of the axial current is 2·mass·|q|² + 2·|midpoint|²."""
    links, action = represent(call.inputs[0], call.entry.group.representation), dict(call.params)
    site, _ = action.pop("site"), action.pop("hop_sign")
    quark, current = point_propagator(Mobius(links, **action), links, site), call.run()["axial_field"][..., None, None]
    divergence = np.sum([current[mu] - shift(current[mu], mu, -1) for mu in DIRECTIONS], axis=0)[..., 0, 0]
    density = 2 * action["mass"] * site_norms(quark.columns) ** 2 + 2 * site_norms(quark.midpoint) ** 2 + 0j
    divergence[site[::-1]] = density[site[::-1]]
    return divergence, density


@entry(
    "solve",
    uses=["mobius_pion", contraction_glossary.CURRENT],
    outputs=dict.fromkeys(("axial", "axial_field", "vector", "j5q", "pion"), NUMBERS),
    axes={"axial": ("slice",), "vector": ("direction", "slice"), "axial_field": ("direction", "slice", "z", "y", "x")},
    settings={**MOBIUS, **SITE, **_HOP_SIGN},
    identities=[Identity("Ward identity", _ward_identity)],
    terms=_current_terms,
    **_FROM_LINKS | {"exported_extents": (6, 4, 4, 4)},
)
def mobius_currents(
    links: Links,
    *,
    mass: Real,
    m5: Real,
    ls: Count,
    b: Real,
    c: Real,
    site: Site = ORIGIN,
    boundary: Boundary = PERIODIC,
    hop_sign: HopSign = -1,
) -> dict[str, Array]:
    """The conserved currents. axial_field[μ, t, z, y, x] = Σ_s ±tr[γ5 j_μ(x, s)], whose sign is negative for s < Ls/2.
    axial[t] is its sum over space for μ = t. vector[μ, t] sums tr[γ_μ j_μ(x, s)] over s and space. `pion` and `j5q` are
    those of `mobius_pion`.
    """
    dirac = Mobius(links, mass, m5, ls=ls, b=b, c=c, boundary=boundary)
    found = measurements.conserved_currents(dirac, point_source_on(links, site), parity=parity_to_solve_on(links))
    xp, axial = namespace(links), found.axial[..., 0, 0]
    return {
        "axial": xp.sum(axial[TIME, ...], axis=(1, 2, 3)),
        "axial_field": axial,
        "vector": -hop_sign * xp.sum(found.vector, axis=(2, 3, 4, 5, 6)),
        "j5q": measurements.midpoint_correlator(found.quark),
        "pion": measurements.pion_correlator(found.quark),
    }
