"""The wrong loops in a sum or a density, which need not be linear in them. Each slip is tried whole."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..explanations import Explanation
from ..fields import Values
from .account import Change, account_of
from .designs import TiledCalls
from .matrices import Components
from .multiplying import product_slips
from .products import Family, Slip
from .regression import drawn
from .shared_slips import MOST_SITES, rounds, through_tables
from .summands import SummandsOnSites
from .sums import SumFit
from .symmetries import symmetries_of

_MOST_CONFIRMED = 120
_FIRST_SITES, _CHUNK, _DEVIATIONS = 64, 256, 5


class _Candidate(NamedTuple):
    slip: Slip
    weight: float = 1.0
    everywhere: bool = False


class WrongLoops:
    """Tries each wrong or reweighted loop on a few sites or cells, and those that pass on the whole lattice."""

    def __init__(self, fit: SumFit) -> None:
        self.fit, self.problem, self._uniform_calls = fit, fit.problem, TiledCalls(fit.problem, lengths=())
        self._sample, self._got = fit.evidence(4 if fit.is_density else 1, of_user=True)
        self._used: dict[Family, set[int]] = {}
        for j in np.flatnonzero(fit.right[:-1].any(axis=1)):
            for family, k in fit.summands.members[j]:
                self._used.setdefault(family, set()).add(k)
        self._order = drawn(np.arange(len(fit.known)), len(fit.known))
        parts = np.split(fit.known[self._order], range(_FIRST_SITES, len(fit.known), _CHUNK))
        self._parts = [(fit.summands, fit.fields, sites) for sites in parts]

    def best(self, slips: Sequence[Slip]) -> list[int]:
        return sorted(range(len(slips)), key=lambda k: self._misfit(_Candidate(slips[k])))

    def misfits_of_products(self, slip: Slip) -> Values:
        """A cell of one site shows a slip in colour as well as any."""
        fit, count = self.fit, len(product_slips())
        if fit.is_density:
            fields, sites, share = fit.fields, drawn(fit.known, 4), 1.0
            got = self.problem.got.reshape(-1, 1)[sites]
        else:
            fields, sites, share = self._uniform_calls.cells(2), np.arange(2), 1 / fit.volume
            got = share * np.reshape([self._uniform_calls.result(n, of_user=True) for n in range(2)], (2, -1))
        sample = SummandsOnSites(fit.summands, fields, np.tile(sites, count))
        values = (sample.values(slip, everywhere=own).sum(axis=2).T for own in {False, sample.is_shared(slip)})
        misfits = [np.abs((x @ fit.right).reshape(count, *got.shape) - got).max(axis=(1, 2)) for x in values]
        # Of those that are equal in a trace, the plainer comes first.
        return np.asarray(np.maximum(np.min(misfits, axis=0), share * fit.noise))

    def _misfit(self, one: _Candidate) -> float:
        values = self._sample.values(one.slip, one.weight, everywhere=one.everywhere)
        return float(np.abs(self.fit.rows(values, 1) @ self.fit.right - self._got).max())

    def _left(self, one: _Candidate) -> float | None:
        """Go through the sites at random, and give up as soon as the rest could hardly make up the user's sum."""
        fit, done = self.fit, np.zeros((0, self.fit.right.shape[1]))
        for part in self._parts:
            values = SummandsOnSites(*part).values(one.slip, one.weight, everywhere=one.everywhere)
            done = np.concatenate([done, values.sum(axis=2).T @ fit.right])
            spread = fit.volume * done.std(axis=0) * math.sqrt(1 / len(done) - 1 / fit.volume)
            missed = np.abs(fit.volume * done.mean(axis=0) - self.problem.got.ravel()[: done.shape[1]])
            if not fit.is_density and np.any(missed > _DEVIATIONS * spread + fit.noise):
                return None
        return fit.left(done[np.argsort(self._order)] if fit.is_density else done.sum(axis=0), _MOST_CONFIRMED)

    def _wrong_tables(self) -> Iterator[_Candidate]:
        """A cell cannot show these, so they are tried only on a function that is right on uniform fields."""
        fit = self.fit
        if not fit.is_density and fit.volume <= MOST_SITES and symmetries_of(self.problem).is_right_on_uniform_fields:
            names = [name for name, table in fit.fields.tables.items() if name and not table.is_partial]
            each = [through_tables(list(self._used), fit.fields, [name]) for name in names]
            yield from (_Candidate(slip) for order in (1, 0) for slips in each for slip in slips[order : order + 1])

    def explanations(self) -> Iterator[Explanation]:
        fit, used = self.fit, self._used
        if not used:
            return
        wrong = rounds(list(used), fit.fields, self, symmetries_of(self.problem), in_cells=not fit.is_density)
        candidates = itertools.chain(
            (_Candidate({family: family.product}, weight) for family in used for weight in (0.0, -1.0, 2.0)),
            (
                _Candidate(slip, everywhere=own)
                for slip in itertools.chain.from_iterable(wrong)
                for own in (False, True)[: 1 + fit.whole.is_shared(slip)]
            ),
        )
        passing = itertools.islice((one for one in candidates if self._misfit(one) <= fit.noise), _MOST_CONFIRMED)
        for one in itertools.chain(passing, self._wrong_tables()):
            if (left := self._left(one)) is not None:
                yield self._told(one, left)

    def _told(self, one: _Candidate, left: float) -> Explanation:
        changes, sample = [], SummandsOnSites(*self._parts[0])
        for family, product in one.slip.items():
            shares = {product: one.weight - 1} if product == family.product else {family.product: -1, product: 1}
            changed = (k for k in sorted(self._used[family]) if sample.differs(family, k, product, one.weight))
            changes += [Change(family, k, np.ones((1, 1)), shares=shares) for k in changed]
        found = account_of(changes, self._used, Components(is_relative=True), left)
        also = "; so does the product of the field strengths" * one.everywhere
        return replace(found, parts=(found.parts[0]._replace(text=found.parts[0].text + also),))
