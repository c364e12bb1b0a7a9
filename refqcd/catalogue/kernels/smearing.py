"""Link smearing."""

from refqcd_backends import Array

from ... import gauge
from ...lattice.fields import DIRECTIONS
from ...parameters import Count, Integers, Real, Reals
from .. import identities
from ..entry import entry
from ..gauge_identities import SMALL_LATTICE
from ..inputs import Links

_VARIANTS = [{}, {"steps": 3}, *({"directions": tuple(nu for nu in DIRECTIONS if nu != mu)} for mu in DIRECTIONS)]
_IDENTITIES = (identities.GAUGE_COVARIANCE, identities.UNITARITY, identities.UNIT_FIELD)


@entry("stout", example={"rho": 0.1}, variants=_VARIANTS, identities=_IDENTITIES)
def stout(links: Links, *, rho: Real, steps: Count = 1, directions: Integers = DIRECTIONS) -> Array:
    """U ← exp(TA(ρ S U†)) U, where S is the sum of the staples within `directions`."""
    return gauge.stout(links, rho, steps=steps, directions=directions)


@entry("stout", example={"rho": 0.06, "epsilon": -0.25}, variants=_VARIANTS, identities=_IDENTITIES)
def over_improved_stout(
    links: Links, *, rho: Real, epsilon: Real, steps: Count = 1, directions: Integers = DIRECTIONS
) -> Array:
    """U ← exp(TA(ρ [(5 − 2ε)/3 S − (1 − ε)/12 R] U†)) U, where R is the sum of the rectangles."""
    return gauge.over_improved_stout(links, rho, epsilon, steps=steps, directions=directions)


@entry("smearing", example={"alpha": 0.55}, variants=_VARIANTS, identities=_IDENTITIES)
def ape(links: Links, *, alpha: Real, steps: Count = 1, directions: Integers = DIRECTIONS) -> Array:
    """U ← Proj((1 − α) U + α S/n), where S is the sum of the n staples and Proj the polar projection onto SU(3)."""
    return gauge.ape(links, alpha, steps=steps, directions=directions)


@entry(
    "smearing",
    example={"alphas": (0.75, 0.6, 0.3)},
    variants=[{}, {"steps": 2}, *({"alphas": (0.6, 0.3), "directions": three} for three in ((0, 1, 2), (0, 2, 3)))],
    identities=_IDENTITIES,
    lattice=SMALL_LATTICE,
)
def hyp(links: Links, *, alphas: Reals, steps: Count = 1, directions: Integers = DIRECTIONS) -> Array:
    """Nested APE steps that stay within the hypercubes at a link, with one α for each level, the outermost first."""
    return gauge.hyp(links, alphas, steps=steps, directions=directions)
