"""CG for several shifts of one operator at the cost of one. Jegerlehner, hep-lat/9612014."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from refqcd_backends import Array, ParameterError, persist

from ..algebra.blas import axpy
from ..algebra.elementwise import elementwise
from ..lattice.fields import precision_of, with_precision
from ..parameters import real_number
from .krylov import Iterates, cg_iterations, cg_line_search
from .methods import solve_by
from .refinement import Counter, Options, Settings, source_norms, weighted
from .solution import ConvergenceError, LinearMap, Solution, relative
from .vectors import Vector, prepared_for, run, squared_norm, zero_like


def multishift_cg(
    operator: LinearMap, source: Array, shifts: Sequence[float], **options: Unpack[Options]
) -> list[Solution]:
    """Solve (A + σ) x = b for each real shift σ, where every A + σ is Hermitian and positive definite.

    The options are those of `cg`, except that there can be no guess or deflation. A solution whose true residual
    misses the tolerance is refined by plain CG, and counts those iterations as well as the shared ones.
    """
    settings = Settings(**options)
    if np.ndim(shifts) != 1 or not len(shifts):
        raise ParameterError(f"the shifts are a list of one or more real numbers, not {shifts!r}")
    if settings.guess is not None or settings.deflation is not None:
        raise ParameterError("multi-shift CG starts from zero, and takes no guess or deflation")
    shifts = [real_number("a shift", shift) for shift in shifts]
    (source,) = persist(source)
    sizes, shared = source_norms(source, settings.batched), Counter(settings)
    operator = prepared_for(source, operator)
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
    """Run CG for the least shift. Each other residual is ζr, and its x is left alone once that meets the target."""
    r = Vector(r)
    count, least = len(shifts), int(np.argmin(shifts))
    line_search = cg_line_search(functools.partial(_shifted, prepared_for(r.array, operator), shifts[least]), r)
    xs, ps, zetas, ratios = [zero_like(r)] * count, [r] * count, [1.0] * count, [1.0] * count
    alpha, beta, rr = 1.0, 0.0, squared_norm(r)
    while True:
        memory, previous = beta / alpha, rr
        alpha, r, rr = line_search(ps[least], r, rr)
        beta = rr / previous
        for i, shift in enumerate(shifts):
            if i == least or zetas[i] * previous**0.5 > target / 2:
                ratios[i] = ratio = 1 / (1 + alpha * (shift - shifts[least] + memory * (1 - ratios[i])))
                zetas[i] *= ratio
                steps = {"alpha": alpha * ratio, "beta": beta * ratio**2, "zeta": zetas[i]}
                xs[i], ps[i] = run(_advance, xs[i], ps[i], r, **steps)
        yield tuple(x.array for x in xs), rr**0.5
