"""A wrong solution x is the right solution of another equation. Guessing at M x = ψ costs no solves."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...catalogue.actions import operator_of_solve, system_of
from ..comparison.reference import Reference
from .problem import Problem, Reruns


def equation_of(problem: Problem) -> Problem | None:
    """For a solve, return the problem in which the operator acts on the user's solution and should give the source."""
    user, reruns = problem.user, problem.reruns
    if problem.call.entry.inverts is None or not problem.finite.all():
        return None

    def reference_for(params: Mapping[str, Any]) -> Reference:
        return Reference(operator_of_solve(system_of(user.reference_for(params).call, problem.output), problem.got))

    source = {"out": system_of(problem.call, problem.output).inputs[-1]}
    equation = replace(user, got=source, reference=reference_for(user.params), reference_for=reference_for)
    return Problem(Reruns(equation, reruns.seconds - reruns.spent), "out", problem.tolerance)
