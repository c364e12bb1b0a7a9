"""The values of terms on some sites."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from ....gauge.paths import Path
from ..fields import Values
from .multiplying import dagger, times, times_with
from .products import (
    CONJUGATED,
    TRANSPOSED,
    Bracket,
    Chain,
    Factor,
    Family,
    Fields,
    Product,
    Region,
    along,
    links_in,
    plain_offset,
)
from .tables import Table


class Evaluator:
    """Computes products for all instances of a family on some sites. Arrays end with the axes [instance, site]."""

    def __init__(self, fields: Fields, family: Family, sites: Values) -> None:
        self.fields, self.family, self._sites = fields, family, sites
        self._x = np.array(np.unravel_index(sites[None], fields.extents[::-1])[::-1])
        self._unit = np.eye(fields.colours)[:, :, None, None]
        self._extents = np.array(fields.extents)[:, None, None]
        self.chain, self._index = functools.lru_cache(512)(self._chain), functools.cache(self._site_index)
        self._phases, self._shift = functools.cache(self._phases_of), functools.cache(self._shift_of)
        self._mixed_fields: dict[tuple[Product, bytes], Values] = {}

    def _shift_of(self, offset: Path) -> Values:
        units = self.family.placeholders[:, np.abs(offset).astype(int)] == np.arange(4)[:, None, None]
        return np.asarray((units * np.sign(offset).astype(int)).sum(axis=-1, keepdims=True))

    def _site_index(self, offset: Path, table: str = "") -> Values:
        if not offset:
            return np.broadcast_to(self._sites, (len(self.family.directions), len(self._sites)))
        own = self.fields.tables[table] if table else Table(self.fields.neighbours)
        direction, before = self.family.placeholders[:, abs(offset[-1]), None], offset[: -(own.length or 1)]
        return np.asarray(own.sites[int(offset[-1] < 0)][direction, self._index(before, table)])

    def _read(self, name: str, values: Values, index: tuple[Values, ...]) -> Values:
        if not self.fields.overwritten or self.fields.overwritten[0] != name:
            return np.asarray(values[index])
        _, new, turns = self.fields.overwritten
        own = self.family.placeholders[:, 1:2], self._sites
        is_done = turns[index] < turns[own] if len(index) > 1 else turns[0][index] < turns[0][self._sites]
        return np.where(is_done.reshape(*is_done.shape, *[1] * (values.ndim - len(index))), new[index], values[index])

    def _chain(self, chain: Chain) -> Values:
        if len(chain) > 1:
            return times(self.chain(chain[:-1]), self.chain(chain[-1:]))
        if not chain:
            return self._unit * np.ones(self._index(()).shape, complex)
        if isinstance(one := chain[0], Bracket):
            multiply, left, right = functools.partial(times_with, one.slip), self.chain(one.left), self.chain(one.right)
            return dagger(multiply(dagger(right), dagger(left))) if one.mirrored else multiply(left, right)
        index = self.family.placeholders[:, one.direction, None], self._index(one.offset, one.table)
        links = self._read(one.source, self.fields.links[one.source], index)
        links = links.transpose(*((3, 2) if one.form & TRANSPOSED else (2, 3)), 0, 1).copy()
        return np.conj(links, out=links) if one.form & CONJUGATED else links

    def _phases_of(self, steps: Path) -> Values:
        """Return the boundary phases and staggered signs of a walk from the site."""
        walk = along(steps, "")
        return np.asarray(np.prod([self._link_phase(one) for one in walk], axis=0) if walk else np.ones(1))

    def _link_phase(self, one: Factor) -> Values:
        phases = self.fields.link_phases[
            self.family.placeholders[:, one.direction, None], self._index(one.offset, one.table)
        ]
        return np.asarray(phases.conj() if one.form & CONJUGATED else phases)

    def _matrices(self, product: Product, wanted: Sequence[int] = range(4)) -> list[Values]:
        """Return the product W, or for a loop those of W, W†, tr W and tr W† that are `wanted`."""
        matrix, family = self.chain(product.factors), self.family
        if product.element:
            (a, b, i, j), whole, matrix = product.element, matrix, np.zeros_like(matrix)
            matrix[a, b] = whole[i, j].conj() if product.conjugated and not product.field else whole[i, j]
        if family.is_closed:
            parts = (np.asarray, dagger, lambda w: self._unit * np.trace(w), lambda w: self._unit * np.trace(w).conj())
            return [0 * matrix if k and product.element else parts[k](matrix) for k in wanted]
        if not self.fields.has_phases:
            return [matrix]
        phases = self._phases(plain_offset(product.offset if product.phases_follow == "field" else family.path))
        if product.phases_follow == "links":
            wrong, right = (
                math.prod(map(self._link_phase, links_in(one.factors))) for one in (product, family.product)
            )
            phases = phases * wrong * np.conj(right)
        if product.phases_follow == "table":
            measured = np.asarray(self.fields.tables[product.table].phases)[int(family.path[0] < 0)]
            phases = phases * measured[family.placeholders[:, 1:2], self._sites]
        return [matrix * phases]

    def _field(self, product: Product) -> Values:
        """Return `[colour, right-hand side, component, instance, site]`."""
        psi = self._read(
            str(product.field), self.fields.matter[str(product.field)], (self._index(product.offset, product.table),)
        )
        return (psi.conj() if product.conjugated else psi).transpose(2, 3, 4, 0, 1)

    def columns(self, product: Product) -> Values:
        """Return what each coefficient of a product multiplies, as `[coefficient, row, instance, site]`."""
        matrices = self._matrices(product)
        if product.field is None:
            return np.stack(matrices).reshape(len(matrices), -1, *matrices[0].shape[2:])
        psi = self._field(product)
        flat = psi.reshape(len(psi), -1, *psi.shape[3:])
        applied = np.stack([times(one, flat) if product.factors or product.element else flat for one in matrices])
        return np.moveaxis(applied.reshape(-1, *psi.shape), 3, 1).reshape(-1, len(psi) * psi.shape[1], *psi.shape[3:])

    def weighted(self, product: Product, coefficients: Values) -> Values:
        """Return `columns` times a family's coefficients, as `[component, row, instance, site]`."""
        each = coefficients.reshape(len(coefficients), 4 if self.family.is_closed else 1, -1, coefficients.shape[2])
        used = np.flatnonzero(each.any(axis=(0, 2, 3))).tolist() or [0]
        matrices = dict(zip(used, self._matrices(product, used), strict=True))
        if product.field is None:
            return np.asarray(
                sum(matrices[k].reshape(-1, *matrices[k].shape[2:]) * each[:, k, 0].T[:, None, :, None] for k in used)
            )
        key = (product._replace(factors=(), element=(), phases_follow=""), coefficients.tobytes())
        if key not in self._mixed_fields:  # Many wrong products multiply the same field.
            mixed = np.einsum("crnis,iknm->kcmris", self._field(product), each)
            self._mixed_fields[key] = np.ascontiguousarray(mixed).reshape(*mixed.shape[:2], -1, *mixed.shape[4:])
        psi = self._mixed_fields[key]
        if product.element:
            (a, b), total = product.element[:2], np.zeros_like(psi[0])
            total[a] = sum(matrices[k][a, b] * psi[k][b] for k in used)
        else:
            total = sum(times(matrices[k], psi[k]) if product.factors else psi[k] for k in used)
        shape = (each.shape[3], -1, *psi.shape[3:])
        return np.reshape(total, (len(psi[0]), *shape)).swapaxes(0, 1).reshape(shape)

    def mask(self, region: Region | None) -> Values:
        """Say which sites lie in a region."""
        if region is None:
            return np.ones((1, 1), bool)
        if region.kind == "crosses":
            ends = [*(one.offset for one in links_in(self.family.product.factors)), self.family.product.offset]
            return np.asarray(np.any([((self._x + self._shift(end)) // self._extents).any(0) for end in ends], axis=0))
        total = self._x[list(region.axes)].sum(axis=0)
        return np.isin(total % 2 if region.kind == "parity" else total, region.values)
