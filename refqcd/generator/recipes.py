"""How uniform reals r become a spinor, a link or a clover block. All take `[component, ...]` and give `[i, j, ...]`.

No recipe has a root, a branch on a rounded number or a divisor below 1. So every language and compiler gets the same
to rounding, however unlucky the draw.
"""

from collections.abc import Callable
from typing import NamedTuple

from array_api_compat import array_namespace

from refqcd_backends import Array

CLOVER_DIAGONAL = 5.0


def _matrix(reals: Array, rows: int, columns: int) -> Array:
    xp = array_namespace(reals)
    matrix = xp.empty((rows * columns, *reals.shape[1:]), dtype=xp.complex128)
    matrix.real, matrix.imag = reals[0 : 2 * rows * columns : 2], reals[1 : 2 * rows * columns : 2]
    return xp.reshape(matrix, (rows, columns, *reals.shape[1:]))


def _unit(size: int, like: Array) -> Array:
    xp = array_namespace(like)
    return xp.reshape(xp.eye(size, dtype=xp.complex128), (size, size, *[1] * (like.ndim - 1)))


def _adjoint(matrix: Array) -> Array:
    return matrix.swapaxes(0, 1).conj()


def uniform(r: Array) -> Array:
    """The reals in turn as (re, im), three colours to a row."""
    return _matrix(r, r.shape[0] // 6, 3)


def su3(r: Array) -> Array:
    """Rotate the rows (0, 1), (1, 2) and (2, 0) of the unit matrix in turn, each by an SU(2) matrix of three reals.

    With v = r/4 that matrix is [[a, b], [−b*, a*]], where a = (1 − v² + 2i·v₀)/(1 + v²) and b = 2(v₁ + i·v₂)/(1 + v²).
    """
    rows = list(_unit(3, r))
    for k in range(3):
        v = 0.25 * r[3 * k : 3 * k + 3]
        weight = 2 / (1 + v[0] * v[0] + v[1] * v[1] + v[2] * v[2])
        a, b = (weight - 1) + 1j * (weight * v[0]), weight * v[1] + 1j * (weight * v[2])
        upper, lower = rows[k], rows[(k + 1) % 3]
        rows[k], rows[(k + 1) % 3] = a * upper + b * lower, a.conj() * lower - b.conj() * upper
    return array_namespace(r).stack(rows)


def prepared(r: Array) -> Array:
    """±(5U + N)/8, with U from r₀…r₈, N from r₉…r₂₆, and the sign of r₂₇. No row follows from the others."""
    return array_namespace(r).copysign(0.125, r[27]) * (5 * su3(r) + _matrix(r[9:], 3, 3))


def algebra(r: Array) -> Array:
    """The traceless part of (N − N†)/2."""
    noise = _matrix(r, 3, 3)
    matrix = 0.5 * (noise - _adjoint(noise))
    return matrix - _unit(3, r) * ((matrix[0, 0] + matrix[1, 1] + matrix[2, 2]) / 3)


def clover(r: Array) -> Array:
    """5 + (N + N†)/4. The second term's norm is at most √66/2, so the eigenvalues lie between 0.9 and 9.1."""
    noise = _matrix(r, 6, 6)
    return CLOVER_DIAGONAL * _unit(6, r) + 0.25 * (noise + _adjoint(noise))


def balanced_clover(r: Array) -> Array:
    """A `clover` block whose lower right 3×3 part is 10 less the upper left, as that of a real clover term is."""
    block = clover(r)
    block[3:, 3:] = 2 * CLOVER_DIAGONAL * _unit(3, r) - block[:3, :3]
    return block


class Recipe(NamedTuple):
    """A function of this module, and how many reals it takes. None stands for as many as it gives."""

    build: Callable[[Array], Array]
    reals: int | None = None


RECIPES = {
    "uniform": Recipe(uniform),
    "su3": Recipe(su3, 9),
    "prepared": Recipe(prepared, 28),
    "algebra": Recipe(algebra),
    "clover": Recipe(clover),
    "balanced_clover": Recipe(balanced_clover),
}
