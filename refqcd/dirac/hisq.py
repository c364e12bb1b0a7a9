"""Highly improved staggered quarks. Follana et al., hep-lat/0610092."""

from collections.abc import Sequence

from refqcd_backends import Array, FieldError, kernel

from ..algebra.polar import project_su3, project_u3
from ..lattice.boundary import PERIODIC
from ..lattice.fields import check_links
from ..parameters import find_name, real_number
from .fat_links import PathWeights, fat_and_long, fatten, path_weights
from .staggered import ImprovedStaggered

FIRST_LEVEL = PathWeights(1 / 8, 0.0, 1 / 16, 1 / 64, 1 / 384, 0.0)
SECOND_LEVEL = PathWeights(1.0, -1 / 24, 1 / 16, 1 / 64, 1 / 384, -1 / 8)
PROJECTIONS = ("u3", "su3")


def hisq_first_level(
    links: Array, weights: Sequence[float] = FIRST_LEVEL, *, projection: str = "u3"
) -> tuple[Array, Array]:
    """Return the fat links V and their projection W = V (V†V)^(−1/2) onto U(3), without any signs or phases.

    With the `projection` "su3", W is divided by the cube root of its determinant that is nearest to 1.
    """
    check_links(links)
    if links.shape[-1] != 3:
        raise FieldError(f"HISQ is defined for SU(3) alone, and these links are {links.shape[-1]}×{links.shape[-1]}")
    special = find_name("projection", projection, PROJECTIONS) == "su3"
    fat = fatten(links, path_weights(weights))
    return fat, _project(fat, special)


@kernel
def _project(fat: Array, special: bool) -> Array:
    return project_su3(fat) if special else project_u3(fat)


def hisq_links(
    links: Array,
    *,
    naik_epsilon: float = 0.0,
    phases: str = "milc",
    boundary: Sequence[complex] = PERIODIC,
    first_level: Sequence[float] = FIRST_LEVEL,
    second_level: Sequence[float] = SECOND_LEVEL,
    projection: str = "u3",
) -> tuple[Array, Array]:
    """Return the fat and the long links of HISQ, with the staggered signs and the boundary phases.

    Both are made of the W of `hisq_first_level`. Each level has six `PathWeights`. The correction ε for heavy
    quarks adds ε/8 to the second level's one-link weight, and −ε/24 to its Naik weight.
    """
    unitary = hisq_first_level(links, first_level, projection=projection)[1]
    return hisq_second_level(unitary, naik_epsilon, second_level, phases=phases, boundary=boundary)


def hisq_second_level(
    unitary: Array,
    naik_epsilon: float,
    second_level: Sequence[float] = SECOND_LEVEL,
    *,
    phases: str,
    boundary: Sequence[complex],
) -> tuple[Array, Array]:
    """Return `hisq_links`, given the W of the first level, which all values of ε share."""
    weights, epsilon = path_weights(second_level), real_number("naik_epsilon", naik_epsilon)
    weights = weights._replace(one_link=weights.one_link + epsilon / 8, naik=weights.naik - epsilon / 24)
    return fat_and_long(unitary, weights, phases, boundary)


class Hisq(ImprovedStaggered):
    """M = mass + D/2, with the staggered hopping term of `hisq_links`."""

    def __init__(
        self,
        links: Array,
        mass: float,
        *,
        naik_epsilon: float = 0.0,
        phases: str = "milc",
        hop_factor: float = 1.0,
        boundary: Sequence[complex] = PERIODIC,
        projection: str = "u3",
    ) -> None:
        fat, long = hisq_links(
            links, naik_epsilon=naik_epsilon, phases=phases, boundary=boundary, projection=projection
        )
        super().__init__(fat, long, mass, hop_factor=hop_factor)
