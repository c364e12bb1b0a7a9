"""Kernels that read values which they had already overwritten."""

import itertools
from collections.abc import Iterator

import numpy as np

from ....catalogue.roles import Role
from ....lattice.kinds import LINKS
from ..explanations import Explanation, Part
from ..fields import Values
from ..problem import Guess, Problem
from .linear import LinearFit
from .readings import flat_links, matter_of

_MOST_RERUNS = 8


def _orders(extents: tuple[int, ...], *, of_links: bool) -> Iterator[tuple[str, Values]]:
    """List the usual orders of an update, as the turn `[direction, site]` of each value."""
    x = np.indices(extents[::-1]).reshape(4, -1)
    volume, parity, direction = x.shape[1], x.sum(axis=0) % 2, np.arange(4)[:, None]
    turn, t_fastest = np.arange(volume), np.ravel_multi_index(tuple(x[::-1]), extents)
    sites = {"site by site": turn, "site by site with t fastest": t_fastest, "from the last site back": volume - turn}
    sites |= {"on the even sites and then the odd": parity, "on the odd sites and then the even": 1 - parity}
    sites |= {"site by site with the even ones first": parity * volume + turn, "slice by slice in t": x[0]}
    yield from ((words, own + 0 * direction) for words, own in sites.items())
    for (words, own), (sense, mu) in itertools.product(
        {"": 0 * turn, **sites}.items(), {"x": direction, "t": 3 - direction}.items()
    ):
        if of_links:
            yield f"direction by direction from {sense}{f' and in each {words}' * bool(words)}", own + 3 * volume * mu
            yield f"{words} and there direction by direction from {sense}", 4 * own + mu


def _in_place(name: str, order: str, residual: float) -> Explanation:
    text = f"the field {name} is updated in place, {order}, so that new values are read for old ones"
    return Explanation((Part("in-place", text),), residual, where={"terms": []})


def of_neighbours(problem: Problem, linear: LinearFit) -> Iterator[Explanation]:
    """Evaluate the right terms with the user's result in place of the input, wherever that came earlier."""
    fields, is_links = linear.reading.fields, not linear.reading.fields.matter
    name = next(iter(fields.links if is_links else fields.matter))
    call = problem.call
    if not problem.finite.all() or not problem.got.any() or call.input_kinds.get(name) != problem.kind:
        return
    if not any(family.path for family in linear.used):
        yield from _within_a_site(problem, linear, name)
    elif call.value(Role.PARITY) is None:  # A hop onto one parity reads nothing that it writes.
        new = flat_links(problem.got) if is_links else matter_of(problem.got, problem.kind)
        for words, turns in _orders(fields.extents, of_links=is_links):
            if (left := linear.left_when_reading((name, new, turns))) <= 1:
                yield _in_place(name, words, left * problem.tolerance)


def of_sweeps(problem: Problem) -> Iterator[Explanation]:
    """Rerun one step of any smearing with the user's result in place of the links that came earlier."""
    call = problem.call
    if [problem.kind] * len(call.inputs) != [LINKS] or call.value(Role.STEPS) != 1 or not problem.finite.all():
        return
    ((name, links),) = problem.inputs().items()
    for words, turns in _orders(links.shape[-6:-2][::-1], of_links=True):
        order, left = np.unique(turns, return_inverse=True)[1].reshape(*links.shape[:5], 1, 1), 0.0
        if order.max() >= _MOST_RERUNS or problem.wrong[order[..., 0, 0] == 0].any():
            continue
        for turn in range(1, order.max() + 1):
            mixed = np.where(order < turn, problem.got, links)
            model = problem.model([Guess("in-place", "", reads={name: lambda _: mixed})])  # noqa: B023
            errors = np.inf if model is None else problem.errors_of(problem.got, model)
            if (left := max(left, float(np.max(np.where(order == turn, errors, 0))))) > problem.tolerance:
                break
        if left <= min(problem.tolerance, problem.error / 10):
            yield _in_place(name, words, left)


def _within_a_site(problem: Problem, linear: LinearFit, name: str) -> Iterator[Explanation]:
    """If the components that come earlier hold new values, the result is (1 − earlier)⁻¹ times the rest."""
    reading, (family, *others) = linear.reading, linear.used
    if others or reading.right_fields or family.product.field != name:
        return
    (matrix,), sites = linear.right[family], linear.active
    psi, component = reading.fields.matter[name].reshape(reading.got.shape)[sites], np.arange(len(matrix))
    units = {
        f"along {problem.kind.leading_axis}": component // problem.want.shape[-2],
        "component by component": component,
    }
    for (words, turn), (sense, sign) in itertools.product(units.items(), {"upwards": 1, "downwards": -1}.items()):
        earlier = matrix * (sign * turn[:, None] < sign * turn)
        left = np.abs(
            reading.got[sites] - psi @ (matrix - earlier) @ np.linalg.inv(np.eye(len(matrix)) - earlier)
        ).max()
        if left <= reading.noise and np.isin(linear.wrong, sites).all():
            yield _in_place(name, f"{words}, {sense}", float(left / reading.noise * problem.tolerance))


def of_operands(problem: Problem) -> Iterator[Explanation]:
    """Rerun the reference on the new value of an operand that the kernel updates too."""
    for name in problem.inputs().keys() & problem.user.got.keys() - {problem.output}:
        new = problem.user.got[name]
        model = problem.model([Guess("in-place", "", reads={name: lambda _: new})])  # noqa: B023
        if model is not None and (left := float(problem.errors_of(problem.got, model).max())) <= min(
            problem.tolerance, problem.error / 10
        ):
            yield _in_place(name, f"before {problem.output} is computed", left)
