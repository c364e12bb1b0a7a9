"""A wrong solution x is the right solution of another equation. Guessing at M x = ψ costs no solves."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...catalogue.actions import operator_of_solve, system_of
from ..comparison.reference import Reference
from .explanations import Explanation, Part
from .faces import confinement
from .fields import Values, by_site, rms
from .problem import Guess, Problem, Reruns
from .rounding import lower_precision, stored_format, systematic_share

_MOST_SYSTEMATIC, _LEAST_COLOUR = 0.1, 0.15
"""A stray clover term colours its residual by 0.08, and a Wilson solver by 0.2 or more."""


def equation_of(problem: Problem) -> Problem | None:
    """For a solve, return the problem in which the operator acts on the user's solution and should give the source."""
    user = problem.user
    if problem.call.entry.inverts is None or not problem.finite.all():
        return None

    def reference_for(params: Mapping[str, Any]) -> Reference:
        return Reference(operator_of_solve(system_of(user.reference_for(params).call, problem.output), problem.got))

    source = {"out": system_of(problem.call, problem.output).inputs[-1]}
    equation = replace(user, got=source, reference=reference_for(user.params), reference_for=reference_for)
    equation = replace(equation, statement=None, call_again=None)
    return Problem(Reruns(equation, problem.reruns.seconds), "out", problem.tolerance)


def inexact_solve(problem: Problem, equation: Problem) -> Explanation | None:
    """Recognise a solver of the right equation that has too few digits, or that stopped early.

    Another equation leaves a residual along its own terms, or on some sites. Rounding leaves white noise in the
    residual or in the solution. A solver's polynomial weighs the spectrum unevenly, and so colours both.
    """
    if stored := stored_format(problem, problem.want):
        return Explanation((Part("precision", stored),), problem.error)
    errors = by_site(equation.errors)[by_site(problem.want != 0)]
    share_of_sites = np.mean(errors > errors.max() / 100) if errors.size else 0
    if share_of_sites < 0.4 or confinement(equation, equation.errors > errors.max() / 100, problem.want):
        return None
    if systematic_share(equation) > _MOST_SYSTEMATIC:
        return None
    if not _is_coloured(equation, equation.got - equation.want):
        rounding = lower_precision(problem)
        return Explanation((Part("precision", rounding),), problem.error) if rounding else None
    # Noise in the solution would show on all sites, where an even-odd solver leaves one parity exact.
    if share_of_sites > 0.5 and not _is_coloured(equation, problem.got - problem.want):
        return None
    residual = problem.user.reference.system(problem.output).residual(problem.got)
    text = f"the solver stopped early, at the true residual {residual:.1e}, which shows no trace of another equation"
    return Explanation((Part("not-converged", text),), residual)


def _is_coloured(equation: Problem, field: Values) -> bool:
    """Say whether the operator, applied once or twice, lengthens a field otherwise than noise of the same size."""
    name, generator = list(equation.inputs())[-1], np.random.default_rng(0)
    both = [field, field * np.exp(2j * np.pi * generator.random(field.shape))]
    for _ in range(2):
        applied = (equation.model([Guess("", "", reads={name: lambda _, x=x: x})]) for x in both)
        both = [0 * field if x is None else x for x in applied]
        if abs(rms(both[0]) - rms(both[1])) > max(_LEAST_COLOUR, 3 / np.sqrt(field.size)) * rms(both[1]):
            return True
    return False
