"""The polar projection of the matrices in the last two axes. It can be called inside kernels."""

import functools
import math
from collections.abc import Callable

from refqcd_backends import Array, full_precision_products, namespace

from .colour import adjoint, check_3x3, determinant, unit_like
from .inverse import inverse

# Two steps bring the ratio of any singular values below 1.5, and four more converge quadratically from there.
_NEWTON_STEPS = 6
_STEPS_OF_ANY_SIZE = 9


def project_su(matrix: Array) -> Array:
    """Return W exp(−i arg(det W)/N), where W = X (X†X)^(−1/2) is the unitary matrix nearest to the N×N matrix X.

    The method is that of `project_u3`. Unless N = 3, it inverts X, and so gives NaN for one that is exactly singular.
    """
    return functools.reduce(lambda result, step: step(result), projection_steps(matrix.shape[-1]), matrix)


def projection_steps(size: int) -> tuple[Callable[[Array], Array], ...]:
    """List the functions that make up `project_su`. As kernels of their own they compile much sooner than together."""
    return (project_su3,) if size == 3 else (*[_newton_step] * _STEPS_OF_ANY_SIZE, _with_unit_determinant)


def _newton_step(matrix: Array) -> Array:
    matrix = _normalised(matrix)
    return (matrix + _normalised(adjoint(inverse(matrix)))) * (math.sqrt(matrix.shape[-1]) / 2)


def _with_unit_determinant(unitary: Array) -> Array:
    with full_precision_products(unitary):
        return _without_phase(unitary, determinant(unitary))


def _without_phase(unitary: Array, its_determinant: Array) -> Array:
    xp = namespace(unitary)
    angle = xp.atan2(xp.imag(its_determinant), xp.real(its_determinant)) * (1 / unitary.shape[-1])
    return unitary * (xp.cos(angle) - 1j * xp.sin(angle))


def project_u3(matrix: Array) -> Array:
    """Return W = X (X†X)^(−1/2), the unitary matrix nearest to X.

    The method is Newton's iteration X ← X/‖X‖ + X⁻†/‖X⁻†‖ in the Frobenius norm, which keeps the singular
    vectors and evens the singular values out. X⁻† is taken as the conjugated cofactors times the phase of the
    determinant, so nothing is divided by a small singular value or by a difference of two. The error is a few
    roundings times σ_max/σ_min, which is the problem's own condition. A singular matrix has no unique
    projection, but its result is still finite, and zero gives the unit matrix.
    """
    check_3x3("the polar projection", matrix)
    xp = namespace(matrix)
    for step in range(_NEWTON_STEPS):
        matrix = _normalised(matrix)
        cofactors = _normalised(_cofactors(matrix))
        # cof(cof X) = X det X. That keeps the digits which Σ X cof X loses if two singular values are small.
        terms = xp.conj(matrix) * _cofactors(cofactors) if step == 0 else matrix * cofactors
        matrix = matrix + _normalised(_sum_elements(terms)) * xp.conj(cofactors)
    return matrix * (math.sqrt(3) / 2)


def project_su3(matrix: Array) -> Array:
    """Return W exp(−i arg(det W)/3), where W is `project_u3` of X and the argument lies in [−π, π].

    This is not the SU(3) matrix that maximises Re tr(W†X), which `gauge.trace_projection` finds.
    """
    unitary = project_u3(matrix)
    return _without_phase(unitary, _sum_elements((unitary * _cofactors(unitary))[..., :1, :]))


def _cofactors(matrix: Array) -> Array:
    """Return C_ij = X_{i+1,j+1} X_{i+2,j+2} − X_{i+1,j+2} X_{i+2,j+1}, with indices modulo 3."""
    xp = namespace(matrix)
    rows = xp.concat([matrix[..., 1:, :], matrix[..., :2, :]], axis=-2)
    cyclic = xp.concat([rows[..., 1:], rows[..., :2]], axis=-1)
    return cyclic[..., :3, :3] * cyclic[..., 1:, 1:] - cyclic[..., :3, 1:] * cyclic[..., 1:, :3]


def _sum_elements(matrix: Array) -> Array:
    return namespace(matrix).sum(matrix, axis=(-2, -1), keepdims=True)


def _normalised(matrix: Array) -> Array:
    """Divide by the Frobenius norm. A matrix that vanishes becomes the unit matrix of norm 1."""
    xp = namespace(matrix)
    norm2 = _sum_elements(xp.real(matrix * xp.conj(matrix)))
    vanishes = xp.astype(norm2 < float(xp.finfo(norm2.dtype).smallest_normal), norm2.dtype)
    return (matrix + vanishes * unit_like(matrix)) * (1 / xp.sqrt(norm2 + vanishes * matrix.shape[-1]))
