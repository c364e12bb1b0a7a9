"""The Krylov recurrences. Each starts from x = 0, and yields x and its iterated |b − Ax| for ever.

Hestenes and Stiefel, J. Res. Natl. Bur. Stand. 49 (1952) 409; van der Vorst, SIAM J. Sci. Stat. Comput. 13
(1992) 631. Updates that read the same fields share a pass over memory. A field that only half an iteration needs,
such as Ap, is local to the function of that half.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

from refqcd_backends import Array, namespace

from ..algebra.blas import abs_squared, conj_times
from ..algebra.elementwise import Sum, elementwise
from ..lattice.fields import epsilon_of
from ..operators.operator import Operator
from .solution import LinearMap
from .vectors import Breakdown, Vector, VectorMap, inner, on_vectors, run, squared_norm, zero_like

Iterates: TypeAlias = Iterator[tuple[Array, float]]


@elementwise
def _real_dot(x: Array, y: Array) -> dict[str, Any]:
    return {"dot": Sum(namespace(x).real(conj_times(x, y)))}


@elementwise
def _reduce_residual(r: Array, v: Array, *, alpha: complex) -> dict[str, Any]:
    r = r - alpha * v
    return {"r": r, "norm2": Sum(abs_squared(r))}


@elementwise
def _advance(x: Array, p: Array, r: Array, *, alpha: float, beta: float) -> dict[str, Any]:
    return {"x": x + alpha * p, "p": r + beta * p}


def cg_line_search(a: VectorMap, p: Vector, r: Vector, rr: float) -> tuple[float, Vector, float]:
    """Return α = |r|² / ⟨p, Ap⟩, the next residual r − αAp, and its squared norm."""
    v = a(p)
    curvature = float(*run(_real_dot, p, v))
    if curvature <= 0:
        raise Breakdown(
            f"CG broke down, since ⟨p, Ap⟩ = {curvature:.3g}: the operator is not positive definite; "
            "cgnr and bicgstab do not need that"
        )
    alpha = rr / curvature
    r, next_rr = run(_reduce_residual, r, v, alpha=alpha)
    return alpha, r, float(next_rr)


def cg_iterations(operator: LinearMap, r: Array, /) -> Iterates:
    """Iterate CG on Ax = r from x = 0. Each `next` makes one iteration, and gives x and the iterated |r − Ax|.

    It never stops, and computes no true residual: it is for benchmarks and for stopping rules of your own.
    """
    p = r = Vector(r)
    a, x, rr = on_vectors(operator, r), zero_like(r), squared_norm(r)
    while True:
        previous = rr
        alpha, r, rr = cg_line_search(a, p, r, rr)
        x, p = run(_advance, x, p, r, alpha=alpha, beta=rr / previous)
        yield x.array, rr**0.5


def _cgnr_line_search(a: VectorMap, p: Vector, r: Vector, zz: float) -> tuple[float, Vector, Vector]:
    """Return α = |A†r|² / |Ap|², the next residual r − αAp, and its squared norm."""
    v = a(p)
    if (vv := squared_norm(v)) == 0 or zz == 0:
        raise Breakdown("CG on the normal equations broke down, since Ap or A†r is 0: the operator is singular")
    r, rr = run(_reduce_residual, r, v, alpha=zz / vv)
    return zz / vv, r, rr


def _cgnr_advance(z: Vector, x: Vector, p: Vector, alpha: float, previous: float) -> tuple[Vector, Vector, float]:
    """Return x + αp, the next direction z + βp, and |z|², for z = A†r."""
    zz = squared_norm(z)
    x, p = run(_advance, x, p, z, alpha=alpha, beta=zz / previous)
    return x, p, zz


def cgnr_iterations(operator: Operator, r: Array, /) -> Iterates:
    """Iterate CG on A†Ax = A†b in the form that updates b − Ax itself, and so does not square the rounding."""
    r = Vector(r)
    a, a_dagger = on_vectors(operator, r), on_vectors(operator.dagger, r)
    x, p = zero_like(r), a_dagger(r)
    zz = squared_norm(p)
    while True:
        alpha, r, rr = _cgnr_line_search(a, p, r, zz)
        x, p, zz = _cgnr_advance(a_dagger(r), x, p, alpha, zz)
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
    t: Vector, x: Vector, s: Vector, p: Vector, shadow: Vector, alpha: complex
) -> tuple[complex, Vector, Vector, float, complex]:
    """For t = As, return ω = ⟨t, s⟩ / |t|², x + αp + ωs, r = s − ωt, |r|² and ρ = ⟨r̂, r⟩."""
    ts, tt = run(_omega_terms, t, s)
    omega = complex(ts) / float(tt) if float(tt) else 0j
    x, r, rr, rho = run(_stabilise, x, s, p, t, shadow, alpha=alpha, omega=omega)
    return omega, x, r, float(rr), complex(rho)


def bicgstab_iterations(operator: LinearMap, r: Array, /) -> Iterates:
    """Iterate BiCGStab. An iteration applies the operator twice."""
    p = shadow = r = Vector(r)
    a, x, shadow_norm2 = on_vectors(operator, r), zero_like(r), squared_norm(r)
    rho = complex(shadow_norm2)
    while True:
        v = a(p)
        if (overlap := inner(shadow, v)) == 0:
            raise Breakdown("BiCGStab broke down, since ⟨r̂, Ap⟩ = 0; cgnr cannot break down in this way")
        alpha, previous = rho / overlap, rho
        r = run(_reduce_residual, r, v, alpha=alpha)[0]
        omega, x, r, rr, rho = _minimal_residual_step(a(r), x, r, p, shadow, alpha)
        yield x.array, rr**0.5
        if omega == 0:
            raise Breakdown("BiCGStab broke down, since ⟨Ar, r⟩ = 0; cgnr cannot break down in this way")
        if abs(rho) > epsilon_of(r.array) * (rr * shadow_norm2) ** 0.5:
            (p,) = run(_next_direction, p, r, v, beta=(rho / previous) * (alpha / omega), omega=omega)
        else:  # A Wilson hop never returns to a site in two steps, so a point source always comes to this.
            p, shadow, rho, shadow_norm2 = r, r, rr, rr
