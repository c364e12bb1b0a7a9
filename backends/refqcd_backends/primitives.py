"""Shifts, exchanges, loops and reductions: what a kernel may do besides site-local algebra."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .arrays import SLICE_AXIS, X_AXIS, Array, in_precision, interior, is_field, library_of, namespace, numpy_dtype
from .context import BLOCK, FUSED, UNROLLED, Block
from .errors import FieldError, ParameterError
from .kernel import kernel
from .memory import stored_lanes
from .tape.array import derivatives, no_derivative, spread
from .tracing import exchange
from .tracing import primitives as traced
from .tracing.array import Traced
from .tracing.state import TRACE
from .tracing.symbols import Symbol


def _shifted_back(gradient: Array, _: Array, field: Array, mu: int, steps: int = 1, parity: int | None = None) -> Array:
    return shift(gradient, mu, -steps, parity=None if parity is None else (parity + steps) % 2)


@derivatives(_shifted_back)
def shift(field: Array, mu: int, steps: int = 1, *, parity: int | None = None) -> Array:
    """Fetch from a neighbour on the periodic lattice: out(x) = field(x + steps·μ̂).

    `mu` is 0, 1, 2, 3 for x, y, z, t. For a single-parity field give `parity`, that of the sites of the
    *result*; `field` lives on the other parity if `steps` is odd.
    """
    is_direction = isinstance(mu, Symbol) or mu in range(4)
    is_whole = isinstance(steps, Symbol) or steps % 1 == 0
    if not (is_field(field) and is_direction and is_whole and parity in (None, 0, 1)):
        raise FieldError(
            "shift takes a field [..., t, z, y, x, i, j], a direction from 0 to 3, whole steps and a parity of 0, 1 "
            f"or None; got shape {getattr(field, 'shape', ())}, direction {mu!r}, steps {steps!r} and parity {parity}"
        )
    if library_of(field) == "traced":
        return traced.shift(field, mu, steps, parity)
    if FUSED.get() or library_of(field) == "dask":
        return _shift_kernel(field, int(mu), int(steps), parity)
    if mu != 0 or parity is None:
        return _rolled(field, int(steps), X_AXIS - int(mu))
    # A row of a single-parity field starts at x = 0 or x = 1, and the step in x // 2 depends on which.
    from_zero, from_one = (_rolled(field, (start + int(steps)) // 2, X_AXIS) for start in (0, 1))
    return namespace(field).where(odd_rows(field, parity), from_one, from_zero)


def _rolled(field: Array, steps: int, axis: int) -> Array:
    """Return out[n] = field[n + steps] along a negative axis. On a small lattice, NumPy's roll is mostly overhead."""
    if type(field) is not np.ndarray:
        return namespace(field).roll(field, -steps, axis=axis)
    cut, earlier = steps % (field.shape[axis] or 1), (slice(None),) * (field.ndim + axis)
    parts = [field[(*earlier, part)] for part in (slice(cut, None), slice(cut))]
    return np.concatenate(parts, axis, out=np.empty_like(field))


@kernel
def _shift_kernel(field: Array, mu: int, steps: int, parity: int | None) -> Array:
    return shift(field, mu, steps, parity=parity)


def odd_rows(field: Array, parity: int) -> Array:
    """Mark the rows along x whose first site of the given parity is x = 1, as `[t, z, y, 1, 1, 1]`."""
    block = BLOCK.get() or Block()
    odd = _odd_rows(tuple(field.shape[-6:-3]), (parity + block.row_parity - sum(block.halo[:3])) % 2)
    return namespace(field).asarray(odd.copy(), device=getattr(field, "device", None))


@functools.lru_cache(maxsize=16)
def _odd_rows(lengths: tuple[int, ...], first: int) -> np.ndarray[Any, Any]:
    t, z, y = np.indices(lengths, sparse=True)
    return np.asarray((t + z + y + first) % 2 == 1)[..., None, None, None]


def mix_slices(matrices: Array, field: Array, *, exchanging: bool = True) -> Array:
    """Inside a kernel, return out(s)[i, j] = Σ_s' matrices[i, s, s'] field(s')[i, j], where s is the last leading axis.

    `matrices` is a coefficient of the kernel, `[i, Ls, Ls]` or `[Ls, Ls]`. Compiled code computes each slice of `field`
    once and hands it to the others. If they do not fit, or without `exchanging`, each slice computes all of them.
    """
    slices = tuple(field.shape[SLICE_AXIS : SLICE_AXIS + 1])
    if not slices or tuple(matrices.shape) not in (slices * 2, (field.shape[-2], *slices * 2)):
        raise FieldError(
            "mix_slices takes matrices [i, Ls, Ls] or [Ls, Ls] and a field [..., Ls, t, z, y, x, i, j]; "
            f"got the shapes {tuple(matrices.shape)} and {tuple(field.shape)}"
        )
    if exchanging and isinstance(field, Traced):
        return traced.mix_slices(Traced.of(matrices), field, _along_slices)
    return _along_slices(matrices, field)


def _along_slices(matrices: Array, field: Array) -> Array:
    xp = namespace(field)
    # The matrices may be real, and PyTorch's @ does not mix types.
    return xp.moveaxis(xp.matmul(matrices, xp.moveaxis(field, SLICE_AXIS, -2)), -2, SLICE_AXIS)


def can_exchange(field: Array) -> bool:
    """Say whether an exchange suits a field: 5 to 128 slices, at most 47 KiB a site, and no x lanes."""
    if library_of(field) in ("numpy", "cupy") and stored_lanes(field) == "x":
        return False
    return exchange.fits(field.shape[SLICE_AXIS], math.prod(field.shape[-2:]) * numpy_dtype(field).itemsize)


def stack_over(rows: Sequence[Sequence[Any]], body: Callable[..., Array]) -> Array:
    """Return `stack([body(*row) for row in rows])`, compiling `body` once for all rows.

    A row holds integers, and tuples or lists of them. Inside a fused kernel the integers are symbols. Use them as
    the direction or the steps of `shift`, as the first index of an argument of the kernel, and in the rows of
    `sum_over`. If the rows differ in other values or in their lengths, `body` is compiled for each.
    """
    table = _table("stack_over", [tuple(row) for row in rows])
    if _compiles_loops():
        return traced.stack_over(table, body)
    results = [body(*row) for row in table]
    return namespace(results[0]).stack(results)


def sum_over(terms: Sequence[Any], body: Callable[..., Array]) -> Array:
    """Return the sum of `body(term)`, or of `body(*term)` for tuples, as a loop in the compiled kernel.

    A loop keeps long sums of paths within the registers. The terms are used as in `stack_over`.
    """
    table = _table("sum_over", [tuple(term) if isinstance(term, tuple) else (term,) for term in terms])
    if _compiles_loops():
        return traced.sum_over(table, body)
    return functools.reduce(operator.add, (body(*row) for row in table))


def _compiles_loops() -> bool:
    return TRACE.get() is not None and not UNROLLED.get()


def _table(name: str, rows: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """Refuse an empty table. NumPy's integers become Python's, which leave the precision of a field as it is."""
    if not rows:
        raise ParameterError(f"{name} needs at least one row")
    return [tuple(int(entry) if isinstance(entry, np.integer) else entry for entry in row) for row in rows]


def compute_index(function: Callable[..., int], *entries: int) -> int:
    """Return `function(*entries)`, which is a symbol if some of the entries are symbols of a loop."""
    return traced.compute_index(function, entries) if TRACE.get() is not None else function(*entries)


def _of_total(gradient: Array, _: Array, field: Array) -> Array:
    xp = namespace(field)
    return xp.astype(spread(gradient, field), field.dtype, copy=False)


@derivatives(_of_total)
def total(field: Array) -> Array:
    """Sum all elements of a field in double precision. In a kernel, the result can only be returned."""
    return _reduce(field, "sum")


@derivatives(no_derivative)
def largest(field: Array) -> Array:
    """Find the largest element of a real field, as a double. In a kernel, it can only be returned."""
    return _reduce(field, "max")


def _reduce(field: Array, operation: str) -> Array:
    if library_of(field) == "traced":
        return traced.Reduction(operation, field)
    if operation == "max" and numpy_dtype(field).kind == "c":
        raise FieldError("largest takes a real field")
    xp = namespace(field)
    block = BLOCK.get()
    if block is not None:
        field = interior(field, block.halo)
    double = getattr(xp, in_precision(numpy_dtype(field), np.dtype(np.float64)).name)
    # Indexing turns NumPy's scalar into an array, and unlike asarray it keeps PyTorch's gradient.
    return getattr(xp, operation)(xp.astype(field, double, copy=False))[...]
