"""The exponential clover term, and the twists that codes put on the sites of one parity."""

from typing import Annotated, Any, TypeAlias

import numpy as np

from refqcd_backends import Array

from ...conventions.normalisation import Normalisation
from ...dirac import CloverTerm, HasenbuschTwist, TwistedClover
from ...lattice.boundary import PERIODIC
from ...lattice.kinds import CLOVER_TERM, SPINOR
from ...lattice.parity import EVEN
from ...parameters import Boundary, Flag, Real, one_of
from .. import glossary, identities
from ..actions import action
from ..entry import NEIGHBOURS, ONE_STAGE, Call, Identity, entry
from ..inputs import Links, Spinor
from ..options import BOUNDARY, SCALE
from ..roles import Role
from ..supported_groups import Groups
from .clover import (
    CLOVER_REACH,
    CLOVER_SETTINGS,
    ISOTROPIC,
    SMALLER_LATTICE,
    TWIST,
    TWISTED_HERMITICITY,
    TWISTED_IDENTITIES,
)
from .wilson import WILSON_TYPE

OneParity: TypeAlias = Annotated[int, one_of(0, 1, even=0, odd=1)]

OPTIONAL_TWIST = {"mu": Role.TWIST(0.0, *TWIST["mu"].values)}
EXPONENTIAL = {"exponential": Role.OPTION(False, True)}
_ONE_PARITY = {**CLOVER_SETTINGS, **TWIST, "twisted_parity": Role.OPTION(0, 1)}
_SITE_TERM: dict[str, Any] = {"stages": ONE_STAGE, "lattice": SMALLER_LATTICE, "long": True, "groups": Groups.ALL}
_OPERATOR: dict[str, Any] = {**WILSON_TYPE, "reach": CLOVER_REACH, "lattice": SMALLER_LATTICE}


@action(
    "clover",
    SPINOR,
    uses=[glossary.WILSON_HOP, glossary.CLOVER_SUM],
    settings={**CLOVER_SETTINGS, **OPTIONAL_TWIST},
    identities=TWISTED_IDENTITIES,
    **_OPERATOR,
)
def exponential_clover(
    links: Array, *, mass: Real, csw: Real, mu: Real = 0.0, boundary: Boundary = PERIODIC
) -> TwistedClover:
    """M = (4 + mass) exp(P/(4 + mass)) + i·mu·γ5 − D/2."""
    return TwistedClover(links, mass, mu, csw, boundary=boundary, exponential=True)


def _determinant(call: Call) -> tuple[Array, Array]:
    """The exponent is traceless."""
    determinants = np.linalg.det(call.run()["out"] / (call.params["scale"] * (4 + call.params["mass"])))
    return determinants, np.ones_like(determinants)


@entry(
    "clover",
    uses=[glossary.CLOVER_SUM, glossary.BLOCKS],
    outputs={"out": CLOVER_TERM},
    settings={**ISOTROPIC, **SCALE},
    normalisation=Normalisation.WILSON_OPERATOR,
    reach=NEIGHBOURS,
    identities=[identities.GAUGE_COVARIANCE, Identity("determinant", _determinant)],
    **_SITE_TERM,
)
def exponential_clover_term(links: Links, *, mass: Real, csw: Real, scale: Real = 1.0) -> Array:
    """The blocks of scale·(4 + mass) exp(P/(4 + mass))."""
    return CloverTerm.from_links(links, mass, csw, exponential=True).blocks(scale)


@entry(
    "clover",
    uses=["exponential_clover", glossary.CLOVER_SITE_TERM],
    outputs={"out": SPINOR, "site_inverse": SPINOR},
    settings={**ISOTROPIC, **BOUNDARY},
    normalisation=Normalisation.NONE,
    reach=NEIGHBOURS,
    identities=[identities.GAUGE_COVARIANCE],
    **_SITE_TERM,
)
def exponential_clover_and_inverse(
    links: Links, psi: Spinor, *, mass: Real, csw: Real, boundary: Boundary = PERIODIC
) -> dict[str, Array]:
    """`out` is Mψ for the M of `exponential_clover`, and `site_inverse` is the inverse of its site term times ψ."""
    dirac = exponential_clover(links, mass=mass, csw=csw, boundary=boundary)
    return {"out": dirac(psi), "site_inverse": dirac.diagonal_inverse()(psi)}


@action(
    "twisted_mass",
    SPINOR,
    uses=[glossary.WILSON_HOP, glossary.CLOVER_SUM, glossary.TWISTED_SITES],
    settings={**_ONE_PARITY, **EXPONENTIAL},
    long=True,
    has_propagator=False,
    identities=[*identities.OPERATOR_IDENTITIES, TWISTED_HERMITICITY],
    **_OPERATOR,
)
def even_twisted_clover(
    links: Array,
    *,
    mass: Real,
    mu: Real,
    csw: Real,
    twisted_parity: OneParity = EVEN,
    exponential: Flag = False,
    boundary: Boundary = PERIODIC,
) -> TwistedClover:
    """M = 4 + mass + P + i·mu·γ5·Π − D/2. With `exponential`, (4 + mass) exp(P/(4 + mass)) stands for 4 + mass + P.
    The Schur form on the twisted sites inverts a site term that has no twist.
    """
    return TwistedClover(
        links, mass, mu, csw, boundary=boundary, exponential=exponential, twisted_parity=twisted_parity
    )


@action(
    "twisted_mass",
    SPINOR,
    uses=[glossary.WILSON_HOP, glossary.CLOVER_SUM, glossary.TWISTED_SITES],
    settings={**_ONE_PARITY, "symmetric": Role.OPTION(True, False)},
    has_propagator=False,
    identities=identities.OPERATOR_IDENTITIES,
    **_OPERATOR,
)
def hasenbusch_twist(
    links: Array,
    *,
    mass: Real,
    mu: Real,
    csw: Real,
    twisted_parity: OneParity = EVEN,
    symmetric: Flag = True,
    boundary: Boundary = PERIODIC,
) -> HasenbuschTwist:
    """M = (4 + mass)(1 + i·mu·γ5·C·Π) − C⁻¹D/2, where C = 1 + P/(4 + mass). If not `symmetric`, C times that."""
    return HasenbuschTwist(links, mass, mu, csw, twisted_parity=twisted_parity, symmetric=symmetric, boundary=boundary)
