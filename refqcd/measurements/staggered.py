"""Local staggered mesons, whose spin and taste are the same gamma structure."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from refqcd_backends import Array, FieldError, ParameterError, kernel, lattice_extents, namespace

from ..algebra.blas import conj_times
from ..algebra.gamma import GAMMA
from ..lattice.fields import check_spinor
from ..parameters import find_name, four_whole_numbers
from .contractions import check_pair
from .gammas import SIXTEEN, gamma_structures
from .plane_waves import AT_REST, ORIGIN, Momenta, four_momentum, project
from .resolution import Quark, columns_of, nan_on, unresolved

SINKS = ("point", "wall")


def staggered_mesons(
    quark: Quark,
    antiquark: Quark,
    gammas: Sequence[Any] = SIXTEEN,
    momenta: Momenta = AT_REST,
    *,
    sink: str = "point",
    site: Sequence[int] = ORIGIN,
    origin: Sequence[int] = ORIGIN,
) -> Array:
    """Return the correlators of the mesons Γ⊗Γ, as `[gamma, momentum, t]`. Golterman, Nucl. Phys. B273 (1986) 663.

    With f(x) = exp(−ip·(x − origin)) φ(x − site), a point sink gives Σ_x f tr[S̄†S], and a wall sink
    tr[(Σ_x S̄)† Σ_x f S]. φ(x) is the product of (−1)^x_μ over the γ_μ that commute with Γ. S and S̄ have a column
    for each colour, and `site` is that of their source.
    """
    columns, others = columns_of(quark), columns_of(antiquark)
    check_spinor(columns, spins=1)
    check_pair("a staggered meson needs two propagators", columns, others, 1, columns.shape[-1:])
    xp, extents = namespace(columns), np.array(lattice_extents(columns))
    if np.any(extents % 2):
        raise FieldError(f"staggered fermions need even extents, and the lattice is {lattice_extents(columns)}")
    alternating = np.array([_commuting_directions(gamma) for gamma in gamma_structures(gammas)])
    # (−1)^x_μ is a wave with the momentum π.
    waves = [own * extents // 2 + four_momentum(momentum) for own in alternating for momentum in momenta]
    if find_name("sink", sink, SINKS) == "point":
        sums = project(_colour_trace(others, columns), waves, origin=origin)[..., 0, 0]
    else:
        sums = xp.sum(xp.conj(project(others)) * project(columns, waves, origin=origin), axis=(1, 3, 4))
    signs = (-1.0) ** (alternating @ np.subtract(four_whole_numbers("the site", site), origin))
    by_gamma = xp.reshape(sums, (len(gammas), len(momenta), sums.shape[-1]))
    correlators = xp.stack([sign * by_gamma[k, ...] for k, sign in enumerate(signs.tolist())])
    return nan_on(unresolved(quark, antiquark), correlators)


def _commuting_directions(gamma: np.ndarray[Any, Any]) -> list[int]:
    commutes, anticommutes = ([np.allclose(g @ gamma, sign * gamma @ g) for g in GAMMA] for sign in (1, -1))
    if not np.logical_xor(commutes, anticommutes).all():
        raise ParameterError("a staggered meson needs a single product of gamma matrices, and no sum of them")
    return list(map(int, commutes))


@kernel
def _colour_trace(left: Array, right: Array) -> Array:
    xp = namespace(left)
    return xp.sum(xp.sum(conj_times(left, right), axis=-1, keepdims=True), axis=0)
