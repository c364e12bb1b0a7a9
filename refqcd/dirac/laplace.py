"""The Laplacian in the form of a Dirac operator, as QUDA has it."""

from collections.abc import Sequence

from refqcd_backends import Array

from ..operators.laplacian import NeighbourSum
from ..operators.operator import Operator, Scale
from ..parameters import real_number
from .even_odd import DiracOperator


class Laplace(DiracOperator):
    """M = 1 − κH, where H is the `NeighbourSum` of d directions. That is 1 − 2dκ − κΔ."""

    def __init__(self, links: Array, kappa: float, directions: Sequence[int], boundary: Sequence[complex]) -> None:
        self._neighbours, self._kappa = NeighbourSum(links, directions, boundary), real_number("kappa", kappa)

    def diagonal(self, parity: int | None = None) -> Operator:
        return Scale(1.0)

    def diagonal_inverse(self, parity: int | None = None) -> Operator:
        return Scale(1.0)

    def off_diagonal(self, parity: int | None = None) -> Operator:
        return self._neighbours.onto(parity, -self._kappa)
