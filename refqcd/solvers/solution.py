"""The result of a solve, and its true residual."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import Array, FieldError, kernel, namespace, to_numpy
from refqcd_backends.errors import ConvergenceError as ConvergenceError

from ..algebra.blas import abs_squared, axpy, norm2
from ..lattice.fields import check_spinor

LinearMap: TypeAlias = Callable[[Array], Array]
Numbers: TypeAlias = np.ndarray[Any, Any]


@dataclass(frozen=True, eq=False)
class Solution:
    """The outcome of solving Ax = b."""

    x: Array = field(repr=False)
    residuals: tuple[float, ...]
    """The true |b − Ax| / |b| of each right-hand side, computed anew from x."""
    iterations: int

    @property
    def residual(self) -> float:
        """The largest of `residuals`."""
        return float(np.max(self.residuals))


@kernel
def site_norm2(psi: Array) -> Array:
    """Return Σ |ψ|² over spin and colour, as `[..., t, z, y, x, 1, 1]` in double precision."""
    return namespace(psi).sum(abs_squared(psi), axis=(-2, -1), keepdims=True)


def norms(psi: Array, batched: bool) -> Numbers:
    """Return |ψ| of each right-hand side, on the host."""
    squares = namespace(psi).sum(site_norm2(psi), axis=tuple(range(1, psi.ndim))) if batched else norm2(psi)
    return np.asarray(np.sqrt(to_numpy(squares).reshape(-1)))


def relative(sizes: Numbers, source_sizes: Numbers) -> Numbers:
    """Divide by the sources' norms. What belongs to a zero source stays as it is."""
    with np.errstate(invalid="ignore"):
        return np.asarray(sizes / np.where(source_sizes == 0, 1.0, source_sizes))


def check_source(source: Array, batched: bool) -> None:
    """Refuse anything but a fermion field, with a first axis of right-hand sides if it is `batched`."""
    check_spinor(source, spins=None)
    if batched and source.ndim < 7:
        raise FieldError(f"a batched source has a first axis of right-hand sides, and this one is {source.shape}")


def true_residual(operator: LinearMap, x: Array, source: Array, *, batched: bool = False) -> float:
    """Return |b − Ax| / |b|, or |Ax| if b is zero. Of `batched` right-hand sides, return the largest."""
    check_source(source, batched)
    return float(np.max(relative(norms(axpy(-1.0, operator(x), source), batched), norms(source, batched))))
