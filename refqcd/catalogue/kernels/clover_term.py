"""The clover term as a field of its own: kernels that build it, invert it and apply it."""

from typing import Any

import numpy as np

from refqcd_backends import Array

from ...conventions.normalisation import Normalisation
from ...dirac import CloverTerm, PreparedClover
from ...lattice.kinds import CLOVER_TERM, PHASED_LINKS, SPINOR
from ...parameters import Complex, Flag, Parity, Real
from .. import glossary, identities
from ..actions import action, apply_on_parity
from ..entry import NEIGHBOURS, ONE_STAGE, SITE_LOCAL, BuiltBy, Call, Identity, Reach, entry
from ..inputs import CloverBlocks, Links, PhasedLinks, Spinor
from ..options import PARITY, PREPARED_HOP_OPTIONS, SCALE
from ..roles import Role
from ..supported_groups import Groups
from .clover import CLOVER_TERM_SETTINGS, TWIST, TWISTED_HERMITICITY
from .wilson import WILSON_LINKS

_AS_GIVEN: dict[str, Any] = {"normalisation": Normalisation.NONE, "stages": ONE_STAGE, "groups": Groups.ALL}
"""A given term is in the code's own normalisation already."""
_TERM = {"clover": BuiltBy(("clover_term",))}
_INVERSE: dict[str, Any] = {"outputs": {"out": CLOVER_TERM}, "built_by": _TERM, "reach": SITE_LOCAL, **_AS_GIVEN}
_KAPPA = {"kappa": Role.COUPLING(0.5, 0.12, -0.3)}
_OPERATOR: dict[str, Any] = {
    "prepared": {"phased": PHASED_LINKS, "clover": CLOVER_TERM},
    "built_by": WILSON_LINKS | _TERM,
    "reach": NEIGHBOURS,
    **_AS_GIVEN,
}


def _trace(call: Call) -> tuple[Array, Array]:
    """γ_μ γ_ν is traceless for each chirality."""
    params, traces = call.params, np.trace(call.run()["out"], axis1=-2, axis2=-1)
    centre = params["mass"] + 1 + 3 * params["nu"] / params["xi_0"]
    return traces, np.full_like(traces, 2 * call.entry.group.dimension * params["scale"] * centre)


@entry(
    "clover",
    uses=["clover", glossary.BLOCKS],
    outputs={"out": CLOVER_TERM},
    settings={**CLOVER_TERM_SETTINGS, **SCALE},
    defaults_to={"csw_temporal": "csw"},
    normalisation=Normalisation.WILSON_OPERATOR,
    stages=ONE_STAGE,
    reach=Reach(1),
    groups=Groups.ALL,
    identities=[identities.GAUGE_COVARIANCE, Identity("trace", _trace)],
)
def clover_term(
    links: Links,
    *,
    mass: Real,
    csw: Real,
    csw_temporal: Real | None = None,
    xi_0: Real = 1.0,
    nu: Real = 1.0,
    scale: Real = 1.0,
) -> Array:
    """scale·A, where A = 4 + mass − (csw/2) Σ_{μ<ν} γ_μ γ_ν F_μν is the site term of `clover`, with its anisotropy:
    a Hermitian block for each chirality, γ5 = +1 first, in whose index the colour runs faster than the spin.
    """
    return CloverTerm.from_links(links, mass, csw, csw_temporal=csw_temporal, xi_0=xi_0, nu=nu).blocks(scale)


def _is_inverse(call: Call) -> tuple[Array, Array]:
    (blocks,), twist = call.inputs, call.value(Role.TWIST)
    unit = np.eye(blocks.shape[-1], dtype=complex)
    product = call.run()["out"] @ (blocks if twist is None else blocks @ blocks + twist**2 * unit)
    return product, np.broadcast_to(unit, product.shape)


_INVERSE_IDENTITIES = (identities.GAUGE_COVARIANCE, Identity("inverse", _is_inverse))


@entry("clover", uses=[glossary.GIVEN_CLOVER], settings={}, identities=_INVERSE_IDENTITIES, **_INVERSE)
def clover_term_inverse(clover: CloverBlocks) -> Array:
    """A⁻¹, for the given Hermitian blocks A."""
    return CloverTerm.of(clover).inverse_blocks()


@entry("twisted_mass", uses=[glossary.GIVEN_CLOVER], settings=TWIST, identities=_INVERSE_IDENTITIES, **_INVERSE)
def twisted_clover_term_inverse(clover: CloverBlocks, *, mu: Real) -> Array:
    """(A² + mu²)⁻¹, for the given Hermitian blocks A. Times A − i·mu·γ5, it is the inverse of A + i·mu·γ5."""
    return CloverTerm.of(clover, mu).inverse_square_blocks()


def _is_hermitian(call: Call) -> tuple[Array, ...]:
    terms = call.inputs[-1].conj() * call.run()["out"]
    return terms.sum(), terms.sum().conj(), np.abs(terms).sum()


@entry(
    "clover",
    uses=[glossary.GIVEN_CLOVER, glossary.PSI],
    outputs={"out": SPINOR},
    built_by=_TERM,
    settings=PARITY,
    reach=SITE_LOCAL,
    flips_parity=False,
    identities=[identities.GAUGE_COVARIANCE, Identity("hermiticity", _is_hermitian)],
    **_AS_GIVEN,
)
def apply_clover_term(clover: CloverBlocks, psi: Spinor, *, parity: Parity = None) -> Array:
    """Aψ, for the given Hermitian blocks A, which may be those of a clover term or of its inverse."""
    return apply_on_parity(CloverTerm.of(clover).on(parity), psi, None, parity, flips=False)


@entry(
    "clover",
    uses=["prepared_wilson_hop", glossary.BLOCKS],
    outputs={"out": SPINOR},
    built_by={**WILSON_LINKS, "inverse": BuiltBy(("clover_term", "clover_term_inverse"))},
    settings=PREPARED_HOP_OPTIONS,
    reach=NEIGHBOURS,
    flips_parity=True,
    identities=[identities.GAMMA5_HERMITICITY, identities.GAUGE_COVARIANCE],
    **_AS_GIVEN,
)
def prepared_clover_hop(
    phased: PhasedLinks,
    inverse: CloverBlocks,
    psi: Spinor,
    x: Spinor = None,
    *,
    parity: Parity = None,
    dagger: Flag = False,
    xpay: Flag = False,
    a: Complex = 1.0,
) -> Array:
    """a·BDψ, or x + a·BDψ with xpay, where B is the given `inverse` of the clover term, and D is that of
    `prepared_wilson_hop`. `dagger` turns D into D†.
    """
    dirac = PreparedClover(phased, inverse)
    operator = dirac.diagonal(parity) @ dirac.hop.onto(parity, dagger=dagger)
    return apply_on_parity(a * operator, psi, x, parity, flips=True)


@action(
    "clover",
    SPINOR,
    uses=["prepared_wilson_hop", glossary.GIVEN_CLOVER],
    settings=_KAPPA,
    identities=[*identities.OPERATOR_IDENTITIES, identities.GAMMA5_HERMITICITY],
    **_OPERATOR,
)
def prepared_clover(phased: Array, clover: Array, *, kappa: Real = 0.5) -> PreparedClover:
    """M = A − kappa·D, for the given Hermitian blocks A, and the D of `prepared_wilson_hop`."""
    return PreparedClover(phased, clover, kappa=kappa)


@action(
    "twisted_mass",
    SPINOR,
    uses=["prepared_wilson_hop", glossary.GIVEN_CLOVER],
    settings={**_KAPPA, **TWIST},
    identities=[*identities.OPERATOR_IDENTITIES, TWISTED_HERMITICITY],
    **_OPERATOR,
)
def prepared_twisted_clover(phased: Array, clover: Array, *, mu: Real, kappa: Real = 0.5) -> PreparedClover:
    """M = A + i·mu·γ5 − kappa·D, for the given Hermitian blocks A, and the D of `prepared_wilson_hop`."""
    return PreparedClover(phased, clover, kappa=kappa, mu=mu)
