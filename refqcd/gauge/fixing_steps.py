"""Steps towards Landau or Coulomb gauge, which raise Σ_x Σ_μ Re tr U_μ(x) over some directions μ.

Each step is a gauge transformation of the links in all four directions.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from refqcd_backends import (
    Array,
    FieldError,
    kernel,
    lattice_extents,
    namespace,
    persist,
    shift,
    sum_over,
)

from ..algebra.blas import abs_squared
from ..algebra.colour import adjoint, traceless_antihermitian, unit_like
from ..algebra.exponential import exp_su
from ..algebra.subgroups import rotate_subgroups
from ..lattice.boundary import by_site, by_slice, weight_sites
from ..lattice.fields import DIRECTIONS, check_links
from ..lattice.fourier import fourier_transform
from ..lattice.parity import ODD, check_single_parity
from ..parameters import real_number, whole_number
from .directions import active_directions
from .fields import transform_links

LANDAU, COULOMB = DIRECTIONS, (0, 1, 2)
_LARGEST_K2 = 16


class Transformed(NamedTuple):
    """Links g(x) U_μ(x) g(x + μ̂)†, `[4, t, z, y, x, N, N]`, and their `transform` g, `[t, z, y, x, N, N]`."""

    links: Array
    transform: Array

    def then(self, g: Array) -> "Transformed":
        """Apply a further transformation."""
        return Transformed(transform_links(g, self.links), _product(g, self.transform))


Step: TypeAlias = Callable[[Transformed], Transformed]


def gauge_condition(links: Array, directions: Sequence[int] = LANDAU) -> Array:
    """Return θ, the mean of tr[(2Δ)†(2Δ)]/N along `directions`, with Δ(x) = Σ_μ TA(U_μ(x) − U_μ(x − μ̂)).

    The slices across the other directions are fixed independently, so each has its own θ: there is one number for
    Landau gauge, and one for each t in Coulomb gauge. The normalisation is that of Davies et al., Phys. Rev. D37
    (1988) 1581.
    """
    active = fixed_directions(links, directions)
    return namespace(links).mean(theta_by_site(links, active), axis=tuple(3 - mu for mu in active))


def theta_by_site(links: Array, directions: tuple[int, ...]) -> Array:
    """Return the terms of θ, `[t, z, y, x]`."""
    return _theta_by_site(links, directions)[..., 0, 0]


def steepest_descent(
    links: Array, alpha: float, *, steps: int = 1, directions: Sequence[int] = LANDAU, fourier: bool = False
) -> Transformed:
    """Transform by g = exp(−αΔ), `steps` times, with the Δ of `gauge_condition`.

    With `fourier`, each Fourier mode of Δ along `directions` is first multiplied by 16/k², where
    k² = Σ_μ 4 sin²(πn_μ/L_μ). Davies et al., Phys. Rev. D37 (1988) 1581.
    """
    return repeated(descent_step(links, alpha, directions, fourier=fourier), untransformed(links), steps)


def overrelaxation(
    links: Array, omega: float, *, steps: int = 1, directions: Sequence[int] = LANDAU, first_parity: int = ODD
) -> Transformed:
    """Make `steps` of MILC's sweeps: over the sites of `first_parity`, and then over the others.

    At each site g raises Re tr[g Σ_μ (U_μ(x) + U_μ(x − μ̂)†)] in each SU(2) subgroup in turn, and overshoots by ω, as
    `algebra.subgroups.rotate_subgroups` defines. Mandula and Ogilvie, Phys. Lett. B248 (1990) 156.
    """
    return repeated(relaxation_step(links, omega, directions, first_parity), untransformed(links), steps)


def descent_step(links: Array, alpha: float, directions: Sequence[int], *, fourier: bool) -> Step:
    """Make the step of `steepest_descent`, for fields like these links."""
    active, alpha = fixed_directions(links, directions), real_number("alpha", alpha)
    weights = by_site(links, functools.partial(_acceleration, lattice_extents(links), active)) if fourier else None

    def step(state: Transformed) -> Transformed:
        delta = _divergence(state.links, active)
        if weights is not None:
            delta = fourier_transform(weight_sites(weights, fourier_transform(delta, active)), active, inverse=True)
        return state.then(_descent(delta, alpha))

    return step


def relaxation_step(links: Array, omega: float, directions: Sequence[int], first_parity: int = ODD) -> Step:
    """Make the sweep of `overrelaxation`, for fields like these links."""
    active, omega = fixed_directions(links, directions), real_number("omega", omega)
    check_single_parity(first_parity)
    if not has_checkerboard(extents := lattice_extents(links), active):
        raise FieldError(
            f"overrelaxation needs even extents along the directions that it fixes, and the lattice is {extents} "
            "(x, y, z, t); steepest descent takes any"
        )
    masks = [by_site(links, functools.partial(_has_parity, parity)) for parity in (first_parity, 1 - first_parity)]

    def step(state: Transformed) -> Transformed:
        for mask in masks:
            state = state.then(_relaxation(state.links, mask, omega, active))
        return state

    return step


def has_checkerboard(extents: Sequence[int], directions: Sequence[int]) -> bool:
    """Say whether all neighbours along these directions differ in parity."""
    return not any(extent % 2 for mu, extent in enumerate(extents) if mu in directions)


def fixed_directions(links: Array, directions: Sequence[int]) -> tuple[int, ...]:
    """Check the links, and check and sort the directions."""
    check_links(links)
    return active_directions(directions, "gauge fixing")


def untransformed(links: Array) -> Transformed:
    """Return the links with g = 1."""
    unit = np.tile(np.eye(links.shape[-1], dtype=complex), (lattice_extents(links)[3], 1, 1))
    return Transformed(links, by_slice(links, unit))


def repeated(step: Step, state: Transformed, count: int) -> Transformed:
    """Apply a step `count` times, and keep a lazy graph short."""
    for _ in range(whole_number("the number of steps", count)):
        state = Transformed(*persist(*step(state)))
    return state


def _acceleration(extents: Sequence[int], directions: Sequence[int], mode: Sequence[Any]) -> Any:
    """Δ sums to zero, so the zero mode holds only rounding errors."""
    k2 = sum(4 * np.sin(np.pi * mode[mu] / extents[mu]) ** 2 for mu in directions)
    return _LARGEST_K2 / np.where(k2 == 0, np.inf, k2)


def _has_parity(parity: int, site: Sequence[Any]) -> Any:
    return sum(site) % 2 == parity


def _links_leaving(links: Array, directions: tuple[int, ...]) -> Array:
    """Σ_μ U_μ(x) + U_μ(x − μ̂)†, which a transformation at x alone multiplies from the left."""
    return sum_over(directions, lambda mu: links[mu, ...] + adjoint(shift(links[mu, ...], mu, -1)))


@kernel
def _divergence(links: Array, directions: tuple[int, ...]) -> Array:
    return traceless_antihermitian(_links_leaving(links, directions))


@kernel
def _theta_by_site(links: Array, directions: tuple[int, ...]) -> Array:
    squares = abs_squared(_divergence(links, directions))
    return namespace(links).sum(squares, axis=(-2, -1), keepdims=True) * (4 / links.shape[-1])


@kernel
def _descent(delta: Array, alpha: float) -> Array:
    """A Fourier transform's rounding errors lead out of the algebra, so they are removed."""
    return exp_su(-alpha * traceless_antihermitian(delta))


@kernel
def _relaxation(links: Array, mask: Array, omega: float, directions: tuple[int, ...]) -> Array:
    """Where the mask is 0 there is nothing to raise, and g = 1."""
    target = mask * _links_leaving(links, directions)
    return rotate_subgroups(target, namespace(links).zeros_like(target) + unit_like(target), omega)


@kernel
def _product(a: Array, b: Array) -> Array:
    return a @ b
