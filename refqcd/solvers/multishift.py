"""CG for several shifts of one operator at the cost of one. Jegerlehner, hep-lat/9612014."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from refqcd_backends import Array, ParameterError, persist

from ..algebra.blas import axpy, norm2, scale
from ..algebra.elementwise import elementwise
from ..lattice.fields import precision_of, with_precision
from .krylov import Iterates, cg_iterations, check_curvature, keep_links, real_dot, reduce_residual, settled
from .methods import solve_by
from .refinement import Counter, Options, Settings, source_norms, weighted
from .solution import ConvergenceError, LinearMap, Solution, relative


def multishift_cg(
    operator: LinearMap, source: Array, shifts: Sequence[float], **options: Unpack[Options]
) -> list[Solution]:
    """Solve (A + σ) x = b for each real shift σ, where every A + σ is Hermitian and positive definite.

    The options are those of `cg`, except that there can be no guess. A solution whose true residual misses the
    tolerance is refined by plain CG, and counts those iterations as well as the shared ones.
    """
    settings = Settings(**options)
    if np.ndim(shifts) != 1 or not len(shifts) or not np.isrealobj(shifts) or not np.isfinite(shifts).all():
        raise ParameterError(f"the shifts are a list of one or more finite real numbers, not {shifts!r}")
    if settings.guess is not None:
        raise ParameterError("multi-shift CG starts from zero, and takes no guess")
    shifts = [float(shift) for shift in shifts]
    (source,) = persist(source)
    sizes, shared = source_norms(source, settings.batched), Counter(settings)
    keep_links(operator, source)
    r = with_precision(
        weighted(relative(np.sign(sizes), sizes), source), settings.inner_precision or precision_of(source)
    )
    target = settings.aim(r)
    guesses = shared.run(_iterations(operator, r, shifts, target), target) if sizes.any() else None
    solutions, failure = [], ""
    for number, shift in enumerate(shifts):
        guess = guesses and weighted(sizes, with_precision(guesses[number], precision_of(source)))
        counter = replace(shared, settings=replace(settings, guess=guess))
        try:
            solutions.append(solve_by(cg_iterations, functools.partial(_shifted, operator, shift), source, counter))
        except ConvergenceError as error:
            solutions.append(error.solution)
            failure = failure or f"for the shift {shift:g}, {error}"
    if failure:
        raise ConvergenceError(failure, *solutions)
    return solutions


def _shifted(operator: LinearMap, shift: float, psi: Array) -> Array:
    return axpy(shift, psi, operator(psi))


@elementwise
def _advance(x: Array, p: Array, r: Array, *, alpha: float, beta: float, zeta: float) -> dict[str, Any]:
    return {"x": x + alpha * p, "p": zeta * r + beta * p}


def _iterations(operator: LinearMap, r: Array, shifts: Sequence[float], target: float) -> Iterates:
    """Run CG for the least shift. Each other residual is ζr, and its system rests once that meets the target."""
    keep_links(operator, r)
    zero, r, rr = settled(scale(0.0, r), r, norm2(r))
    count, least = len(shifts), int(np.argmin(shifts))
    xs, ps, zetas, ratios = [zero] * count, [r] * count, [1.0] * count, [1.0] * count
    alpha, beta = 1.0, 0.0
    while True:
        v = _shifted(operator, shifts[least], ps[least])
        *fields, v, curvature = settled(*xs, *ps, v, real_dot(ps[least], v)["dot"])
        xs, ps = fields[:count], fields[count:]
        del fields
        check_curvature(curvature)
        memory, alpha, previous = beta / alpha, rr / curvature, rr
        r, rr = settled(*reduce_residual(r, v, alpha=alpha).values())
        beta = rr / previous
        for i, shift in enumerate(shifts):
            if i == least or zetas[i] * previous**0.5 > target / 2:
                ratios[i] = ratio = 1 / (1 + alpha * (shift - shifts[least] + memory * (1 - ratios[i])))
                zetas[i] *= ratio
                step = _advance(xs[i], ps[i], r, alpha=alpha * ratio, beta=beta * ratio**2, zeta=zetas[i])
                xs[i], ps[i] = step.values()
        yield tuple(xs), rr**0.5
