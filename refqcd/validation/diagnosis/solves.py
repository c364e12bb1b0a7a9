"""A wrong solution x is the right solution of another equation. Guessing at M x = ψ costs no solves."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...catalogue import CATALOGUE
from ...catalogue.forms import ACTIONS
from ..comparison.user_output import Reference
from .problem import Problem, Reruns


def equation_of(problem: Problem) -> Problem | None:
    """For a solve, return the problem in which the operator acts on the user's solution and should give the source."""
    action, reruns = problem.call.entry.name.removesuffix("_solve"), problem.reruns
    if problem.call.entry.residual is None or action not in ACTIONS or not problem.finite.all():
        return None
    if not np.array_equal(reruns.computed["out"], problem.want):
        return None
    entry, (links, source) = CATALOGUE[action], problem.call.inputs

    def reference(params: Mapping[str, Any]) -> Reference:
        solve = problem.subject.reference(params)[0]
        own = {name: solve.params.get(name, parameter.default) for name, parameter in entry.parameters.items()}
        return replace(solve, entry=entry, inputs=(links, problem.got), params=own), dict

    subject = replace(problem.subject, got={"out": source}, reference=reference)
    return Problem(Reruns(subject, reruns.seconds - reruns.spent), "out", problem.tolerance, {})
