"""Operators that keep some of the sites: those of one parity, or those between two boundaries."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from refqcd_backends import Array, kernel

from ..lattice.boundary import by_site
from ..lattice.fields import check_spinor
from ..lattice.parity import check_parity, check_single_parity
from ..operators.operator import KernelOperator, Operator, check_addend
from ..operators.passes import Pass
from ..operators.prepared import PreparedField


@kernel
def _weighted(weights: Array, psi: Array, x: Array | None) -> Array:
    return weights * psi if x is None else x + weights * psi


@dataclass(frozen=True, eq=False)
class SiteWeights(KernelOperator):
    """Multiplication by a real number on each site of `parity`. `weights` is `[t, z, y, x, 1, 1]`."""

    weights: PreparedField
    parity: int | None

    def _last_pass(self, x: Array | None, psi: Array) -> Pass:
        check_spinor(psi, spins=None)
        if x is not None:
            check_addend(x, psi)
        return Pass(_weighted, (self.weights.on(self.parity, psi), psi, x))

    def _adjoint(self) -> Operator:
        return self

    def _pieces(self) -> Sequence[Any]:
        return (self.weights,)


class ParityChoice:
    """Joins two site terms into one, which is the first on the sites of `parity` and the second on the others."""

    def __init__(self, links: Array, parity: int) -> None:
        check_single_parity(parity)
        self._parity = parity
        masks = (functools.partial(by_site, links, functools.partial(_has_parity, p)) for p in (parity, 1 - parity))
        self._ours, self._others = (SiteWeights(PreparedField(mask), None) for mask in masks)

    def on(
        self, parity: int | None, ours: Callable[[int | None], Operator], others: Callable[[int | None], Operator]
    ) -> Operator:
        """Return the joined term on the sites of `parity`. Both functions take the sites that they are wanted on."""
        check_parity(parity)
        if parity is None:
            return self._ours @ ours(None) + self._others @ others(None)
        return ours(parity) if parity == self._parity else others(parity)


def _has_parity(parity: int, site: Sequence[Any]) -> Any:
    return sum(site) % 2 == parity
