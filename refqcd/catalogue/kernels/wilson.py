"""The Wilson hop and the Wilson operator."""

from typing import Any

import numpy as np

from refqcd_backends import Array

from ... import dirac
from ...algebra.gamma import GAMMA, GAMMA5
from ...conventions.normalisation import Normalisation, Quantity
from ...dirac import Wilson, WilsonHop
from ...lattice.boundary import PERIODIC
from ...lattice.kinds import PHASED_LINKS, PREPARED_LINKS, SPINOR, TABLE
from ...parameters import Boundary, Complex, Flag, Parity, Real
from .. import glossary, identities
from ..actions import action, apply_on_parity
from ..entry import NEIGHBOURS, ONE_STAGE, SITE_LOCAL, BuiltBy, Call, Identity, Stages, entry
from ..inputs import Links, PhasedLinks, Spinor
from ..options import ANISOTROPY, BOUNDARY, HOP_OPTIONS, PREPARED_HOP_OPTIONS, WILSON_MASS
from ..roles import Role
from ..supported_groups import Groups

HOP_IDENTITIES = (
    identities.ADJOINT,
    identities.GAMMA5_HERMITICITY,
    identities.GAUGE_COVARIANCE,
    identities.HOP_PLANE_WAVE,
)
WILSON_LINKS = {"phased": BuiltBy(("wilson_links",))}
WILSON_TYPE: dict[str, Any] = {
    "normalisation": Normalisation.WILSON_OPERATOR,
    "stages": Stages(hop="wilson_hop"),
    "groups": Groups.ALL,
}


def _clifford_algebra(call: Call) -> tuple[Array, Array]:
    gamma = call.run()["out"]
    products = gamma[:, None] @ gamma[None, :]
    return products + products.swapaxes(0, 1), 2 * np.multiply.outer(np.eye(5), np.eye(4, dtype=complex))


@entry(
    "wilson",
    uses=[glossary.GAMMA],
    outputs={"out": TABLE},
    settings={},
    normalisation=Normalisation.NONE,
    stages=ONE_STAGE,
    reach=SITE_LOCAL,
    accuracy="exact",
    execution="host",
    identities=[Identity("Clifford algebra", _clifford_algebra)],
)
def gamma_matrices() -> Array:
    """γx, γy, γz, γt and γ5 in the DeGrand-Rossi basis."""
    return np.stack([*GAMMA, GAMMA5])


@entry(
    "wilson",
    uses=[glossary.U, glossary.PSI, glossary.GAMMA],
    outputs={"out": SPINOR},
    settings=HOP_OPTIONS,
    normalisation=Normalisation.WILSON_HOP,
    stages=ONE_STAGE,
    reach=NEIGHBOURS,
    flips_parity=True,
    groups=Groups.ALL,
    identities=HOP_IDENTITIES,
)
def wilson_hop(
    links: Links,
    psi: Spinor,
    x: Spinor = None,
    *,
    parity: Parity = None,
    dagger: Flag = False,
    xpay: Flag = False,
    a: Complex = 1.0,
    boundary: Boundary = PERIODIC,
) -> Array:
    """a·Dψ, or x + a·Dψ with xpay, where (Dψ)(x) = Σ_μ (1 − γ_μ) U_μ(x) ψ(x+μ) + (1 + γ_μ) U_μ(x−μ)† ψ(x−μ)."""
    hop = WilsonHop(links, boundary=boundary).onto(parity, dagger=dagger)
    return apply_on_parity(a * hop, psi, x, parity, flips=True)


def _plane_wave(call: Call) -> tuple[Array, Array]:
    links, wave, hopped = identities.free_hop(call)
    return call.run([links, wave], scale=1.0)["out"], (4 + call.params["mass"]) * wave - hopped / 2


@action(
    "wilson",
    SPINOR,
    uses=[glossary.WILSON_HOP],
    settings={**WILSON_MASS, **BOUNDARY},
    reach=NEIGHBOURS,
    methods=("bicgstab",),
    identities=[
        *identities.OPERATOR_IDENTITIES,
        identities.GAMMA5_HERMITICITY,
        Identity("plane wave", _plane_wave, identities.has_plane_waves),
    ],
    **WILSON_TYPE,
)
def wilson(links: Array, *, mass: Real, boundary: Boundary = PERIODIC) -> Wilson:
    """M = 4 + mass − D/2."""
    return Wilson(links, mass, boundary=boundary)


@entry(
    "wilson",
    uses=[glossary.U],
    outputs={"out": PREPARED_LINKS},
    quantities={"out": Quantity.ONE_LINK},
    settings={**ANISOTROPY, **BOUNDARY},
    normalisation=Normalisation.NONE,
    stages=ONE_STAGE,
    reach=SITE_LOCAL,
    groups=Groups.ALL,
    identities=[identities.GAUGE_COVARIANCE],
)
def wilson_links(links: Links, *, xi_0: Real = 1.0, nu: Real = 1.0, boundary: Boundary = PERIODIC) -> Array:
    """U_μ(x), times nu/xi_0 if μ is spatial, and times the boundary phase on the last slice of direction μ."""
    return dirac.wilson_links(links, xi_0=xi_0, nu=nu, boundary=boundary)


@entry(
    "wilson",
    uses=[glossary.PHASED, glossary.PSI, glossary.GAMMA, "wilson_links"],
    outputs={"out": SPINOR},
    built_by=WILSON_LINKS,
    settings=PREPARED_HOP_OPTIONS,
    normalisation=Normalisation.WILSON_HOP,
    stages=ONE_STAGE,
    reach=NEIGHBOURS,
    flips_parity=True,
    groups=Groups.ALL,
    identities=[identities.ADJOINT, identities.GAMMA5_HERMITICITY, identities.GAUGE_COVARIANCE],
)
def prepared_wilson_hop(
    phased: PhasedLinks,
    psi: Spinor,
    x: Spinor = None,
    *,
    parity: Parity = None,
    dagger: Flag = False,
    xpay: Flag = False,
    a: Complex = 1.0,
) -> Array:
    """a·Dψ, or x + a·Dψ with xpay, where (Dψ)(x) = Σ_μ (1 − γ_μ) V_μ(x) ψ(x+μ) + (1 + γ_μ) V_μ(x−μ)† ψ(x−μ). The
    links V already hold the boundary phases and any anisotropy, as those of `wilson_links` do.
    """
    return wilson_hop(phased, psi, x, parity=parity, dagger=dagger, a=a)


@action(
    "wilson",
    SPINOR,
    uses=["prepared_wilson_hop"],
    prepared={"phased": PHASED_LINKS},
    built_by=WILSON_LINKS,
    settings=WILSON_MASS,
    groups=Groups.ALL,
    normalisation=Normalisation.WILSON_OPERATOR,
    stages=Stages(hop="prepared_wilson_hop"),
    reach=NEIGHBOURS,
    identities=[*identities.OPERATOR_IDENTITIES, identities.GAMMA5_HERMITICITY],
)
def prepared_wilson(phased: Array, *, mass: Real) -> Wilson:
    """M = 4 + mass − D/2, with the D of `prepared_wilson_hop`."""
    return Wilson(phased, mass)


@entry(
    "wilson",
    uses=["wilson_hop"],
    outputs={"out": SPINOR},
    settings={"xi_0": Role.ANISOTROPY(2.4, 0.7, 1.0), "nu": ANISOTROPY["nu"], **HOP_OPTIONS},
    normalisation=Normalisation.WILSON_HOP,
    stages=ONE_STAGE,
    reach=NEIGHBOURS,
    flips_parity=True,
    groups=Groups.ALL,
    identities=[identities.ADJOINT, identities.GAMMA5_HERMITICITY, identities.GAUGE_COVARIANCE],
)
def anisotropic_wilson_hop(
    links: Links,
    psi: Spinor,
    x: Spinor = None,
    *,
    xi_0: Real,
    nu: Real = 1.0,
    parity: Parity = None,
    dagger: Flag = False,
    xpay: Flag = False,
    a: Complex = 1.0,
    boundary: Boundary = PERIODIC,
) -> Array:
    """As `wilson_hop`, with the weight nu/xi_0 for the three spatial directions."""
    phased = wilson_links(links, xi_0=xi_0, nu=nu, boundary=boundary)
    return wilson_hop(phased, psi, x, parity=parity, dagger=dagger, a=a)
