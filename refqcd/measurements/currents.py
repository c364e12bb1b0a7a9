"""The conserved vector current of Möbius fermions, and the axial one that is conserved but for the mass and J5q."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from refqcd_backends import Array, FieldError, ParameterError, backend_of, constant, kernel, namespace, persist, shift

from ..algebra.blas import axpy, conj_times
from ..algebra.gamma import GAMMA, GAMMA5
from ..dirac.mobius import Mobius
from ..lattice.fields import DIRECTIONS, check_spinor
from .contractions import by_source_spins
from .propagators import Propagator, solve_between_walls
from .resolution import nan_on


@dataclass(frozen=True, eq=False)
class ConservedCurrents:
    """The correlators of the currents on the link from x to x + μ̂, as `[μ, t, z, y, x, 1, 1]` in double precision."""

    axial: Array = field(repr=False)
    """With γ5 at the source. Away from it, Σ_μ [a_μ(x) − a_μ(x − μ̂)] = 2 mass |q(x)|² + 2 |midpoint(x)|²."""
    vector: Array = field(repr=False)
    """With γ_μ at the source."""
    quark: Propagator


def conserved_currents(dirac: Mobius, sources: Array, **options: Any) -> ConservedCurrents:
    """Solve for the columns of a source as `propagator` does, all at once, and contract the currents.

    With its solution y of the walls w, Φ = (b + cL) y + cw and Ψ_s = γ5 Φ†_{Ls−1−s} γ5,

        j_μ(x, s) = [Ψ_s(x + μ̂) (1 + γ_μ) U_μ(x)† Φ_s(x) − Ψ_s(x) (1 − γ_μ) U_μ(x) Φ_s(x + μ̂)] / 2(b + c).

    `vector` is Σ_s tr[γ_μ j_μ], and `axial` is Σ_s ±tr[γ5 j_μ], with − for s < Ls/2. Blum et al., arXiv:1411.7017.
    """
    ls, b, c = _uniform_coefficients(dirac)
    check_spinor(sources)
    if tuple(sources.shape[:-6]) != (count := 4 * sources.shape[-1],):
        raise FieldError(f"the currents need a source with {count} columns, not of the shape {tuple(sources.shape)}")
    quark, walls, solution = solve_between_walls(dirac, sources, options)
    (phi,) = persist(axpy(c, walls, dirac.fifth.numerator(solution)))
    slices = [backend_of(sources).asarray(phi[:, s, ...]) for s in range(ls)]
    links, axial, vector = dirac.hop.links_for(sources), [], []
    for mu in DIRECTIONS:
        with_gamma5, with_gamma_mu = ((gamma @ GAMMA5).T.ravel() / (2 * (b + c)) for gamma in (GAMMA5, GAMMA[mu]))
        hopped, a, v = [_hopped(links, own, mu) for own in slices], None, None
        for s in range(ls):
            terms = _overlaps(hopped[-1 - s], slices[s]), _overlaps(slices[-1 - s], hopped[s])
            a = _add_trace(a, with_gamma5 * (-1 if s < ls // 2 else 1), *terms)
            v = _add_trace(v, with_gamma_mu, *terms)
        axial.append(a)
        vector.append(v)
    xp, times = namespace(sources), {*quark.unresolved, *quark.unresolved_midpoint}
    return ConservedCurrents(nan_on(times, xp.stack(axial), axis=-6), nan_on(times, xp.stack(vector), axis=-6), quark)


def _uniform_coefficients(dirac: Mobius) -> tuple[int, float, float]:
    """Ψ is the propagator back to the source only if the operator is Hermitian under γ5 and the reflection of s."""
    if not isinstance(dirac, Mobius):
        raise ParameterError(f"the conserved currents are those of Mobius and Shamir, not of {type(dirac).__name__}")
    ls, b, c = dirac.fifth.ls, dirac.fifth.b, dirac.fifth.c
    if any(np.any(own != own[0].real) for own in (b, c)) or not b[0] + c[0]:
        raise ParameterError(
            "the conserved currents need a real b and c that are the same on all slices, and b + c ≠ 0"
        )
    if ls % 2:
        raise ParameterError(f"the axial current changes its sign at the midpoint, and needs an even Ls, not {ls}")
    return ls, float(b[0].real), float(c[0].real)


@kernel
def _hopped(links: Array, phi: Array, mu: int) -> Array:
    """γ5 (1 − γ_μ) U_μ(x) Φ(x + μ̂). The first term of the current holds its adjoint, and the second itself."""
    return constant(GAMMA5 @ (np.eye(4) - GAMMA[mu]), phi) @ shift(phi, mu) @ links[mu, ...].mT


@kernel
def _overlaps(left: Array, right: Array) -> Array:
    """Return left† right, traced over the source's colour."""
    xp = namespace(left)
    return by_source_spins(lambda p, q: xp.sum(conj_times(p, q), axis=(-2, -1), keepdims=True), left, right)


@kernel
def _add_trace(so_far: Array | None, weights: Array, first: Array, second: Array) -> Array:
    added = namespace(first).sum(weights[:, None, None, None, None, None, None] * (first - second), axis=0)
    return added if so_far is None else so_far + added
