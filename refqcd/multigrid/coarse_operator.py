"""The operator on a coarse lattice: a matrix for each site, and one for each of its neighbours."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import (
    Array,
    FieldError,
    backend_of,
    kernel,
    lattice_extents,
    map_blocks,
    namespace,
    numpy_dtype,
    shift,
    sum_over,
)

from ..algebra.colour import adjoint
from ..dirac.even_odd import DiracOperator
from ..lattice.fields import DIRECTIONS, check_spinor
from ..lattice.parity import check_parity, opposite
from ..operators.operator import Operator
from ..operators.prepared import PreparedField
from .components import components_first

Steps: TypeAlias = tuple[tuple[int, int], ...]
"""For each matrix of a stencil, the direction and the distance of the site whose field it multiplies."""
HOPS: Steps = tuple((mu, step) for step in (1, -1) for mu in DIRECTIONS)
ON_SITE: Steps = ((0, 0),)
STENCIL = HOPS + ON_SITE
"""The order of the nine coarse links."""
OPPOSITE = [STENCIL.index((mu, -step)) for mu, step in STENCIL]


@kernel
def _stencil(columns: Array, psi: Array, steps: Steps, parity: int | None) -> Array:
    """Σ_{d,j} Y_d(X)_ij ψ_j(X + step d) on the sites of `parity`. Y is `[j, T, Z, Y, X, d, i]`, and ψ has j first."""

    def column(j: int) -> Array:
        neighbours = (shift(psi[j, ...], mu, step, parity=parity) for mu, step in steps)
        return sum(columns[j, ...][..., d : d + 1, :] * neighbour for d, neighbour in enumerate(neighbours))

    return sum_over(range(columns.shape[0]), column)


def _by_columns(matrices: Array) -> Array:
    """Move the axes of `[d, T, Z, Y, X, i, j]` to where `_stencil` has them."""
    return backend_of(matrices).asarray(namespace(matrices).permute_dims(matrices, (6, 1, 2, 3, 4, 0, 5)), lanes="x")


def _from_other_end(matrices: Array, steps: Steps) -> Array:
    """Y_d(X − step d)†, which the adjoint applies to ψ(X − step d)."""
    xp, backend = namespace(matrices), backend_of(matrices)
    # A compiled `shift` would write out every element. Dask's `roll` moves the cuts, and `asarray` puts them back.
    moved = [backend.asarray(xp.roll(matrices[d, ...], step, axis=-3 - mu)) for d, (mu, step) in enumerate(steps)]
    return adjoint(xp.stack(moved))


def adjoint_links(links: Array) -> Array:
    """Return the coarse links of M†."""
    turned = _from_other_end(links, STENCIL)
    return namespace(links).stack([turned[d, ...] for d in OPPOSITE])


@dataclass(frozen=True, eq=False)
class _Terms(Operator):
    """Some terms of a stencil, onto the sites of one parity or onto all."""

    matrices: PreparedField
    of_adjoint: PreparedField
    steps: Steps
    parity: int | None = None

    @classmethod
    def of(cls, matrices: Callable[[], Array], steps: Steps) -> _Terms:
        of_adjoint = PreparedField(lambda: _by_columns(_from_other_end(matrices(), steps)))
        return cls(PreparedField(lambda: _by_columns(matrices())), of_adjoint, steps)

    def __call__(self, psi: Array) -> Array:
        check_spinor(psi, spins=None)
        matrices = self.matrices.on(self.parity, psi)
        if psi.shape[-2] * psi.shape[-1] != (size := matrices.shape[-1]):
            raise FieldError(f"the coarse links act on {size} components of a site, and the field is {psi.shape}")
        return namespace(psi).reshape(_stencil(matrices, components_first(psi), self.steps, self.parity), psi.shape)

    def _adjoint(self) -> Operator:
        back = tuple((mu, -step) for mu, step in self.steps)
        return _Terms(self.of_adjoint, self.matrices, back, self.parity if back == ON_SITE else opposite(self.parity))

    def _pieces(self) -> Sequence[Any]:
        return (self.matrices,)


class CoarseOperator(DiracOperator):
    """(Mc)(X) = Y₈(X) c(X) + Σ_μ Y_μ(X) c(X + μ̂) + Y_{4+μ}(X) c(X − μ̂), on `[..., T, Z, Y, X, h, k]`.

    The `links` Y are `[9, T, Z, Y, X, i, j]`, as `coarse_links` returns them, with h and k joined in one index. They
    hold the boundary phases, and need have no symmetry. The even-odd forms need even extents.
    """

    def __init__(self, links: Array) -> None:
        shape = tuple(getattr(links, "shape", ()))
        if len(shape) != 7 or shape[0] != len(STENCIL) or shape[-2] != shape[-1] or numpy_dtype(links).kind != "c":
            raise FieldError(f"coarse links are complex square matrices [9, T, Z, Y, X, i, j], and these are {shape}")
        self.links, site = links, links[len(HOPS) :, ...]
        self._hops = _Terms.of(lambda: links[: len(HOPS), ...], HOPS)
        self._site = _Terms.of(lambda: site, ON_SITE)
        self._inverse = _Terms.of(functools.cache(lambda: map_blocks(_inverted, site)), ON_SITE)

    def diagonal(self, parity: int | None = None) -> Operator:
        return self._onto(self._site, parity)

    def diagonal_inverse(self, parity: int | None = None) -> Operator:
        return self._onto(self._inverse, parity)

    def off_diagonal(self, parity: int | None = None) -> Operator:
        return self._onto(self._hops, parity)

    def _onto(self, terms: _Terms, parity: int | None) -> Operator:
        check_parity(parity)
        if parity is not None and any(extent % 2 for extent in lattice_extents(self.links)):
            raise FieldError(
                f"the coarse lattice {lattice_extents(self.links)} (x, y, z, t) has an odd extent, so a hop around it "
                "keeps the parity, and there is no even-odd form; choose another block, or parity=None"
            )
        return replace(terms, parity=parity)


def _inverted(matrices: Array) -> Array:
    """These have dozens of rows, too many to compile an elimination, so the array library inverts them."""
    xp = namespace(matrices)
    try:
        if xp.all(xp.isfinite(inverse := xp.linalg.inv(matrices))):
            return inverse
    except np.linalg.LinAlgError:
        pass
    raise FieldError("the site term of the coarse operator is singular on some site, and has no inverse")
