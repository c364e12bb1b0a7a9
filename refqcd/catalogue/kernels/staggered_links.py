"""The links of staggered fermions: with their signs, and fattened as in asqtad and HISQ."""

from typing import Annotated, Any, TypeAlias

import numpy as np

from refqcd_backends import Array

from ... import dirac
from ...conventions.normalisation import Normalisation, Quantity
from ...dirac.fat_links import fat_table, long_table
from ...dirac.hisq import FIRST_LEVEL, PROJECTIONS, SECOND_LEVEL
from ...dirac.staggered_phases import PHASE_ORDERS
from ...lattice.boundary import PERIODIC
from ...lattice.kinds import PREPARED_LINKS
from ...parameters import Boundary, Real, Reals, one_of
from .. import glossary, identities
from ..entry import ONE_STAGE, SITE_LOCAL, BuiltBy, Call, Identity, Reach, entry
from ..inputs import Links
from ..options import BOUNDARY
from ..path_formulas import PathFormula
from ..roles import Role

Phases: TypeAlias = Annotated[str, one_of(*PHASE_ORDERS)]
Projection: TypeAlias = Annotated[str, one_of(*PROJECTIONS)]

PHASES = {"phases": Role.STAGGERED_PHASES("milc", "grid"), **BOUNDARY}
TADPOLE = {"u0": Role.POSITIVE_COUPLING(0.87, 1.1)}
NAIK = {"naik_epsilon": Role.COUPLING(-0.2, 0.15)}
PROJECTION = {"projection": Role.PROJECTION("u3")}
"""A code has one projection or the other, so only the default is tried."""
_OTHER_FIRST_LEVELS = ((0.21, 0.0, 0.05, -0.004, 0.002, 0.01), (-0.9, 0.0, -0.04, 0.003, -0.001, -0.02))
_FIRST_LEVEL = {"first_level": Role.COUPLING(tuple(FIRST_LEVEL), *_OTHER_FIRST_LEVELS)}
_OTHER_SECOND_LEVELS = ((-0.9, 0.05, -0.07, 0.02, -0.003, 0.11), (0.8, -0.03, 0.04, -0.01, 0.005, -0.09))
_SECOND_LEVEL = {"second_level": Role.COUPLING(tuple(SECOND_LEVEL), *_OTHER_SECOND_LEVELS)}
HISQ_REACH = Reach(3, links_beyond=1)
_FATTENING = PathFormula(lambda **_: (*fat_table(SECOND_LEVEL), *long_table(SECOND_LEVEL)))
ON_ASQTAD_LINKS, ON_HISQ_LINKS = (PathFormula(links=(name, "fat", "long")) for name in ("asqtad_links", "hisq_links"))
_LINKS: dict[str, Any] = {"normalisation": Normalisation.NONE, "stages": ONE_STAGE}
FAT_AND_LONG = {"fat": PREPARED_LINKS, "long": PREPARED_LINKS}
STAGGERED_LINKS = {"phased": BuiltBy(("staggered_links",))}
HISQ_LINKS = {name: BuiltBy(("hisq_links",), name) for name in FAT_AND_LONG}
_LENGTHS = {"fat": Quantity.ONE_LINK, "long": Quantity.THREE_LINK}
_LINK_COVARIANCE = identities.gauge_covariance(long=3)


def _unitarity(call: Call) -> tuple[Array, Array]:
    w = call.run(boundary=PERIODIC)["w"]
    return w @ w.conj().mT, np.broadcast_to(np.eye(3, dtype=complex), w.shape)


def _special_determinant(call: Call) -> tuple[Array, Array]:
    """det(ηW) = η for W in SU(3)."""
    determinants = np.linalg.det(call.run(boundary=PERIODIC, projection="su3")["w"])
    return determinants**2, np.ones_like(determinants)


@entry(
    "staggered",
    uses=[glossary.U, glossary.ETA],
    outputs={"out": PREPARED_LINKS},
    quantities={"out": Quantity.ONE_LINK},
    settings=PHASES,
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
    outputs=FAT_AND_LONG,
    quantities=_LENGTHS,
    settings={**TADPOLE, **PHASES},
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
    settings={**_FIRST_LEVEL, **PROJECTION, **PHASES},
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
    outputs=FAT_AND_LONG,
    quantities=_LENGTHS,
    settings={**NAIK, **_FIRST_LEVEL, **_SECOND_LEVEL, **PROJECTION, **PHASES},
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
