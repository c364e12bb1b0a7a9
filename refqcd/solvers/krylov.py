"""The Krylov recurrences. Each starts from x = 0, and yields x and its iterated |b − Ax| for ever.

Hestenes and Stiefel, J. Res. Natl. Bur. Stand. 49 (1952) 409; van der Vorst, SIAM J. Sci. Stat. Comput. 13
(1992) 631. Updates that read the same fields share a pass over memory.
"""

import cmath
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import Array, RefqcdError, is_field, library_of, namespace, numpy_dtype, settle

from ..algebra.blas import abs_squared, conj_times, dot, norm2, scale
from ..algebra.elementwise import Sum, elementwise
from ..operators.operator import Operator
from .solution import LinearMap

Iterates: TypeAlias = Iterator[tuple[Array, float]]


class Breakdown(RefqcdError):
    """A recurrence cannot go on."""


def settled(*arrays: Array) -> list[Any]:
    """Compute fields and sums together, which keeps a Dask graph short. Sums come back as Python's numbers."""
    values = [array if is_field(array) else array.item() for array in settle(*arrays)]
    if not all(is_field(value) or cmath.isfinite(value) for value in values):
        raise Breakdown("a NaN or an infinity appeared; look for one in the links, or in the operator's result")
    return values


def keep_links(operator: LinearMap, psi: Array) -> None:
    """On Dask, prepare and keep the links that an operator needs for fields like `psi`."""
    if isinstance(operator, Operator) and library_of(psi) == "dask":
        operator(psi)
        operator.persist()


def epsilon_of(psi: Array) -> float:
    """Return the spacing of a field's numbers at 1."""
    return float(np.finfo(numpy_dtype(psi)).eps)


@elementwise
def real_dot(x: Array, y: Array) -> dict[str, Any]:
    return {"dot": Sum(namespace(x).real(conj_times(x, y)))}


@elementwise
def reduce_residual(r: Array, v: Array, *, alpha: complex) -> dict[str, Any]:
    r = r - alpha * v
    return {"r": r, "norm2": Sum(abs_squared(r))}


@elementwise
def advance(x: Array, p: Array, r: Array, *, alpha: float, beta: float) -> dict[str, Any]:
    return {"x": x + alpha * p, "p": r + beta * p}


def check_curvature(curvature: float) -> None:
    """Stop CG on an operator that is not positive."""
    if curvature <= 0:
        raise Breakdown(
            f"CG broke down, since ⟨p, Ap⟩ = {curvature:.3g}: the operator is not positive definite; "
            "cgnr and bicgstab do not need that"
        )


def cg_iterations(operator: LinearMap, r: Array, /) -> Iterates:
    """Iterate CG on Ax = r from x = 0. Each `next` makes one iteration, and gives x and the iterated |r − Ax|.

    It never stops, and computes no true residual: it is for benchmarks and for stopping rules of your own.
    """
    keep_links(operator, r)
    x, r, rr = settled(scale(0.0, r), r, norm2(r))
    p = r
    while True:
        v = operator(p)
        x, p, v, curvature = settled(x, p, v, real_dot(p, v)["dot"])
        check_curvature(curvature)
        alpha, previous = rr / curvature, rr
        r, rr = settled(*reduce_residual(r, v, alpha=alpha).values())
        del v
        x, p = advance(x, p, r, alpha=alpha, beta=rr / previous).values()
        yield x, rr**0.5


def cgnr_iterations(operator: Operator, r: Array, /) -> Iterates:
    """Iterate CG on A†Ax = A†b in the form that updates b − Ax itself, and so does not square the rounding."""
    keep_links(operator.normal, r)
    p = operator.dagger(r)
    x, r, p, zz = settled(scale(0.0, r), r, p, norm2(p))
    while True:
        v = operator(p)
        x, p, v, vv = settled(x, p, v, norm2(v))
        if vv == 0:
            raise Breakdown("CG on the normal equations broke down, since Ap = 0: the operator is singular")
        alpha, previous = zz / vv, zz
        r, rr = reduce_residual(r, v, alpha=alpha).values()
        del v
        z = operator.dagger(r)
        r, z, rr, zz = settled(r, z, rr, norm2(z))
        x, p = advance(x, p, z, alpha=alpha, beta=zz / previous).values()
        del z
        yield x, rr**0.5


@elementwise
def _stabiliser(t: Array, s: Array) -> dict[str, Any]:
    return {"ts": Sum(conj_times(t, s)), "tt": Sum(abs_squared(t))}


@elementwise
def _stabilise(
    x: Array, r: Array, p: Array, t: Array, shadow: Array, *, alpha: complex, omega: complex
) -> dict[str, Any]:
    x, r = x + alpha * p + omega * r, r - omega * t
    return {"x": x, "r": r, "norm2": Sum(abs_squared(r)), "rho": Sum(conj_times(shadow, r))}


@elementwise
def _turn(p: Array, r: Array, v: Array, *, beta: complex, omega: complex) -> dict[str, Any]:
    return {"p": r + beta * (p - omega * v)}


def bicgstab_iterations(operator: LinearMap, r: Array, /) -> Iterates:
    """Iterate BiCGStab. An iteration applies the operator twice."""
    keep_links(operator, r)
    x, r, rr = settled(scale(0.0, r), r, norm2(r))
    p, shadow, rho, shadow_norm2 = r, r, rr, rr
    while True:
        v = operator(p)
        p, v, overlap = settled(p, v, dot(shadow, v))
        if overlap == 0:
            raise Breakdown("BiCGStab broke down, since ⟨r̂, Ap⟩ = 0; cgnr cannot break down in this way")
        alpha, previous = rho / overlap, rho
        r = reduce_residual(r, v, alpha=alpha)["r"]
        t = operator(r)
        r, t, ts, tt = settled(r, t, *_stabiliser(t, r).values())
        omega = ts / tt if tt else 0j
        x, r, rr, rho = settled(*_stabilise(x, r, p, t, shadow, alpha=alpha, omega=omega).values())
        del t
        yield x, rr**0.5
        if omega == 0:
            raise Breakdown("BiCGStab broke down, since ⟨Ar, r⟩ = 0; cgnr cannot break down in this way")
        if abs(rho) > epsilon_of(r) * (rr * shadow_norm2) ** 0.5:
            p = _turn(p, r, v, beta=(rho / previous) * (alpha / omega), omega=omega)["p"]
        else:  # A Wilson hop never returns to a site in two steps, so a point source always comes to this.
            p, shadow, rho, shadow_norm2 = r, r, rr, rr
