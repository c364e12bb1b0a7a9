"""The nucleon's two-point function."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from refqcd_backends import Array, FieldError, constant, kernel, namespace, sum_over

from ..algebra.colour import trace
from ..algebra.gamma import GAMMA
from ..lattice.fields import check_spinor, with_precision
from .contractions import channels, check_pair
from .plane_waves import AT_REST, ORIGIN, Momenta, project
from .resolution import Quark, columns_of, nan_on, unresolved

_DIQUARK = GAMMA[0] @ GAMMA[2]
"""Cγ5, up to a phase."""
_EPSILON = {(a, b, c): (b - a) * (c - a) * (c - b) // 2 for a, b, c in itertools.permutations(range(3))}
_PARITY_PROJECTORS = np.stack([np.eye(4) + GAMMA[3], np.eye(4) - GAMMA[3]]) / 2


class Nucleon(NamedTuple):
    """The nucleon's correlator C, in double precision."""

    positive: Array
    """tr[C (1 + γt)/2], as `[momentum, t]`."""
    negative: Array
    """tr[C (1 − γt)/2]."""
    matrix: Array
    """`[momentum, t, ρ, ρ′]`, with the spin ρ at the sink and ρ′ at the source."""


def nucleon_correlator(
    up: Quark, down: Quark = None, momenta: Momenta = AT_REST, *, origin: Sequence[int] = ORIGIN
) -> Nucleon:
    """Sum exp(−ip·(x − origin)) C(x) over each time slice, for the interpolator ε_abc (u_aᵀ Γ d_b) u_c with Γ = γx γz.

    C_ρρ′ = ε_abc ε_a′b′c′ Γ_αβ Γ_α′β′ d^aa′_αα′ (u^cc′_ρρ′ u^bb′_ββ′ − u^bc′_βρ′ u^cb′_ρβ′), with primes at the
    source. `down` is by default `up`. There is no sign for crossing an antiperiodic boundary. Gattringer and Lang,
    Quantum Chromodynamics on the Lattice, section 6.1.
    """
    down = up if down is None else down
    u, d = columns_of(up), columns_of(down)
    check_spinor(u)
    check_three_colours(u.shape[-1])
    check_pair("a nucleon needs two propagators", u, d, 4, (12,))
    sums = project(_three_quarks(_colour_blocks(u), _colour_blocks(d)), momenta, origin=origin)
    matrix = nan_on(unresolved(up, down), sums, axis=-3)
    parities = channels(_PARITY_PROJECTORS.mT, matrix, u)
    return Nucleon(parities[0, ...], parities[1, ...], matrix)


def check_three_colours(colours: int) -> None:
    if colours != 3:
        raise FieldError(f"a nucleon is three quarks in a singlet of three colours, and these quarks have {colours}")


@kernel
def _colour_blocks(columns: Array) -> Array:
    """Return the spin matrix of each colour a at the sink and a′ at the source, as `[3a + a′, t, z, y, x, 4, 4]`."""
    xp, columns = namespace(columns), with_precision(columns, "double")

    def block(sink: int, source: int) -> Array:
        return xp.concat([columns[3 * spin + source, ..., sink : sink + 1] for spin in range(4)], axis=-1)

    return xp.stack([block(sink, source) for sink in range(3) for source in range(3)])


@kernel
def _three_quarks(u: Array, d: Array) -> Array:
    gamma = constant(_DIQUARK, d)

    def term(aa: int, bb: int, cc: int, bc: int, cb: int) -> Array:
        diquark = gamma.mT @ d[aa, ...].mT @ gamma
        return u[cc, ...] * trace(diquark @ u[bb, ...]) - u[cb, ...] @ diquark @ u[bc, ...]

    def terms_of(sign: int) -> Array:
        colours = [(p, q) for p in _EPSILON for q in _EPSILON if _EPSILON[p] * _EPSILON[q] == sign]
        places = ((0, 0), (1, 1), (2, 2), (1, 2), (2, 1))
        return sum_over([tuple(3 * p[i] + q[j] for i, j in places) for p, q in colours], term)

    return terms_of(1) - terms_of(-1)
