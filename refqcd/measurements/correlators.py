"""Meson correlators.

Each runs over the lattice's t, not over the distance from the source, in double precision and on the propagator's
backend. None has a volume factor. On a slice that the solve could not resolve, a correlator is NaN, with a warning.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from refqcd_backends import Array, ParameterError, namespace

from ..algebra.gamma import GAMMA
from ..lattice.fields import check_spinor
from ..solvers.solution import site_norm2
from .contractions import meson_contraction
from .gammas import SIXTEEN, gamma_structure
from .plane_waves import AT_REST, ORIGIN, Momenta
from .propagators import Propagator
from .resolution import columns_of, nan_on, unresolved


def pion_correlator(quark: Propagator | Array) -> Array:
    """Return C(t) = Σ |S|², summed over space, spin, colour and columns. It also serves staggered fermions."""
    columns = columns_of(quark)
    check_spinor(columns, spins=None)
    density = site_norm2(columns)
    summed = tuple(axis for axis in range(density.ndim) if axis != density.ndim - 6)
    return nan_on(unresolved(quark), namespace(density).sum(density, axis=summed))


def midpoint_correlator(quark: Propagator) -> Array:
    """Return ⟨J5q(t) P(0)⟩ of domain-wall fermions. Its ratio to `pion_correlator` tends to the residual mass."""
    if getattr(quark, "midpoint", None) is None:
        raise ParameterError("the midpoint correlator needs the Propagator of domain-wall fermions with an even Ls")
    return nan_on(quark.unresolved_midpoint, pion_correlator(quark.midpoint))


def meson_correlator(
    quark: Propagator | Array, sink: Any = "g5", source: Any = None, *, antiquark: Propagator | Array = None
) -> Array:
    """Return the connected ⟨O(t) O′†⟩ = −Σ_x tr[Γ S(x) γt Γ′† γt γ5 S̄(x)† γ5], where O = q̄Γq. It is complex.

    Γ is the `gamma_structure` of `sink`, and Γ′ that of `source`, by default the same. S̄ is the `antiquark`'s
    propagator, by default S; for twisted mass give that of the opposite twist. Both have the columns of
    `point_source`.
    """
    pair = sink, _creating(sink if source is None else source)
    return meson_contraction(quark, quark if antiquark is None else antiquark, [pair])[0, 0, ...]


def meson_correlators(
    quark: Propagator | Array,
    momenta: Momenta = AT_REST,
    *,
    antiquark: Propagator | Array = None,
    origin: Sequence[int] = ORIGIN,
) -> Array:
    """Return the `meson_correlator` of each of the `SIXTEEN` with itself, as `[gamma, momentum, t]`.

    The sum has the phase exp(−ip·(x − origin)), so give the source's site as the origin.
    """
    pairs = [(gamma, _creating(gamma)) for gamma in SIXTEEN]
    return meson_contraction(quark, quark if antiquark is None else antiquark, pairs, momenta, origin=origin)


def _creating(gamma: Any) -> np.ndarray[Any, Any]:
    """Return the matrix of (q̄Γq)†, with the sign of the closed quark loop."""
    return np.asarray(-GAMMA[3] @ gamma_structure(gamma).conj().T @ GAMMA[3])
