"""The parts of a domain-wall operator that act along s only: a dense Ls×Ls matrix for each chirality."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from refqcd_backends import Array, ParameterError, can_exchange, kernel, mix_slices, namespace

from ..lattice.fields import check_spinor
from ..operators.merging import MixesSlices, merged
from ..operators.operator import Factor, KernelOperator, Operator, Scale, as_factor, check_addend, check_slices
from ..operators.passes import Pass
from ..parameters import complex_number, whole_number
from .hop import HopBlock, hop
from .hop_links import whole_links

_SINGULAR_CONDITION = 1e15


def _times_blocks(blocks: Array, psi: Array, x: Array | None, exchanging: bool = True) -> Array:
    """out(s) = x(s) + Σ_s' blocks[chirality, s, s'] ψ(s'), for `psi` of `[..., s, t, z, y, x, 4, colour]`."""
    by_spin = namespace(psi).stack([blocks[spin // 2, ...] for spin in range(4)])
    mixed = mix_slices(by_spin, psi, exchanging=exchanging)
    return mixed if x is None else x + mixed


_mix_slices = kernel(_times_blocks)


@kernel
def _mix_after_hop(
    links: Array,
    factors: Any,
    weighted: Any,
    psi: Array,
    parity: int | None,
    dagger: bool,
    blocks: Array,
    x: Array | None,
) -> Array:
    """x + blocks·Dψ."""
    return _times_blocks(blocks, hop(whole_links(links, factors, weighted), psi, parity, dagger), x)


@dataclass(frozen=True, eq=False)
class SliceMatrix(KernelOperator, MixesSlices):
    """P₊·matrices[0] + P₋·matrices[1], where `matrices` is `[2, Ls, Ls]` on the host, perhaps after a hop."""

    follows = HopBlock

    matrices: np.ndarray[Any, Any]
    hop: HopBlock | None = None
    """Its factor is 1."""

    @functools.cached_property
    def _blocks(self) -> np.ndarray[Any, Any]:
        return self.matrices if self.matrices.imag.any() else self.matrices.real

    def _last_pass(self, x: Array | None, psi: Array) -> Pass:
        check_spinor(psi, colours=self.hop.colours if self.hop else None)
        check_slices(self.matrices.shape[-1], psi)
        if x is not None:
            check_addend(x, psi)
        exchanging = can_exchange(psi)
        if self.hop is None or not exchanging:  # Without an exchange, one kernel would repeat the hop for each slice.
            return Pass(_mix_slices, (self._blocks, self.hop(psi) if self.hop else psi, x, exchanging))
        links = self.hop.links.stored(self.hop.parity, psi)
        return Pass(_mix_after_hop, (*links, psi, self.hop.parity, self.hop.is_daggered, self._blocks, x))

    def inverse(self) -> SliceMatrix:
        assert self.hop is None
        if np.max(np.linalg.cond(self.matrices)) > _SINGULAR_CONDITION:
            raise ParameterError("the fifth-dimension block is singular for these values of mass, M5, b and c")
        return SliceMatrix(np.linalg.inv(self.matrices))

    def _adjoint(self) -> Operator:
        alone = replace(self, matrices=self.matrices.conj().mT, hop=None)
        return alone if self.hop is None else self.hop.dagger @ alone

    def on_tape(self, psi: Array) -> Array:
        # Only the hop depends on the links, and apart it shares its derivative's code with its other uses.
        return super().on_tape(psi) if self.hop is None else replace(self, hop=None).on_tape(self.hop.on_tape(psi))

    def with_matrices(self, matrices: np.ndarray[Any, Any]) -> Self:
        return replace(self, matrices=matrices)

    def after(self, hop: HopBlock) -> Self:
        return replace(self, matrices=merged(self, Scale(hop.factor)).matrices, hop=replace(hop, factor=1.0))

    def _pieces(self) -> Sequence[Any]:
        return () if self.hop is None else (self.hop,)


def per_slice(name: str, factor: Factor, ls: int) -> np.ndarray[Any, Any]:
    """Return one coefficient for each slice, given one for all or one for each."""
    values = as_factor(factor)
    if np.shape(values) not in ((), (ls,)):
        raise ParameterError(f"{name} has {len(values)} entries, but Ls is {ls}")
    return np.broadcast_to(values, ls)


class FifthDimension:
    """The blocks of a Möbius operator that need no links. Coefficients carry the index s of the result.

    Brower, Neff and Orginos, arXiv:1206.5214. Complex b(s) and c(s) give zMöbius, and the defaults Shamir.
    """

    hop: Operator
    """(Lψ)(s) = P₋ψ(s + 1) + P₊ψ(s − 1), with a factor −mass across the walls."""
    numerator: Operator
    """B = b + cL, which acts before the Wilson kernel."""
    diagonal: Operator
    """A = (4 − M5) B + 1 − L."""

    def __init__(self, ls: int, mass: float, m5: float, *, b: Factor = 1.0, c: Factor = 0.0) -> None:
        ls, self.m5 = whole_number("Ls", ls, 1), complex_number("M5", m5)
        from_below = np.eye(ls, k=-1) - complex_number("mass", mass) * np.eye(ls, k=ls - 1)
        hop = np.stack([from_below, from_below.T])
        self.ls, self.b, self.c = ls, per_slice("b", b, ls), per_slice("c", c, ls)
        numerator = np.diag(self.b) + self.c[:, None] * hop
        self.hop = SliceMatrix(hop)
        # Without c the numerator is a factor, which the hopping term applies at no cost.
        self.numerator = SliceMatrix(numerator) if self.c.any() else Scale(as_factor(b))
        self.diagonal = self._diagonal = SliceMatrix((4 - self.m5) * numerator + np.eye(ls) - hop)

    @functools.cached_property
    def diagonal_inverse(self) -> Operator:
        """A⁻¹, inverted once on the host."""
        return self._diagonal.inverse()


def zmobius_coefficients(
    omega: Sequence[complex], b: float = 1.0, c: float = 0.0
) -> tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]:
    """Return b(s) and c(s) = ½[(b + c)/ω(s) ± (b − c)]."""
    if not np.all(omega):
        raise ParameterError("no entry of omega may be zero")
    total = (b + c) / np.asarray(omega)
    return (total + (b - c)) / 2, (total - (b - c)) / 2
