"""Wilson fermions."""

from collections.abc import Sequence

import numpy as np

from refqcd_backends import Array

from ..lattice.boundary import PERIODIC
from ..operators.operator import Operator, Scale, as_factor
from ..parameters import complex_number
from .even_odd import DiracOperator
from .hop import WilsonHop


class Wilson(DiracOperator):
    """M = 4 + m − D/2 on `[..., t, z, y, x, 4, colour]`, with D as in `WilsonHop`."""

    def __init__(self, links: Array, mass: float, *, boundary: Sequence[complex] = PERIODIC) -> None:
        self._hop = WilsonHop(links, boundary=boundary)
        self._site_term = Scale(as_factor(4 + (mass if np.ndim(mass) else complex_number("mass", mass))))

    def diagonal(self, parity: int | None = None) -> Operator:
        return self._site_term

    def diagonal_inverse(self, parity: int | None = None) -> Operator:
        return self._site_term.inverse()

    def off_diagonal(self, parity: int | None = None) -> Operator:
        return -0.5 * self._hop.onto(parity)
