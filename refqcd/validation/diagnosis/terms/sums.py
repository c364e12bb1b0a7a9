"""Sums over the lattice, and their densities. A few numbers show little, so a function is called on designed inputs."""

import itertools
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
from .account import Change, account_of
from .designs import TiledCalls
from .matrices import Components
from .multiplying import product_slips
from .products import Family, Slip
from .readings import fields_of
from .regression import drawn, exact_fit
from .shared_slips import rounds, through_tables
from .summands import SummandsOnSites, dictionaries_of_summands
from .symmetries import symmetries_of
from .weights import reweighted, written

_COINCIDENCE = 1e-3
"""The largest accepted chance that one of the candidates matches by luck."""
_MOST_CONFIRMED = 60
_SAMPLED_SITES, _MOST_SITES, _DEVIATIONS = 96, 20_000, 5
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
        self._uniform_calls = TiledCalls(problem, lengths=())
        self.is_density, self.volume = problem.kind == DENSITY, math.prod(self.fields.extents)
        self.known = np.flatnonzero(problem.finite) if self.is_density else np.arange(self.volume)
        self.noise = 10 * problem.tolerance * float(np.max(problem.scale))

    def explanations(self) -> Iterator[Explanation]:
        for summands in dictionaries_of_summands(self.fields):
            self.summands = summands
            if fit := self._weights(of_user=False):
                self.right, self.whole = fit[0], SummandsOnSites(summands, self.fields, self.known)
                yield from () if self.is_density else self._subsets()
                can_measure = self.is_density or np.isfinite(self.calls.result(0, of_user=True)).all()
                yield from self._other_weights() if can_measure else self._one_other_weight()
                yield from self._imaginary_parts()
                yield from self._wrong_loops() if can_measure else ()
                return

    def _evidence(self, count: int, *, of_user: bool) -> tuple[SummandsOnSites, Values]:
        """Return sites of a density, or the cells of so many calls, with the results `[row, number]` there."""
        if self.is_density:
            sites, result = drawn(self.known, 2 * count), self.problem.got if of_user else self.problem.want
            return SummandsOnSites(self.summands, self.fields, sites), result.reshape(-1, 1)[sites]
        fields, results = self.calls.cells(count), [self.calls.result(n, of_user=of_user) for n in range(count)]
        return SummandsOnSites(self.summands, fields, np.arange(math.prod(fields.extents))), np.reshape(
            results, (count, -1)
        )

    def _rows(self, values: Values, count: int) -> Values:
        """Make `[row, summand]` of each site of a density, or of the sums of so many calls."""
        if self.is_density:
            return np.asarray(values.sum(axis=2).T)
        return np.asarray(values.sum(axis=2).reshape(len(values), count, -1).mean(axis=2).T * self.volume)

    def _weights(self, *, of_user: bool) -> tuple[Values, float] | None:
        count = int(1.1 * len(self.summands.names)) + 5
        sample, results = self._evidence(count, of_user=of_user)
        fit = exact_fit(self._rows(sample.values(), count), results, self.noise)
        return fit and (fit[0].real, fit[1])

    def _left(self, model: Values, candidates: int = 0) -> float | None:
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
        if fit and (left := self._left(self._rows(self.whole.values(), 1) @ fit[0])) is not None:
            yield self._by_weights(fit[0], left, fit[1])

    def _one_other_weight(self) -> Iterator[Explanation]:
        """With nothing to call, drop, negate or double one summand of each number, or put another in its place."""
        (sums,), weights, units = self._rows(self.whole.values(), 1), self.right.copy(), np.eye(len(self.right))
        others = [0 * units[0]] if self.fields.links else [0 * units[0], *units[:-1], *-units[:-1]]
        for n in np.flatnonzero(self.problem.wrong):
            used = np.flatnonzero(self.right[:-1, n])
            moves = np.array(
                [self.right[j, n] * (other - units[j]) for j in used for other in (*others, -units[j], 2 * units[j])]
                or others
            )
            weights[:, n] += moves[np.abs((weights[:, n] + moves) @ sums - self.problem.got.flat[n]).argmin()]
        if (left := self._left(sums @ weights, 3 * len(units))) is not None:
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
                left := self._left(np.where(problem.wrong.ravel(), model, problem.want.ravel()), len(models))
            ) is not None:
                yield Explanation(
                    (Part(cause, text),), left, where={**self._records([], "weight"), "terms_region": text}
                )

    def _imaginary_parts(self) -> Iterator[Explanation]:
        members = [member for j in np.flatnonzero(self.right[:-1].any(axis=1)) for member in self.summands.members[j]]
        turned = self.whole.values({family: family.product for family, _ in members}, -1j)
        if members and (left := self._left(self._rows(turned, 1) @ self.right, 1)) is not None:
            part = Part("term", "each loop enters with the imaginary part of its trace, where the real part belongs")
            yield Explanation((part,), left, where=self._records(members, "function"))

    def _wrong_tables(self, families: Sequence[Family]) -> Iterator[Slip]:
        """If a function is right on uniform fields, try the tables that give about its number on a sample of sites."""
        if self.is_density or not symmetries_of(self.problem).is_right_on_uniform_fields or self.volume > _MOST_SITES:
            return
        sample = SummandsOnSites(self.summands, self.fields, drawn(self.known, _SAMPLED_SITES))
        names = [name for name, table in self.fields.tables.items() if name and not table.is_partial]

        def deviation(slip: Slip) -> float:
            each = self.volume * sample.values(slip).sum(axis=2).T @ self.right
            errors = each.std(axis=0) / math.sqrt(len(each)) + self.noise
            return float((np.abs(each.mean(axis=0) - self.problem.got.ravel()) / errors).max())

        each = {name: through_tables(families, self.fields, [name]) for name in names}
        deviations = {name: deviation(slips[0]) for name, slips in each.items() if slips}
        near = sorted((name for name in deviations if deviations[name] < _DEVIATIONS), key=deviations.__getitem__)
        for order in range(2):
            yield from (slip for name in near for slip in each[name][order : order + 1])

    def best(self, slips: Sequence[Slip]) -> list[int]:
        return sorted(range(len(slips)), key=lambda k: self._misfit(slips[k]))

    def misfits_of_products(self, slip: Slip) -> Values:
        """A cell of one site shows a slip in colour as well as any."""
        count = len(product_slips())
        if self.is_density:
            fields, sites = self.fields, drawn(self.known, 4)
            got = self.problem.got.reshape(-1, 1)[sites]
        else:
            fields, sites = self._uniform_calls.cells(2), np.arange(2)
            got = np.reshape([self._uniform_calls.result(n, of_user=True) for n in range(2)], (2, -1)) / self.volume
        sample = SummandsOnSites(self.summands, fields, np.tile(sites, count))
        values = (sample.values(slip, everywhere=own).sum(axis=2).T for own in {False, sample.has_products})
        return np.asarray(
            np.min([np.abs((x @ self.right).reshape(count, *got.shape) - got).max(axis=(1, 2)) for x in values], axis=0)
        )

    def _misfit(self, slip: Slip, weight: float = 1.0, everywhere: bool = False) -> float:
        sample, got = self._sample
        return float(np.abs(self._rows(sample.values(slip, weight, everywhere=everywhere), 1) @ self.right - got).max())

    def _wrong_loops(self) -> Iterator[Explanation]:
        """Try each wrong or reweighted loop on a few sites or cells, and those that pass on the whole lattice."""
        used: dict[Family, set[int]] = {}
        for j in np.flatnonzero(self.right[:-1].any(axis=1)):
            for family, k in self.summands.members[j]:
                used.setdefault(family, set()).add(k)
        if not used:
            return
        self._sample = self._evidence(4 if self.is_density else 1, of_user=True)
        wrong = itertools.chain.from_iterable(rounds(list(used), self.fields, self, symmetries_of(self.problem), in_cells=not self.is_density))
        candidates = itertools.chain(
            (({family: family.product}, weight, False) for family in used for weight in (0.0, -1.0, 2.0)),
            ((slip, 1.0, own) for slip in wrong for own in (False, True)[: 1 + self.whole.is_shared(slip)]),
        )
        passing = itertools.islice((one for one in candidates if self._misfit(*one) <= self.noise), _MOST_CONFIRMED)
        tables = itertools.islice(((slip, 1.0, False) for slip in self._wrong_tables(list(used))), _MOST_CONFIRMED)
        for slip, weight, everywhere in itertools.chain(passing, tables):
            values = self.whole.values(slip, weight, everywhere=everywhere)
            if (left := self._left(self._rows(values, 1) @ self.right, _MOST_CONFIRMED)) is not None:
                shares = {
                    f: {f.product: weight - 1} if p == f.product else {f.product: -1, p: 1} for f, p in slip.items()
                }
                changes = [
                    Change(f, k, _ONE, shares=own)
                    for f, own in shares.items()
                    for k in sorted(used[f])
                    if any(own.values()) and self.whole.differs(f, k, slip[f], weight)
                ]
                found = account_of(changes, used, Components(is_relative=True), left)
                also = "; so does the product of the field strengths" * everywhere
                yield replace(found, parts=(found.parts[0]._replace(text=found.parts[0].text + also),))
