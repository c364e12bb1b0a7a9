"""An inverse of blocks is linear in them near the unit matrix, where a function can be called again."""

from collections.abc import Iterator

import numpy as np

from ....lattice.kinds import CLOVER_TERM
from ..explanations import Explanation
from ..fields import Values
from ..problem import Problem
from ..wording import listed
from .account import without_path
from .designs import small_step
from .regression import exact_fit
from .weights import reweighted, written


def _places(chosen: Values) -> str:
    """Name some elements of a block."""
    i, j = np.indices(chosen.shape)
    rows = {f"in row {n}": i == n for n in range(len(chosen))} | {f"in column {n}": j == n for n in range(len(chosen))}
    sides = {"": i >= 0, "on the diagonal": i == j, "off the diagonal": i != j, "above the diagonal": i < j}
    sides["below the diagonal"] = i > j
    for line, in_line in {"": i >= 0, **rows}.items():
        for side, on_side in sides.items():
            if np.array_equal(chosen, in_line & on_side):
                return " ".join(filter(None, ("each element", side, line)))
    return "the element " + listed(f"[{a}{b}]" for a, b in np.argwhere(chosen))


def of_inverse(problem: Problem) -> Iterator[Explanation]:
    """Call the function on 1 + εX, and fit each element of its result to 1 and to the same element of εX."""
    call, again = problem.call, problem.user.call_again
    if again is None or [problem.kind, *call.input_kinds.values()] != [CLOVER_TERM] * 2:
        return
    unit, size = np.eye(problem.want.shape[-1]), small_step(problem)
    small = size * call.inputs[0] / np.abs(call.inputs[0]).max()
    if not (near := again([unit + small], {})):
        return
    got, want = near.got[problem.output], near.reference.outputs[problem.output]
    groups: dict[str, Values] = {}
    left = 0.0
    for i, j in np.ndindex(unit.shape):
        design = np.stack([np.ones(small[..., i, j].size), small[..., i, j].ravel()], axis=1)
        results = np.stack([x[..., i, j].ravel() for x in (got, want)], axis=1)
        if not (fit := exact_fit(design, results, problem.tolerance)):
            return
        (((new, old), (slope, right)), resolution), left = fit, max(left, np.abs(design @ fit[0] - results).max())
        texts = [f"starts from {written(new, size)}, not {written(old, size)}"] * bool(abs(new - old) > size)
        if abs(slope - right) > 10 * resolution and right:
            texts.append(f"of εX {reweighted(slope / right, resolution / abs(right)).text}")
        for text in texts:
            groups.setdefault(text, np.zeros(unit.shape, bool))[i, j] = True
    if groups:
        clauses = "; ".join(f"{_places(chosen)} {text}" for text, chosen in groups.items())
        yield without_path(
            f"in the inverse 1 − εX of blocks 1 + εX with ε = {size:g}, {clauses}",
            left,
            "weight" if all(map(np.all, groups.values())) else "colour",
        )
