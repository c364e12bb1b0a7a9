"""Sums over the lattice, and their densities. A few numbers show little, so a function is called on designed inputs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ....lattice.kinds import DENSITY
from ..explanations import Explanation, Part
from ..fields import Values
from ..problem import Problem
from ..wording import AXES, listed
from .account import Change
from .designs import TiledCalls
from .products import Family
from .readings import fields_of
from .regression import drawn, exact_fit
from .summands import SummandsOnSites, dictionaries_of_summands
from .weights import reweighted, written

_COINCIDENCE = 1e-3
"""The largest accepted chance that one of the candidates matches by luck."""
_ONE = np.ones((1, 1))


def _parts_of(extents: tuple[int, ...], components: int) -> dict[str, Values]:
    """List the parts `[site, component]` of a sum that a wrong bound may leave out."""
    x = np.indices(extents[::-1]).reshape(4, -1, 1)[::-1]
    site, component = np.arange(x.shape[1])[:, None], np.arange(components)
    parts = {"the first site": site == 0, "the last site": site == len(site) - 1}
    parts |= {f"the {name} sites": x.sum(axis=0) % 2 == parity for parity, name in enumerate(("even", "odd"))}
    parts |= {f"the slice {axis} = {i}": x[mu] == i for mu, axis in enumerate(AXES) for i in (0, extents[mu] - 1)}
    indices = {"colour": component % 3, "spin": component // 3, "component": component}
    return parts | {f"the {word} {k} of each site": index == k for word, index in indices.items() for k in set(index)}


class SumFit:
    """Explains wrong numbers, or a wrong density, if the right ones are weighted sums of some summands."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.fields, self.calls = problem, fields_of(problem.call), TiledCalls(problem)
        self.can_measure = False
        self.is_density, self.volume = problem.kind == DENSITY, math.prod(self.fields.extents)
        self.known = np.flatnonzero(problem.finite) if self.is_density else np.arange(self.volume)
        self.noise = 10 * problem.tolerance * float(np.max(problem.scale))

    def explanations(self) -> Iterator[Explanation]:
        for summands in dictionaries_of_summands(self.fields):
            self.summands = summands
            if fit := self._weights(of_user=False):
                self.right, self.whole = fit[0], SummandsOnSites(summands, self.fields, self.known)
                yield from () if self.is_density else self._subsets()
                self.can_measure = self.is_density or bool(np.isfinite(self.calls.result(0, of_user=True)).all())
                yield from self._other_weights() if self.can_measure else self._one_other_weight()
                yield from self._imaginary_parts()
                return

    def evidence(self, count: int, *, of_user: bool) -> tuple[SummandsOnSites, Values]:
        """Return sites of a density, or the cells of so many calls, with the results `[row, number]` there."""
        if self.is_density:
            sites, result = drawn(self.known, 2 * count), self.problem.got if of_user else self.problem.want
            return SummandsOnSites(self.summands, self.fields, sites), result.reshape(-1, 1)[sites]
        fields, results = self.calls.cells(count), [self.calls.result(n, of_user=of_user) for n in range(count)]
        return SummandsOnSites(self.summands, fields, np.arange(math.prod(fields.extents))), np.reshape(
            results, (count, -1)
        )

    def rows(self, values: Values, count: int) -> Values:
        """Make `[row, summand]` of each site of a density, or of the sums of so many calls."""
        if self.is_density:
            return np.asarray(values.sum(axis=2).T)
        return np.asarray(values.sum(axis=2).reshape(len(values), count, -1).mean(axis=2).T * self.volume)

    def _weights(self, *, of_user: bool) -> tuple[Values, float] | None:
        count = int(1.1 * len(self.summands.names)) + 5
        sample, results = self.evidence(count, of_user=of_user)
        fit = exact_fit(self.rows(sample.values(), count), results, self.noise)
        return fit and (fit[0].real, fit[1])

    def left(self, model: Values, candidates: int = 0) -> float | None:
        """Return the error that a model leaves, if it explains all, and better than one of so many would by chance."""
        problem = self.problem
        errors = (
            np.abs(
                problem.got[problem.finite] - model.ravel()[slice(None) if self.is_density else problem.finite.ravel()]
            )
            / np.broadcast_to(problem.scale, problem.got.shape)[problem.finite]
        )
        left = float(errors.max())
        return left if left <= min(problem.tolerance, _COINCIDENCE * problem.error / max(candidates, 0.01)) else None

    def _records(self, members: Sequence[tuple[Family, int]], change: str) -> dict[str, Any]:
        numbers = [None] if self.is_density else np.flatnonzero(self.problem.wrong).tolist()
        loops = [Change(family, k, _ONE).record([change], n) for family, k in dict.fromkeys(members) for n in numbers]
        return {"terms": loops or [{"component": n, "input": None, "path": None, "changes": [change]} for n in numbers]}

    def _by_weights(self, weights: Values, left: float, resolution: float) -> Explanation:
        resolution = max(resolution, 1e-11 * np.abs(self.right).max())
        differs, clauses = np.abs(weights - self.right) > resolution, []
        for n in np.flatnonzero(differs.any(axis=0)):
            groups: dict[str, list[str]] = {}
            for j in np.flatnonzero(differs[:-1, n]):
                old, new = self.right[j, n], weights[j, n]
                extra = f"is extra, with the weight {written(new, resolution)}"
                groups.setdefault(reweighted(new / old, resolution / abs(old)).text if old else extra, []).append(
                    self.summands.names[j]
                )
            own = [
                f"{first} {words}" + (f" (likewise {listed(rest)})" if rest else "")
                for words, (first, *rest) in groups.items()
            ]
            if not weights[:-1, n].any() and weights[-1, n]:
                own = ["the result is a constant, which does not depend on the fields"]
            elif differs[-1, n] and not (groups and self.right[-1, n]):  # An action's constant goes with its loops.
                sites = 1 if self.is_density else self.volume
                own.append(
                    f"the constant {written((weights - self.right)[-1, n] * sites, resolution * sites)} is added"
                )
            clauses.append(f"in {self.problem.output}[{n}], " * (differs.shape[1] > 1) + listed(own))
        members = [member for j in np.flatnonzero(differs[:-1].any(axis=1)) for member in self.summands.members[j]]
        where = self._records(members, "weight" if differs[:-1].any() else "extra")
        return Explanation((Part("term", "; ".join(clauses)),), left, where=where)

    def _other_weights(self) -> Iterator[Explanation]:
        fit = self._weights(of_user=True)
        if fit and (left := self.left(self.rows(self.whole.values(), 1) @ fit[0])) is not None:
            yield self._by_weights(fit[0], left, fit[1])

    def _one_other_weight(self) -> Iterator[Explanation]:
        """With nothing to call, drop, negate or double one summand of each number, or put another in its place."""
        (sums,), weights, units = self.rows(self.whole.values(), 1), self.right.copy(), np.eye(len(self.right))
        others = [0 * units[0]] if self.fields.links else [0 * units[0], *units[:-1], *-units[:-1]]
        for n in np.flatnonzero(self.problem.wrong):
            used = np.flatnonzero(self.right[:-1, n])
            moves = np.array(
                [self.right[j, n] * (other - units[j]) for j in used for other in (*others, -units[j], 2 * units[j])]
                or others
            )
            weights[:, n] += moves[np.abs((weights[:, n] + moves) @ sums - self.problem.got.flat[n]).argmin()]
        if (left := self.left(sums @ weights, 3 * len(units))) is not None:
            yield self._by_weights(weights, left, 0.0)

    def _subsets(self) -> Iterator[Explanation]:
        """Try the sum over a part of the sites or components, and ranks that did not communicate. Nothing is fitted."""
        problem, extents = self.problem, self.fields.extents
        terms = np.einsum("jsc,jn->nsc", self.whole.values(), self.right)
        models: dict[tuple[str, str], Values] = {}
        whole = terms.sum(axis=(1, 2))
        for name, mask in _parts_of(extents, terms.shape[2]).items():
            part = (terms * mask).sum(axis=(1, 2))
            sums = {
                f"leaves out {name}": whole - part,
                f"counts {name} twice": whole + part,
                f"runs over {name} only": part,
            }
            sums[f"takes {name} with the opposite sign"] = whole - 2 * part
            models |= {("term", f"the sum {words}"): model for words, model in sums.items()}
        halved = [tuple(1 + (mu == nu) for nu in range(4)) for mu in range(4) if extents[mu] % 2 == 0]
        for grid in [problem.user.ranks] if problem.user.ranks else halved:
            block, ranks = (
                tuple(np.floor_divide(extents, grid).tolist()),
                f"the ranks of the grid {'×'.join(map(str, grid))}",
            )
            apart = SummandsOnSites(self.summands, replace(self.fields, block=block), self.known).values()
            models["halo", f"{ranks} did not communicate: each wraps around within its block"] = (
                apart.sum(axis=(1, 2)) @ self.right
            )
            first = (
                terms.reshape(len(terms), *extents[::-1], -1)[(slice(None), *map(slice, block[::-1]))]
                .reshape(len(terms), -1)
                .sum(axis=1)
            )
            models["halo", f"{ranks} did not add their sums: it is the first one's share"] = first
            models["halo", f"{ranks} did not add their sums: it is the first one's mean"] = first * math.prod(grid)
        for (cause, text), model in models.items():
            if (
                left := self.left(np.where(problem.wrong.ravel(), model, problem.want.ravel()), len(models))
            ) is not None:
                yield Explanation(
                    (Part(cause, text),), left, where={**self._records([], "weight"), "terms_region": text}
                )

    def _imaginary_parts(self) -> Iterator[Explanation]:
        members = [member for j in np.flatnonzero(self.right[:-1].any(axis=1)) for member in self.summands.members[j]]
        turned = self.whole.values({family: family.product for family, _ in members}, -1j)
        if members and (left := self.left(self.rows(turned, 1) @ self.right, 1)) is not None:
            part = Part("term", "each loop enters with the imaginary part of its trace, where the real part belongs")
            yield Explanation((part,), left, where=self._records(members, "function"))
