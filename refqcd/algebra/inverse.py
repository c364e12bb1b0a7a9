"""The inverse of the matrices in the last two axes. It can be called inside kernels."""

from refqcd_backends import Array, namespace
from refqcd_backends.differentiation import derivatives

from .colour import adjoint, unit_like


@derivatives(lambda gradient, result, _: -adjoint(result) @ gradient @ adjoint(result))
def inverse(matrix: Array) -> Array:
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
