"""The terms of the chain rule in a force through stout steps, of which codes write one for each link of a staple."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from refqcd_backends import shift, use_backend
from refqcd_backends.differentiation import pull_back

from ....algebra.colour import adjoint, unit_like
from ....catalogue import CATALOGUE
from ....catalogue.roles import Role
from ....dynamics.gradients import force_of, gradient_in_group
from ....dynamics.membership import membership_assumed
from ....gauge.path_sums import path_product
from ....gauge.paths import PathTable
from ....gauge.stout import rotate
from ....lattice.fields import DIRECTIONS
from ....lattice.kinds import ALGEBRA_FIELD
from ..explanations import Explanation, Part
from ..fields import Values
from ..problem import Problem
from ..scales import best_factor
from ..wording import AXES, listed, number

_MOST_SITES, _MOST_TERMS = 1 << 14, 3
_STEP_NAMES = {1: "+μ", -1: "−μ", 2: "+ν", -2: "−ν"}


class _Step(NamedTuple):
    """One step U ← exp(TA(C U†)) U, where C is the table's sum of paths within the `directions`."""

    links: Values
    table: PathTable
    directions: Sequence[int]

    def _planes(self) -> Iterator[tuple[int, int]]:
        return itertools.permutations(self.directions, 2)

    def sums(self) -> Values:
        sums = np.zeros_like(self.links)
        for (mu, nu), (weight, paths) in itertools.product(self._planes(), self.table):
            sums[mu] += weight * sum(path_product(self.links, path, (mu, nu)) for path in paths)
        return sums

    def terms(self, force: Values) -> dict[str, Values]:
        """Split the force before the step by the place in its formula at which the link stands."""
        links, sums = self.links, self.sums()
        after = rotate(links, sums)
        gradient = gradient_in_group(force, after)
        outer = links @ adjoint(after) @ gradient
        on_sums = pull_back(lambda c: rotate(links, c), sums, gradient)
        terms = {
            "the link that the exponential multiplies": outer,
            "the link U† in the exponent": pull_back(lambda u: rotate(u, sums), links, gradient) - outer,
        }
        for weight, paths in self.table:
            for path, place in [(one, n) for one in paths for n in range(len(one))]:
                term = np.zeros_like(links)
                for plane in self._planes():
                    term[plane[abs(path[place]) - 1]] += weight * self._on_link(on_sums, path, place, plane)
                terms[f"link {place + 1} of the staple {''.join(_STEP_NAMES[step] for step in path)}"] = term
        return {name: force_of(term, links) for name, term in terms.items()}

    def _on_link(self, on_sums: Values, path: tuple[int, ...], place: int, plane: tuple[int, int]) -> Values:
        """Return the gradient of Re tr(K† path) with respect to one of its links, on that link's site."""

        def moved(field: Values, steps: Sequence[int], sense: int) -> Values:
            for step in steps:
                field = shift(field, plane[abs(step) - 1], sense if step > 0 else -sense)
            return field

        before, behind = (
            path_product(self.links, part, plane) if part else unit_like(on_sums)
            for part in (path[:place], path[place + 1 :])
        )
        behind = moved(behind, path[: place + 1], 1) if path[place + 1 :] else behind
        gradient = adjoint(before) @ on_sums[plane[0]] @ adjoint(behind)
        return moved(gradient, path[:place], -1) if path[place] > 0 else moved(adjoint(gradient), path[: place + 1], -1)


def of_chain_rule(problem: Problem) -> list[Explanation]:
    """Fit a weight to each term. With several steps, only one term that is missing or negated in all is found."""
    call, paths = problem.call, problem.call.entry.paths
    if not (paths and paths.smearing and problem.kind == ALGEBRA_FIELD and problem.finite.all()):
        return []
    (kernel, smeared_force), links = paths.smearing, call.inputs[0]
    if not call.value(Role.STEPS) or links[0, ..., 0, 0].size > _MOST_SITES or not (own := CATALOGUE[kernel].paths):
        return []
    with use_backend("numpy"), membership_assumed():
        steps = []
        for _ in range(call.value(Role.STEPS)):
            steps.append(_Step(links, own.table(**call.params), call.value(Role.DIRECTIONS, DIRECTIONS)))
            links = rotate(links, steps[-1].sums())
        return _fitted(problem, steps, smeared_force(links, *call.inputs[1:], **call.params))


def _fitted(problem: Problem, steps: Sequence[_Step], last_force: Values) -> list[Explanation]:
    def terms_with(weights: dict[str, float]) -> dict[str, Values]:
        force = last_force
        for step in steps[::-1]:
            terms = {name: weights.get(name, 1.0) * term for name, term in step.terms(force).items()}
            force = np.sum(list(terms.values()), axis=0)
        return terms

    names, right = zip(*terms_with({}).items(), strict=True)
    factor = best_factor(np.sum(right, axis=0), problem.want).real  # That of the convention.
    terms = factor * np.array(right)
    columns = terms.view(float).reshape(len(names), 4, -1)
    errors = (problem.got - problem.want).astype(complex).view(float).reshape(4, -1)
    changes = np.stack([np.linalg.lstsq(columns[:, mu].T, errors[mu])[0] for mu in DIRECTIONS], axis=1)
    sizes = np.abs(changes) * np.abs(columns).max(axis=-1) / np.max(problem.scale)
    if len(steps) == 1:
        changes[sizes <= problem.tolerance] = 0
        return _verified(problem, names, changes, problem.want + np.einsum("nm,nm...->m...", changes, terms))
    worst = int(sizes.sum(axis=1).argmax())
    for weight in (0.0, -1.0):
        changes = np.outer(np.arange(len(names)) == worst, np.full(4, weight - 1))
        model = factor * np.sum(list(terms_with({names[worst]: weight}).values()), axis=0)
        if found := _verified(problem, names, changes, model):
            return found
    return []


def _verified(problem: Problem, names: Sequence[str], changes: Values, model: Values) -> list[Explanation]:
    residual = float(problem.errors_of(problem.got, model).max())
    resolution = max(1e-9, 100 * problem.tolerance)
    groups: dict[tuple[str, str], list[int]] = {}
    for term, mu in np.argwhere(changes).tolist():
        groups.setdefault((names[term], number(1 + changes[term, mu], resolution)), []).append(mu)
    if residual > min(problem.tolerance, problem.error / 4) or not 0 < len(groups) <= _MOST_TERMS:
        return []
    clauses, terms = [], []
    for (name, weight), directions in groups.items():
        state = {"0": "is missing", "-1": "has the opposite sign"}.get(weight, f"has the factor {weight}")
        links = f" for the links along {listed(AXES[mu] for mu in directions)}" * (len(directions) < 4)
        clauses.append(f"the derivative with respect to {name} {state}{links}")
        shared = {"input": None, "path": None, "changes": ["missing" if weight == "0" else "weight"], "links": []}
        terms += [{"component": mu, **shared, "offset": [0] * 4, "chain_rule": name} for mu in directions]
    text = f"in the chain rule through the smearing, {listed(clauses)}"
    return [Explanation((Part("term", text),), residual, where={"terms": terms})]
