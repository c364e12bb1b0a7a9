"""Meson correlators at zero momentum.

Each is a vector over the lattice's t, not over the distance from the source, in double precision and on the
propagator's backend. None has a volume factor. On a slice that the solve could not resolve, a correlator is NaN,
with a warning.
"""

import functools
import re
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np

from refqcd_backends import Array, FieldError, ParameterError, constant, kernel, namespace

from ..algebra.blas import conj_times
from ..algebra.gamma import GAMMA, GAMMA5
from ..lattice.fields import check_spinor
from ..solvers.solution import site_norm2
from .propagators import Propagator

_FACTORS = dict(zip("xyzt5", [*GAMMA, GAMMA5], strict=True))


def gamma_structure(gamma: Any) -> np.ndarray[Any, Any]:
    """Return the 4×4 matrix of "1", or of a product of gx, gy, gz, gt and g5 such as "gt g5". A matrix passes."""
    if not isinstance(gamma, str):
        if np.shape(gamma) != (4, 4):
            raise ParameterError(f"a gamma structure is a name or a 4×4 matrix, not of the shape {np.shape(gamma)}")
        return np.asarray(gamma, complex)
    word = re.sub(r"[\s*]", "", gamma.lower())
    if not re.fullmatch(r"1|([gγ][xyzt5])+", word):
        raise ParameterError(f"a gamma structure is 1 or a product of gx, gy, gz, gt and g5, not {gamma!r}")
    return functools.reduce(np.matmul, (_FACTORS[letter] for letter in word[1::2]), np.eye(4, dtype=complex))


def pion_correlator(quark: Propagator | Array) -> Array:
    """Return C(t) = Σ |S|², summed over space, spin, colour and columns. It also serves staggered fermions."""
    columns = _columns(quark)
    check_spinor(columns, spins=None)
    return _nan_on(_unresolved(quark), _by_time(site_norm2(columns)))


def midpoint_correlator(quark: Propagator) -> Array:
    """Return ⟨J5q(t) P(0)⟩ of domain-wall fermions. Its ratio to `pion_correlator` tends to the residual mass."""
    if getattr(quark, "midpoint", None) is None:
        raise ParameterError("the midpoint correlator needs the Propagator of domain-wall fermions with an even Ls")
    return _nan_on(quark.unresolved_midpoint, pion_correlator(quark.midpoint))


def meson_correlator(
    quark: Propagator | Array, sink: Any = "g5", source: Any = None, *, antiquark: Propagator | Array = None
) -> Array:
    """Return the connected ⟨O(t) O′†⟩ = −Σ_x tr[Γ S(x) γt Γ′† γt γ5 S̄(x)† γ5], where O = q̄Γq. It is complex.

    Γ is the `gamma_structure` of `sink`, and Γ′ that of `source`, by default the same. S̄ is the `antiquark`'s
    propagator, by default S; for twisted mass give that of the opposite twist. Both have the columns of
    `point_source`.
    """
    columns = _columns(quark)
    others = columns if antiquark is None else _columns(antiquark)
    check_spinor(columns)
    colours = columns.shape[-1]
    if tuple(columns.shape[:-6]) != (4 * colours,) or others.shape != columns.shape:
        raise FieldError(
            f"a meson needs two propagators with the axes [{4 * colours}, t, z, y, x, 4, {colours}], "
            f"not {tuple(columns.shape)} and {tuple(others.shape)}"
        )
    at_source = -GAMMA[3] @ gamma_structure(sink if source is None else source).conj().T @ GAMMA[3] @ GAMMA5
    mixed = _mix_columns(np.kron(at_source.T, np.eye(colours)), columns)
    correlator = _by_time(_overlap(others, GAMMA5 @ gamma_structure(sink), mixed))
    return _nan_on({*_unresolved(quark), *_unresolved(antiquark)}, correlator)


def _columns(quark: Propagator | Array) -> Array:
    return quark.columns if isinstance(quark, Propagator) else quark


def _unresolved(quark: Propagator | Array) -> tuple[int, ...]:
    return quark.unresolved if isinstance(quark, Propagator) else ()


def _nan_on(times: Collection[int], correlator: Array) -> Array:
    """Replace the correlator by NaN on these slices, and warn of it."""
    if not times:
        return correlator
    warnings.warn(
        f"the solve does not resolve t = {_ranges(times)}, so the correlator has no value there: the propagator "
        "underflows or cancels on those slices, or the solver reached max_iterations",
        RuntimeWarning,
        stacklevel=3,
    )
    return correlator * constant(np.where(np.isin(range(correlator.shape[0]), list(times)), np.nan, 1.0), correlator)


def _ranges(times: Collection[int]) -> str:
    """Write 3, 4, 5 and 9 as "3 to 5, 9"."""
    firsts, lasts = (sorted(t for t in times if t + step not in times) for step in (-1, 1))
    return ", ".join(f"{a}" if a == b else f"{a} to {b}" for a, b in zip(firsts, lasts, strict=True))


@kernel
def _mix_columns(matrix: Array, columns: Array) -> Array:
    xp = namespace(columns)
    return xp.moveaxis(matrix @ xp.moveaxis(columns, 0, -2), -2, 0)


@kernel
def _overlap(left: Array, matrix: Array, right: Array) -> Array:
    return namespace(left).sum(conj_times(left, matrix @ right), axis=(-2, -1), keepdims=True)


def _by_time(density: Array) -> Array:
    return namespace(density).sum(density, axis=tuple(a for a in range(density.ndim) if a != density.ndim - 6))
