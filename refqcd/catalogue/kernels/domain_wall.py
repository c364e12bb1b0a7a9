"""The domain-wall hop, the blocks along the fifth dimension, and the operators made of them."""

from typing import Annotated

from refqcd_backends import Array

from ...dirac import FifthDimension, Mobius, MobiusEofa, Shamir, Shamir5d, WilsonHop
from ...lattice.boundary import ANTIPERIODIC_TIME, PERIODIC
from ...operators.operator import Scale, as_factor
from ...parameters import Boundary, Flag, Parity, PerSlice, Real, one_of
from .. import identities
from ..entry import combinations, entry
from ..forms import FEW_FORMS, OPERATOR_VARIANTS, action, apply_on_parity
from ..inputs import SPINOR5, Addend5, Links, Spinor5
from .wilson import HOP_IDENTITIES, hop_variants

# With the usual parameters the fifth-dimension block is near the identity, which hides faults in its inverse.
STRONG = {"mass": 0.3, "m5": 1.4, "b": 1.3, "c": 1.1}
COMPLEX = {
    "b": (1.2 + 0.1j, 1.45 - 0.3j, 1.7 + 0.25j, 1.1 - 0.15j),
    "c": (0.95 + 0.05j, 1.1 - 0.35j, 1.4 + 0.2j, 0.85 - 0.1j),
}
_SHAMIR = {"mass": 0.3, "m5": 1.8, "boundary": ANTIPERIODIC_TIME}
_BLOCKS = ("diagonal_inverse", "diagonal", "numerator", "hop")
_BLOCK_VARIANTS = combinations(block=_BLOCKS, dagger=[False, True], parity=[0])


@entry(
    "domain_wall",
    example={"boundary": ANTIPERIODIC_TIME},
    variants=hop_variants((0.3 + 0.1j, -0.45 - 0.3j, 0.7 + 0.25j, 0.1 - 0.6j)),
    identities=HOP_IDENTITIES,
    hopping=True,
)
def domain_wall_hop(
    links: Links,
    psi: Spinor5,
    x: Addend5 = None,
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
    example=STRONG,
    variants=[
        *({**variant, **COMPLEX} for variant in _BLOCK_VARIANTS),
        *_BLOCK_VARIANTS,
        *combinations(block=["hop", "diagonal_inverse"], parity=[1, None], xpay=[True], a=[0.43]),
    ],
    identities=[identities.ADJOINT, identities.GAUGE_COVARIANCE, identities.INVERSE],
)
def fifth_dimension(
    psi: Spinor5,
    x: Addend5 = None,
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
    example=_SHAMIR,
    identities=[*identities.OPERATOR_IDENTITIES, identities.REFLECTED_GAMMA5_HERMITICITY],
)
def shamir(links: Array, ls: int, *, mass: Real, m5: Real, boundary: Boundary = PERIODIC) -> Shamir:
    """M = 5 − m5 − D/2 − L, with the parity of x + y + z + t."""
    return Shamir(links, mass, m5, ls=ls, boundary=boundary)


@action("domain_wall", SPINOR5, example=_SHAMIR, identities=identities.OPERATOR_IDENTITIES)
def shamir_5d(links: Array, ls: int, *, mass: Real, m5: Real, boundary: Boundary = PERIODIC) -> Shamir5d:
    """M = 5 − m5 − D/2 − L, with the parity of x + y + z + t + s."""
    return Shamir5d(links, mass, m5, ls=ls, boundary=boundary)


@action(
    "domain_wall",
    SPINOR5,
    example={**STRONG, "boundary": ANTIPERIODIC_TIME},
    variants=[*OPERATOR_VARIANTS, *({**variant, **COMPLEX} for variant in OPERATOR_VARIANTS)],
    identities=identities.OPERATOR_IDENTITIES,
)
def mobius(
    links: Array, ls: int, *, mass: Real, m5: Real, b: PerSlice, c: PerSlice, boundary: Boundary = PERIODIC
) -> Mobius:
    """M = (4 − m5 − D/2)(b + cL) + 1 − L. Complex b(s) and c(s) give zMöbius."""
    return Mobius(links, mass, m5, ls=ls, b=b, c=c, boundary=boundary)


_EOFA_FORMS = [*FEW_FORMS, {"form": "diagonal_inverse", "parity": 0}]


@action(
    "eofa",
    SPINOR5,
    example={**STRONG, "shift": -0.6, "chirality": 1, "mq2": 0.45, "mq3": 1.0, "boundary": ANTIPERIODIC_TIME},
    variants=[{**form, "chirality": (-1) ** number} for number, form in enumerate(_EOFA_FORMS)],
    identities=identities.OPERATOR_IDENTITIES,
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
