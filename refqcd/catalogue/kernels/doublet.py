"""The non-degenerate doublet of twisted-mass fermions."""

from typing import Annotated, Any

from refqcd_backends import Array

from ...algebra.gamma import GAMMA5
from ...conventions.normalisation import Normalisation
from ...dirac import TwistedDoublet
from ...lattice.boundary import PERIODIC
from ...lattice.kinds import DOUBLET
from ...parameters import Boundary, Complex, Flag, Parity, Real
from .. import glossary, identities
from ..actions import action
from ..entry import NEIGHBOURS, ONE_STAGE, Call, Identity, Stages, entry
from ..inputs import Links
from ..options import BOUNDARY, HOP_OPTIONS, WILSON_MASS
from ..roles import Role
from ..supported_groups import Groups
from .clover import ADJOINT_IN_THE_OTHER_ORDER, CLOVER_REACH, CLOVER_SETTINGS, SMALLER_LATTICE, TWIST, hop_and_inverse

Doublet = Annotated[Array, DOUBLET]


def _hermiticity(call: Call) -> tuple[Array, Array]:
    """γ5τ1 M γ5τ1 = M†."""
    links, psi = call.inputs
    adjoint = call.run(dagger=not call.params["dagger"])["out"]
    return GAMMA5 @ call.run([links, GAMMA5 @ psi[::-1]])["out"][::-1], adjoint


_HERMITICITY = Identity("γ5τ1-hermiticity", _hermiticity, identities.GAMMA5_HERMITICITY.applies)
_MASSES = {**TWIST, "epsilon": Role.COUPLING(0.17, -0.5)}
"""μ² − ε² takes both signs."""
_OPERATOR: dict[str, Any] = {
    "normalisation": Normalisation.WILSON_OPERATOR,
    "stages": ONE_STAGE,
    "lattice": SMALLER_LATTICE,
    "has_propagator": False,
    "groups": Groups.ALL,
    "identities": (*identities.OPERATOR_IDENTITIES, _HERMITICITY),
}


@action(
    "doublet",
    DOUBLET,
    uses=[glossary.WILSON_HOP, glossary.FLAVOUR],
    settings={**WILSON_MASS, **_MASSES, **BOUNDARY},
    reach=NEIGHBOURS,
    **_OPERATOR,
)
def twisted_mass_doublet(
    links: Array, *, mass: Real, mu: Real, epsilon: Real, boundary: Boundary = PERIODIC
) -> TwistedDoublet:
    """M = 4 + mass + i·mu·γ5·τ₃ − epsilon·τ₁ − D/2."""
    return TwistedDoublet(links, mass, mu, epsilon, boundary=boundary)


@action(
    "doublet",
    DOUBLET,
    uses=[glossary.WILSON_HOP, glossary.CLOVER_SUM, glossary.FLAVOUR],
    settings={**CLOVER_SETTINGS, **_MASSES},
    reach=CLOVER_REACH,
    **_OPERATOR,
)
def twisted_clover_doublet(
    links: Array, *, mass: Real, mu: Real, epsilon: Real, csw: Real, boundary: Boundary = PERIODIC
) -> TwistedDoublet:
    """M = 4 + mass + P + i·mu·γ5·τ₃ − epsilon·τ₁ − D/2."""
    return TwistedDoublet(links, mass, mu, epsilon, csw, boundary=boundary)


@entry(
    "doublet",
    uses=["twisted_clover_doublet", glossary.CLOVER_SITE_TERM],
    outputs={"out": DOUBLET},
    settings={**CLOVER_SETTINGS, **_MASSES, "inverse_first": Role.OPTION(False, True), **HOP_OPTIONS},
    normalisation=Normalisation.NONE,
    stages=Stages(operator="twisted_clover_doublet"),
    reach=CLOVER_REACH,
    lattice=SMALLER_LATTICE,
    long=True,
    flips_parity=True,
    groups=Groups.ALL,
    identities=[_HERMITICITY, identities.GAUGE_COVARIANCE, ADJOINT_IN_THE_OTHER_ORDER],
)
def twisted_doublet_hop(
    links: Links,
    psi: Doublet,
    x: Doublet = None,
    *,
    mass: Real,
    mu: Real,
    epsilon: Real,
    csw: Real = 0.0,
    inverse_first: Flag = False,
    parity: Parity = None,
    dagger: Flag = False,
    xpay: Flag = False,
    a: Complex = 1.0,
    boundary: Boundary = PERIODIC,
) -> Array:
    """a·A⁻¹Dψ, or a·DA⁻¹ψ with `inverse_first`, plus x with xpay, where A is the site term of
    `twisted_clover_doublet`. `dagger` turns D into D† and A into A†, and keeps their order.
    """
    dirac = TwistedDoublet(links, mass, mu, epsilon, csw, boundary=boundary)
    return hop_and_inverse(dirac, psi, x, inverse_first, parity, dagger, a)
