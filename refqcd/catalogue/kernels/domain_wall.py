"""The domain-wall hop, the blocks along the fifth dimension, and the operators made of them."""

from typing import Annotated, Any

from refqcd_backends import Array

from ...conventions.normalisation import Normalisation
from ...dirac import FifthDimension, Mobius, MobiusEofa, Shamir, Shamir5d, WilsonHop
from ...lattice.boundary import PERIODIC
from ...lattice.kinds import SPINOR5
from ...operators.operator import Scale, as_factor
from ...parameters import Boundary, Flag, Parity, PerSlice, Real, one_of
from .. import glossary, identities
from ..actions import action, apply_on_parity
from ..entry import NEIGHBOURS, ONE_STAGE, SITE_LOCAL, Stages, entry
from ..inputs import Links, Spinor5
from ..options import ADDEND, BOUNDARY, DAGGER, HOP_OPTIONS, PARITY, SCALE
from ..roles import Role
from ..supported_groups import Groups
from .wilson import HOP_IDENTITIES

# With the usual parameters the fifth-dimension block is near the identity, which hides faults in its inverse.
_MASS = {"mass": Role.MASS(0.3, -0.15)}
_REAL = {**_MASS, "m5": Role.WALL_HEIGHT(1.4, -0.6), "b": Role.MOBIUS_B(1.3, -1.6), "c": Role.MOBIUS_C(1.1, -0.25)}
_COMPLEX = {
    **_REAL,
    "b": Role.MOBIUS_B(*_REAL["b"].values, (1.2 + 0.1j, 1.45 - 0.3j, 1.7 + 0.25j, 1.1 - 0.15j)),
    "c": Role.MOBIUS_C(*_REAL["c"].values, (0.95 + 0.05j, 1.1 - 0.35j, 1.4 + 0.2j, 0.85 - 0.1j)),
}
_SHAMIR = {**_MASS, "m5": Role.WALL_HEIGHT(1.8, -0.6), **BOUNDARY}
_BLOCKS = ("diagonal_inverse", "diagonal", "numerator", "hop")
_DOMAIN_WALL: dict[str, Any] = {"normalisation": Normalisation.DOMAIN_WALL, "reach": NEIGHBOURS, "groups": Groups.ALL}
_MOBIUS_STAGES = Stages(hop="domain_wall_hop", numerator="fifth_dimension")


@entry(
    "domain_wall",
    uses=[glossary.WILSON_HOP, glossary.SLICES],
    outputs={"out": SPINOR5},
    settings={**HOP_OPTIONS, "a": Role.FACTOR(1.0, (0.3 + 0.1j, -0.45 - 0.3j, 0.7 + 0.25j, 0.1 - 0.6j), -0.37)},
    normalisation=Normalisation.WILSON_HOP,
    stages=ONE_STAGE,
    reach=NEIGHBOURS,
    flips_parity=True,
    groups=Groups.ALL,
    identities=HOP_IDENTITIES,
)
def domain_wall_hop(
    links: Links,
    psi: Spinor5,
    x: Spinor5 = None,
    *,
    parity: Parity = None,
    dagger: Flag = False,
    xpay: Flag = False,
    a: PerSlice = 1.0,
    boundary: Boundary = PERIODIC,
) -> Array:
    """a(s)·Dψ on every slice, or x + a(s)·Dψ with xpay. `dagger` turns D into D†, and leaves a(s) alone."""
    hop = WilsonHop(links, boundary=boundary).onto(parity, dagger=dagger)
    return apply_on_parity(a * hop, psi, x, parity, flips=True)


@entry(
    "domain_wall",
    uses=[glossary.FIFTH_HOP],
    outputs={"out": SPINOR5},
    settings={
        "block": Role.BLOCK(*_BLOCKS),
        **_COMPLEX,
        **PARITY,
        **DAGGER,
        **ADDEND,
        "a": Role.FACTOR(1.0, 0.43, -0.37),
        **SCALE,
    },
    normalisation=Normalisation.DOMAIN_WALL,
    stages=ONE_STAGE,
    reach=SITE_LOCAL,
    flips_parity=False,
    groups=Groups.ALL,
    identities=[identities.ADJOINT, identities.GAUGE_COVARIANCE, identities.INVERSE],
)
def fifth_dimension(
    psi: Spinor5,
    x: Spinor5 = None,
    *,
    block: Annotated[str, one_of(*_BLOCKS)],
    mass: Real,
    m5: Real,
    b: PerSlice = 1.0,
    c: PerSlice = 0.0,
    parity: Parity = None,
    dagger: Flag = False,
    xpay: Flag = False,
    a: PerSlice = 1.0,
    scale: PerSlice = 1.0,
) -> Array:
    """a·Oψ, or x + a·Oψ with xpay. O is scale times the hop (Lψ)(s) = P₋ψ(s+1) + P₊ψ(s−1) with −mass across the
    walls, the numerator B = b + cL or the diagonal A = (4 − m5) B + 1 − L; or it is (scale·A)⁻¹.
    """
    operator, factor = (getattr(FifthDimension(psi.shape[-7], mass, m5, b=b, c=c), block), Scale(as_factor(scale)))
    operator = operator @ factor.inverse() if block == "diagonal_inverse" else factor @ operator
    return apply_on_parity(a * (operator.dagger if dagger else operator), psi, x, parity, flips=False)


@action(
    "domain_wall",
    SPINOR5,
    uses=[glossary.WILSON_HOP, glossary.FIFTH_HOP],
    settings=_SHAMIR,
    stages=Stages(hop="domain_wall_hop"),
    identities=[*identities.OPERATOR_IDENTITIES, identities.REFLECTED_GAMMA5_HERMITICITY],
    **_DOMAIN_WALL,
)
def shamir(links: Array, ls: int, *, mass: Real, m5: Real, boundary: Boundary = PERIODIC) -> Shamir:
    """M = 5 − m5 − D/2 − L, with the parity of x + y + z + t."""
    return Shamir(links, mass, m5, ls=ls, boundary=boundary)


@action(
    "domain_wall",
    SPINOR5,
    uses=[glossary.WILSON_HOP, glossary.FIFTH_HOP],
    settings=_SHAMIR,
    stages=ONE_STAGE,
    parity_counts_s=True,
    has_propagator=False,
    identities=identities.OPERATOR_IDENTITIES,
    **_DOMAIN_WALL,
)
def shamir_5d(links: Array, ls: int, *, mass: Real, m5: Real, boundary: Boundary = PERIODIC) -> Shamir5d:
    """M = 5 − m5 − D/2 − L, with the parity of x + y + z + t + s."""
    return Shamir5d(links, mass, m5, ls=ls, boundary=boundary)


@action(
    "domain_wall",
    SPINOR5,
    uses=[glossary.WILSON_HOP, glossary.FIFTH_HOP],
    settings={**_COMPLEX, **BOUNDARY},
    stages=_MOBIUS_STAGES,
    identities=identities.OPERATOR_IDENTITIES,
    **_DOMAIN_WALL,
)
def mobius(
    links: Array, ls: int, *, mass: Real, m5: Real, b: PerSlice, c: PerSlice, boundary: Boundary = PERIODIC
) -> Mobius:
    """M = (4 − m5 − D/2)(b + cL) + 1 − L. Complex b(s) and c(s) give zMöbius."""
    return Mobius(links, mass, m5, ls=ls, b=b, c=c, boundary=boundary)


_EOFA = {
    "shift": Role.COUPLING(-0.6, 0.35),
    "chirality": Role.OPTION(1, -1),
    "mq1": Role.COUPLING(None, 0.55, -0.25),
    "mq2": Role.COUPLING(0.45, -0.2),
    "mq3": Role.COUPLING(1.0, 0.8, -0.65),
}


@action(
    "eofa",
    SPINOR5,
    uses=["mobius", glossary.EOFA_MASSES],
    settings={**_REAL, **_EOFA, **BOUNDARY},
    defaults_to={"mq1": "mass"},
    stages=_MOBIUS_STAGES,
    has_propagator=False,
    identities=identities.OPERATOR_IDENTITIES,
    **_DOMAIN_WALL,
)
def eofa(
    links: Array,
    ls: int,
    *,
    mass: Real,
    m5: Real,
    b: Real,
    c: Real,
    shift: Real,
    chirality: Annotated[int, one_of(1, -1, plus=1, minus=-1)],
    mq1: Real | None = None,
    mq2: Real,
    mq3: Real,
    boundary: Boundary = PERIODIC,
) -> MobiusEofa:
    """`mobius`, plus u(s) P₊ψ(Ls−1) for chirality +1 or −u(Ls−1−s) P₋ψ(0) for −1. With α = b + c, r = (α−1)/(α+1)
    and z(m) = 1 + m·r^Ls, u(s) = 2·shift·α (mq3 − mq2) z(mq1) (−r)^s / ((α+1) z(mq2) z(mq3)).
    """
    return MobiusEofa(
        links, mass, m5, ls=ls, b=b, c=c, shift=shift, chirality=chirality, mq1=mq1, mq2=mq2, mq3=mq3, boundary=boundary
    )
