"""Domain-wall fermions on `[..., s, t, z, y, x, 4, colour]`. M5 is positive and enters with a minus sign."""

from collections.abc import Sequence

import numpy as np

from refqcd_backends import Array, ParameterError

from ..lattice.boundary import PERIODIC
from ..lattice.parity import opposite
from ..operators.operator import Factor, Operator, Scale, as_factor
from .even_odd import DiracOperator
from .fifth_dimension import FifthDimension
from .hop import WilsonHop


class Mobius(DiracOperator):
    """M = D_W B + 1 − L, with D_W = 4 − M5 − D/2 and the blocks B and L of `FifthDimension`.

    The parity is that of the four-dimensional site. b and c may be complex and depend on s (zMöbius; see
    `zmobius_coefficients`). Brower, Neff and Orginos, arXiv:1206.5214.
    """

    def __init__(
        self,
        links: Array,
        mass: float,
        m5: float,
        *,
        ls: int,
        b: Factor,
        c: Factor,
        boundary: Sequence[complex] = PERIODIC,
    ) -> None:
        self.hop = WilsonHop(links, boundary=boundary)
        self.fifth = FifthDimension(ls, mass, m5, b=b, c=c)
        self.m5 = self.fifth.m5

    def diagonal(self, parity: int | None = None) -> Operator:
        return self.fifth.diagonal

    def diagonal_inverse(self, parity: int | None = None) -> Operator:
        return self.fifth.diagonal_inverse

    def off_diagonal(self, parity: int | None = None) -> Operator:
        return -0.5 * self.hop.onto(parity) @ self.fifth.numerator


class Shamir(Mobius):
    """M = 5 − M5 − D/2 − L, which is Möbius with b = 1 and c = 0. Shamir, hep-lat/9303005."""

    def __init__(
        self, links: Array, mass: float, m5: float, *, ls: int, boundary: Sequence[complex] = PERIODIC
    ) -> None:
        super().__init__(links, mass, m5, ls=ls, b=1.0, c=0.0, boundary=boundary)


class Shamir5d(DiracOperator):
    """The operator of `Shamir`, split by the parity of x + y + z + t + s: A = 5 − M5 and K = −D/2 − L."""

    five_dimensional_parity = True

    def __init__(
        self, links: Array, mass: float, m5: float, *, ls: int, boundary: Sequence[complex] = PERIODIC
    ) -> None:
        self._hop = WilsonHop(links, boundary=boundary)
        self._fifth = FifthDimension(ls, mass, m5)
        self._site_term = Scale(as_factor(5 - self._fifth.m5))

    def diagonal(self, parity: int | None = None) -> Operator:
        return self._site_term

    def diagonal_inverse(self, parity: int | None = None) -> Operator:
        return self._site_term.inverse()

    def off_diagonal(self, parity: int | None = None) -> Operator:
        if parity is None:
            return -0.5 * self._hop.onto() - self._fifth.hop
        if self._fifth.ls % 2:
            raise ParameterError(f"five-dimensional parity needs an even Ls, not {self._fifth.ls}")
        # Even slices lie on the four-dimensional sites of `parity`, and odd slices on the others.
        odd = np.arange(self._fifth.ls) % 2
        hop = (-0.5 * (1 - odd)) * self._hop.onto(parity) + (-0.5 * odd) * self._hop.onto(opposite(parity))
        return hop - self._fifth.hop
