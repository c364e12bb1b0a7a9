"""Unit and random links, and gauge transformations."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from refqcd_backends import (
    Array,
    Backend,
    FieldError,
    Region,
    get_backend,
    kernel,
    namespace,
    shift,
    stack_over,
    use_backend,
)

from ..algebra.colour import adjoint, traceless_antihermitian
from ..algebra.exponential import exp_su
from ..lattice.fields import (
    DIRECTIONS,
    check_links,
    check_spinor,
    complex_type,
    gaussian_field,
    matrix_shape,
    with_precision,
)
from ..parameters import real_number


def unit_links(
    extents: Sequence[int], *, colours: int = 3, precision: str = "double", backend: str | Backend = "numpy"
) -> Array:
    """Return the free field, `[4, t, z, y, x, N, N]`, on a lattice of `extents` (x, y, z, t)."""
    return get_backend(backend).generate(
        functools.partial(_unit_sites, colours),
        matrix_shape(extents, (4,), colours),
        complex_type(precision),
        lanes="x",
    )


def _unit_sites(colours: int, region: Region) -> np.ndarray[Any, Any]:
    return np.tile(np.eye(colours), (4, *(span.stop - span.start for span in region), 1, 1))


def random_links(
    extents: Sequence[int],
    *,
    seed: int,
    roughness: float = 1.0,
    colours: int = 3,
    precision: str = "double",
    backend: str | Backend = "numpy",
) -> Array:
    """Draw SU(N) links exp(roughness·TA(G)) from complex Gaussian matrices G, on a lattice (x, y, z, t).

    In SU(3) the mean plaquette is 0.04 at the default roughness, and 0.62 at 0.42. A seed gives the same field, to
    rounding, on every backend and for every chunking.
    """
    return _random_elements(
        matrix_shape(extents, (4,), colours), seed, real_number("roughness", roughness), precision, backend
    )


def random_gauge_transformation(
    extents: Sequence[int], *, seed: int, colours: int = 3, precision: str = "double", backend: str | Backend = "numpy"
) -> Array:
    """Draw an SU(N) matrix g(x) for each site, `[t, z, y, x, N, N]`."""
    return _random_elements(matrix_shape(extents, (), colours), seed, 2.0, precision, backend)


def _random_elements(
    shape: tuple[int, ...], seed: int, roughness: float, precision: str, backend: str | Backend
) -> Array:
    with use_backend(backend):
        gaussian = gaussian_field(shape, seed, "double", backend, lanes="x")
        return with_precision(_exponentiate(gaussian, roughness), precision)


@kernel
def _exponentiate(gaussian: Array, roughness: float) -> Array:
    return exp_su(roughness * traceless_antihermitian(gaussian))


def transform_links(g: Array, links: Array) -> Array:
    """Return g(x) U_μ(x) g(x + μ̂)†."""
    check_links(links, may_be_real=True)
    _check_transformation(g, links.shape[-1])
    return _transform_links(g, links)


@kernel
def _transform_links(g: Array, links: Array) -> Array:
    return stack_over([(mu,) for mu in DIRECTIONS], lambda mu: g @ links[mu, ...] @ adjoint(shift(g, mu)))


def transform_spinor(g: Array, psi: Array) -> Array:
    """Return g(x) ψ(x)."""
    check_spinor(psi, spins=None)
    _check_transformation(g, psi.shape[-1])
    return _transform_spinor(g, psi)


@kernel
def _transform_spinor(g: Array, psi: Array) -> Array:
    return namespace(psi).matmul(psi, g.mT)


def _check_transformation(g: Array, colours: int) -> None:
    shape = tuple(getattr(g, "shape", ()))
    if shape[4:] != (colours, colours):
        raise FieldError(
            f"the gauge transformation comes first, and for this field it has the axes [t, z, y, x, {colours}, "
            f"{colours}], not {shape}"
        )
