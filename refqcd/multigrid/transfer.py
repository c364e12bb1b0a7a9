"""The basis of a coarse space, and the transfer of fields between the fine and the coarse lattice.

Aggregation with chiral doubling: Babich, Brannick, Brower, Clark, Manteuffel, McCormick, Osborn and Rebbi,
arXiv:1005.3043.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from refqcd_backends import (
    Array,
    FieldError,
    Region,
    backend_of,
    kernel,
    lattice_extents,
    namespace,
    numpy_dtype,
    stack_over,
    sum_over,
)

from ..lattice.fields import check_spinor
from ..operators.operator import Operator
from ..operators.prepared import PreparedField
from ..parameters import four_whole_numbers, one_of, read_as
from .blocks import block_sums, coarse_extents, gram_schmidt, spread
from .components import components_first, components_last

SPIN, PARITY = "spin", "parity"
_CHIRALITY = one_of(SPIN, PARITY, None)


def site_function(function: Callable[..., Any], like: Array) -> Array:
    """Return function(x, y, z, t) as a field of 1×1 matrices, with the lattice, type and backend of `like`."""

    def fill(region: Region) -> Any:
        return function(*np.mgrid[region][::-1])[..., None, None]

    return backend_of(like).generate(fill, (*like.shape[-6:-2], 1, 1), numpy_dtype(like))


@kernel
def _halves(vectors: Array, first: Array) -> tuple[Array, Array]:
    return first * vectors, (1 - first) * vectors


def _doubled(vectors: Array, chirality: str | None) -> Array:
    """Return P₊v of all vectors v, and then P₋v. Without a chirality, return the vectors."""
    check_spinor(vectors, spins=None)
    if vectors.ndim < 7:
        raise FieldError(f"the vectors lie along a first axis, as [n, t, z, y, x, i, j], and these are {vectors.shape}")
    if (chirality := read_as(_CHIRALITY, "chirality", chirality)) is None:
        return vectors
    spins = vectors.shape[-2]
    if chirality == PARITY:
        first = site_function(lambda *site: 1 - sum(site) % 2, vectors)
    elif spins % 2:
        raise FieldError(f"a field with {spins} spin has no two halves of it; chirality must be 'parity' or None")
    else:
        first = np.repeat([[1.0], [0.0]], spins // 2, axis=0)
    return backend_of(vectors).asarray(namespace(vectors).concat(_halves(vectors, first)), lanes="leading")


def block_orthonormalise(vectors: Array, block: Sequence[int], *, chirality: str | None = SPIN) -> Array:
    """Make `vectors`, as `[n, t, z, y, x, i, j]`, orthonormal on each `block` (x, y, z, t), by Gram-Schmidt.

    With a `chirality`, that is done to the two halves P₊v and P₋v of the vectors separately, and the result holds
    their sum. For "spin", P₊ keeps the first half of the spins: γ5 = +1, or a coarse field's first chirality. For
    "parity" it keeps the even sites, as staggered fermions need.
    """
    columns, count = _doubled(vectors, chirality), vectors.shape[0]
    coarse_extents(lattice_extents(vectors), block)  # On Dask the blocks are cut much later.
    basis = gram_schmidt(columns, four_whole_numbers("the block", block, 1))
    if basis.shape[0] == count:
        return basis
    return backend_of(vectors).asarray(basis[:count, ...] + basis[count:, ...], lanes="leading")


@kernel
def _overlaps(columns: Array, psi: Array) -> Array:
    """v_i(x)† ψ(x) for each column i."""
    xp, numbers = namespace(psi), [(i,) for i in range(columns.shape[0])]
    return stack_over(numbers, lambda i: xp.sum(xp.conj(columns[i, ...]) * psi, axis=(-2, -1), keepdims=True))


@kernel
def _combination(columns: Array, weights: Array) -> Array:
    """Σ_i v_i(x) c_i(x)."""
    return sum_over(range(columns.shape[0]), lambda i: columns[i, ...] * weights[i, ...])


class Prolongation(Operator):
    """(Pc)(x) = Σ_{h,k} P_h v_k(x) c_hk(X), where X is the `block` that holds x. Its `dagger` is the restriction R.

    The `basis` v and its `chirality` are as in `block_orthonormalise`, after which R P = 1. A coarse field c has the
    axes `[..., T, Z, Y, X, h, k]`, with two chiralities h or one. If the vectors have a fifth dimension or flavours,
    a block holds all of those.
    """

    def __init__(self, basis: Array, block: Sequence[int], *, chirality: str | None = SPIN) -> None:
        self.columns = _doubled(basis, chirality)
        """The fields P_h v_k along a first axis, with k running fastest."""
        self.block = four_whole_numbers("the block", block, 1)
        self._fine = tuple(basis.shape[1:])
        chiralities = self.columns.shape[0] // basis.shape[0]
        self._coarse = (*coarse_extents(lattice_extents(basis), block)[::-1], chiralities, basis.shape[0])
        self._columns = PreparedField(lambda: backend_of(basis).asarray(self.columns, lanes="x"))

    def __call__(self, psi: Array) -> Array:
        _check_shape("coarse", psi, self._coarse)
        on_all_slices = (..., *[None] * (len(self._fine) - 6), *[slice(None)] * 6)
        weights = spread(components_first(psi), self.block)[on_all_slices]
        return _combination(self._columns.on(None, weights), weights)

    def _restrict(self, psi: Array) -> Array:
        _check_shape("fine", psi, self._fine)
        sums = block_sums(_overlaps(self._columns.on(None, psi), psi), self.block)
        slices = tuple(range(-len(self._fine), -6))
        return components_last(namespace(sums).sum(sums, axis=slices) if slices else sums, self._coarse[-2:])

    def _adjoint(self) -> Operator:
        return _Restriction(self)

    def _pieces(self) -> Sequence[Any]:
        return (self._columns,)


@dataclass(frozen=True, eq=False)
class _Restriction(Operator):
    """(Rψ)_hk(X) = Σ_{x in X} (P_h v_k(x))† ψ(x)."""

    prolongation: Prolongation

    def __call__(self, psi: Array) -> Array:
        return self.prolongation._restrict(psi)

    def _adjoint(self) -> Operator:
        return self.prolongation

    def _pieces(self) -> Sequence[Any]:
        return (self.prolongation,)


def _check_shape(level: str, field: Array, shape: tuple[int, ...]) -> None:
    check_spinor(field, spins=None)
    if tuple(field.shape[-len(shape) :]) != shape:
        raise FieldError(f"with this basis and block, a {level} field's last axes are {shape}, not {field.shape}")
