"""Asqtad fermions. Orginos, Toussaint and Sugar, hep-lat/9903032; Lepage, hep-lat/9809157."""

from collections.abc import Sequence

from refqcd_backends import Array

from ..lattice.boundary import PERIODIC
from ..parameters import positive_number
from .fat_links import PathWeights, fat_and_long
from .staggered import ImprovedStaggered

_TREE_LEVEL = PathWeights(5 / 8, -1 / 24, 1 / 16, 1 / 64, 1 / 384, -1 / 16)
_PATH_LENGTHS = (1, 3, 3, 5, 7, 5)


def asqtad_links(
    links: Array, *, u0: float = 1.0, phases: str = "milc", boundary: Sequence[complex] = PERIODIC
) -> tuple[Array, Array]:
    """Return the fat and the long links of asqtad, with the staggered signs and the boundary phases.

    The weights are 5/8 for the link, 1/16, 1/64 and 1/384 for the staples, −1/16 for the Lepage term and −1/24
    for the Naik term. That of a path of n links is divided by u0ⁿ⁻¹.
    """
    u0 = positive_number("u0", u0)
    weights = (weight / u0 ** (n - 1) for weight, n in zip(_TREE_LEVEL, _PATH_LENGTHS, strict=True))
    return fat_and_long(links, PathWeights(*weights), phases, boundary)


class Asqtad(ImprovedStaggered):
    """M = mass + D/2, with the staggered hopping term of `asqtad_links`."""

    def __init__(
        self,
        links: Array,
        mass: float,
        *,
        u0: float = 1.0,
        phases: str = "milc",
        hop_factor: float = 1.0,
        boundary: Sequence[complex] = PERIODIC,
    ) -> None:
        super().__init__(*asqtad_links(links, u0=u0, phases=phases, boundary=boundary), mass, hop_factor=hop_factor)
