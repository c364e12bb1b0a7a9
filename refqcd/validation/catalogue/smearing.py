"""Link smearing."""

from refqcd_backends import Array

from ... import gauge
from ...conventions.parameters import Count, Integers, Real
from ...lattice.fields import DIRECTIONS
from . import identities
from .entry import entry
from .inputs import Links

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
