"""The Krylov recurrences. Each starts from x = 0, and yields x and its iterated |b − Ax| for ever.

Hestenes and Stiefel, J. Res. Natl. Bur. Stand. 49 (1952) 409; van der Vorst, SIAM J. Sci. Stat. Comput. 13
(1992) 631. Updates that read the same fields share a pass over memory, and those that read Ap can share A's last.
A field that only half an iteration needs, such as Ap, is local to the function of that half.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from refqcd_backends import Array, namespace

from ..algebra.blas import abs_squared, conj_times, dot_pass, norm2_pass
from ..algebra.elementwise import Sum, elementwise
from ..lattice.fields import epsilon_of
from ..operators.operator import Normal, Operator
from .solution import LinearMap
from .vectors import Breakdown, Vector, VectorMap, run, squared_norm, zero_like

Iterates: TypeAlias = Iterator[tuple[Array, float]]


LineSearch: TypeAlias = Callable[[Vector, Vector, float], tuple[float, Vector, float]]
"""Takes p, r and |r|². Returns α = |r|² / ⟨p, Ap⟩, the next residual r − αAp, and its squared norm."""


@elementwise
def _real_dot(v: Array, p: Array) -> dict[str, Any]:
    return {"dot": Sum(namespace(p).real(conj_times(p, v)))}


@elementwise
def _reduce_residual(v: Array, r: Array, *, alpha: complex) -> dict[str, Any]:
    r = r - alpha * v
    return {"r": r, "norm2": Sum(abs_squared(r))}


@elementwise
def _advance(x: Array, p: Array, r: Array, *, alpha: float, beta: float) -> dict[str, Any]:
    return {"x": x + alpha * p, "p": r + beta * p}


def cg_line_search(operator: LinearMap, like: Vector) -> LineSearch:
    """Return the first half of a CG iteration with this operator."""
    if isinstance(operator, Normal):
        return functools.partial(_normal_search, VectorMap(operator.root, like), VectorMap(operator.root.dagger, like))
    return functools.partial(_search, VectorMap(operator, like))


def _search(a: VectorMap, p: Vector, r: Vector, rr: float) -> tuple[float, Vector, float]:
    v, curvature = a.and_sums(p, _real_dot, p)
    alpha = _step_length(rr, float(curvature))
    r, next_rr = run(_reduce_residual, v, r, alpha=alpha)
    return alpha, r, float(next_rr)


def _normal_search(o: VectorMap, o_dagger: VectorMap, p: Vector, r: Vector, rr: float) -> tuple[float, Vector, float]:
    """For A = O†O, α is known from |Op|², so that Ap need never be stored."""
    y, curvature = o.and_sums(p, norm2_pass)
    alpha = _step_length(rr, float(curvature))
    r, next_rr = o_dagger.into(y, _reduce_residual, r, alpha=alpha)
    return alpha, r, float(next_rr)


def _step_length(rr: float, curvature: float) -> float:
    if curvature <= 0:
        raise Breakdown(
            f"CG broke down, since ⟨p, Ap⟩ = {curvature:.3g}: the operator is not positive definite; "
            "cgnr and bicgstab do not need that"
        )
    return rr / curvature


def cg_iterations(operator: LinearMap, r: Array, /) -> Iterates:
    """Iterate CG on Ax = r from x = 0. Each `next` makes one iteration, and gives x and the iterated |r − Ax|.

    It never stops, and computes no true residual: it is for benchmarks and for stopping rules of your own.
    """
    p = r = Vector(r)
    line_search, x, rr = cg_line_search(operator, r), zero_like(r), squared_norm(r)
    while True:
        previous = rr
        alpha, r, rr = line_search(p, r, rr)
        x, p = run(_advance, x, p, r, alpha=alpha, beta=rr / previous)
        yield x.array, rr**0.5


def _cgnr_line_search(a: VectorMap, p: Vector, r: Vector, zz: float) -> tuple[float, Vector, Vector]:
    """Return α = |A†r|² / |Ap|², the next residual r − αAp, and its squared norm."""
    v, size = a.and_sums(p, norm2_pass)
    if (vv := float(size)) == 0 or zz == 0:
        raise Breakdown("CG on the normal equations broke down, since Ap or A†r is 0: the operator is singular")
    r, rr = run(_reduce_residual, v, r, alpha=zz / vv)
    return zz / vv, r, rr


def _cgnr_advance(
    a_dagger: VectorMap, r: Vector, x: Vector, p: Vector, alpha: float, previous: float
) -> tuple[Vector, Vector, float]:
    """Return x + αp, the next direction z + βp, and |z|², for z = A†r."""
    z, zz = a_dagger.and_sums(r, norm2_pass)
    x, p = run(_advance, x, p, z, alpha=alpha, beta=float(zz) / previous)
    return x, p, float(zz)


def cgnr_iterations(operator: Operator, r: Array, /) -> Iterates:
    """Iterate CG on A†Ax = A†b in the form that updates b − Ax itself, and so does not square the rounding."""
    r = Vector(r)
    a, a_dagger = VectorMap(operator, r), VectorMap(operator.dagger, r)
    x, p = zero_like(r), a_dagger(r)
    zz = squared_norm(p)
    while True:
        alpha, r, rr = _cgnr_line_search(a, p, r, zz)
        x, p, zz = _cgnr_advance(a_dagger, r, x, p, alpha, zz)
        yield x.array, float(rr) ** 0.5


@elementwise
def _omega_terms(t: Array, s: Array) -> dict[str, Any]:
    return {"ts": Sum(conj_times(t, s)), "tt": Sum(abs_squared(t))}


@elementwise
def _stabilise(
    x: Array, r: Array, p: Array, t: Array, shadow: Array, *, alpha: complex, omega: complex
) -> dict[str, Any]:
    x, r = x + alpha * p + omega * r, r - omega * t
    return {"x": x, "r": r, "norm2": Sum(abs_squared(r)), "rho": Sum(conj_times(shadow, r))}


@elementwise
def _next_direction(p: Array, r: Array, v: Array, *, beta: complex, omega: complex) -> dict[str, Any]:
    return {"p": r + beta * (p - omega * v)}


def _minimal_residual_step(
    a: VectorMap, x: Vector, s: Vector, p: Vector, shadow: Vector, alpha: complex
) -> tuple[complex, Vector, Vector, float, complex]:
    """For t = As, return ω = ⟨t, s⟩ / |t|², x + αp + ωs, r = s − ωt, |r|² and ρ = ⟨r̂, r⟩."""
    t, ts, tt = a.and_sums(s, _omega_terms, s)
    omega = complex(ts) / float(tt) if float(tt) else 0j
    x, r, rr, rho = run(_stabilise, x, s, p, t, shadow, alpha=alpha, omega=omega)
    return omega, x, r, float(rr), complex(rho)


def bicgstab_iterations(operator: LinearMap, r: Array, /) -> Iterates:
    """Iterate BiCGStab. An iteration applies the operator twice."""
    p = shadow = r = Vector(r)
    a, x, shadow_norm2 = VectorMap(operator, r), zero_like(r), squared_norm(r)
    rho = complex(shadow_norm2)
    while True:
        v, dot = a.and_sums(p, dot_pass, shadow)
        if (overlap := complex(dot).conjugate()) == 0:
            raise Breakdown("BiCGStab broke down, since ⟨r̂, Ap⟩ = 0; cgnr cannot break down in this way")
        alpha, previous = rho / overlap, rho
        r = run(_reduce_residual, v, r, alpha=alpha)[0]
        omega, x, r, rr, rho = _minimal_residual_step(a, x, r, p, shadow, alpha)
        yield x.array, rr**0.5
        if omega == 0:
            raise Breakdown("BiCGStab broke down, since ⟨Ar, r⟩ = 0; cgnr cannot break down in this way")
        if abs(rho) > epsilon_of(r.array) * (rr * shadow_norm2) ** 0.5:
            (p,) = run(_next_direction, p, r, v, beta=(rho / previous) * (alpha / omega), omega=omega)
        else:  # A Wilson hop never returns to a site in two steps, so a point source always comes to this.
            p, shadow, rho, shadow_norm2 = r, r, rr, rr
