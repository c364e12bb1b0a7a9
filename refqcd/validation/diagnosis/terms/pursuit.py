"""The search among many wrong terms, on a few sites, for those that make up a difference."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from ..fields import Values
from .evaluator import Evaluator
from .multiplying import product_slips
from .products import Family, Product, Region, Slip
from .readings import Reading
from .regression import sparse_fit

Shares: TypeAlias = dict[tuple[Family, int, Region | None], dict[Product, complex]]
"""For a term in a region, how many times each product is added with the term's coefficients."""
_RANKED_SITES = 4
_MOST_KEPT = 3000
_FEW = 12
"""Only so many instances of a family are each tried in each region."""


class Pursuit:
    """Holds one column for each slip: what it adds to the result, in all instances of a family or in one."""

    def __init__(self, reading: Reading, right: Mapping[Family, Values], difference: Values, sites: Values) -> None:
        _, directions, rows, components = difference.shape
        # A random mixture of the components shows as much as all do, for less work.
        mixture = np.random.default_rng(0).normal(size=(directions, components, min(components, max(9 // rows, 1))))
        self.right, self._target = right, np.einsum("sdrm,dmk->krs", difference[sites], mixture).ravel()
        self._noise = reading.noise * float(np.abs(mixture).sum(axis=(0, 1)).max())
        self._fields, self._sites = reading.fields, sites
        self._terms = {family: Evaluator(reading.fields, family, sites) for family in right}
        self._mixed = {f: own @ mixture[f.placeholders[:, 1] % directions] for f, own in right.items()}
        self._right = {family: self._terms[family].weighted(family.product, self._mixed[family]) for family in right}
        self._candidates: list[tuple[Slip, int | None, Region | None]] = []
        self._columns: list[Values] = []
        self._seen: set[tuple[tuple[Family, Product], ...]] = set()

    def _added(self, family: Family, product: Product) -> Values:
        if product == family.product:
            return self._right[family]
        values = self._terms[family].weighted(product, self._mixed[family])
        return values if product.element else values - self._right[family]

    def best(self, slips: Sequence[Slip]) -> list[int]:
        """Rank slips by how much of the difference each explains alone."""
        columns = np.zeros((len(slips), self._target.size), complex)
        for column, slip in zip(columns, slips, strict=True):
            for family, product in slip.items():
                column += self._added(family, product).sum(axis=2).ravel() if product != family.product else 0
        gains = np.abs(columns @ self._target.conj()) / np.maximum(np.linalg.norm(columns, axis=1), self._noise)
        return [int(k) for k in np.argsort(-gains, kind="stable")]

    def misfits_of_products(self, slip: Slip) -> Values:
        """Return the share of the difference that each slip in the 3×3 product leaves, on the first few sites.

        It takes more of them if the slip changes terms that are not given.
        """
        sites, count = self._sites[: _RANKED_SITES * (1 if len(slip) == len(self.right) else 4)], len(product_slips())
        target = self._target.reshape(-1, 1, len(self._sites))[..., : len(sites)]
        added = np.zeros((len(target), count, len(sites)), complex)
        for family, product in (pair for pair in slip.items() if pair[1] != pair[0].product):
            values = Evaluator(self._fields, family, np.tile(sites, count)).weighted(product, self._mixed[family])
            added += values.sum(axis=2).reshape(added.shape)
            added -= self._right[family].sum(axis=2).reshape(len(target), 1, -1)[..., : len(sites)]
        lengths = np.maximum(np.sqrt((np.abs(added) ** 2).sum(axis=(0, 2))), self._noise)
        return np.asarray(1 - np.abs((added * target.conj()).sum(axis=(0, 2))) / lengths / np.linalg.norm(target))

    def offer(self, slips: Sequence[Slip], regions: Sequence[Region | None], *, singly: bool) -> None:
        """Add columns. A family's right product stands for a change of its weight."""
        for slip in slips:
            if (key := tuple(slip.items())) in self._seen:
                continue
            self._seen.add(key)
            added = {family: self._added(family, product) for family, product in slip.items()}
            for region in regions:
                masked = [own * self._terms[f].mask(region) if region else own for f, own in added.items()]
                self._candidates.append((slip, None, region))
                self._columns.append(np.concatenate(masked, axis=2).sum(axis=2).reshape(1, -1))
                if singly and len(slip) == 1 and 1 < (count := masked[0].shape[2]) <= (_FEW if region else math.inf):
                    self._candidates += [(slip, k, region) for k in range(count)]
                    self._columns.append(np.moveaxis(masked[0], 2, 0).reshape(count, -1))

    def _keep_the_likely(self) -> None:
        """Of many columns that explained nothing, only weights and those near the difference can help later ones."""
        (columns,) = self._columns
        if len(columns) > _MOST_KEPT:
            gains = np.abs(columns @ self._target.conj()) / np.maximum(np.linalg.norm(columns, axis=1), self._noise)
            gains[[not region and all(f.product == p for f, p in s.items()) for s, _, region in self._candidates]] = (
                np.inf
            )
            kept = np.sort(np.argsort(-gains, kind="stable")[:_MOST_KEPT])
            self._columns, self._candidates = [columns[kept]], [self._candidates[k] for k in kept]

    def solve(self) -> tuple[Shares, float] | None:
        """Return the slips that explain the sites exactly, with the resolution of their shares."""
        self._columns = [np.concatenate(self._columns)]
        if not (fit := sparse_fit(self._columns[0], self._target, self._noise)):
            self._keep_the_likely()
            return None
        shares: Shares = {}
        for (slip, instance, region), weight in ((self._candidates[k], weight) for k, weight in fit[0].items()):
            for family, product in slip.items():
                for k in range(len(family.directions)) if instance is None else [instance]:
                    own = shares.setdefault((family, k, region), {family.product: 0})
                    own[product] = own.get(product, 0) + weight
                    own[family.product] -= weight * (product != family.product and not product.element)
        for family, k, region in list(shares):  # A change on all sites and one on half of them are two on halves.
            if region and region.kind == "parity" and len(shares.get((family, k, None), ())) == 1:
                everywhere = shares.pop((family, k, None))[family.product]
                for value in (0, 1):
                    shares.setdefault((family, k, region._replace(values=(value,))), {family.product: 0})[
                        family.product
                    ] += everywhere
        return shares, fit[1]
