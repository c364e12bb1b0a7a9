"""Data movement that is not a kernel."""

from collections.abc import Callable
from fractions import Fraction

from .arrays import Array, library_of
from .context import FUSED, setting
from .memory import to_fast

_LAZY_STEPS = 4


def map_blocks(function: Callable[..., Array], *fields: Array, x_ratio: Fraction = Fraction(1)) -> Array:
    """Apply plain array code to fields, chunk by chunk if they are Dask's, and without halos.

    `function` may use `odd_rows`. Its result has the type and the shape of its first argument, except that x
    is `x_ratio` times as long; on a fused backend it is stored in the fast order.
    """
    if library_of(fields[0]) == "dask":
        from .blocked.graph import map_chunks

        return map_chunks(function, fields, x_ratio)
    fused = FUSED.get()
    with setting(FUSED, False):
        result = function(*fields)
    return to_fast(result) if fused else result


def persist(*arrays: Array) -> tuple[Array, ...]:
    """Compute lazy arrays together and keep them where they are, so that a loop's graph stays bounded.

    Anything that is not lazy is returned as it came.
    """
    if not any(library_of(array) == "dask" for array in arrays):
        return arrays
    import dask

    return tuple(dask.persist(*arrays))


def repeat(step: Callable[[Array], Array], state: Array, count: int) -> Array:
    """Apply a step `count` times. A few steps stay lazy; longer runs persist, to keep their graph bounded."""
    for done in range(count):
        if done and done % _LAZY_STEPS == 0:
            (state,) = persist(state)
        state = step(state)
    return state
