"""MILC's projection onto SU(N), which maximises a trace."""

import math

from refqcd_backends import Array, kernel, largest, namespace, persist, settle
from refqcd_backends.errors import ConvergenceError

from ..algebra.colour import adjoint, traceless_antihermitian
from ..algebra.subgroups import rotate_subgroups
from ..lattice.fields import epsilon_of
from .loops import real_overlap
from .projection import project_links

_MOST_SWEEPS = 10_000
_ROUNDINGS = 6
"""In units of the precision's ε, the slope that counts as none."""


def maximise_trace(matrices: Array) -> Array:
    """Return the W in SU(N) that maximises Re tr(W†X), for a field of matrices X. Zero stays zero.

    Sweeps over the SU(2) subgroups start from the polar projection, and go on until the slope TA(WX†) is a rounding
    error everywhere. That is tested on the host, so this cannot be traced or differentiated.
    """
    (matrices,) = persist(matrices)
    best, allowed = project_links(matrices), _ROUNDINGS * epsilon_of(matrices)
    for _ in range(_MOST_SWEEPS):
        best, slope2 = settle(*_sweep(matrices, best))
        if not math.sqrt(slope2) > allowed:  # A NaN passes through, as it does in every smearing.
            return project_links(best)
    raise ConvergenceError(
        f"the projection that maximises the trace did not converge: after {_MOST_SWEEPS} sweeps its relative slope is "
        f"{math.sqrt(slope2):.1e}. Some matrix has no clear maximum, as on very rough links"
    )


@kernel
def _sweep(matrices: Array, best: Array) -> tuple[Array, Array]:
    """Improve W, and return the largest ‖TA(WX†)‖²/‖X‖² before that."""
    xp, target = namespace(matrices), best @ adjoint(matrices)
    slope, size = traceless_antihermitian(target), real_overlap(matrices, matrices)
    return rotate_subgroups(target, best), largest(real_overlap(slope, slope) / xp.where(size == 0, size + 1, size))
