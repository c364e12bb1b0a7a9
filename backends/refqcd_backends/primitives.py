"""What a kernel may do besides site-local algebra."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .arrays import X_AXIS, Array, in_precision, interior, is_field, library_of, namespace, numpy_dtype
from .context import BLOCK, FUSED, Block
from .errors import FieldError
from .kernel import kernel
from .tracing import primitives as traced
from .tracing.state import TRACE


def shift(field: Array, mu: int, steps: int = 1, *, parity: int | None = None) -> Array:
    """Fetch from a neighbour on the periodic lattice: out(x) = field(x + steps·μ̂).

    `mu` is 0, 1, 2, 3 for x, y, z, t. For a single-parity field give `parity`, that of the sites of the
    *result*; `field` lives on the other parity if `steps` is odd.
    """
    if library_of(field) == "traced":
        return traced.shift(field, mu, steps, parity)
    if not is_field(field) or mu not in range(4) or parity not in (None, 0, 1):
        raise FieldError(
            "shift takes a field [..., t, z, y, x, i, j], a direction from 0 to 3 and a parity of 0, 1 or "
            f"None; got shape {tuple(field.shape)}, direction {mu} and parity {parity}"
        )
    if FUSED.get() or library_of(field) == "dask":
        return _shift_kernel(field, int(mu), int(steps), parity)
    xp = namespace(field)
    if mu != 0 or parity is None:
        return xp.roll(field, -int(steps), axis=X_AXIS - int(mu))
    # A row of a single-parity field starts at x = 0 or x = 1, and the step in x // 2 depends on which.
    from_zero, from_one = (xp.roll(field, -((start + steps) // 2), axis=X_AXIS) for start in (0, 1))
    return xp.where(odd_rows(field, parity), from_one, from_zero)


@kernel
def _shift_kernel(field: Array, mu: int, steps: int, parity: int | None) -> Array:
    return shift(field, mu, steps, parity=parity)


def odd_rows(field: Array, parity: int) -> Array:
    """Mark the rows along x whose first site of the given parity is x = 1, as `[t, z, y, 1, 1, 1]`."""
    block = BLOCK.get() or Block()
    t, z, y = np.indices(field.shape[-6:-3], sparse=True)
    odd = (t + z + y + parity + block.row_parity - sum(block.halo[:3])) % 2 == 1
    return namespace(field).asarray(odd[..., None, None, None], device=getattr(field, "device", None))


def stack_over(rows: Sequence[Sequence[int]], body: Callable[..., Array]) -> Array:
    """Return `stack([body(*row) for row in rows])`, compiling `body` once for all rows.

    Inside a fused kernel the entries of a row are symbols. Use them as directions of `shift`, as the first
    index of a field that is an argument of the kernel, and as terms of `sum_over`.
    """
    if TRACE.get() is not None:
        return traced.stack_over(rows, body)
    results = [body(*row) for row in rows]
    return namespace(results[0]).stack(results)


def sum_over(terms: Sequence[Any], body: Callable[..., Array]) -> Array:
    """Return the sum of `body(term)`, or of `body(*term)` for tuples, as a loop in the compiled kernel.

    A loop keeps long sums of paths within the registers. The terms are used as in `stack_over`.
    """
    rows = [term if isinstance(term, tuple) else (term,) for term in terms]
    trace = TRACE.get()
    if trace is not None and not trace.in_sum and len(rows) > 1:
        return traced.sum_over(rows, body)
    return functools.reduce(operator.add, (body(*row) for row in rows))


def compute_index(function: Callable[..., int], *entries: int) -> int:
    """Return `function(*entries)`, also if they are symbols of `stack_over` or `sum_over`. So is the result then."""
    return traced.compute_index(function, entries) if TRACE.get() is not None else function(*entries)


def total(field: Array) -> Array:
    """Sum all elements of a field in double precision. In a kernel, the result can only be returned."""
    return _reduce(field, "sum")


def largest(field: Array) -> Array:
    """Find the largest element of a real field, as a double. In a kernel, it can only be returned."""
    return _reduce(field, "max")


def _reduce(field: Array, operation: str) -> Array:
    if library_of(field) == "traced":
        return traced.Reduction(operation, field)
    xp = namespace(field)
    block = BLOCK.get()
    if block is not None:
        field = interior(field, block.halo)
    double = getattr(xp, in_precision(numpy_dtype(field), np.dtype(np.float64)).name)
    # Indexing turns NumPy's scalar into an array, and unlike asarray it keeps PyTorch's gradient.
    return getattr(xp, operation)(xp.astype(field, double, copy=False))[...]
