"""The fit of a result that is linear in its terms: first their coefficients, and then wrong terms in their place."""

import copy
import functools
import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from ..faces import covering_slices
from ..fields import Values
from .account import Change, with_slices_joined
from .evaluator import Evaluator
from .products import Family, Fields, Product, Region
from .pursuit import Pursuit, Shares
from .readings import Reading
from .regression import drawn, exact_fit
from .shared_slips import of_elements, rounds
from .symmetries import Symmetries
from .tables import Table

_Pieces: TypeAlias = dict[tuple[Family, Product, Region | None], Values]
"""Coefficients `[instance, coefficient, component]` of products in regions."""
_CHUNK = 3072
_SITES, _SITES_OF_FEW_TERMS = 16, 64
_FEW_SLIPS, _FEW_FAMILIES = 800, 10
_REDUCTION = 10
_MOST_COLUMNS = 1000
QUICK_FITS = 3


class Fit(NamedTuple):
    """Changes that explain all elements. If they are `local`, they hold on the wrong sites and not on all others."""

    changes: Sequence[Change]
    left: float
    """The share of the allowed difference that remains."""
    local: bool


def _fitted(
    fields: Fields, families: Sequence[Family], target: Values, sites: Values, noise: float
) -> tuple[dict[Family, Values], float] | None:
    """Fit each family's `[instance, coefficient, component]`. Each link direction of a result has its own terms."""
    _, directions, rows, components = target.shape
    size = (
        sum(len(Evaluator(fields, f, sites[:1]).columns(f.product)) * len(f.directions) for f in families) / directions
    )
    has_traces = not fields.matter and any(family.is_closed for family in families)  # They share one row a site.
    sites = drawn(sites, int(1.4 * size / (2 if has_traces else rows)) + 24)
    columns = {f: Evaluator(fields, f, sites).columns(f.product).transpose(3, 1, 2, 0) for f in families}
    result = {f: np.zeros((*own.shape[2:], components), complex) for f, own in columns.items()}
    resolution = 0.0
    for mu in range(directions):
        mine = {f: f.placeholders[:, 1] % directions == mu for f in families}
        parts = [columns[f][:, :, mine[f]].reshape(len(sites) * rows, -1) for f in families]
        if not (fit := exact_fit(np.hstack(parts), target[sites, mu].reshape(-1, components), noise)):
            return None
        for f, own in zip(families, np.split(fit[0], np.cumsum([part.shape[1] for part in parts])[:-1]), strict=True):
            result[f][mine[f]] = own.reshape(-1, *result[f].shape[1:])
        resolution = max(resolution, fit[1])
    return result, resolution


def _cost(pieces: _Pieces) -> int:
    return sum(len(family.path) * int(own.any(axis=(1, 2)).sum()) for (family, _, _), own in pieces.items())


class LinearFit:
    """Explains one reading, if the right result is a sum of the terms in one of its dictionaries."""

    def __init__(self, reading: Reading, known: Values, symmetries: Symmetries) -> None:
        self.reading, self.known, self.symmetries = reading, np.flatnonzero(known), symmetries
        self.active = np.flatnonzero(reading.want.any(axis=(1, 2, 3)) & known)
        fields = reading.right_fields or reading.fields
        self._dictionaries = iter(reading.dictionaries)
        fits = (
            _fitted(fields, own, reading.want, self.active, reading.noise)
            for own in self._dictionaries
            if self.active.size
        )
        self.right: dict[Family, Values] = next(filter(None, fits), ({}, 0.0))[0]
        self.used = [family for family, own in self.right.items() if own.any()]
        self.difference = reading.got - reading.want
        if reading.right_fields and self.right:
            self.difference[self.active] = reading.got[self.active] - self._right_terms(reading.fields, self.active)
        self.wrong = self.known[np.abs(self.difference[self.known]).max(axis=(1, 2, 3)) > reading.noise]

    def _sum(self, fields: Fields, sites: Values, pieces: _Pieces) -> Values:
        total = np.zeros((len(sites), *self.reading.got.shape[1:]), complex)
        for family in dict.fromkeys(key[0] for key, matrices in pieces.items() if matrices.any()):
            own = {key[1:]: matrices for key, matrices in pieces.items() if key[0] is family and matrices.any()}
            used = np.flatnonzero(np.any(list(own.values()), axis=(0, 2, 3)))
            some = replace(family, directions=tuple(family.directions[k] for k in used))
            goes_to = (some.placeholders[:, 1] % total.shape[1] == np.arange(total.shape[1])[:, None]) + 0j
            for start in range(0, len(sites), chunk := _CHUNK // len(used)):
                terms = Evaluator(fields, some, sites[start : start + chunk])
                each = ((terms.weighted(product, x[used]), region) for (product, region), x in own.items())
                values = functools.reduce(
                    operator.iadd, (x * terms.mask(region) if region else x for x, region in each)
                )
                total[start : start + chunk] += (goes_to @ values).transpose(3, 2, 1, 0)
        return total

    def _right_terms(self, fields: Fields, sites: Values) -> Values:
        return self._sum(fields, sites, {(f, f.product, None): self.right[f] for f in self.used})

    def left_when_reading(self, overwritten: tuple[str, Values, Values]) -> float:
        """Return the share of the allowed difference that the right terms leave if they read a partly new field."""
        for sites in (drawn(self.wrong, 4), self.active):
            model = self._right_terms(replace(self.reading.fields, overwritten=overwritten), sites)
            if (left := float(np.abs(self.reading.got[sites] - model).max() / self.reading.noise)) > 1:
                break
        return left

    def _confirmed(self, changes: Sequence[Change]) -> Fit | None:
        """Compare all elements."""
        if not changes:
            return None
        pieces: _Pieces = {}
        for one in changes:
            added = {product: share * one.right for product, share in one.shares.items()}
            for product, matrix in (added if one.added is None else {one.family.product: one.added}).items():
                pieces.setdefault((one.family, product, one.region), 0 * self.right[one.family])[one.instance] += matrix
        sites, noise = np.union1d(self.active, self.wrong), self.reading.noise
        target, whole = self.difference, dict(pieces)
        for key in ((family, family.product, None) for family in self.used):
            whole[key] = np.where(
                np.abs(total := self.right[key[0]] + pieces.get(key, 0)) > 1e-13 * np.abs(self.right[key[0]]), total, 0
            )
        if _cost(whole) < _cost(pieces) and sites.size == self.active.size:  # Nearly all terms were replaced.
            target, pieces = self.reading.got, whole
        left = np.abs(target[sites] - self._sum(self.reading.fields, sites, pieces)).max(axis=(1, 2, 3))
        on_wrong, is_local = left[np.isin(sites, self.wrong)].max(), bool(left.max() > noise)
        if not on_wrong <= min(noise, np.abs(self.difference[self.wrong]).max() / _REDUCTION):
            return None
        return Fit(with_slices_joined(changes), float((on_wrong if is_local else left.max()) / noise), is_local)

    def _refitted(self, families: Sequence[Family], sites: Values, region: Region | None = None) -> list[Change]:
        if not (fit := _fitted(self.reading.fields, families, self.difference, sites, self.reading.noise)):
            return []
        added, resolution = fit
        self.right |= {family: 0 * own for family, own in added.items() if family not in self.right}
        terms = [(family, k) for family, own in added.items() for k in range(len(own)) if own[k].any()]
        return [Change(f, k, self.right[f][k], added[f][k], {}, region, resolution) for f, k in terms]

    def _coefficients(self, families: Sequence[Family]) -> Fit | None:
        """Look for other coefficients of a dictionary's terms, on the wrong sites."""
        return self._confirmed(self._refitted(families, self.wrong))

    def _is_affordable(self, families: Sequence[Family]) -> bool:
        _, directions, _, components = self.reading.got.shape
        each = (
            len(f.directions) * (4 if f.is_closed else 1) * (components if f.product.field else 1) for f in families
        )
        return bool(sum(each) <= _MOST_COLUMNS * directions)

    @functools.cached_property
    def _slices(self) -> list[Region]:
        """The few slices that hold all wrong sites, if there are such."""
        shape = self.reading.fields.extents[::-1]
        wrong, active = (np.isin(np.arange(np.prod(shape)), own).reshape(shape) for own in (self.wrong, self.active))
        return [
            Region("slices", (mu,), (i,)) for mu, own in enumerate(covering_slices(wrong, active) or ()) for i in own
        ]

    def _coefficients_by_slice(self) -> Fit | None:
        """Fit each slice by itself, without the sites that it shares with others."""
        terms = Evaluator(self.reading.fields, self.used[0], self.wrong)
        masks = [terms.mask(region)[0] for region in self._slices]
        alone = (self.wrong[mask & (np.sum(masks, axis=0) == 1)] for mask in masks)
        each = (
            self._refitted(self.used, sites, region)
            for sites, region in zip(alone, self._slices, strict=True)
            if sites.size
        )
        found = list(itertools.takewhile(bool, each))
        return self._confirmed([change for changes in found for change in changes])

    def _regions(self) -> list[Region]:
        """List where a term alone may differ, given where the wrong sites lie."""
        extents, slices = self.reading.fields.extents, self._slices
        depth = max(len(family.path) for family in self.used)
        at_faces = all(min(i, extents[mu] - 1 - i) < depth for _, (mu,), (i,) in slices)
        subsets = [axes for size in range(1, 5) for axes in itertools.combinations(range(4), size)]
        halves = [Region("parity", axes, (value,)) for axes in subsets for value in (1, 0)]
        return [Region("crosses")] * at_faces + slices + halves * bool(self.reading.fields.staggered or not slices)

    def _slips(self, *, everywhere: bool) -> Iterator[Fit | None]:
        """Look for few wrong terms that have the right ones' coefficients: on all sites, or on the wrong ones only."""
        fields, others = self.reading.fields, np.setdiff1d(self.active, self.wrong) if everywhere else self.wrong[:0]
        is_confined, few = others.size > self.active.size / 20, max(len(f.product.factors) for f in self.used) <= 1
        count = _SITES_OF_FEW_TERMS if few else _SITES
        sites = [drawn(self.wrong, count), drawn(others, count // 2 * is_confined)]
        if everywhere and fields.has_phases:  # Boundary phases show best near the corners.
            x = np.array(np.unravel_index(self.active, fields.extents[::-1])).T
            depths = np.minimum(x, np.subtract(fields.extents[::-1], x + 1)).sum(axis=1)
            sites.append(drawn(self.active[np.argsort(depths, kind="stable")[:16]], 8))
        regions = self._regions() if everywhere and (is_confined or fields.has_phases) else []
        weights = [{family: family.product} for family in self.used]
        search = Pursuit(self.reading, {f: self.right[f] for f in self.used}, self.difference, np.concatenate(sites))
        search.offer(weights, [None, *regions], singly=True)
        yield self._solved(search)
        for number, slips in enumerate(
            itertools.islice(rounds(self.used, fields, search, self.symmetries), None if everywhere else 1)
        ):
            search.offer(
                slips, [None, *regions[: is_confined and not number]], singly=not number or len(slips) < _FEW_SLIPS
            )
            yield self._solved(search)
            # Single elements would go into any sum, and so are tried by themselves.
            if number == 0 and fields.colours == 3 and not self.symmetries.treats_colours_alike:
                colours = Pursuit(self.reading, search.right, self.difference, drawn(self.wrong, _SITES_OF_FEW_TERMS))
                colours.offer([*weights, *of_elements(self.used)], [None, *regions[:is_confined]], singly=True)
                yield self._solved(colours)

    def through(self, tables: Mapping[str, Table]) -> Fit | None:
        """Put measured tables of neighbours into the terms."""
        other = copy.copy(self)
        other.reading = replace(self.reading, fields=replace(self.reading.fields, measured=tables))
        sites = np.concatenate([drawn(self.wrong, 4 * _SITES), drawn(self.active, _SITES)])
        search = Pursuit(other.reading, {f: self.right[f] for f in self.used}, self.difference, sites)
        for slips in rounds(self.used, other.reading.fields, search, self.symmetries):
            search.offer(slips, [None], singly=False)
            return other._solved(search)
        return None

    def _solved(self, search: Pursuit) -> Fit | None:
        found = search.solve()
        return found and self._confirmed(self._changes(*found))

    def _changes(self, shares: Shares, resolution: float) -> list[Change]:
        changes, sites = [], drawn(self.wrong, 64)
        terms = {family: Evaluator(self.reading.fields, family, sites) for family in self.used}
        columns = functools.cache(lambda family, product: terms[family].columns(product))
        for family, k, region in sorted(shares, key=lambda key: (self.used.index(key[0]), key[1])):
            kept = {product: share for product, share in shares[family, k, region].items() if abs(share) > resolution}
            added = sum(
                share * columns(family, product) * terms[family].mask(region) for product, share in kept.items()
            )
            # For some directions a slip may change nothing.
            if kept and self.right[family][k].any() and np.abs(np.asarray(added)[:, :, k]).max() > resolution:
                changes.append(Change(family, k, self.right[family][k], None, kept, region, resolution))
        cuts = {(one.family, one.instance, one.region and one.region[:2]) for one in changes}
        # The words for a term that differs in regions which overlap would mislead.
        return changes if len(cuts) == len({cut[:2] for cut in cuts}) else []

    def fits(self) -> Iterator[Fit | None]:
        """Try the plainest accounts first. One that holds everywhere is plainer than one for the wrong sites alone.

        The first `QUICK_FITS` change coefficients only.
        """
        coefficients = self._coefficients(list(self.right))
        can_slip = np.isin(self.wrong, self.active).all()
        slips = self._slips(everywhere=True) if can_slip else iter(())
        yield coefficients if coefficients and not coefficients.local else next(slips, None)
        # Among staples within staples, the larger dictionary costs more than two calls of the function.
        is_futile = len(self.used) > _FEW_FAMILIES and (
            self.symmetries.is_right_on_uniform_fields or self.symmetries.treats_colours_alike is False
        )
        larger = () if coefficients or is_futile else filter(self._is_affordable, self._dictionaries)
        yield next(filter(None, map(self._coefficients, larger)), None)
        yield None if coefficients else self._coefficients_by_slice()
        yield from itertools.islice(slips, 1 if coefficients else None)
        yield coefficients
        if can_slip and self.wrong.size < 0.95 * self.active.size:
            yield from self._slips(everywhere=False)
