"""Solvers for an operator as it stands, without preconditioning."""

import functools
from collections.abc import Callable
from typing import Any, Unpack

from refqcd_backends import Array, ParameterError

from ..algebra.blas import axpy
from ..operators.operator import Operator
from .krylov import Iterates, bicgstab_iterations, cg_iterations, cgnr_iterations
from .refinement import Counter, Options, Settings, refine, residual_of
from .solution import LinearMap, Solution, norms

Recurrence = Callable[[Any, Array], Iterates]
METHODS: dict[str, Recurrence] = {"cg": cg_iterations, "cgnr": cgnr_iterations, "bicgstab": bicgstab_iterations}


def iterate(recurrence: Recurrence, operator: Any, r: Array, counter: Counter, target: float) -> Array:
    """Solve Ad = r as `Counter.run` does. With deflation, CG is left with the part of r outside the low modes."""
    if (modes := counter.settings.deflation) is None:
        return counter.run(recurrence(operator, r), target)
    if recurrence is bicgstab_iterations:
        raise ParameterError("deflation needs cg or cgnr, whose operators are Hermitian; bicgstab takes none")
    system = (operator, r) if recurrence is cg_iterations else (operator.normal, operator.dagger(r))
    rest = residual_of(operator, low := modes.low_mode_solution(*system), r)
    high = counter.run(recurrence(operator, rest), target) if not norms(rest, False)[0] <= target else None
    return low if high is None else axpy(1.0, high, low)


def solve_by(recurrence: Recurrence, operator: LinearMap, source: Array, counter: Counter) -> Solution:
    """Solve Ax = b by one of `METHODS`. What b holds on an open or SF boundary is ignored: no x could give it."""
    source = operator.domain(source) if isinstance(operator, Operator) else source
    return refine(operator, source, functools.partial(iterate, recurrence, operator), counter)


def cg(operator: LinearMap, source: Array, **options: Unpack[Options]) -> Solution:
    """Solve Ax = b by conjugate gradients, for a Hermitian positive definite `Operator` or function of a field.

    Every solver takes these options:

    - `tolerance`: the true |b − Ax| / |b| to reach. By default it goes as far as the precision allows;
    - `max_iterations`: 10,000 by default;
    - `guess`: where to start, by default at zero;
    - `deflation`: `Eigenpairs` of A, or for `cgnr` of A†A, along which the solution takes no iterations;
    - `batched`: whether the first axis counts right-hand sides, each of which must reach the tolerance;
    - `inner_precision`: "single" iterates in single precision, and refines in that of the source;
    - `progress`: a function that is told the count of iterations and the iterated residual.

    If it fails, it raises a `ConvergenceError` that carries the last iterate.
    """
    return solve_by(cg_iterations, operator, source, Counter(Settings(**options)))


def cgnr(operator: Operator, source: Array, **options: Unpack[Options]) -> Solution:
    """Solve Ax = b by CG on A†Ax = A†b, for any invertible `Operator`. The options are those of `cg`.

    The tolerance and the residual are those of Ax = b.
    """
    if not hasattr(operator, "dagger"):
        raise ParameterError("cgnr needs an Operator, which has an adjoint; cg and bicgstab take plain functions")
    return solve_by(cgnr_iterations, operator, source, Counter(Settings(**options)))


def bicgstab(operator: LinearMap, source: Array, **options: Unpack[Options]) -> Solution:
    """Solve Ax = b by BiCGStab, for an `Operator` or a function of a field. The options are those of `cg`.

    It is often the fastest for Wilson-like operators, and fails for domain-wall ones.
    """
    return solve_by(bicgstab_iterations, operator, source, Counter(Settings(**options)))
