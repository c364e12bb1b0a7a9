"""Link smearing."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from refqcd_backends import Array

from ... import gauge
from ...algebra.polar import project_su
from ...conventions.normalisation import Normalisation
from ...gauge.paths import LINK, PathTable, WeightedPaths, staple_table
from ...gauge.stout import over_improved_weights
from ...lattice.fields import DIRECTIONS
from ...lattice.kinds import LINKS
from ...parameters import Count, Integers, Real, Reals
from .. import glossary, identities
from ..entry import NEIGHBOURS, ONE_STAGE, Params, Reach, entry
from ..gauge_identities import SMALL_LATTICE
from ..inputs import Lattice, Links
from ..path_formulas import PathFormula
from ..roles import Role
from ..supported_groups import Groups

_ONE_LEFT_OUT = [tuple(nu for nu in DIRECTIONS if nu != mu) for mu in DIRECTIONS]
_OPTIONS = {"steps": Role.STEPS(1, 3, 2), "directions": Role.DIRECTIONS(DIRECTIONS, *_ONE_LEFT_OUT)}
_F = TypeVar("_F", bound=Callable[..., Array])


class Smearing(NamedTuple):
    """A smearing as `refqcd smear` offers it."""

    function: Callable[..., Array]
    usual_weights: Callable[[int], Params]
    """Takes the number of directions that are smeared."""


SMEARINGS: dict[str, Smearing] = {}


def smearing(
    family: str, method: str, usual_weights: Callable[[int], Params], **declarations: Any
) -> Callable[[_F], _F]:
    """List a smearing in the catalogue, and as a `method` of the command."""

    def register(function: _F) -> _F:
        SMEARINGS[method] = Smearing(function, usual_weights)
        laws = (identities.GAUGE_COVARIANCE, identities.UNITARITY, identities.UNIT_FIELD)
        shared = {"outputs": {"out": LINKS}, "normalisation": Normalisation.NONE, "stages": ONE_STAGE}
        return entry(family, identities=laws, **{"groups": Groups.GAUGE} | shared | declarations)(function)

    return register


@smearing(
    "stout",
    "stout",
    lambda _: {"rho": 0.1},
    uses=[glossary.SMEARING_STEP, glossary.RHO, glossary.STAPLES, glossary.TA],
    settings={"rho": Role.COUPLING(0.1, -0.07), **_OPTIONS},
    paths=PathFormula(lambda rho, **_: staple_table(rho), stages=[[1]], size="rho"),
    reach=NEIGHBOURS,
)
def stout(links: Links, *, rho: Real, steps: Count = 1, directions: Integers = DIRECTIONS) -> Array:
    """U ← exp(TA(ρ S U†)) U, where S is the sum of the staples within `directions`."""
    return gauge.stout(links, rho, steps=steps, directions=directions)


@smearing(
    "stout",
    "over-improved",
    lambda _: {"rho": 0.06, "epsilon": -0.25},
    uses=[glossary.SMEARING_STEP, glossary.RHO, glossary.STAPLES, glossary.TA, glossary.EPSILON, glossary.RECTANGLES],
    settings={"rho": Role.COUPLING(0.06, -0.04), "epsilon": Role.COUPLING(-0.25, 0.4), **_OPTIONS},
    paths=PathFormula(
        lambda rho, epsilon, **_: staple_table(*over_improved_weights(rho, epsilon)), stages=[[1]], size="rho"
    ),
    reach=Reach(2),
)
def over_improved_stout(
    links: Links, *, rho: Real, epsilon: Real, steps: Count = 1, directions: Integers = DIRECTIONS
) -> Array:
    """U ← exp(TA(ρ [(5 − 2ε)/3 S − (1 − ε)/12 R] U†)) U, where R is the sum of the rectangles."""
    return gauge.over_improved_stout(links, rho, epsilon, steps=steps, directions=directions)


def _ape_table(*, alpha: float, directions: Sequence[int], **_: Any) -> PathTable:
    return (WeightedPaths(1 - alpha, LINK), *staple_table(alpha / (2 * len(directions) - 2)))


@smearing(
    "smearing",
    "ape",
    lambda _: {"alpha": 0.5},
    uses=[glossary.SMEARING_STEP, glossary.ALPHA, glossary.STAPLES, glossary.STAPLE_COUNT, glossary.PROJ],
    settings={"alpha": Role.COUPLING(0.55, -0.15), **_OPTIONS},
    paths=PathFormula(_ape_table, projection=project_su, size="alpha"),
    reach=NEIGHBOURS,
)
def ape(links: Links, *, alpha: Real, steps: Count = 1, directions: Integers = DIRECTIONS) -> Array:
    """U ← Proj((1 − α) U + α S/n), where S is the sum of the n staples and Proj the polar projection onto SU(Nc)."""
    return gauge.ape(links, alpha, steps=steps, directions=directions)


def _hyp_conflict(params: Params, _: Lattice) -> str:
    levels = len(params["directions"]) - 1
    return "" if len(params["alphas"]) == levels else f"{levels + 1} directions need {levels} alphas"


@smearing(
    "smearing",
    "hyp",
    lambda directions: {"alphas": (0.75, 0.6, 0.3)[4 - directions :]},  # Fewer directions lose the outer levels.
    uses=[glossary.HYP_LEVELS],
    settings={"alphas": Role.COUPLING((0.75, 0.6, 0.3), (0.6, 0.3), (-0.15, -0.2, -0.1)), **_OPTIONS},
    reach=NEIGHBOURS,
    conflict=_hyp_conflict,
    lattice=SMALL_LATTICE,
)
def hyp(links: Links, *, alphas: Reals, steps: Count = 1, directions: Integers = DIRECTIONS) -> Array:
    """Nested APE steps that stay within the hypercubes at a link, with one α for each level, the outermost first."""
    return gauge.hyp(links, alphas, steps=steps, directions=directions)
