"""The shapes and precisions of fields, and seeded random ones."""

import functools
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from refqcd_backends import (
    Array,
    Backend,
    FieldError,
    Lanes,
    ParameterError,
    Region,
    get_backend,
    in_precision,
    is_field,
    kernel,
    namespace,
    numpy_dtype,
    thread_count,
)

from ..parameters import whole_number
from .groups import Group

DIRECTIONS = (0, 1, 2, 3)
PRECISIONS: dict[str, np.dtype[Any]] = {"double": np.dtype(np.complex128), "single": np.dtype(np.complex64)}
_DRAWN_BY_ONE_THREAD = 1 << 22


def complex_type(precision: str) -> np.dtype[Any]:
    """Return the complex type of "double" or "single" precision."""
    if precision not in PRECISIONS:
        raise ParameterError(f"precision must be double or single, not {precision!r}")
    return PRECISIONS[precision]


def precision_of(field: Array) -> str:
    """Say whether a field is in "double" or "single" precision."""
    return "single" if numpy_dtype(field).char in "fF" else "double"


def epsilon_of(field: Array) -> float:
    """Return the spacing of a field's numbers at 1."""
    return float(np.finfo(numpy_dtype(field)).eps)


def with_precision(field: Array, precision: str) -> Array:
    """Round or widen a field to "single" or "double" precision. A real field stays real."""
    dtype = in_precision(numpy_dtype(field), complex_type(precision))
    return field if dtype == numpy_dtype(field) else _convert(field, dtype.name)


def as_complex(field: Array) -> Array:
    """Give a real field the complex type of its precision."""
    return field if numpy_dtype(field).kind == "c" else _convert(field, complex_type(precision_of(field)).name)


@kernel
def _convert(field: Array, dtype: str) -> Array:
    xp = namespace(field)
    return xp.astype(field, getattr(xp, dtype))


def check_links(links: Array, *, may_be_real: bool = False) -> None:
    """Refuse anything but complex links `[4, t, z, y, x, a, b]`. Those that fermions hop with `may_be_real`."""
    shape = tuple(getattr(links, "shape", ()))
    if len(shape) != 7 or shape[0] != 4 or shape[-2] != shape[-1]:
        raise FieldError(f"links have the axes [4, t, z, y, x, a, b], not {shape}")
    # Only adjoint links are real. A real part of SU(3) links looks like those of SU(2), and no shape can tell.
    is_adjoint = may_be_real and numpy_dtype(links).kind == "f" and math.isqrt(shape[-1] + 1) ** 2 == shape[-1] + 1
    if numpy_dtype(links).kind != "c" and not is_adjoint:
        raise FieldError(f"links must be complex, not {links.dtype}")


def check_spinor(psi: Array, spins: int | None = 4, colours: int | None = None) -> None:
    """Refuse anything but a complex field `[..., t, z, y, x, spins, colours]`. None allows any number."""
    shape = tuple(getattr(psi, "shape", ()))
    if not is_field(psi) or shape[-2:] != (spins or shape[-2], colours or shape[-1]):
        raise FieldError(
            f"this fermion field needs the axes [..., t, z, y, x, {spins or 'spin'}, {colours or 'colour'}], "
            f"not {shape}"
        )
    if numpy_dtype(psi).kind != "c":
        raise FieldError(f"a fermion field must be complex, not {psi.dtype}")


def field_shape(extents: Sequence[int], leading: Sequence[int], internal: Sequence[int]) -> tuple[int, ...]:
    """Return the shape of a field on a lattice of `extents` (x, y, z, t)."""
    shape = (*leading, *reversed(extents), *internal)
    if len(extents) != 4 or not all(isinstance(n, int | np.integer) and n > 0 for n in shape):
        raise ParameterError(f"a field needs four extents and positive whole lengths; its shape would be {shape}")
    return tuple(map(int, shape))


def matrix_shape(extents: Sequence[int], leading: Sequence[int], colours: int) -> tuple[int, ...]:
    """Return the shape of a field of matrices in SU(`colours`), or in its algebra."""
    return field_shape(extents, leading, (Group(colours).colours,) * 2)


def gaussian_field(
    shape: tuple[int, ...], seed: int, precision: str, backend: str | Backend, lanes: Lanes | None = None
) -> Array:
    """Draw complex numbers with ⟨|z|²⟩ = 1, the same on every backend and for every chunking."""
    fill = functools.partial(_gaussian_sites, shape, whole_number("the seed", seed))
    return get_backend(backend).generate(fill, shape, complex_type(precision), lanes=lanes)


def _gaussian_sites(shape: tuple[int, ...], seed: int, region: Region) -> np.ndarray[Any, Any]:
    # Each (t, z) plane has a stream of its own, so a chunk need not draw the numbers of all before it.
    times, depths, y, x = region
    sites = np.empty((*shape[:-6], *(span.stop - span.start for span in region), *shape[-2:]), np.complex128)

    def draw(i: int, j: int) -> None:
        generator = np.random.default_rng([seed, times.start + i, depths.start + j, *shape[-2:]])
        plane = generator.normal(scale=0.5**0.5, size=(*shape[:-6], *shape[-4:], 2)).view(np.complex128)
        sites[..., i, j, :, :, :, :] = plane[..., y, x, :, :, 0]

    with ThreadPoolExecutor(thread_count() if sites.size > _DRAWN_BY_ONE_THREAD else 1) as pool:
        list(pool.map(draw, *zip(*np.ndindex(sites.shape[-6:-4]), strict=True)))
    return sites


def random_spinor(
    extents: Sequence[int],
    *,
    seed: int,
    ls: int | None = None,
    spins: int = 4,
    colours: int = 3,
    precision: str = "double",
    backend: str | Backend = "numpy",
) -> Array:
    """Draw a Gaussian fermion field `[(ls,) t, z, y, x, spins, colours]` on a lattice of `extents` (x, y, z, t).

    A seed gives the same field on every backend and for every chunking.
    """
    shape = field_shape(extents, () if ls is None else (ls,), (spins, colours))
    return gaussian_field(shape, seed, precision, backend, lanes="leading")
