"""What follows the sum of paths in a smearing or a flow: the exponential and the projection."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from ....algebra.colour import adjoint
from ....catalogue.roles import Role
from ....gauge.path_sums import sum_paths
from ..explanations import Explanation, verified
from ..fields import Values
from ..problem import Guess, Problem
from ..wording import AXES, listed
from .account import without_path
from .designs import called_with, persists, with_step
from .regression import exact_fit
from .weights import sum_of

REDUCTION = 100
_LARGEST_DENOMINATOR = 1000


def is_step(problem: Problem) -> bool:
    return problem.want.shape == problem.call.inputs[0].shape and bool(problem.finite.all())


def of_link_functions(problem: Problem) -> Iterator[Explanation]:
    """Find whether each link is the right one times a number, or another function of its own sum of paths."""
    call, paths = problem.call, problem.call.entry.paths
    if (
        not paths
        or not is_step(problem)
        or call.value(Role.STEPS, 1) != 1
        or not (paths.projection or len(paths.stages) == 1)
    ):
        return
    unit = np.eye(problem.want.shape[-1])
    ratio, moved = problem.got @ adjoint(problem.want), problem.want @ adjoint(call.inputs[0]) - unit
    size = np.abs(ratio).max(axis=(-2, -1), keepdims=True)
    beyond_number = np.abs(ratio - ratio[..., :1, :1] * unit) / size
    if paths.projection and beyond_number.max() <= min(problem.tolerance, problem.error / REDUCTION):
        what = "phase" if np.allclose(size, 1) else "factor"
        text = f"the polar factor of the projection is right, but its determinant gives each link a wrong {what}"
        yield without_path(text, float(beyond_number.max()), "function")
    from_the_right = float(problem.errors_of(problem.got, call.inputs[0] + call.inputs[0] @ moved).max())
    if not paths.projection and from_the_right <= min(problem.tolerance, problem.error / REDUCTION):
        yield without_path(
            "the exponential multiplies the link from the right, not from the left", from_the_right, "link"
        )
    is_still = np.abs(moved).max(axis=(-2, -1), keepdims=True) <= problem.tolerance
    argument = _sum_of_paths(problem) @ adjoint(problem.want) if paths.projection else moved
    varying = np.abs(argument - argument[..., :1, :1] * unit).max()  # A multiple of 1 would commute with all.
    left = float(np.where(is_still, beyond_number, np.abs(ratio @ argument - argument @ ratio) / size).max())
    if left <= min(REDUCTION * problem.tolerance, varying * min(problem.error, 1) / REDUCTION**2):
        words = ("the sum of paths", "projection") if paths.projection else ("the exponent", "exponential")
        found = without_path(
            "{} is right, but another function of it stands for its {}".format(*words), left, "function"
        )
        yield replace(found, changes=3)  # A free function is less plain than a parameter and a factor together.


def of_step_size(problem: Problem, factor: complex) -> Iterator[Explanation]:
    """A small step that is longer by a factor may come of its size, the integrator or the number of steps."""
    call, paths = problem.call, problem.call.entry.paths
    if paths and paths.size in problem.user.params:
        name, stated = str(paths.size), call.params[str(paths.size)]
        size = stated * float(Fraction(factor.real).limit_denominator(_LARGEST_DENOMINATOR))
        guess = Guess("parameter", f"the parameter {name} is {size:.12g}, not {stated:.12g}", 0.3, name, {name: size})
        if (model := problem.model([guess])) is not None:
            yield from filter(None, [verified(problem, [guess], model)])


def of_projection(problem: Problem) -> Iterator[Explanation]:
    """A step of size 0 is the function's projection alone. Give it the right sum of paths."""
    call, paths = problem.call, problem.call.entry.paths
    if not paths or not paths.projection or not paths.size or not is_step(problem) or call.value(Role.STEPS, 1) != 1:
        return
    is_smeared = np.isin(np.arange(4), call.value(Role.DIRECTIONS, range(4)))
    sums = np.where(is_smeared.reshape(4, *[1] * 6), _sum_of_paths(problem), call.inputs[0])
    alone = called_with(problem, {paths.size: 0.0}, [sums])
    if not alone or not alone.finite.all():
        return
    left = float(np.abs(alone.got - problem.got).max() / np.abs(problem.got).max())
    if left <= min(problem.tolerance, problem.error / REDUCTION):
        got = problem.got[is_smeared]
        departures = {
            "is not unitary": np.abs(got @ adjoint(got) - np.eye(got.shape[-1])).max(),
            "has a determinant other than 1": np.abs(np.linalg.det(got) - 1).max(),
            "is another matrix of the group than the formula's": problem.error,
        }
        words, size = next(pair for pair in departures.items() if pair[1] > min(problem.error, 1) / REDUCTION)
        text = f"the sum of paths is right, and its projection is wrong: the result {words}, by up to {size:.2g}"
        yield replace(without_path(text, left, "function"), changes=2)


def of_null_step(problem: Problem) -> Iterator[Explanation]:
    """In a step of size 0 no path enters. Fit what becomes of each link to its own elements."""
    call, paths = problem.call, problem.call.entry.paths
    if not paths or not paths.stages or not paths.size or problem.want.shape != call.inputs[0].shape:
        return
    null = with_step(problem, 0.0)
    if not null or not null.wrong.any() or not null.finite.all():
        return
    if not persists(null, 0.0, functools.partial(with_step, problem)):
        return
    colours = null.got.shape[-1]
    names = [f"U[{a}{b}]{star}" for star in ("", "*") for a, b in np.ndindex(colours, colours)] + ["1"]
    transposed = np.arange(colours**2).reshape(colours, colours).T.ravel()
    groups, changes, left = dict[str, list[str]](), "function", 0.0
    for axis, links, got in zip(AXES, *(x.reshape(4, -1, colours**2) for x in (call.inputs[0], null.got)), strict=True):
        design = np.hstack([links, links.conj(), np.ones((len(links), 1))])
        noise = null.tolerance * max(1.0, np.abs(got).max())
        if not (fit := exact_fit(design, got, noise)):
            return
        (weights, resolution), unit = fit, np.eye(*fit[0].shape)
        left = max(left, float(np.abs(design @ weights - got).max() / noise * null.tolerance))
        if not (wrong := np.flatnonzero((np.abs(weights - unit) > 10 * resolution).any(axis=0))).size:
            continue
        whole = {"U": unit, "U†": np.roll(unit, colours**2, axis=0)[:, transposed], "1": np.zeros_like(unit)}
        whole["1"][-1] = np.eye(colours).ravel()
        shares = {name: np.vdot(own, weights) / np.vdot(own, own) for name, own in whole.items()}
        if np.abs(weights - sum(shares[name] * own for name, own in whole.items())).max() <= 10 * resolution:
            words = f"come out as {sum_of(((share, name) for name, share in shares.items()), resolution)}"
        else:
            instead = sum_of(zip(weights[:, wrong[0]], names, strict=True), resolution)
            words = f"have a slip in their colour indices: {names[wrong[0]]} becomes {instead}"
            words, changes = words + f", and {wrong.size - 1} more elements are wrong" * (wrong.size > 1), "colour"
        groups.setdefault(words, []).append(axis)
    if clauses := [f"the {listed(axes) if len(axes) < 4 else ''} links {words}" for words, axes in groups.items()]:
        text = f"the exponential or its product with the link is wrong: with {paths.size} = 0, {'; '.join(clauses)}"
        yield without_path(" ".join(text.split()), left, changes)


def _sum_of_paths(problem: Problem) -> Values:
    call = problem.call
    assert call.entry.paths is not None
    table, active = call.entry.paths.table(**call.params), call.value(Role.DIRECTIONS, range(4))
    return np.stack([sum_paths(call.inputs[0], table, [mu], [nu for nu in active if nu != mu]) for mu in range(4)])
