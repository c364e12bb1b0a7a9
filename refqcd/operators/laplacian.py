"""Covariant differences, the Laplacian and Gaussian smearing. They act on colour, for any number of spins."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from refqcd_backends import Array, ParameterError, kernel, namespace, repeat, shift

from ..gauge.path_sums import path_links
from ..gauge.paths import MU, WeightedPaths
from ..lattice.boundary import PERIODIC, apply_boundary
from ..lattice.fields import DIRECTIONS, check_spinor
from ..lattice.parity import check_parity, opposite
from ..parameters import find_name, real_number, whole_number
from .operator import Operator
from .prepared import PreparedField, both_ways

SPACE = (0, 1, 2)
DIFFERENCES = {"symmetric": (0.5, -0.5), "forward": (1.0, 0.0), "backward": (0.0, -1.0)}
"""The weights of the forward and the backward neighbour. The site itself has minus their sum."""


@kernel
def _stencil(
    links: Array, psi: Array, centre: float, weights: Array, hops: tuple[tuple[int, int], ...], parity: int | None
) -> Array:
    """centre·ψ(x) + Σ weight·U(x → x + step·μ̂) ψ(x + step·μ̂), over the (μ, step) of `hops`."""
    result = centre * psi
    for number, (mu, step) in enumerate(hops):
        link = links[mu if step > 0 else 4 + mu, ...]
        result = result + weights[number] * namespace(psi).matmul(shift(psi, mu, step, parity=parity), link.mT)
    return result


class _Links(PreparedField):
    def __init__(self, links: Array, boundary: Sequence[complex], length: int = 1) -> None:
        phased = apply_boundary(links, boundary)
        straight = (WeightedPaths(1.0, ((MU,) * length,)),)
        super().__init__(lambda: both_ways(phased if length == 1 else path_links(phased, straight), length))
        self.colours: int = links.shape[-1]


class _Stencil(Operator):
    """A real combination of a field and its transported neighbours, whose weights are listed by (μ, step).

    One that leads onto the sites of one `parity` has no centre.
    """

    def __init__(
        self, links: _Links, centre: float, weights: Mapping[tuple[int, int], float], parity: int | None = None
    ) -> None:
        self._links, self._centre, self._weights, self._parity = links, float(centre), weights, parity

    def __call__(self, psi: Array) -> Array:
        check_spinor(psi, spins=None, colours=self._links.colours)
        hops = tuple(sorted(self._weights))
        weights = np.array([self._weights[hop] for hop in hops], float)
        return _stencil(self._links.on(self._parity, psi), psi, self._centre, weights, hops, self._parity)

    def _adjoint(self) -> Operator:
        mirrored = {(mu, -step): weight for (mu, step), weight in self._weights.items()}
        return _Stencil(self._links, self._centre, mirrored, opposite(self._parity))

    def colour_count(self) -> int:
        return self._links.colours

    def _pieces(self) -> Sequence[Any]:
        return (self._links,)


def _directions(directions: Sequence[int]) -> list[int]:
    known = sorted({whole_number("a direction", mu, 0, DIRECTIONS[-1]) for mu in directions})
    if not known or len(known) != len(directions):
        raise ParameterError(f"directions are different numbers from 0 (x) to 3 (t), not {list(directions)}")
    return known


def _neighbours(directions: Sequence[int], weight: float, length: int = 1) -> dict[tuple[int, int], float]:
    return {(mu, step): weight for mu in _directions(directions) for step in (length, -length)}


class NeighbourSum:
    """H = Σ_μ (T_μ + T_μ†) over `directions`, with T as in `CovariantShift`."""

    def __init__(self, links: Array, directions: Sequence[int], boundary: Sequence[complex]) -> None:
        self._links, self._directions = _Links(links, boundary), _directions(directions)

    def onto(self, parity: int | None, factor: float) -> Operator:
        """Return the part of factor·H whose result has `parity`."""
        check_parity(parity)
        return _Stencil(self._links, 0.0, _neighbours(self._directions, factor), parity)


class CovariantShift(_Stencil):
    """(T_μ ψ)(x) = U_μ(x) ψ(x + μ̂). Its adjoint is the shift back, U_μ(x − μ̂)† ψ(x − μ̂)."""

    def __init__(self, links: Array, direction: int, *, boundary: Sequence[complex] = PERIODIC) -> None:
        (mu,) = _directions([direction])
        super().__init__(_Links(links, boundary), 0.0, {(mu, 1): 1.0})


class CovariantDerivative(_Stencil):
    """The "symmetric" difference (T − T†)/2, the "forward" T − 1 or the "backward" 1 − T†, of `CovariantShift`."""

    def __init__(
        self, links: Array, direction: int, *, difference: str = "symmetric", boundary: Sequence[complex] = PERIODIC
    ) -> None:
        (mu,) = _directions([direction])
        forward, backward = DIFFERENCES[find_name("difference", difference, DIFFERENCES)]
        super().__init__(_Links(links, boundary), -(forward + backward), {(mu, 1): forward, (mu, -1): backward})


class Laplacian(_Stencil):
    """Δ = Σ_μ (T_μ + T_μ† − 2) over `directions`, with T as in `CovariantShift`. No eigenvalue is positive."""

    def __init__(
        self, links: Array, *, directions: Sequence[int] = DIRECTIONS, boundary: Sequence[complex] = PERIODIC
    ) -> None:
        neighbours = _neighbours(directions, 1.0)
        super().__init__(_Links(links, boundary), -len(neighbours), neighbours)


class Diffusion(Operator):
    """(1 + weight·Σ_μ (T_μᵏ + T_μ†ᵏ − 2))ⁿ over `directions`, for k = `length` and n = `iterations`."""

    def __init__(
        self,
        links: Array,
        weight: float,
        iterations: int,
        directions: Sequence[int],
        boundary: Sequence[complex],
        length: int = 1,
    ) -> None:
        neighbours = _neighbours(directions, weight, length)
        self._step = _Stencil(_Links(links, boundary, length), 1 - weight * len(neighbours), neighbours)
        self._iterations = whole_number("iterations", iterations)

    def __call__(self, psi: Array) -> Array:
        return repeat(self._step, psi, self._iterations)

    def _adjoint(self) -> Operator:
        return self

    def _pieces(self) -> Sequence[Any]:
        return (self._step,)


class GaussianSmearing(Diffusion):
    """(1 + width²/(4n) Δ)ⁿ for n = `iterations`, with the `Laplacian` of the spatial directions by default.

    On a free field it tends to a profile exp(−r²/width²). This is Chroma's parametrisation of the smearing of
    Güsken, Nucl. Phys. B Proc. Suppl. 17 (1990) 361.
    """

    def __init__(
        self,
        links: Array,
        width: float,
        iterations: int,
        *,
        directions: Sequence[int] = SPACE,
        boundary: Sequence[complex] = PERIODIC,
    ) -> None:
        weight = real_number("width", width) ** 2 / (4 * max(whole_number("iterations", iterations), 1))
        super().__init__(links, weight, iterations, directions, boundary)
