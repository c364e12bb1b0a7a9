"""Rearranging fields chunk by chunk, and persisting lazy ones."""

import functools
import sys
from collections.abc import Callable, Sequence
from fractions import Fraction

from .arrays import Array, is_field, is_jax_tracer, library_of, to_numpy, value_of
from .context import FUSED, setting
from .memory import lanes_of, with_lanes
from .tape.array import Taped, derivatives, no_derivative, unchanged

_LAZY_STEPS = 4
_ONE_SITE = (1, 1, 1, 1)


def map_blocks(function: Callable[..., Array], *fields: Array, x_ratio: Fraction = Fraction(1)) -> Array:
    """As `map_boxes`, for a function that keeps the lattice, except that x becomes `x_ratio` times as long."""
    return map_boxes(function, *fields, box=(x_ratio.denominator, 1, 1, 1), becomes=(x_ratio.numerator, 1, 1, 1))


def map_boxes(
    function: Callable[..., Array], *fields: Array, box: Sequence[int] = _ONE_SITE, becomes: Sequence[int] = _ONE_SITE
) -> Array:
    """Apply plain array code to fields, chunk by chunk if they are Dask's, and without halos.

    `function` may use `odd_rows`. Its result has the type and the shape of its first argument, except that each
    `box` of sites (x, y, z, t) `becomes` one of other extents. No chunk cuts through a box. On a fused backend the
    result has that argument's memory order.
    """
    if Taped in map(type, fields):
        no_derivative()
    if library_of(fields[0]) == "dask":
        from .blocked.graph import map_chunks

        return map_chunks(function, fields, box[::-1], becomes[::-1])
    fused = FUSED.get()
    with setting(FUSED, False):
        result = function(*fields)
    return with_lanes(result, lanes_of(fields[0])) if fused else result


@derivatives(None, unchanged)
def checked(check: Callable[[Array], None], field: Array) -> Array:
    """Return a field, after `check` has seen its values: at once, or on Dask chunk by chunk as they are computed.

    Under `jax.jit` and `jax.grad` there are no values to see, and nothing is checked.
    """
    if library_of(field) == "dask":
        return map_blocks(functools.partial(checked, check), field)
    if not is_jax_tracer(field):
        check(field)
    return field


def persist(*arrays: Array) -> tuple[Array, ...]:
    """Compute lazy arrays together and keep them where they are, so that a loop's graph stays bounded.

    It returns when they are done, also on a cluster. Anything that is not lazy is returned as it came.
    """
    return _persisted(arrays)


def settle(*arrays: Array) -> tuple[Array, ...]:
    """Persist the fields among some arrays, and bring the others, such as sums, to the host."""
    return tuple(array if is_field(array) else to_numpy(array) for array in _persisted(arrays, fetch=True))


def on_cluster() -> bool:
    """Say whether Dask's work would now go to a `distributed.Client`."""
    if "distributed" not in sys.modules:
        return False
    from .blocked.cluster import current_client

    return current_client() is not None


def keep_on_cluster(field: Array) -> Array:
    """On a cluster, start to persist a field that many graphs will read. With threads it stays lazy."""
    return _persisted((field,), wait=False)[0] if on_cluster() else field


def _persisted(arrays: tuple[Array, ...], **options: bool) -> tuple[Array, ...]:
    lazy = [array for array in map(value_of, arrays) if library_of(array) == "dask"]
    if not lazy:
        return arrays
    from .blocked.persisting import persist_arrays

    kept = iter(persist_arrays(lazy, **options))
    return tuple(_replaced(array, next(kept)) if library_of(value_of(array)) == "dask" else array for array in arrays)


def _replaced(lazy: Array, computed: Array) -> Array:
    """A `Taped` array keeps its place on the tape."""
    if not isinstance(lazy, Taped):
        return computed
    lazy.value = computed
    return lazy


def repeat(step: Callable[[Array], Array], state: Array, count: int) -> Array:
    """Apply a step `count` times. A few steps stay lazy; longer runs persist, to keep their graph bounded."""
    for done in range(count):
        if done and done % _LAZY_STEPS == 0:
            (state,) = persist(state)
        state = step(state)
    return state
