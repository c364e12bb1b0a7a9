"""Twisted-mass fermions."""

from collections.abc import Sequence

from refqcd_backends import Array

from ..lattice.boundary import PERIODIC
from .twisted_clover import TwistedClover


class TwistedMass(TwistedClover):
    """M = 4 + mass + iμγ5 − D/2 for one flavour; the other has −μ. Frezzotti et al., hep-lat/0101001."""

    def __init__(self, links: Array, mass: float, mu: float, *, boundary: Sequence[complex] = PERIODIC) -> None:
        super().__init__(links, mass, mu, 0.0, boundary=boundary)
