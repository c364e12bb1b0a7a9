"""Checks that links lie in the group, and momenta in its algebra. Forces and trajectories assume both."""

import functools
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

import numpy as np

from refqcd_backends import Array, FieldError, checked, kernel, library_of, namespace, setting, to_numpy

from ..algebra.colour import adjoint, determinant, traceless_antihermitian, unit_like
from ..gauge.loops import real_overlap
from ..lattice.fields import check_links, precision_of

_FARTHEST = {"double": 1e-5, "single": 1e-4}
"""Fields that were stored in single precision pass, and so do the roundings of a long trajectory."""
_CHECKS_VALUES: ContextVar[bool] = ContextVar("checks_membership", default=True)


def in_group(links: Array, farthest: float | None = None) -> Array:
    """Return the links, or raise a `FieldError` if they are not in SU(N). Use the result: Dask checks as it computes.

    Whole slices of temporal links may be zero, as at an open boundary.
    """
    check_links(links)
    check = functools.partial(_check_group, farthest or _FARTHEST[precision_of(links)], library_of(links) != "dask")
    return checked(check, links) if _CHECKS_VALUES.get() else links


def in_algebra(momenta: Array, farthest: float | None = None) -> Array:
    """Return the momenta, or raise a `FieldError` if they are not traceless and anti-Hermitian. See `in_group`."""
    try:
        check_links(momenta)
    except FieldError as error:
        raise FieldError(f"momenta have the shape and the type of links, and {error}") from None
    settings = farthest or _FARTHEST[precision_of(momenta)], library_of(momenta) != "dask"
    return checked(functools.partial(_check_algebra, *settings), momenta) if _CHECKS_VALUES.get() else momenta


def in_phase_space(links: Array, momenta: Array) -> tuple[Array, Array]:
    """Return links and momenta after both checks, and refuse them if they do not belong together."""
    links, momenta = in_group(links), in_algebra(momenta)
    if tuple(links.shape) != tuple(momenta.shape):
        raise FieldError(f"momenta have the shape of the links, {tuple(links.shape)}, not {tuple(momenta.shape)}")
    return links, momenta


def membership_assumed() -> AbstractContextManager[None]:
    """Return a context in which values are not checked: they were before, or they are disturbed on purpose."""
    return setting(_CHECKS_VALUES, False)


def _check_group(farthest: float, is_whole: bool, links: Array) -> None:
    with np.errstate(all="ignore"):
        squares = _from_group(links)
    if _largest(squares) <= farthest**2:
        return
    distances = np.sqrt(to_numpy(squares)[..., 0, 0])
    distances[3, ~to_numpy(links[3, ...]).any(axis=(1, 2, 3, 4, 5))] = 0
    if not distances.max() <= farthest:
        raise FieldError(
            f"the links are not in the group SU({links.shape[-1]}): {_worst(distances, is_whole)} misses U†U = 1 and "
            f"det U = 1 by {distances.max():.1g}, and {farthest:.0g} is allowed. Reunitarise them, and keep boundary "
            "phases and staggered signs out of them"
        )


def _check_algebra(farthest: float, is_whole: bool, momenta: Array) -> None:
    with np.errstate(all="ignore"):
        squares, sizes = _from_algebra(momenta)
    if _largest(squares) <= farthest**2 * _largest(sizes) < np.inf:
        return
    distances = np.sqrt(to_numpy(squares)[..., 0, 0])
    raise FieldError(
        f"the momenta are not in the algebra su({momenta.shape[-1]}): {_worst(distances, is_whole)} is "
        f"{distances.max():.1g} away from being traceless and anti-Hermitian. Multiply Hermitian momenta by i"
    )


def _largest(field: Array) -> float:
    """A NaN must survive, which `largest` does not promise."""
    number = namespace(field).max(field)
    return float(to_numpy(number))


def _worst(distances: np.ndarray[Any, Any], is_whole: bool) -> str:
    """A chunk does not know where it lies."""
    mu, *site = map(int, np.unravel_index(distances.argmax(), distances.shape))
    return f"one along {'xyzt'[mu]}" + f", at (x, y, z, t) = {tuple(site[::-1])}," * is_whole


@kernel
def _from_group(links: Array) -> Array:
    return _norm2(adjoint(links) @ links - unit_like(links)) + _norm2(determinant(links) - 1)


@kernel
def _from_algebra(momenta: Array) -> tuple[Array, Array]:
    return _norm2(momenta - traceless_antihermitian(momenta)), _norm2(momenta)


def _norm2(matrix: Array) -> Array:
    return real_overlap(matrix, matrix)
