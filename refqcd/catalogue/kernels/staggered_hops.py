"""The bare hops of naive staggered, asqtad and HISQ fermions."""

from typing import Any

from refqcd_backends import Array

from ... import dirac
from ...conventions.normalisation import Normalisation
from ...lattice.boundary import PERIODIC
from ...lattice.kinds import COLOUR_VECTOR
from ...parameters import Boundary, Complex, Flag, Parity, Real
from .. import glossary, identities
from ..actions import apply_on_parity
from ..entry import NEIGHBOURS, ONE_STAGE, Reach, entry
from ..inputs import ColourVector, Links, PreparedLinks
from ..options import HOP_OPTIONS, PREPARED_HOP_OPTIONS
from ..roles import Role
from .staggered_links import (
    HISQ_LINKS,
    HISQ_REACH,
    NAIK,
    ON_ASQTAD_LINKS,
    ON_HISQ_LINKS,
    PHASES,
    PROJECTION,
    STAGGERED_LINKS,
    TADPOLE,
    Phases,
    Projection,
    staggered_links,
)

_HOP: dict[str, Any] = {
    "outputs": {"out": COLOUR_VECTOR},
    "normalisation": Normalisation.NONE,
    "stages": ONE_STAGE,
    "flips_parity": True,
    "identities": (identities.ADJOINT, identities.gauge_covariance(long=3)),
}


@entry(
    "staggered",
    uses=[glossary.U, glossary.PSI, glossary.ETA],
    settings={**PHASES, **HOP_OPTIONS},
    reach=NEIGHBOURS,
    **_HOP,
)
def staggered_hop(
    links: Links,
    psi: ColourVector,
    x: ColourVector = None,
    *,
    phases: Phases = "milc",
    parity: Parity = None,
    dagger: Flag = False,
    xpay: Flag = False,
    a: Complex = 1.0,
    boundary: Boundary = PERIODIC,
) -> Array:
    """a·Dψ, or x + a·Dψ with xpay, where (Dψ)(x) = Σ_μ η_μ(x) [U_μ(x) ψ(x+μ) − U_μ(x−μ)† ψ(x−μ)]."""
    phased = staggered_links(links, phases=phases, boundary=boundary)
    return prepared_staggered_hop(phased, psi, x, parity=parity, dagger=dagger, a=a)


@entry(
    "staggered",
    uses=["staggered_hop", "hisq_links", "improved_staggered_hop"],
    settings={
        "naik_epsilon": Role.COUPLING(0.0, *NAIK["naik_epsilon"].values),
        **PROJECTION,
        **PHASES,
        **HOP_OPTIONS,
    },
    paths=ON_HISQ_LINKS,
    reach=HISQ_REACH,
    **_HOP,
)
def hisq_hop(
    links: Links,
    psi: ColourVector,
    x: ColourVector = None,
    *,
    naik_epsilon: Real = 0.0,
    phases: Phases = "milc",
    parity: Parity = None,
    dagger: Flag = False,
    xpay: Flag = False,
    a: Complex = 1.0,
    boundary: Boundary = PERIODIC,
    projection: Projection = "u3",
) -> Array:
    """As `staggered_hop`, with the fat links of `hisq_links` for U, plus the same hop over three sites with its
    long links.
    """
    fat, long = dirac.hisq_links(
        links, naik_epsilon=naik_epsilon, phases=phases, boundary=boundary, projection=projection
    )
    return improved_staggered_hop(fat, long, psi, x, parity=parity, dagger=dagger, a=a)


@entry(
    "staggered",
    uses=["improved_staggered_hop", "asqtad_links"],
    settings={"u0": Role.POSITIVE_COUPLING(1.0, *TADPOLE["u0"].values), **PHASES, **HOP_OPTIONS},
    paths=ON_ASQTAD_LINKS,
    reach=Reach(3),
    **_HOP,
)
def asqtad_hop(
    links: Links,
    psi: ColourVector,
    x: ColourVector = None,
    *,
    u0: Real = 1.0,
    phases: Phases = "milc",
    parity: Parity = None,
    dagger: Flag = False,
    xpay: Flag = False,
    a: Complex = 1.0,
    boundary: Boundary = PERIODIC,
) -> Array:
    """`improved_staggered_hop` with the fat and the long links of `asqtad_links`."""
    fat, long = dirac.asqtad_links(links, u0=u0, phases=phases, boundary=boundary)
    return improved_staggered_hop(fat, long, psi, x, parity=parity, dagger=dagger, a=a)


@entry(
    "staggered",
    uses=[glossary.PHASED, glossary.PSI, "staggered_links"],
    built_by=STAGGERED_LINKS,
    settings=PREPARED_HOP_OPTIONS,
    reach=NEIGHBOURS,
    **_HOP,
)
def prepared_staggered_hop(
    phased: PreparedLinks,
    psi: ColourVector,
    x: ColourVector = None,
    *,
    parity: Parity = None,
    dagger: Flag = False,
    xpay: Flag = False,
    a: Complex = 1.0,
) -> Array:
    """a·Dψ, or x + a·Dψ with xpay, where (Dψ)(x) = Σ_μ V_μ(x) ψ(x+μ) − V_μ(x−μ)† ψ(x−μ). The links V already hold
    the staggered and the boundary phases, as those of `staggered_links` do.
    """
    return improved_staggered_hop(phased, None, psi, x, parity=parity, dagger=dagger, a=a)


@entry(
    "staggered",
    uses=[glossary.FAT_AND_LONG, glossary.PSI],
    built_by=HISQ_LINKS,
    settings=PREPARED_HOP_OPTIONS,
    reach=Reach(3),
    **_HOP,
)
def improved_staggered_hop(
    fat: PreparedLinks,
    long: PreparedLinks,
    psi: ColourVector,
    x: ColourVector = None,
    *,
    parity: Parity = None,
    dagger: Flag = False,
    xpay: Flag = False,
    a: Complex = 1.0,
) -> Array:
    """a·Dψ, or x + a·Dψ with xpay, where (Dψ)(x) = Σ_μ V_μ(x) ψ(x+μ) − V_μ(x−μ)† ψ(x−μ) + L_μ(x) ψ(x+3μ) −
    L_μ(x−3μ)† ψ(x−3μ). The fat links V and the long links L already hold all weights, signs and phases.
    """
    return apply_on_parity(a * dirac.StaggeredHop(fat, long).onto(parity, dagger=dagger), psi, x, parity, flips=True)
