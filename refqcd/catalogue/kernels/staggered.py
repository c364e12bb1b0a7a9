"""Naive staggered, asqtad and HISQ fermions, and their links."""

from typing import Annotated, Any, TypeAlias

import numpy as np

from refqcd_backends import Array

from ... import dirac
from ...conventions.normalisation import Normalisation, Quantity
from ...dirac.fat_links import fat_table, long_table
from ...dirac.hisq import FIRST_LEVEL, PROJECTIONS, SECOND_LEVEL
from ...dirac.staggered_phases import PHASE_ORDERS
from ...lattice.boundary import PERIODIC
from ...lattice.kinds import COLOUR_VECTOR, PREPARED_LINKS
from ...parameters import Boundary, Complex, Flag, Parity, Real, Reals, one_of
from .. import glossary, identities
from ..actions import action, apply_on_parity
from ..entry import NEIGHBOURS, ONE_STAGE, SITE_LOCAL, BuiltBy, Call, Identity, Reach, entry
from ..even_odd_forms import FULL
from ..inputs import ColourVector, Links, PreparedLinks
from ..options import BOUNDARY, HOP_OPTIONS, PREPARED_HOP_OPTIONS
from ..path_formulas import PathFormula
from ..roles import Role

Phases: TypeAlias = Annotated[str, one_of(*PHASE_ORDERS)]
Projection: TypeAlias = Annotated[str, one_of(*PROJECTIONS)]

_PHASES = {"phases": Role.STAGGERED_PHASES("milc", "grid"), **BOUNDARY}
_PREPARED_OPERATOR = {"mass": Role.MASS(0.3, -0.45), "hop_factor": Role.HOP_FACTOR(1.0, -1.0, 0.7, -1.3)}
_OPERATOR = {**_PREPARED_OPERATOR, **_PHASES}
_TADPOLE = {"u0": Role.POSITIVE_COUPLING(0.87, 1.1)}
_NAIK = {"naik_epsilon": Role.COUPLING(-0.2, 0.15)}
_PROJECTION = {"projection": Role.PROJECTION("u3")}
"""A code has one projection or the other, so only the default is tried."""
_OTHER_FIRST_LEVELS = ((0.21, 0.0, 0.05, -0.004, 0.002, 0.01), (-0.9, 0.0, -0.04, 0.003, -0.001, -0.02))
_FIRST_LEVEL = {"first_level": Role.COUPLING(tuple(FIRST_LEVEL), *_OTHER_FIRST_LEVELS)}
_OTHER_SECOND_LEVELS = ((-0.9, 0.05, -0.07, 0.02, -0.003, 0.11), (0.8, -0.03, 0.04, -0.01, 0.005, -0.09))
_SECOND_LEVEL = {"second_level": Role.COUPLING(tuple(SECOND_LEVEL), *_OTHER_SECOND_LEVELS)}
_HOP: dict[str, Any] = {
    "outputs": {"out": COLOUR_VECTOR},
    "normalisation": Normalisation.NONE,
    "stages": ONE_STAGE,
    "flips_parity": True,
    "identities": (identities.ADJOINT, identities.gauge_covariance(long=3)),
}
_STAGGERED: dict[str, Any] = {"normalisation": Normalisation.STAGGERED, "stages": ONE_STAGE}
_HISQ_REACH = Reach(3, links_beyond=1)
_FATTENING = PathFormula(lambda **_: (*fat_table(SECOND_LEVEL), *long_table(SECOND_LEVEL)))
_ON_ASQTAD_LINKS, _ON_HISQ_LINKS = (PathFormula(links=(name, "fat", "long")) for name in ("asqtad_links", "hisq_links"))


def _dispersion(naik: float) -> Identity:
    """On a free field M†M is mass² + Σ_μ (sin p_μ + c·(sin 3p_μ − 3 sin p_μ))², with the Naik weight c."""

    def sides(call: Call) -> tuple[Array, Array]:
        links, wave, momentum = identities.plane_wave(call)
        weight = naik * (1 + call.params.get("naik_epsilon", 0.0))
        sines = np.sin(momentum) + weight * (np.sin(3 * momentum) - 3 * np.sin(momentum))
        tree_level = {"u0": 1.0} if "u0" in call.params else {}
        got = call.run([links, wave], normal=True, scale=1.0, **tree_level)["out"]
        return got, (call.params["mass"] ** 2 + call.params["hop_factor"] ** 2 * sines @ sines) * wave

    return Identity("free dispersion", sides, identities.has_plane_waves)


def _epsilon_hermiticity(call: Call) -> tuple[Array, Array]:
    """ε M ε = M†, where ε(x) = (−1)^(x+y+z+t)."""
    *links, psi = call.inputs
    epsilon = (-1) ** np.indices(psi.shape[:4]).sum(axis=0)[..., None, None]
    return epsilon * call.run([*links, epsilon * psi])["out"], call.run(dagger=not call.params["dagger"])["out"]


def _is_whole_operator(call: Call) -> bool:
    return call.value(Role.FORM) == FULL and not call.value(Role.NORMAL)


_IDENTITIES = (
    identities.ADJOINT,
    identities.gauge_covariance(long=3),
    identities.SCHUR_COMPLEMENT,
    Identity("ε-hermiticity", _epsilon_hermiticity, _is_whole_operator),
)


def _unitarity(call: Call) -> tuple[Array, Array]:
    w = call.run(boundary=PERIODIC)["w"]
    return w @ w.conj().mT, np.broadcast_to(np.eye(3, dtype=complex), w.shape)


def _special_determinant(call: Call) -> tuple[Array, Array]:
    """det(ηW) = η for W in SU(3)."""
    determinants = np.linalg.det(call.run(boundary=PERIODIC, projection="su3")["w"])
    return determinants**2, np.ones_like(determinants)


_LINKS: dict[str, Any] = {"normalisation": Normalisation.NONE, "stages": ONE_STAGE}
_FAT_AND_LONG = {"fat": PREPARED_LINKS, "long": PREPARED_LINKS}
_STAGGERED_LINKS = {"phased": BuiltBy(("staggered_links",))}
_HISQ_LINKS = {name: BuiltBy(("hisq_links",), name) for name in _FAT_AND_LONG}
_LENGTHS = {"fat": Quantity.ONE_LINK, "long": Quantity.THREE_LINK}
_LINK_COVARIANCE = identities.gauge_covariance(long=3)


@entry(
    "staggered",
    uses=[glossary.U, glossary.PSI, glossary.ETA],
    settings={**_PHASES, **HOP_OPTIONS},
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
        "naik_epsilon": Role.COUPLING(0.0, *_NAIK["naik_epsilon"].values),
        **_PROJECTION,
        **_PHASES,
        **HOP_OPTIONS,
    },
    paths=_ON_HISQ_LINKS,
    reach=_HISQ_REACH,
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
    settings={"u0": Role.POSITIVE_COUPLING(1.0, *_TADPOLE["u0"].values), **_PHASES, **HOP_OPTIONS},
    paths=_ON_ASQTAD_LINKS,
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
    built_by=_STAGGERED_LINKS,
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
    built_by=_HISQ_LINKS,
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


@entry(
    "staggered",
    uses=[glossary.U, glossary.ETA],
    outputs={"out": PREPARED_LINKS},
    quantities={"out": Quantity.ONE_LINK},
    settings=_PHASES,
    reach=SITE_LOCAL,
    identities=[_LINK_COVARIANCE],
    **_LINKS,
)
def staggered_links(links: Links, *, phases: Phases = "milc", boundary: Boundary = PERIODIC) -> Array:
    """η_μ(x) U_μ(x), times the boundary phase on the last slice of direction μ. η_μ(x) is −1 to the sum of the
    coordinates before μ, in the order t, x, y, z for milc, and x, y, z, t for grid and chroma.
    """
    return dirac.with_staggered_phases(links, phases, boundary=boundary)


@entry(
    "staggered",
    uses=[glossary.PATH_WEIGHTS, glossary.PATH_LENGTH],
    outputs=_FAT_AND_LONG,
    quantities=_LENGTHS,
    settings={**_TADPOLE, **_PHASES},
    paths=_FATTENING,
    reach=Reach(2),
    identities=[_LINK_COVARIANCE],
    **_LINKS,
)
def asqtad_links(
    links: Links, *, u0: Real = 1.0, phases: Phases = "milc", boundary: Boundary = PERIODIC
) -> dict[str, Array]:
    """Fat links with the weights 5/8, 1/16, 1/64, 1/384 and Lepage −1/16, and long links with −1/24, times η and
    the boundary phases. A path of n links is divided by u0ⁿ⁻¹.
    """
    fat, long = dirac.asqtad_links(links, u0=u0, phases=phases, boundary=boundary)
    return {"fat": fat, "long": long}


@entry(
    "staggered",
    uses=[glossary.PATH_WEIGHTS, glossary.HISQ_LEVELS],
    outputs={"v": PREPARED_LINKS, "w": PREPARED_LINKS},
    quantities={"v": Quantity.ONE_LINK, "w": Quantity.ONE_LINK},
    settings={**_FIRST_LEVEL, **_PROJECTION, **_PHASES},
    paths=_FATTENING,
    reach=Reach(2),
    identities=[_LINK_COVARIANCE, Identity("unitarity", _unitarity), Identity("determinant", _special_determinant)],
    **_LINKS,
)
def hisq_level1(
    links: Links,
    *,
    first_level: Reals = tuple(FIRST_LEVEL),
    phases: Phases = "milc",
    boundary: Boundary = PERIODIC,
    projection: Projection = "u3",
) -> dict[str, Array]:
    """v is the fat link with the weights 1/8, 1/16, 1/64 and 1/384, and w = v (v†v)^(−1/2), both times η and the
    boundary phases. With the projection su3, w is first divided by the cube root of its determinant nearest to 1.
    """
    fields = zip("vw", dirac.hisq_first_level(links, first_level, projection=projection), strict=True)
    return {name: dirac.with_staggered_phases(field, phases, boundary=boundary) for name, field in fields}


@entry(
    "staggered",
    uses=["hisq_level1", glossary.NAIK_EPSILON],
    outputs=_FAT_AND_LONG,
    quantities=_LENGTHS,
    settings={**_NAIK, **_FIRST_LEVEL, **_SECOND_LEVEL, **_PROJECTION, **_PHASES},
    paths=_FATTENING._replace(links=("hisq_level1", "w")),
    reach=Reach(4),
    identities=[_LINK_COVARIANCE],
    **_LINKS,
)
def hisq_links(
    links: Links,
    *,
    naik_epsilon: Real = 0.0,
    first_level: Reals = tuple(FIRST_LEVEL),
    second_level: Reals = tuple(SECOND_LEVEL),
    phases: Phases = "milc",
    boundary: Boundary = PERIODIC,
    projection: Projection = "u3",
) -> dict[str, Array]:
    """Fat links of the w of `hisq_level1` with the weights 1 + ε/8, 1/16, 1/64, 1/384 and Lepage −1/8, and long
    links with −(1 + ε)/24, times η and the boundary phases.
    """
    fat, long = dirac.hisq_links(
        links,
        naik_epsilon=naik_epsilon,
        phases=phases,
        boundary=boundary,
        first_level=first_level,
        second_level=second_level,
        projection=projection,
    )
    return {"fat": fat, "long": long}


@action(
    "staggered",
    COLOUR_VECTOR,
    uses=["staggered_hop"],
    settings=_OPERATOR,
    reach=NEIGHBOURS,
    identities=[*_IDENTITIES, _dispersion(0.0)],
    **_STAGGERED,
)
def staggered(
    links: Array, *, mass: Real, phases: Phases = "milc", hop_factor: Real = 1.0, boundary: Boundary = PERIODIC
) -> dirac.Staggered:
    """M = mass + hop_factor·D/2, with the D of `staggered_hop`."""
    return dirac.Staggered(links, mass, phases=phases, hop_factor=hop_factor, boundary=boundary)


_IMPROVED: dict[str, Any] = {"identities": [*_IDENTITIES, _dispersion(-1 / 24)], **_STAGGERED}


@action(
    "staggered",
    COLOUR_VECTOR,
    uses=["asqtad_links", "improved_staggered_hop"],
    settings={**_OPERATOR, **_TADPOLE},
    paths=_ON_ASQTAD_LINKS,
    reach=Reach(3),
    **_IMPROVED,
)
def asqtad(
    links: Array,
    *,
    mass: Real,
    u0: Real = 1.0,
    phases: Phases = "milc",
    hop_factor: Real = 1.0,
    boundary: Boundary = PERIODIC,
) -> dirac.Asqtad:
    """M = mass + hop_factor·D/2, where D hops by one site with the fat `asqtad_links` and by three with the long."""
    return dirac.Asqtad(links, mass, u0=u0, phases=phases, hop_factor=hop_factor, boundary=boundary)


@action(
    "staggered",
    COLOUR_VECTOR,
    uses=["hisq_hop"],
    settings={**_OPERATOR, **_NAIK, **_PROJECTION},
    paths=_ON_HISQ_LINKS,
    reach=_HISQ_REACH,
    **_IMPROVED,
)
def hisq(
    links: Array,
    *,
    mass: Real,
    naik_epsilon: Real = 0.0,
    phases: Phases = "milc",
    hop_factor: Real = 1.0,
    boundary: Boundary = PERIODIC,
    projection: Projection = "u3",
) -> dirac.Hisq:
    """M = mass + hop_factor·D/2, with the D of `hisq_hop`."""
    return dirac.Hisq(
        links,
        mass,
        naik_epsilon=naik_epsilon,
        phases=phases,
        hop_factor=hop_factor,
        boundary=boundary,
        projection=projection,
    )


_PREPARED: dict[str, Any] = {"settings": _PREPARED_OPERATOR, "identities": _IDENTITIES, **_STAGGERED}


@action(
    "staggered",
    COLOUR_VECTOR,
    uses=["prepared_staggered_hop"],
    prepared={"phased": PREPARED_LINKS},
    built_by=_STAGGERED_LINKS,
    reach=NEIGHBOURS,
    **_PREPARED,
)
def prepared_staggered(phased: Array, *, mass: Real, hop_factor: Real = 1.0) -> dirac.ImprovedStaggered:
    """M = mass + hop_factor·D/2, with the D of `prepared_staggered_hop`."""
    return dirac.ImprovedStaggered(phased, None, mass, hop_factor=hop_factor)


@action(
    "staggered",
    COLOUR_VECTOR,
    uses=["improved_staggered_hop"],
    prepared=_FAT_AND_LONG,
    built_by=_HISQ_LINKS,
    reach=Reach(3),
    **_PREPARED,
)
def improved_staggered(fat: Array, long: Array, *, mass: Real, hop_factor: Real = 1.0) -> dirac.ImprovedStaggered:
    """M = mass + hop_factor·D/2, with the D of `improved_staggered_hop`."""
    return dirac.ImprovedStaggered(fat, long, mass, hop_factor=hop_factor)
