"""The links of the coarse operator R M P, for any operator M that joins nearest neighbours only.

M is only ever applied. Its hops are told apart by plane waves: with w(x) = exp(i p x_μ),

    w* M w − M = (exp(ip) − 1) F_μ + (exp(−ip) − 1) B_μ

where F_μ and B_μ are the forward and the backward hop along μ. The momenta p and −p give both.
"""

from collections.abc import Sequence

import numpy as np

from refqcd_backends import (
    Array,
    ParameterError,
    backend_of,
    kernel,
    largest,
    lattice_extents,
    namespace,
    persist,
    settle,
    shift,
)

from ..algebra.blas import axpby, axpy
from ..lattice.boundary import weight_sites
from ..lattice.fields import DIRECTIONS, epsilon_of, gaussian_field, precision_of
from ..operators.operator import Operator
from .coarse_operator import HOPS
from .transfer import Prolongation, site_function

_ROUNDING = 1000
"""What rounding may leave of the test of the reach, in units of ε times the largest element."""


@kernel
def _beyond_plain(wave: Array, twisted: Array, plain: Array) -> Array:
    return namespace(wave).conj(wave) * twisted - plain


def _hops_along(operator: Operator, mu: int, vectors: Array, applied: Array) -> list[Array]:
    """Return F_μ v and B_μ v, given Mv. With an extent of 2 each gets half of their sum, and with one of 1 nothing."""
    extent = lattice_extents(vectors)[mu]
    turns = round(extent / 3)  # The three momenta 0 and ±p then lie farthest apart.
    phases = np.exp(2j * np.pi * (turns * np.arange(extent) % extent) / extent)
    waves = (site_function(lambda *site, own=own: own[site[mu]], vectors) for own in (phases, phases.conj()))
    up, down = (_beyond_plain(wave, operator(weight_sites(wave, vectors)), applied) for wave in waves)
    change = phases[1 % extent] - 1
    weights = np.linalg.pinv([[change, change.conjugate()], [change.conjugate(), change]], rtol=1e-8)
    return [axpby(complex(a), up, complex(b), down) for a, b in weights]


@kernel
def _with_hop(expected: Array, noise: Array, hop: Array, mu: int, step: int) -> Array:
    return expected + (shift(noise, mu, step) - noise) * hop


@kernel
def _misfit(got: Array, expected: Array) -> tuple[Array, Array]:
    xp = namespace(got)
    return largest(xp.abs(got - expected)), largest(xp.abs(got))


def _leaving(hop: Array, mu: int, step: int, block: Sequence[int]) -> Array:
    """Keep a hop on those sites whose neighbour lies in the next block."""
    face = block[mu] - 1 if step > 0 else 0
    return weight_sites(site_function(lambda *site: site[mu] % block[mu] == face, hop), hop)


def coarse_links(operator: Operator, prolongation: Prolongation) -> Array:
    """Return the links `[9, T, Z, Y, X, i, j]` whose `CoarseOperator` is R M P. M is applied ten times to each column.

    With V_X for the basis on the block X, link μ is V_X† (the forward hops that leave X along μ) V_{X+μ}, and link
    4 + μ is the same backwards. Link 8 is V_X† (all the rest of M) V_X. The two ways stay apart on any coarse lattice,
    but where the *fine* extent is 1 or 2, M itself shows only their sum. An M that reaches farther is refused.
    """
    if not isinstance(operator, Operator):
        raise ParameterError(f"coarse_links needs an Operator, not {type(operator).__name__}")
    (vectors,), restriction = persist(prolongation.columns), prolongation.dagger
    operator(vectors[0, ...])  # A five-dimensional M refuses this, where it might take the columns for its slices.
    (applied,) = persist(operator(vectors))
    # If M joins nearest neighbours only, M(fv) follows from its hops for any function f of the site.
    noise = gaussian_field((*vectors.shape[-6:-2], 1, 1), 0, precision_of(vectors), backend_of(vectors))
    expected, inside, links = weight_sites(noise, applied), restriction(applied), {}
    for mu in DIRECTIONS:
        for step, hop in zip((1, -1), _hops_along(operator, mu, vectors, applied), strict=True):
            links[mu, step] = restriction(_leaving(hop, mu, step, prolongation.block))
            expected, inside = _with_hop(expected, noise, hop, mu, step), axpy(-1.0, links[mu, step], inside)
        expected, inside, links[mu, 1], links[mu, -1] = persist(expected, inside, links[mu, 1], links[mu, -1])
    misfit, size = settle(*_misfit(operator(weight_sites(noise, vectors)), expected))
    if misfit > _ROUNDING * epsilon_of(vectors) * size:
        raise ParameterError(
            "the operator reaches beyond nearest neighbours, as O†O, a Schur form and a Naik term do, so it cannot be "
            f"coarsened: its farther terms are {misfit / size:.1g} of its result"
        )
    return _as_matrices([*map(links.get, HOPS), inside])


def _as_matrices(restricted: Sequence[Array]) -> Array:
    """Each link comes as the coarse fields that are its columns."""
    xp, (size, *lattice, _, _) = namespace(restricted[0]), restricted[0].shape
    links = xp.stack([xp.moveaxis(xp.reshape(columns, (size, *lattice, size)), 0, -1) for columns in restricted])
    return backend_of(restricted[0]).asarray(links, lanes="x")
