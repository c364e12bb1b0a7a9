"""The exponential of the Hermitian blocks of a clover term."""

import math

from refqcd_backends import Array, ParameterError, kernel

from .site_term import pack, unpack_twice

_DEGREE, _SMALL_NORM = 10, 1 / 8
"""At this norm, the first term that the series leaves out is 3e-18."""
_LARGEST_NORM = 64


def expm1_blocks(blocks: Array, norm: float) -> Array:
    """Return exp X − 1 for packed Hermitian blocks X, none of whose eigenvalues exceeds `norm` in size.

    It sums the series of X/2ⁿ by Horner's rule, and squares n times as E ← 2E + E². Every step is the same small
    kernel, whose derivative is small too.
    """
    if not norm <= _LARGEST_NORM:
        raise ParameterError(
            f"the exponent of the clover term may reach {norm:.3g}, and the limit is {_LARGEST_NORM}: "
            "csw is too large beside 4 + mass"
        )
    squarings = math.ceil(math.log2(max(norm / _SMALL_NORM, 1)))
    shrink = 2.0**-squarings
    result = _step(blocks, blocks, shrink, shrink**2 / _DEGREE)
    for k in range(_DEGREE - 1, 1, -1):
        result = _step(blocks, result, shrink, shrink / k)
    for _ in range(squarings):
        result = _step(result, result, 2.0, 1.0)
    return result


@kernel
def _step(x: Array, y: Array, a: float, b: float) -> Array:
    """a·X + b·XY, for packed Hermitian blocks that commute."""
    return a * x + (0.25 * b) * pack(unpack_twice(x) @ unpack_twice(y))
