"""Momenta P of the links, and the two steps of molecular dynamics.

P is traceless and anti-Hermitian, and shaped as the links. With H = −½ Σ tr P² + S, the equations of motion are
dU/dτ = PU and dP/dτ = −2F, as in QUDA, Grid and MILC.
"""

import math
from collections.abc import Sequence

from refqcd_backends import Array, Backend, kernel, total, use_backend

from ..algebra.blas import axpy
from ..algebra.colour import traceless_antihermitian
from ..algebra.exponential import expm1_su
from ..gauge.loops import as_array, real_overlap
from ..lattice.fields import gaussian_field, matrix_shape, with_precision
from ..parameters import real_number, whole_number
from .action import Action, check_action
from .membership import in_algebra, in_phase_space

HIGHEST_CUTOFF = 32


def random_momenta(
    extents: Sequence[int], *, seed: int, colours: int = 3, precision: str = "double", backend: str | Backend = "numpy"
) -> Array:
    """Draw momenta with the density exp(−`momentum_action`), on a lattice (x, y, z, t), alike on every backend."""
    with use_backend(backend):
        gaussian = gaussian_field(matrix_shape(extents, (4,), colours), seed, "double", backend, lanes="x")
        return with_precision(_projected(gaussian), precision)


def momentum_action(momenta: Array, *, less: float = 0.0) -> Array:
    """Return Σ_{x,μ} (−½ tr P² − `less`). MILC and QUDA subtract 4, the mean in equilibrium for SU(3)."""
    return as_array(_kinetic(in_algebra(momenta), real_number("less", less)))


def update_links(links: Array, momenta: Array, step: float, *, cutoff: int | None = None) -> Array:
    """Return exp(step·P) U, accurate while the norm of step·P is below about 100.

    With a `cutoff` the exponential's series ends with that power, and nothing is reunitarised. MILC and QUDA use 8.
    """
    arguments = *in_phase_space(links, momenta), real_number("step", step)
    if cutoff is None:
        return _exact_update(*arguments)
    return _series_update(*arguments, whole_number("cutoff", cutoff, 1, HIGHEST_CUTOFF))


def update_momenta(action: Action, links: Array, momenta: Array, step: float) -> Array:
    """Return P − 2·step·F, with the action's force F."""
    check_action("update_momenta", action)
    links, momenta = in_phase_space(links, momenta)
    return kick(momenta, action._force(links), real_number("step", step))


def kick(momenta: Array, force: Array, step: float) -> Array:
    """Return P − 2·step·F."""
    return axpy(-2 * step, force, momenta)


@kernel
def _projected(gaussian: Array) -> Array:
    return math.sqrt(2) * traceless_antihermitian(gaussian)


@kernel
def _kinetic(momenta: Array, less: float) -> Array:
    return total(0.5 * real_overlap(momenta, momenta) - less)


@kernel
def _exact_update(links: Array, momenta: Array, step: float) -> Array:
    # The exponential needs an exactly traceless argument, which rounded momenta are not.
    return links + expm1_su(step * traceless_antihermitian(momenta)) @ links


@kernel
def _series_update(links: Array, momenta: Array, step: float, cutoff: int) -> Array:
    summed = links
    for power in range(cutoff, 0, -1):
        summed = links + (step * (1 / power)) * (momenta @ summed)
    return summed
