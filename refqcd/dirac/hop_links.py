"""The links of the Wilson hop, of which only two rows are kept where that is faster and changes no result.

The third row of U in SU(3) is the conjugate cross product of the other two. That of a link w·U, which holds a
boundary phase or an anisotropy w, is this product times w/conj(w)².
"""

from collections.abc import Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import Any, NamedTuple

import numpy as np

from refqcd_backends import Array, backend_of, constant, kernel, largest, namespace, numpy_dtype, recomputing_pays

from ..algebra.colour import adjoint, unit_like
from ..lattice.fields import DIRECTIONS, epsilon_of, precision_of, with_precision
from ..operators.prepared import PreparedField, both_ways

_ROUNDING = 16
"""How far U may be from SU(3), element by element, in ε of the precision in which the hop works."""


class StoredLinks(NamedTuple):
    """What a kernel takes, as the arguments of `whole_links`."""

    links: Array
    factors: Array = None
    """For each link, the factor of its third row. It is None if no direction is weighted."""
    weighted: tuple[int, ...] | None = None
    """The directions whose `factors` are not all 1. None means that `links` has all its rows."""


def whole_links(links: Array, factors: Array, weighted: tuple[int, ...] | None) -> Array:
    """Inside a kernel, return what gives link n of `both_ways`, with all its rows, for the index `[n, ...]`."""
    return links if weighted is None else _RebuiltLinks(links, factors, weighted)


@dataclass(frozen=True)
class _RebuiltLinks:
    """Rebuilds each link when it is asked for. Code keeps the source's order, and all eight overflow the registers."""

    rows: Array
    factors: Array
    weighted: tuple[int, ...]

    def __getitem__(self, index: tuple[int, EllipsisType]) -> Array:
        rows = self.rows[index]
        third = _conjugate_cross(rows)
        if index[0] % 4 in self.weighted:
            third = third * self.factors[index]
        return namespace(rows).concat([rows, third], axis=-2)


def _conjugate_cross(rows: Array) -> Array:
    xp = namespace(rows)
    a, b = ([rows[..., row : row + 1, i : i + 1] for i in range(3)] for row in (0, 1))
    return xp.conj(xp.concat([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))], axis=-1))


def _inverse_and_factor(weights: Array) -> tuple[Array, Array]:
    """Return 1/w and w/conj(w)². A link that is dropped, with w = 0, gets 1 and 0."""
    xp = namespace(weights)
    inverse = 1 / xp.where(xp.abs(xp.real(weights)) + xp.abs(xp.imag(weights)) > 0, weights, 1.0)
    return inverse, weights * xp.conj(inverse * inverse)


@kernel
def _two_rows(links: Array) -> Array:
    return both_ways(links)[..., :2, :]


@kernel
def _third_row_factors(weights: Array) -> Array:
    return _inverse_and_factor(both_ways(weights))[1]


@kernel
def _squared_distance_from_su3(links: Array, weights: Array, precision: str) -> Array:
    """Return the largest squared error in the orthonormality of two rows of U, or in its third, for links w·U.

    That row is rebuilt just as the hop will, so that a weight whose powers leave the precision's range is seen too.
    """
    xp, links, weights = namespace(links), with_precision(links, precision), with_precision(weights, precision)
    inverse, factor = _inverse_and_factor(weights)
    rows = links[..., :2, :] * inverse
    overlaps = rows @ adjoint(rows)
    first_two = overlaps - weights * inverse * unit_like(overlaps)
    third = (_conjugate_cross(links) * factor - links[..., 2:, :]) * inverse
    errors = xp.concat([first_two[..., :1, :], first_two[..., 1:, :], third], axis=-1)
    return largest(xp.real(errors * xp.conj(errors)))


class HopLinks(PreparedField):
    """`both_ways` of links w_μ(x)·U_μ(x). `weights[μ]` is w_μ, as a NumPy array that broadcasts over (t, z, y, x)."""

    def __init__(self, links: Array, weights: Sequence[np.ndarray[Any, Any]]) -> None:
        super().__init__(lambda: both_ways(links))
        self._links, self._weights = links, weights
        self._weighted = tuple(mu for mu in DIRECTIONS if np.any(weights[mu] != 1))
        self._rows = PreparedField(lambda: _two_rows(links))
        self._factors = PreparedField(lambda: _third_row_factors(_spread(weights, links)))
        self._is_su3: dict[str, bool] = {}

    def stored(self, parity: int | None, psi: Array) -> StoredLinks:
        """As `on`, but with two rows if the backend gains by it and every U is in SU(3) in the precision of `psi`."""
        if not (recomputing_pays(self._links, psi) and self._is_su3_for(psi)):
            return StoredLinks(self.on(parity, psi))
        factors = self._factors.on(parity, psi) if self._weighted else None
        return StoredLinks(self._rows.on(parity, psi), factors, self._weighted)

    def _is_su3_for(self, psi: Array) -> bool:
        links, precision = self._links, precision_of(psi)
        if precision not in self._is_su3:
            self._is_su3[precision] = (
                (links.shape[-1], numpy_dtype(links).kind) == (3, "c")
                and epsilon_of(links) <= epsilon_of(psi)
                and float(_squared_distance_from_su3(links, _spread(self._weights, links), precision))
                <= (_ROUNDING * epsilon_of(psi)) ** 2
            )
        return self._is_su3[precision]


def _spread(weights: Sequence[np.ndarray[Any, Any]], links: Array) -> Array:
    """Make the field `[4, t, z, y, x, 1, 1]` of the weights, on the device of the links."""
    xp, shape = namespace(links), (*links.shape[-6:-2], 1, 1)
    spread = xp.stack([xp.broadcast_to(constant(weight[..., None, None], links), shape) for weight in weights])
    return backend_of(links).asarray(spread, lanes="x")
