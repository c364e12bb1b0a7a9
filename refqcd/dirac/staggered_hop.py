"""The staggered hopping term, with or without third neighbours."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from refqcd_backends import Array, FieldError, kernel, shift

from ..lattice.fields import DIRECTIONS, check_links, check_spinor
from ..lattice.parity import check_parity, opposite
from ..operators.merging import Hop
from ..operators.operator import KernelOperator, Operator, check_addend, scaled_and_added
from ..operators.passes import Pass
from ..operators.prepared import PreparedField, both_ways


@kernel
def _staggered_hop(
    fat: Array, long: Array | None, psi: Array, a: complex, x: Array | None, parity: int | None
) -> Array:
    """x + a·Dψ, where (Dψ)(x) = Σ_μ V_μ(x) ψ(x + nμ̂) − V_μ(x − nμ̂)† ψ(x − nμ̂), summed over two kinds of link V.

    They are `fat` with n = 1 and `long` with n = 3, each `both_ways` on the result's sites. Kogut and Susskind,
    Phys. Rev. D11 (1975) 395; Naik, Nucl. Phys. B316 (1989) 238.
    """
    result: Any = 0
    for links, distance in [(fat, 1)] if long is None else [(fat, 1), (long, 3)]:
        for mu in DIRECTIONS:
            result = result + shift(psi, mu, distance, parity=parity) @ links[mu, ...].mT
            result = result - shift(psi, mu, -distance, parity=parity) @ links[4 + mu, ...].mT
    return scaled_and_added(a, result, x)


@dataclass(frozen=True, eq=False)
class _StaggeredBlock(KernelOperator, Hop):
    """a·D, onto the sites of one parity or onto all."""

    fat: PreparedField
    long: PreparedField | None
    colours: int
    parity: int | None = None
    factor: complex = 1.0

    def _last_pass(self, x: Array | None, psi: Array) -> Pass:
        check_spinor(psi, spins=1, colours=self.colours)
        if x is not None:
            check_addend(x, psi)
        fat, long = (links and links.on(self.parity, psi) for links in (self.fat, self.long))
        return Pass(_staggered_hop, (fat, long, psi, complex(self.factor), x, self.parity))

    def _adjoint(self) -> Operator:
        return replace(self, parity=opposite(self.parity), factor=-self.factor.conjugate())

    def times(self, factor: complex) -> _StaggeredBlock:
        return replace(self, factor=self.factor * factor)

    def colour_count(self) -> int:
        return self.colours

    def _pieces(self) -> Sequence[Any]:
        return (self.fat,) if self.long is None else (self.fat, self.long)


class StaggeredHop:
    """The anti-Hermitian staggered hopping term D, with no factor 1/2, on `[..., t, z, y, x, 1, colour]`.

    `fat` joins nearest neighbours and `long` third ones. Both already carry the staggered signs and the boundary
    phases, as `with_staggered_phases`, `asqtad_links` and `hisq_links` return them. Use it as a `WilsonHop`.
    """

    def __init__(self, fat: Array, long: Array | None = None) -> None:
        check_links(fat)
        if long is not None:
            check_links(long)
            if long.shape != fat.shape:
                raise FieldError(f"the fat links are {tuple(fat.shape)}, but the long links are {tuple(long.shape)}")
        third = None if long is None else PreparedField(lambda: both_ways(long, 3))
        self._whole = _StaggeredBlock(PreparedField(lambda: both_ways(fat)), third, fat.shape[-1])

    def onto(self, parity: int | None = None, *, dagger: bool = False) -> Operator:
        """Return the part of D, or of D† = −D, whose result has `parity`."""
        check_parity(parity)
        return replace(self._whole, parity=parity, factor=-1.0 if dagger else 1.0)
