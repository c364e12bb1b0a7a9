"""Sources for propagators: one column for each spin and colour, with colour running fastest."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from refqcd_backends import (
    Array,
    Backend,
    ParameterError,
    Region,
    backend_of,
    get_backend,
    lattice_extents,
    numpy_dtype,
)

from ..algebra.gamma import spin_multiply
from ..lattice.boundary import weight_sites
from ..lattice.fields import check_spinor, complex_type, field_shape
from ..lattice.random_words import random_words
from ..parameters import find_name, whole_number
from .gammas import gamma_structure
from .plane_waves import four_momentum, wave_on
from .resolution import Quark, columns_of

Support = Sequence[int | None]
"""The coordinates x, y, z and t at which a source lives. None stands for all."""
NOISES = {"z2": (1, -1), "z4": (1, 1j, -1, -1j), "z2xz2": tuple(np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]) / 2**0.5)}
"""The values among which each kind of noise chooses, with equal chances."""
_NO_MOMENTUM = (0, 0, 0, 0)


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
    return unit_source(extents, tuple(site), _NO_MOMENTUM, spins, colours, precision, backend)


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
    return unit_source(extents, (None, None, None, t), _NO_MOMENTUM, spins, colours, precision, backend)


def momentum_source(
    extents: Sequence[int],
    momentum: Sequence[int],
    t: int | None = None,
    *,
    spins: int = 4,
    colours: int = 3,
    precision: str = "double",
    backend: str | Backend = "numpy",
) -> Array:
    """Return exp(ip·x) times the unit vectors, on the time slice `t` or on all sites, with p_μ = 2π momentum[μ]/L_μ."""
    return unit_source(extents, (None, None, None, t), momentum, spins, colours, precision, backend)


def unit_source(
    extents: Sequence[int],
    support: Support,
    momentum: Sequence[int],
    spins: int,
    colours: int,
    precision: str,
    backend: str | Backend,
) -> Array:
    """Return exp(ip·x) times the unit vectors, on the sites of `support`."""
    shape = field_shape(extents, (spins * colours,), (spins, colours))
    _check_support(extents, support)
    fill = functools.partial(_unit_vectors, tuple(extents), support, four_momentum(momentum), spins, colours)
    return get_backend(backend).generate(fill, shape, complex_type(precision), lanes="leading")


def noise_source(
    extents: Sequence[int],
    t: int | None = None,
    *,
    seed: int,
    noise: str = "z4",
    spins: int = 4,
    colours: int = 3,
    precision: str = "double",
    backend: str | Backend = "numpy",
) -> Array:
    """Draw one field `[t, z, y, x, spins, colours]` of independent noise, on the time slice `t` or on all sites.

    `noise` is "z2" for ±1, "z4" for ±1 and ±i, or "z2xz2" for (±1 ± i)/√2. A seed gives the same field on every backend
    and for every chunking, and the slices of one seed add up to its noise on all sites.
    """
    shape, support = field_shape(extents, (), (spins, colours)), (None, None, None, t)
    _check_support(extents, support)
    values = NOISES[find_name("noise", noise, NOISES)]
    fill = functools.partial(_noise, shape, support, values, whole_number("the seed", seed))
    return get_backend(backend).generate(fill, shape, complex_type(precision))


def sequential_source(quark: Quark, t: int, gamma: Any = "1", momentum: Sequence[int] = (0, 0, 0)) -> Array:
    """Return exp(ip·x) Γ S(x) on the time slice `t`, and zero on the others. Its solution has Γ inserted there."""
    columns, support = columns_of(quark), (None, None, None, t)
    check_spinor(columns)
    _check_support(extents := lattice_extents(columns), support)
    fill = functools.partial(_wave_within, extents, support, four_momentum(momentum))
    wave = backend_of(columns).generate(fill, (*extents[::-1], 1, 1), numpy_dtype(columns))
    return weight_sites(wave, spin_multiply(gamma_structure(gamma), columns))


def _check_support(extents: Sequence[int], support: Support) -> None:
    for name, coordinate, extent in zip("xyzt", support, extents, strict=True):
        if coordinate is not None and coordinate not in range(extent):
            raise ParameterError(f"the source has {name} = {coordinate}, and the lattice has 0 to {extent - 1}")


def _within(support: Support, region: Region) -> np.ndarray[Any, Any]:
    lit = np.ones([span.stop - span.start for span in region], bool)
    for coordinates, wanted in zip(np.ogrid[region], reversed(support), strict=True):
        if wanted is not None:
            lit &= coordinates == wanted
    return lit[..., None, None]


def _wave_within(extents: Sequence[int], support: Support, momentum: Sequence[int], region: Region) -> Array:
    return np.where(_within(support, region), wave_on(extents, momentum, region), 0)


def _unit_vectors(
    extents: Sequence[int], support: Support, momentum: Sequence[int], spins: int, colours: int, region: Region
) -> Array:
    columns = np.eye(spins * colours, dtype=bool).reshape(-1, 1, 1, 1, 1, spins, colours)
    return np.where(columns, _wave_within(extents, support, momentum, region), 0)


def _noise(shape: tuple[int, ...], support: Support, values: Sequence[complex], seed: int, region: Region) -> Array:
    choices = random_words(seed, shape, region, np.uint32) % len(values)
    return np.where(_within(support, region), np.array(values, complex)[choices], 0)
