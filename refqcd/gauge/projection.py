"""Bringing a field of matrices back into the group."""

from collections.abc import Callable

from refqcd_backends import Array, kernel, namespace

from ..algebra.colour import unit_like
from ..algebra.polar import projection_steps
from .loops import real_overlap


def project_links(matrices: Array) -> Array:
    """Return `project_su` of a field of N×N matrices. Zero stays zero, as the links across an open boundary must."""
    for step in projection_steps(matrices.shape[-1]):
        matrices = _unless_zero(matrices, step)
    return matrices


# The projection is most of a smearing's code, so all its callers and all equal steps share one kernel.
@kernel
def _unless_zero(matrices: Array, step: Callable[[Array], Array]) -> Array:
    is_zero = real_overlap(matrices, matrices) == 0
    xp = namespace(matrices)
    return xp.where(is_zero, matrices, step(xp.where(is_zero, unit_like(matrices), matrices)))
