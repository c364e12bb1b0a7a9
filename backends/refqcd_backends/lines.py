"""Array code that needs whole lines of the lattice, such as a Fourier transform."""

from collections.abc import Callable

from .arrays import Array, library_of
from .movement import map_blocks


def map_lines(function: Callable[[Array], Array], field: Array, axis: int) -> Array:
    """Apply plain array code that keeps the shape and the type. Dask's chunks are joined along `axis` meanwhile."""
    if library_of(field) != "dask":
        return map_blocks(function, field)
    return map_blocks(function, field.rechunk({axis: -1}, method="tasks")).rechunk(field.chunks, method="tasks")
