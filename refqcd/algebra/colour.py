"""Functions of the colour matrices in the last two axes. They can be called inside kernels."""

import functools
import itertools
import math
import operator
from collections.abc import Iterable

import numpy as np

from refqcd_backends import Array, FieldError, constant, full_precision_products, namespace

_SERIES_TERMS = 14
_SQUARINGS = 8


def adjoint(matrix: Array) -> Array:
    """Return M†."""
    xp = namespace(matrix)
    return xp.conj(xp.matrix_transpose(matrix))


def trace(matrix: Array) -> Array:
    """Return tr M as a 1×1 matrix, so that the trace of a field is a field."""
    diagonal = (matrix[..., i : i + 1, i : i + 1] for i in range(matrix.shape[-1]))
    return functools.reduce(operator.add, diagonal)


def unit_like(matrix: Array) -> Array:
    """Return one unit matrix of the size, the precision and the device of `matrix`."""
    return constant(np.eye(matrix.shape[-1]), matrix)


def traceless_antihermitian(matrix: Array) -> Array:
    """Return TA(M) = (M − M†)/2 − tr(M − M†)/2N, the projection onto su(N)."""
    antihermitian = (matrix - adjoint(matrix)) * 0.5
    return antihermitian - trace(antihermitian) * (1 / matrix.shape[-1]) * unit_like(matrix)


def elementary_symmetric(traces: Iterable[Array]) -> list[Array]:
    """Turn tr M, tr M², … into the elementary symmetric polynomials e₀ = 1, e₁, … of M's eigenvalues, after Newton."""
    symmetric, known = [1.0], []
    for n, newest in enumerate(traces, start=1):
        known.append(newest)
        terms = ((-1) ** k / n * symmetric[-1 - k] * known[k] for k in range(n))
        symmetric.append(functools.reduce(operator.add, terms))
    return symmetric


def determinant(matrix: Array) -> Array:
    """Return det M as a 1×1 matrix, from the traces of the powers. That is accurate for nearly unitary matrices."""
    powers = itertools.accumulate([matrix] * matrix.shape[-1], operator.matmul)
    return elementary_symmetric(map(trace, powers))[-1]


def check_3x3(what: str, matrix: Array) -> None:
    """Refuse matrices of another size, for which a formula for three colours would give wrong numbers."""
    if tuple(matrix.shape[-2:]) != (3, 3):
        raise FieldError(f"{what} takes 3×3 matrices in the last two axes, which here are {tuple(matrix.shape[-2:])}")


def exp_su3(generator: Array) -> Array:
    """Return exp X for traceless anti-Hermitian 3×3 matrices X. See `expm1_su3` for the method."""
    return expm1_su3(generator) + unit_like(generator)


def expm1_su3(generator: Array) -> Array:
    """Return exp X − 1 for traceless anti-Hermitian 3×3 matrices X, accurate up to a norm of about 100.

    With X = i 2ⁿ Q, Cayley-Hamilton gives Q³ = c₁Q + c₀, where c₁ = tr Q²/2 and c₀ = tr Q³/3, so that every
    function of Q is f₀ + f₁Q + f₂Q² (Morningstar and Peardon, hep-lat/0311018). Their closed form for the f
    divides by differences of eigenvalues. A series for E = exp(iQ) − 1 and n squarings E ← 2E + E² need no
    division and no branch, and they keep the digits that squaring 1 + E would lose.
    """
    check_3x3("the exponential of su(3)", generator)
    xp = namespace(generator)
    q = generator * (-1j / 2**_SQUARINGS)
    with full_precision_products(q):
        q2 = q @ q
        q3 = q2 @ q
    c1, c0 = xp.real(trace(q2)) * 0.5, xp.real(trace(q3)) * (1 / 3)
    zero, one = constant([[0.0]], c0), constant([[1.0]], c0)
    powers = [(zero, one, zero)]
    for _ in range(1, _SERIES_TERMS):
        p0, p1, p2 = powers[-1]
        powers.append((p2 * c0, p0 + p2 * c1, p1))
    terms = [(1j ** (n % 4) / math.factorial(n), power) for n, power in enumerate(powers, start=1)][::-1]
    f0, f1, f2 = (sum(weight * power[k] for weight, power in terms) for k in range(3))
    for _ in range(_SQUARINGS):
        cubic, quartic, twice = 2 * f1 * f2, f2 * f2, 2 + 2 * f0
        f0, f1, f2 = (
            f0 * (2 + f0) + c0 * cubic,
            f1 * twice + c1 * cubic + c0 * quartic,
            f2 * twice + f1 * f1 + c1 * quartic,
        )
    return f0 * unit_like(q) + f1 * q + f2 * q2
