"""Sums over the lattice, and their densities. A few numbers show little, so a function is called on designed inputs."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ....gauge.paths import MU, PLAQUETTE, RECTANGLE, transposed
from ....gauge.planes import PLANES
from ....lattice.kinds import DENSITY
from ..explanations import Explanation, Part
from ..fields import Values
from ..problem import Problem
from ..wording import AXES, listed
from . import dictionary
from .account import account_of, record_of
from .designs import cell_of, tiled_calls
from .linear import Change, drawn
from .matrices import Components
from .products import Evaluator, Family, Fields, Product
from .readings import fields_of
from .regression import exact_fit
from .routines import dagger
from .slips import Slip, rounds

_COINCIDENCE = 1e-3
_Loops = Callable[[Family], Values]


class _Summands(NamedTuple):
    """Real functions of the fields at a site, of which a number may be a weighted sum."""

    names: list[str]
    members: list[list[tuple[Family, int]]]
    """The loops in each."""
    of: Callable[[Fields, Values, _Loops], Values]
    """Gives `[summand, site, component]`."""

    @property
    def families(self) -> list[Family]:
        return list(dict.fromkeys(family for own in self.members for family, _ in own))


def _traces(families: Sequence[Family]) -> _Summands:
    members = [[(family, k)] for family in families for k in range(len(family.directions))]
    names = [
        f.noun.format(*(AXES[mu] for mu in f.directions[k])).replace("the", "the trace of the", 1)
        for ((f, k),) in members
    ]
    return _Summands(
        names, members, lambda _, __, loops: np.concatenate([np.trace(loops(f)).real for f in families])[..., None]
    )


def _strengths(leaves: Sequence[Family], pairs: Sequence[tuple[int, int]]) -> _Summands:
    def of(_: Fields, __: Values, loops: _Loops) -> Values:
        total = np.sum([loops(family) for family in leaves], axis=0)
        first, second = ((total - dagger(total))[:, :, list(planes)] / 8 for planes in zip(*pairs, strict=True))
        return np.concatenate([np.einsum("ab...,ba...->...", first, second), np.trace(first) * np.trace(second)]).real[
            ..., None
        ]

    planes = ["".join(AXES[mu] for mu in plane) for plane in PLANES]
    names = [form.format(planes[p], planes[q]) for form in ("tr(F_{} F_{})", "tr F_{} tr F_{}") for p, q in pairs]
    return _Summands(names, [[(family, k) for family in leaves for k in dict.fromkeys(pair)] for pair in pairs] * 2, of)


def _inner_products(names: Sequence[str]) -> _Summands:
    pairs = list(itertools.combinations_with_replacement(names, 2))
    forms = [
        (f"{part}{form.format(a, b)}", a, b, part, form)
        for form in ("⟨{}, {}⟩", " Σ {}·{}")
        for a, b in pairs
        for part in ("Re", "Im")
    ]
    forms = [own for own in forms if own[0] != f"Im⟨{own[1]}, {own[1]}⟩"]

    def of(fields: Fields, sites: Values, _: _Loops) -> Values:
        at = {name: x[sites].swapaxes(1, 3).reshape(len(sites), -1) for name, x in fields.matter.items()}
        products = (((at[a].conj() if "⟨" in form else at[a]) * at[b], part) for _, a, b, part, form in forms)
        return np.array([product.real if part == "Re" else product.imag for product, part in products])

    return _Summands([own[0] for own in forms], [[] for _ in forms], of)


def _dictionaries(fields: Fields) -> Iterator[_Summands]:
    if not fields.links:
        yield _inner_products(list(fields.matter))
    for source in fields.links if len(fields.links) == 1 and not fields.matter else ():
        loops = [
            replace(family, is_closed=False)
            for family in dictionary.loops(source, (PLAQUETTE, RECTANGLE, transposed(RECTANGLE)), "loop")
        ]
        leaves = dictionary.loops(source, dictionary.LEAVES, "leaf")
        yield _traces(loops[:1])
        yield _strengths(leaves, [(0, 5), (1, 4), (2, 3)])
        yield _strengths(leaves, [(plane, plane) for plane in range(6)])
        yield _traces(loops)
        yield _traces(dictionary.staples(source, [(MU,)]))


class _Sites:
    """Evaluates summands on some sites, perhaps with wrong loops. The last summand is the constant 1."""

    def __init__(self, summands: _Summands, fields: Fields, sites: Values) -> None:
        self._summands, self._fields, self._sites = summands, fields, sites
        self._terms = {family: Evaluator(fields, family, sites) for family in summands.families}

    def values(self, slip: Slip | None = None, weights: Mapping[Family, float] | None = None) -> Values:
        def loops(family: Family) -> Values:
            return (weights or {}).get(family, 1) * self._terms[family].chain(
                (slip or {}).get(family, family.product).factors
            )

        values = self._summands.of(self._fields, self._sites, loops)
        return np.concatenate([values, np.full_like(values[:1], 1 / values.shape[2])])


class SumFit:
    """Explains wrong numbers, or a wrong density, if the right ones are sums of some dictionary's summands."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.fields = problem, fields_of(problem.call)
        self.is_density, self.volume = problem.kind == DENSITY, math.prod(self.fields.extents)
        self.known = np.flatnonzero(problem.finite) if self.is_density else np.arange(self.volume)
        self.noise = problem.tolerance * float(np.max(problem.scale))
        self.right: Values | None = None
        for self.summands in _dictionaries(self.fields):  # noqa: B020
            self._sample, want = self._evidence(of_user=False)
            if fit := exact_fit(self._rows(self._sample.values()), want, 10 * self.noise):
                self.right, self.parts = fit[0].real, Components(0.0)
                self._whole = _Sites(self.summands, self.fields, self.known)
                break

    def _evidence(self, *, of_user: bool, count: int = 0) -> tuple[_Sites, Values]:
        """Return enough sites of a density, or the cells of enough calls, with the results `[row, number]` there."""
        count = count or int(1.1 * len(self.summands.names)) + 5
        if self.is_density:
            sites = drawn(self.known, 2 * count)
            return _Sites(self.summands, self.fields, sites), (
                self.problem.got if of_user else self.problem.want
            ).reshape(-1, 1)[sites]
        fields, results = tiled_calls(self.problem, count, of_user=of_user)
        return _Sites(self.summands, fields, np.arange(math.prod(fields.extents))), np.reshape(results, (count, -1))

    def _rows(self, values: Values, *, whole: bool = False) -> Values:
        if self.is_density:
            return np.asarray(values.sum(axis=2).T)
        sites = self.volume if whole else math.prod(cell_of(self.fields.extents))
        return np.asarray(values.sum(axis=2).reshape(len(values), -1, sites).sum(axis=2).T * (self.volume / sites))

    def _left(self, model: Values, candidates: int = 0) -> float | None:
        """Return the error that a model leaves, if it explains all, and better than one of so many would by chance."""
        problem, full = self.problem, np.zeros(self.problem.got.size)
        full[self.known if self.is_density else slice(None)] = model.ravel()
        left = float(
            np.max(
                np.abs(problem.got - full.reshape(problem.got.shape)) / problem.scale, where=problem.finite, initial=0
            )
        )
        return (
            left
            if left <= problem.tolerance and left * max(candidates, _COINCIDENCE * 10) <= _COINCIDENCE * problem.error
            else None
        )

    def _records(self, members: Sequence[tuple[Family, int]], word: str) -> list[dict[str, Any]]:
        numbers = np.flatnonzero(self.problem.wrong).tolist() if not self.is_density else [None]
        loops = [
            record_of(Change(family, k, None, np.ones((1, 1)), np.ones((1, 1))), [word], False)
            for family, k in dict.fromkeys(members)
        ]
        return [
            {**record, "component": n}
            for record in loops or [{"input": None, "path": None, "changes": [word]}]
            for n in numbers
        ]

    def _by_weights(self, weights: Values, left: float, resolution: float) -> Explanation:
        assert self.right is not None
        parts, clauses = self.parts._replace(resolution=max(resolution, 1e-11 * np.abs(self.right).max())), []
        differs = np.abs(weights - self.right) > parts.resolution
        for n in np.flatnonzero(differs.any(axis=0)):
            groups: dict[str, list[str]] = {}
            for j in np.flatnonzero(differs[:-1, n]):
                old, new = self.right[j, n], weights[j, n]
                words = parts.weight(new / old).text if old else f"is extra, with the weight {parts.written(new)}"
                groups.setdefault(words, []).append(self.summands.names[j])
            own = [
                f"{first} {words}" + (f" (likewise {listed(rest)})" if rest else "")
                for words, (first, *rest) in groups.items()
            ]
            shift = (weights - self.right)[-1, n] * (1 if self.is_density else self.volume)
            own += [f"the constant {parts.written(shift)} is added"] * int(
                differs[-1, n] and not (groups and self.right[-1, n])
            )
            clauses.append(f"in {self.problem.output}[{n}], " * (differs.shape[1] > 1) + listed(own))
        members = [member for j in np.flatnonzero(differs[:-1].any(axis=1)) for member in self.summands.members[j]]
        word = "weight" if differs[:-1].any() else "extra"
        return Explanation((Part("term", "; ".join(clauses)),), left, where={"terms": self._records(members, word)})

    def other_weights(self) -> Iterator[Explanation]:
        """Fit all weights, or with nothing to call try one summand at a time."""
        assert self.right is not None
        whole = self._rows(self._whole.values(), whole=True)
        if self.is_density or self.problem.user.call_again:
            sample, got = self._evidence(of_user=True)
            fit = exact_fit(self._rows(sample.values()), got, 10 * self.noise)
            if fit and (left := self._left(whole @ fit[0].real)) is not None:
                yield self._by_weights(fit[0].real, left, fit[1])
            return
        weights, units = self.right.copy(), np.eye(len(self.right))
        for n in np.flatnonzero(self.problem.wrong):
            used = [self.right[j, n] * units[j] for j in np.flatnonzero(self.right[:-1, n])]
            moves = [*(factor * own for own in used for factor in (-1, -2, 1))]
            moves += [
                sign * own.sum() * unit - own
                for own in used
                for unit in units[:-1]
                for sign in (1, -1)
                if not self.fields.links
            ]
            weights[:, n] += min(
                moves or [0 * units[0]],
                key=lambda move: abs(whole[0] @ (weights[:, n] + move) - self.problem.got.flat[n]),
            )
        if (left := self._left(whole @ weights, 3 * len(units))) is not None:
            yield self._by_weights(weights, left, 0.0)

    def subsets(self) -> Iterator[Explanation]:
        """Try the sum over a part of the sites or components, and ranks that did not communicate. Nothing is fitted."""
        assert self.right is not None
        extents, values = self.fields.extents, np.einsum("jsc,jn->scn", self._whole.values(), self.right)
        x, order = np.indices(extents[::-1]).reshape(4, -1, 1)[::-1], np.arange(self.volume)[:, None]
        parts = {"the first site": order == 0, "the last site": order == self.volume - 1}
        parts |= {f"the {name} sites": x.sum(axis=0) % 2 == p for p, name in enumerate(("even", "odd"))}
        parts |= {f"the slice {axis} = {i}": x[mu] == i for mu, axis in enumerate(AXES) for i in (0, extents[mu] - 1)}
        components = np.arange(values.shape[1] * (values.shape[1] > 1))
        parts |= {f"the component {c} of each site": components == c for c in components}
        parts |= {
            f"the {word} {k}": index == k
            for word, index in (("spin", components // 3), ("colour", components % 3))
            for k in set(index)
        }
        models = {
            ("term", f"the sum {words.format(name)}"): (values * np.where(mask, inside, outside)[..., None]).sum(
                axis=(0, 1)
            )
            for name, mask in parts.items()
            for words, inside, outside in (
                ("leaves out {}", 0, 1),
                ("counts {} twice", 2, 1),
                ("runs over {} only", 1, 0),
            )
        }
        halved = [tuple(1 + (mu == nu) for nu in range(4)) for mu in range(4) if extents[mu] % 2 == 0]
        for grid in [self.problem.user.ranks] if self.problem.user.ranks else halved:
            block, name = tuple(n // ranks for n, ranks in zip(extents, grid, strict=True)), "×".join(map(str, grid))
            own = np.einsum(
                "jsc,jn->sn", _Sites(self.summands, replace(self.fields, block=block), self.known).values(), self.right
            )
            models["halo", f"the ranks of the grid {name} did not communicate: each wraps around within its block"] = (
                own.sum(axis=0)
            )
            first = (values.sum(axis=1) * (x < np.reshape(block, (4, 1, 1))).all(axis=0)).sum(axis=0)
            for factor, word in ((1, "share"), (math.prod(grid), "mean")):
                models["halo", f"it is the first rank's {word} alone: the ranks of the grid {name} did not add"] = (
                    factor * first
                )
        for (cause, text), model in models.items():
            if (
                left := self._left(np.where(self.problem.wrong.ravel(), model, self.problem.want.ravel()), len(models))
            ) is not None:
                yield Explanation(
                    (Part(cause, text),),
                    left,
                    where={"terms": self._records([], "missing"), "terms_region": text} if cause == "term" else {},
                )

    def slips(self) -> Iterator[Explanation]:
        """Try each wrong loop on a few sites or cells, and those that pass on the whole lattice."""
        assert self.right is not None
        right, used = (
            self.right,
            [m for own, weights in zip(self.summands.members, self.right, strict=False) for m in own if weights.any()],
        )
        families = list(dict.fromkeys(family for family, _ in used))
        if not families or not (self.is_density or self.problem.user.call_again):
            return
        sample, got = self._evidence(of_user=True, count=2)

        def misfit(slip: Slip, weights: Mapping[Family, float] | None = None) -> float:
            return float(np.abs(self._rows(sample.values(slip, weights)) @ right - got).max())

        def best(slips: Sequence[Slip]) -> Sequence[int]:
            return sorted(range(len(slips)), key=lambda k: misfit(slips[k]))

        reweighted = [
            ({family: family.product}, {family: weight}) for family in families for weight in (0.0, -1.0, 2.0)
        ]
        wrong_loops: Iterator[tuple[Slip, dict[Family, float]]] = (
            (slip, {})
            for slips in rounds(families, replace(self.fields, boundary=(1,) * 4), best, in_cells=not self.is_density)
            for slip in slips
        )
        passing = (one for one in itertools.chain(reweighted, wrong_loops) if misfit(*one) <= 10 * self.noise)
        for slip, weights in itertools.islice(passing, 60):
            if (left := self._left(self._rows(self._whole.values(slip, weights), whole=True) @ right, 1)) is not None:
                unit = np.ones((1, 1))
                added = {family: (weights.get(family, 0) - 1) * unit for family in slip}
                others: dict[Family, dict[Product, complex]] = {
                    f: {} if weights else {product: 1} for f, product in slip.items()
                }
                changes = [Change(f, k, None, unit, added[f], others[f]) for f, k in dict.fromkeys(used) if f in slip]
                in_use = {
                    f: np.array([(f, k) in used for k in range(len(f.directions))])[:, None, None] for f in families
                }
                yield account_of(changes, in_use, self.parts._replace(resolution=1e-12, is_relative=True), left)
