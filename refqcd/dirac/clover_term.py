"""The packed blocks of the clover term and of its inverse, `[2, t, z, y, x, 6, 6]`."""

import numpy as np

from refqcd_backends import Array, ParameterError, constant, kernel, namespace, stack_over

from ..algebra.colour import unit_like
from ..algebra.gamma import GAMMA
from ..gauge.planes import PLANES
from ..lattice.fields import epsilon_of
from .site_term import pack, unpack_twice

_SINGULAR_ROUNDINGS = 100


@kernel
def clover_blocks(strength: Array, centre: float, spatial: float, temporal: float) -> Array:
    """centre − ½ Σ_{μ<ν} c_μν γ_μ γ_ν F_μν, where c is `temporal` in the planes with t, and else `spatial`.

    `strength` is the anti-Hermitian F, `[6, t, z, y, x, a, b]`. Sheikholeslami and Wohlert, Nucl. Phys. B259
    (1985) 572.
    """
    xp = namespace(strength)
    size = 2 * strength.shape[-1]

    def block(spins: slice) -> Array:
        result = 0
        for plane, (mu, nu) in enumerate(PLANES):
            spin = constant((GAMMA[mu] @ GAMMA[nu])[spins, None, spins, None], strength)
            colour = (-0.5 * (temporal if nu == 3 else spatial)) * strength[plane, ...]
            result = result + xp.reshape(spin * colour[..., None, :, None, :], (*colour.shape[:-2], size, size))
        return pack(result) + centre * constant(np.eye(size), strength)

    return xp.stack([block(slice(0, 2)), block(slice(2, 4))])


@kernel
def inverse_blocks(blocks: Array, mu: float, phase: complex) -> Array:
    """The Hermitian part of phase·(A + iμ)⁻¹: A (A² + μ²)⁻¹ for a phase of 1, and μ (A² + μ²)⁻¹ for i.

    Inverting A + iμ in place of A² + μ² does not square the condition number.
    """

    def block(chirality: int) -> Array:
        matrix = 0.5 * unpack_twice(blocks[chirality, ...])
        return pack(phase * _gauss_jordan(matrix + (1j * mu) * unit_like(matrix)))

    return stack_over([(0,), (1,)], block)


def check_inverse(term_size: float, inverse: Array) -> None:
    """Refuse the inverse of blocks that have an eigenvalue within the rounding of terms of this size."""
    xp = namespace(inverse)
    if not xp.max(xp.abs(inverse)) * term_size * _SINGULAR_ROUNDINGS * epsilon_of(inverse) < 1:
        raise ParameterError(
            "the clover term has no inverse: for this mass and csw a site's block is singular, or the links hold a NaN"
        )


def _gauss_jordan(matrix: Array) -> Array:
    """Invert with partial pivoting, which an indefinite matrix needs. Rows are exchanged without a branch."""
    xp, size = namespace(matrix), matrix.shape[-1]
    augmented = xp.concat([matrix, xp.zeros_like(matrix) + unit_like(matrix)], axis=-1)
    rows = [augmented[..., i : i + 1, :] for i in range(size)]

    def weight(row: Array) -> Array:
        return xp.abs(xp.real(row[..., :1])) + xp.abs(xp.imag(row[..., :1]))

    # Each step eliminates the first column that is left, and drops it.
    for k in range(size):
        for i in range(k + 1, size):
            larger = weight(rows[i]) > weight(rows[k])
            rows[k], rows[i] = xp.where(larger, rows[i], rows[k]), xp.where(larger, rows[k], rows[i])
        pivot = rows[k][..., 1:] * (1 / rows[k][..., :1])
        rows = [pivot if i == k else row[..., 1:] - row[..., :1] * pivot for i, row in enumerate(rows)]
    return xp.concat(rows, axis=-2)
