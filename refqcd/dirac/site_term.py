"""Site terms that commute with γ5: the clover term, the twisted mass and their inverses.

Such a term has one 6×6 block for each chirality, with the index 3·spin + colour. A Hermitian block H is stored
as the real matrix Re H + Im H, whose symmetric and antisymmetric parts give it back: 72 numbers for each site.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refqcd_backends import Array, constant, kernel, namespace

from ..algebra.colour import adjoint
from ..algebra.gamma import GAMMA5
from ..lattice.fields import check_spinor
from ..operators.merging import HopEpilogue
from ..operators.operator import KernelOperator, Operator, check_addend
from ..operators.passes import Pass
from ..operators.prepared import PreparedField
from .hop import HopBlock, hop
from .hop_links import whole_links

_I_GAMMA5 = 1j * np.diag(GAMMA5)[:, None]


def pack(block: Array) -> Array:
    """Return Re H + Im H for the Hermitian part H of a block."""
    xp = namespace(block)
    hermitian = (block + adjoint(block)) * 0.5
    return xp.real(hermitian) + xp.imag(hermitian)


def unpack_twice(packed: Array) -> Array:
    """Return 2H, given Re H + Im H. Callers fold the half into a factor that they apply anyway."""
    return (packed + packed.mT) + 1j * (packed - packed.mT)


def _times_blocks(a: complex, blocks: Array | None, psi: Array) -> Array:
    """Return a·Hψ for packed `blocks` of `[2, t, z, y, x, 6, 6]`. None stands for the unit matrix."""
    if blocks is None:
        return a * psi
    xp = namespace(psi)
    halves = xp.reshape(psi, (*psi.shape[:-2], 2, 2 * psi.shape[-1]))
    rows = [halves[..., i : i + 1, :] @ unpack_twice(blocks[i, ...]).mT for i in (0, 1)]
    return (0.5 * a) * xp.reshape(xp.concat(rows, axis=-2), psi.shape)


def _times_site_term(
    psi: Array, x: Array | None, a: complex, blocks: Array | None, b: complex | None, twist: Array | None
) -> Array:
    """x + (a·H + iγ5 b·T)ψ, for the packed fields H = `blocks` and T = `twist`."""
    result = _times_blocks(a, blocks, psi)
    if b is not None:
        result = result + constant(_I_GAMMA5, psi) * _times_blocks(b, twist, psi)
    return result if x is None else x + result


_site_term = kernel(_times_site_term)


@kernel
def _site_term_after_hop(
    links: Array, factors: Any, weighted: Any, psi: Array, parity: int | None, dagger: bool, *site_term: Any
) -> Array:
    """x + (a·H + iγ5 b·T) Dψ, where `site_term` is the arguments of `_times_site_term` from x on."""
    return _times_site_term(hop(whole_links(links, factors, weighted), psi, parity, dagger), *site_term)


@dataclass(frozen=True, eq=False)
class SiteTerm(KernelOperator, HopEpilogue):
    """a·H + iγ5 b·T on the sites of `parity`, perhaps after a hop onto them.

    H is `blocks` and T is `twist`: packed Hermitian fields, or None for the unit matrix.
    """

    follows = HopBlock

    parity: int | None
    a: complex = 1.0
    blocks: PreparedField | None = None
    b: complex = 0.0
    twist: PreparedField | None = None
    colours: int | None = None
    hop: HopBlock | None = None

    def _last_pass(self, x: Array | None, psi: Array) -> Pass:
        check_spinor(psi, colours=self.colours)
        if x is not None:
            check_addend(x, psi)
        blocks, twist = (field and field.on(self.parity, psi) for field in (self.blocks, self.twist))
        factor = self.hop.factor if self.hop else 1.0
        term = x, complex(factor * self.a), blocks, complex(factor * self.b) if self.b else None, twist
        if self.hop is None:
            return Pass(_site_term, (psi, *term))
        links = self.hop.links.stored(self.parity, psi)
        return Pass(_site_term_after_hop, (*links, psi, self.parity, self.hop.is_daggered, *term))

    def _adjoint(self) -> Operator:
        alone = replace(self, a=self.a.conjugate(), b=-self.b.conjugate(), hop=None)
        return alone if self.hop is None else self.hop.dagger @ alone

    def on_tape(self, psi: Array) -> Array:
        # Apart, the site term and the hop share their derivatives' code with their other uses.
        return super().on_tape(psi) if self.hop is None else replace(self, hop=None).on_tape(self.hop.on_tape(psi))

    def times(self, factor: complex) -> SiteTerm:
        return replace(self, a=factor * self.a, b=factor * self.b)

    def after(self, hop: HopBlock) -> SiteTerm:
        return replace(self, hop=hop, colours=hop.colours)

    def _pieces(self) -> Sequence[Any]:
        return [piece for piece in (self.blocks, self.twist, self.hop) if piece is not None]
