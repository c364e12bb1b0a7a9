"""Right-hand sides that are mixed up, each of which would be right by itself."""

from collections.abc import Iterator

import numpy as np

from ..explanations import Explanation
from ..problem import Problem
from .account import without_path
from .regression import drawn, exact_fit
from .weights import sum_of


def of_right_hand_sides(problem: Problem) -> Iterator[Explanation]:
    """Fit each right-hand side's result to the right results of all."""
    if not problem.kind.has_right_hand_sides or not problem.finite.all():
        return
    got, want = (x.reshape(len(x), -1).T for x in (problem.got, problem.want))
    rows = drawn(np.flatnonzero(want[:, 0]), 4 * len(want.T) + 64)
    if fit := exact_fit(want[rows], got[rows], problem.tolerance * float(problem.scale)):
        weights, resolution = fit
        left = float(problem.errors_of(problem.got, (want @ weights).T.reshape(problem.got.shape)).max())
        names = [f"result {n}" for n in range(len(weights))]
        sums = [sum_of(zip(own, names, strict=True), resolution) for own in weights.T]
        clauses = [f"{name} holds the right {own}" for name, own in zip(names, sums, strict=True) if own != name]
        if clauses and left <= min(problem.tolerance, problem.error / 10):
            yield without_path(f"of the right-hand sides, {'; '.join(clauses)}", left, "weight")
