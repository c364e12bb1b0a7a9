"""Sources for propagators: one column for each spin and colour, with colour running fastest."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from refqcd_backends import Array, Backend, ParameterError, Region, get_backend

from ..lattice.fields import complex_type, field_shape


def point_source(
    extents: Sequence[int],
    site: Sequence[int] = (0, 0, 0, 0),
    *,
    spins: int = 4,
    colours: int = 3,
    precision: str = "double",
    backend: str | Backend = "numpy",
) -> Array:
    """Return the unit vectors at one site, as `[spins·colours, t, z, y, x, spins, colours]`.

    `extents` and `site` run over x, y, z and t. Staggered fermions have `spins=1`.
    """
    if np.shape(site) != (4,):
        raise ParameterError(f"a site has four coordinates, for x, y, z and t, not {site!r}")
    return _source(extents, tuple(site), spins, colours, precision, backend)


def wall_source(
    extents: Sequence[int],
    t: int = 0,
    *,
    spins: int = 4,
    colours: int = 3,
    precision: str = "double",
    backend: str | Backend = "numpy",
) -> Array:
    """Return the unit vectors on every site of the time slice `t`, with the axes of `point_source`.

    It is not gauge covariant, and no gauge is fixed here.
    """
    return _source(extents, (None, None, None, t), spins, colours, precision, backend)


def _source(
    extents: Sequence[int], site: Sequence[int | None], spins: int, colours: int, precision: str, backend: str | Backend
) -> Array:
    shape = field_shape(extents, (spins * colours,), (spins, colours))
    for name, coordinate, extent in zip("xyzt", site, extents, strict=True):
        if coordinate is not None and coordinate not in range(extent):
            raise ParameterError(f"the source has {name} = {coordinate}, and the lattice has 0 to {extent - 1}")
    fill = functools.partial(_unit_vectors, site, spins, colours)
    return get_backend(backend).generate(fill, shape, complex_type(precision), lanes="leading")


def _unit_vectors(site: Sequence[int | None], spins: int, colours: int, region: Region) -> np.ndarray[Any, Any]:
    lit = np.ones([span.stop - span.start for span in region], bool)
    for coordinates, wanted in zip(np.ogrid[region], reversed(site), strict=True):
        if wanted is not None:
            lit &= coordinates == wanted
    columns = np.eye(spins * colours, dtype=bool).reshape(-1, 1, 1, 1, 1, spins, colours)
    return np.asarray(columns & lit[..., None, None])
