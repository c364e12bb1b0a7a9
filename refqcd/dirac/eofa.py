"""The Möbius operator of the exact one-flavour algorithm."""

import functools
from collections.abc import Sequence

import numpy as np

from refqcd_backends import Array, ParameterError

from ..lattice.boundary import PERIODIC
from ..operators.operator import Operator
from ..parameters import one_of, read_as, real_number
from .fifth_dimension import SliceMatrix
from .mobius import Mobius


class MobiusEofa(Mobius):
    """`Mobius` with real b and c, whose site term gains a matrix of rank one along s for one chirality.

    With α = b + c, r = (α − 1)/(α + 1) and z(m) = 1 + m·r^Ls, let

        u(s) = 2·shift·α (mq3 − mq2) z(mq1) (−r)^s / ((α + 1) z(mq2) z(mq3)).

    A `chirality` of +1 adds u(s) P₊ψ(Ls − 1) to (Mψ)(s), and one of −1 adds −u(Ls − 1 − s) P₋ψ(0). `mq1` is
    `mass` unless it is given. Jung, Kelly, Mawhinney and Murphy, arXiv:1706.05843.
    """

    def __init__(
        self,
        links: Array,
        mass: float,
        m5: float,
        *,
        ls: int,
        b: float,
        c: float,
        shift: float,
        chirality: int,
        mq2: float,
        mq3: float,
        mq1: float | None = None,
        boundary: Sequence[complex] = PERIODIC,
    ) -> None:
        alpha = real_number("b", b) + real_number("c", c)
        super().__init__(links, mass, m5, ls=ls, b=b, c=c, boundary=boundary)
        chirality, ls = read_as(one_of(1, -1), "chirality", chirality), self.fifth.ls
        masses = map(real_number, ("mq1", "mq2", "mq3"), (mass if mq1 is None else mq1, mq2, mq3))
        column = real_number("shift", shift) * _unit_shift(ls, alpha, *masses)
        added = np.zeros((2, ls, ls))
        if chirality == 1:
            added[0, :, -1] = column
        else:
            added[1, :, 0] = -column[::-1]
        assert isinstance(self.fifth.diagonal, SliceMatrix)
        self._site_term = SliceMatrix(self.fifth.diagonal.matrices + added)

    @functools.cached_property
    def _site_term_inverse(self) -> Operator:
        return self._site_term.inverse()

    def diagonal(self, parity: int | None = None) -> Operator:
        return self._site_term

    def diagonal_inverse(self, parity: int | None = None) -> Operator:
        return self._site_term_inverse


def _unit_shift(ls: int, alpha: float, mq1: float, mq2: float, mq3: float) -> Array:
    """u(s) for a shift of 1. Powers of r stay in range for any Ls, which those of α ± 1 would not."""
    try:
        r = (alpha - 1) / (alpha + 1)
        z1, z2, z3 = (1 + mass * r**ls for mass in (mq1, mq2, mq3))
        return 2 * alpha * (mq3 - mq2) * z1 / ((alpha + 1) * z2 * z3) * (-r) ** np.arange(ls)
    except (ZeroDivisionError, OverflowError):
        raise ParameterError("the EOFA term is infinite for these values of b + c, mq2 and mq3") from None
