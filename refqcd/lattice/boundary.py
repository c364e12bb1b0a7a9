"""Factors that depend on the site. They are folded into the links, so kernels are the same everywhere."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from refqcd_backends import (
    Array,
    ParameterError,
    Region,
    backend_of,
    in_precision,
    kernel,
    lattice_extents,
    numpy_dtype,
)

from ..parameters import complex_number
from .fields import DIRECTIONS, as_complex, check_links

PERIODIC = (1, 1, 1, 1)
ANTIPERIODIC_TIME = (1, 1, 1, -1)


def apply_boundary(links: Array, phases: Sequence[complex]) -> Array:
    """Multiply U_μ on the last slice of direction μ by `phases[μ]`, so that ψ(x + L_μ μ̂) = phase·ψ(x).

    A backward hop across the face picks up the conjugate. A phase of 0 drops both hops. Real links stay real if
    the phases are.
    """
    check_links(links, may_be_real=True)
    phases = _checked_phases(phases)
    if all(phase == 1 for phase in phases):
        return links
    if np.iscomplexobj(phases):
        links = as_complex(links)
    return weight_links(links, functools.partial(_face_phase, phases, lattice_extents(links)))


def boundary_weights(extents: Sequence[int], phases: Sequence[complex]) -> list[np.ndarray[Any, Any]]:
    """Return the factors of `apply_boundary` for each direction, as arrays that broadcast over (t, z, y, x)."""
    phases, site = _checked_phases(phases), np.indices(extents[::-1], sparse=True)[::-1]
    return [_face_phase(phases, extents, mu, site) for mu in DIRECTIONS]


def _checked_phases(phases: Sequence[complex]) -> tuple[complex, ...]:
    """Return four numbers, which are real if they all can be."""
    if np.shape(phases) != (4,):
        raise ParameterError(f"a boundary is four phases, for x, y, z and t, not {phases!r}")
    numbers = tuple(complex_number("a boundary phase", phase) for phase in phases)
    return numbers if any(phase.imag for phase in numbers) else tuple(phase.real for phase in numbers)


def _face_phase(phases: Sequence[complex], extents: Sequence[int], mu: int, site: Sequence[Any]) -> Any:
    return np.where(site[mu] == extents[mu] - 1, phases[mu], 1)


def weight_links(links: Array, weight: Callable[[int, Sequence[Any]], Any]) -> Array:
    """Multiply each link by `weight(mu, (x, y, z, t))`, where the coordinates are broadcasting NumPy arrays."""
    shape = (*links.shape[:-2], 1, 1)
    weights = backend_of(links).generate(functools.partial(_weights, weight), shape, numpy_dtype(links))
    return weight_sites(weights, links)


def _weights(weight: Callable[[int, Sequence[Any]], Any], region: Region) -> np.ndarray[Any, Any]:
    site = np.ogrid[region][::-1]
    *weights, _, _, _, _ = np.broadcast_arrays(*(weight(mu, site) for mu in DIRECTIONS), *site)
    return np.stack(weights)[..., None, None]


@kernel
def weight_sites(weights: Array, field: Array) -> Array:
    """Multiply each site of a field by a number of its own."""
    return field * weights


def by_site(like: Array, weight: Callable[[Sequence[Any]], Any]) -> Array:
    """Make the real field `[t, z, y, x, 1, 1]` of `weight((x, y, z, t))`, on the lattice and backend of another."""
    dtype = in_precision(np.dtype(float), numpy_dtype(like))
    return backend_of(like).generate(functools.partial(_by_site, weight), (*like.shape[-6:-2], 1, 1), dtype)


def _by_site(weight: Callable[[Sequence[Any]], Any], region: Region) -> np.ndarray[Any, Any]:
    site = np.ogrid[region][::-1]
    return np.array(np.broadcast_arrays(weight(site), *site)[0])[..., None, None]


def by_slice(like: Array, table: np.ndarray[Any, Any]) -> Array:
    """Spread a table `[..., t, i, j]` over space, on the lattice and the backend of another field."""
    dtype = in_precision(np.result_type(table, float), numpy_dtype(like))
    shape = (*table.shape[:-3], *like.shape[-6:-2], *table.shape[-2:])
    return backend_of(like).generate(functools.partial(_by_slice, table), shape, dtype, lanes="x")


def _by_slice(table: np.ndarray[Any, Any], region: Region) -> np.ndarray[Any, Any]:
    times, *space = region
    return np.tile(table[..., times, None, None, None, :, :], (*(span.stop - span.start for span in space), 1, 1))
