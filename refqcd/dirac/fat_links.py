"""Fat and long links: weighted sums of paths, for the improved staggered actions."""

from collections.abc import Sequence
from typing import NamedTuple

from refqcd_backends import Array, ParameterError

from ..gauge.path_sums import path_links
from ..gauge.paths import LINK, MU, NU, RHO, SIGMA, PathTable, WeightedPaths, nested_staples
from ..lattice.fields import check_links
from ..parameters import real_number
from .staggered_phases import with_staggered_phases


class PathWeights(NamedTuple):
    """The weight of each path, in MILC's order, for links *without* staggered signs.

    For links that carry the signs, as in QUDA, `three_staple` and `seven_staple` are negated.
    """

    one_link: float
    naik: float
    three_staple: float
    five_staple: float
    seven_staple: float
    lepage: float


def path_weights(weights: Sequence[float]) -> PathWeights:
    """Check six numbers, and name them."""
    names = PathWeights._fields
    if len(weights) != len(names):
        raise ParameterError(f"the path weights are six numbers ({', '.join(names)}), not {len(weights)}")
    return PathWeights(*map(real_number, names, weights))


def fat_table(weights: PathWeights) -> PathTable:
    """(c₁ − 6c_L) U + c₃ Σ S_ν[U] + c₅ Σ S_ν S_ρ[U] + c₇ Σ S_ν S_ρ S_σ[U] + c_L Σ S_ν S_ν[U], for U = U_μ.

    S_ν[X] is the sum of the two staples that have X in the middle and U_ν as their sides, and μ, ν, ρ and σ all
    differ. On unitary links −6c_L U cancels the paths of the Lepage term that turn back. Orginos, Toussaint and Sugar,
    hep-lat/9903032; Lepage, hep-lat/9809157.
    """
    return (
        WeightedPaths(weights.one_link - 6 * weights.lepage, LINK),
        WeightedPaths(weights.three_staple, nested_staples(NU)),
        WeightedPaths(weights.five_staple, nested_staples(NU, RHO)),
        WeightedPaths(weights.seven_staple, nested_staples(NU, RHO, SIGMA)),
        WeightedPaths(weights.lepage, nested_staples(NU, NU)),
    )


def long_table(weights: PathWeights) -> PathTable:
    """c_N U_μ(x) U_μ(x + μ̂) U_μ(x + 2μ̂). Naik, Nucl. Phys. B316 (1989) 238."""
    return (WeightedPaths(weights.naik, ((MU, MU, MU),)),)


def fatten(links: Array, weights: PathWeights) -> Array:
    """Return the links of `fat_table`, without staggered signs or boundary phases."""
    check_links(links)
    return path_links(links, fat_table(weights))


def fat_and_long(links: Array, weights: PathWeights, phases: str, boundary: Sequence[complex]) -> tuple[Array, Array]:
    """Return the fat and the long links, with the staggered signs and the boundary phases.

    Fattening comes first, so that a staple which crosses a face and returns sees no boundary, not even an open one.
    """
    long = path_links(with_staggered_phases(links, phases, boundary=boundary), long_table(weights))
    return with_staggered_phases(fatten(links, weights), phases, boundary=boundary), long
