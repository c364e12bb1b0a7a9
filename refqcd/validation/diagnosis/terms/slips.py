"""The wrong terms that one slip makes of a right one, the plainest first."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from ....gauge.paths import MU, NU, Path, backwards
from .products import (
    ADJOINT,
    CONJUGATED,
    FIXED_DIRECTIONS,
    NEXT_AND_PREVIOUS,
    TRANSPOSED,
    Bracket,
    Chain,
    Factor,
    Family,
    Fields,
    Product,
    links_in,
    plain_offset,
)
from .routines import PRODUCT_SLIPS, neighbour_tables

Slip: TypeAlias = dict[Family, Product]
"""The wrong product of each family that one slip touches."""
Best: TypeAlias = Callable[[Sequence[Slip]], Sequence[int]]
"""Ranks slips by how much of the difference each explains alone."""
_Move: TypeAlias = Callable[[Path], Path]

_SHORT = 4
"""Longer products have too many parts to try each."""
_FORMS = (ADJOINT, TRANSPOSED, CONJUGATED)
_LONG = 6
_BEST = 3
_MOST_SITES = 20_000
"""On a larger lattice the wrong tables would take too much memory."""


def _own(family: Family) -> list[int]:
    return list(range(1, len(family.directions[0]) + 1))


def _others(family: Family) -> list[int]:
    own = _own(family)
    return [*own, *NEXT_AND_PREVIOUS[: 2 * len(own)], *FIXED_DIRECTIONS]


def _signed(placeholders: Iterable[int]) -> list[int]:
    return [sign * p for p in placeholders for sign in (1, -1)]


def _moved(product: Product, places: Iterable[int], move: _Move) -> Product:
    """Move the links at some places. The place after the last link is the field's."""
    places, factors = set(places), links_in(product.factors)
    moved = [
        one._replace(offset=plain_offset(move(one.offset))) if k in places else one for k, one in enumerate(factors)
    ]
    offset = plain_offset(move(product.offset)) if len(factors) in places else product.offset
    return product._replace(factors=tuple(moved), offset=offset)


def _stepping(step: int, instead: Path) -> _Move:
    return lambda offset: tuple(new for old in offset for new in (instead if old == step else (old,)))


def _in_place_of(offset: Path, _: Path) -> Path:
    return offset


def _moves(family: Family, others: Sequence[int]) -> Iterator[_Move]:
    """A neighbour is taken in another sense or direction, not at all, twice, or where none belongs."""
    steps = _signed(_own(family) or FIXED_DIRECTIONS)
    for step in steps:
        for instead in [(-step,), (), (step, step), *((p if step > 0 else -p,) for p in others)]:
            yield _stepping(step, instead)
    for step in steps:
        yield functools.partial(operator.add, (step,))
    yield from (functools.partial(_in_place_of, offset) for offset in [(), *zip(steps, strict=True)])


def _with(product: Product, start: int, stop: int, factors: Iterable[Factor | Bracket]) -> Product:
    return product._replace(factors=(*product.factors[:start], *factors, *product.factors[stop:]))


def _of_one_factor(family: Family, fields: Fields) -> Iterator[Product]:
    product, factors = family.product, links_in(family.product.factors)
    others = _others(family) if len(factors) <= _SHORT else _own(family)
    for k, one in enumerate(factors):
        changed = [one._replace(form=one.form ^ form) for form in _FORMS]
        changed += [one._replace(source=name) for name in fields.links] + [one._replace(direction=p) for p in others]
        yield from (_with(product, k, k + 1, [other]) for other in changed)
        yield _with(product, k, k + 1, [])
    if product.field:
        yield product._replace(conjugated=True)
        yield from (product._replace(field=name) for name in fields.matter)
    for k, move in itertools.product(range(len(factors) + bool(product.field)), _moves(family, others)):
        yield _moved(product, [k], move)


def _of_several_factors(family: Family, _: Fields) -> Iterator[Product]:
    """A wrong index or a wrong temporary goes into several factors at once."""
    product, factors = family.product, links_in(family.product.factors)
    count, places = len(factors), range(len(factors) + bool(product.field))
    inner = count - (family.is_closed and count > len(family.path))  # The link that closes a staple comes apart.
    subsets = [chosen for size in places[1:] for chosen in itertools.combinations(places, size + 1)]
    if count > _SHORT:  # A routine that walks along a path treats its forward steps alike, and its backward ones.
        subsets = [
            tuple(k for k in range(start, inner) if factors[k].form in forms)
            for start in (0, 1)
            for forms in ((0,), (ADJOINT,), (0, ADJOINT))
        ]
    for chosen in subsets:
        yield from (
            _moved(product, chosen, move)
            for move in _moves(family, _others(family) if len(chosen) == count else _own(family))
        )
        for form in _FORMS:
            changed = (one._replace(form=one.form ^ form * (k in chosen)) for k, one in enumerate(factors))
            yield product._replace(factors=tuple(changed), conjugated=count in chosen and form != TRANSPOSED)
        for p in _own(family):
            yield product._replace(
                factors=tuple(f._replace(direction=p) if k in chosen else f for k, f in enumerate(factors))
            )
    for start, stop in itertools.combinations(range(count + 1), 2):
        run = factors[start:stop]
        yield _with(product, start, stop, [])
        if count <= _SHORT or start == 0:
            yield from (
                _with(product, start, stop, other)
                for other in (run * 2, run[::-1], *(run[k:] + run[:k] for k in range(1, len(run))))
            )
            yield from (
                _with(product, start, stop, [f._replace(form=f.form ^ form) for f in run[::-1]]) for form in _FORMS
            )
    for k, other, form in itertools.product(range(count), factors, (0, ADJOINT)) if count <= _SHORT else ():
        yield _with(product, k, k + 1, [other._replace(form=form)])
    for old, new in itertools.product(_own(family), _others(family)):
        turned = _with(
            product, 0, inner, (f._replace(direction=new) if f.direction == old else f for f in factors[:inner])
        )
        yield from (turned, _moved(_moved(turned, places, _stepping(old, (new,))), places, _stepping(-old, (-new,))))


def _each(
    make: Callable[[Family, Fields], Iterator[Product]], families: Iterable[Family], fields: Fields
) -> list[Slip]:
    return [{family: product} for family in families for product in dict.fromkeys(make(family, fields))]


def _of_long_paths(families: Sequence[Family], fields: Fields, best: Best) -> list[Slip]:
    """Try all slips on the path that seems most wrong, and make the best of them in the other paths too."""
    if not families:
        return []
    first = families[best([{family: family.product._replace(factors=())} for family in families])[0]]
    each = {f: [*_of_one_factor(f, fields), *_of_several_factors(f, fields)] for f in families}
    distinct = list({product: k for k, product in reversed(list(enumerate(each[first])))}.values())[::-1]
    ranked = [distinct[k] for k in best([{first: each[first][k]} for k in distinct])[: 3 * _BEST]]
    return [{family: own[k]} for k in ranked for family, own in each.items() if len(own) == len(each[first])]


def _of_tables(families: Sequence[Family], fields: Fields, best: Best) -> list[Slip]:
    """A wrong table moves all terms. Its steps do not commute, so each order of them is tried."""

    def through(family: Family, table: str, order: int) -> Product:
        def walk(one: Factor, k: int) -> Path:
            if order == 0 and k < len(family.path) <= len(family.product.factors):
                return family.path[: k + bool(one.form)]
            return tuple(step for step in dict.fromkeys(family.path) for _ in range(one.offset.count(step)))[
                :: order or 1
            ]

        factors = (
            one._replace(offset=walk(one, k), table=table) for k, one in enumerate(links_in(family.product.factors))
        )
        return family.product._replace(factors=tuple(factors), table=table)

    moving = [f for f in families if f.product.offset or any(one.offset for one in links_in(f.product.factors))]
    tables = list(neighbour_tables(fields.extents))[1:] if moving and np.prod(fields.extents) <= _MOST_SITES else []
    ranked = best([{family: through(family, table, 1) for family in moving[:2]} for table in tables]) if tables else []
    slips = [{f: through(f, tables[k], order) for f in moving} for k in ranked[:_BEST] for order in (1, -1, 0)]
    return slips + [
        {family: product} for slip in slips for family, product in slip.items() if len(family.path) <= _LONG
    ]


def _bracketed(factors: Chain, slip: str) -> Iterator[Chain]:
    """Yield each way to multiply the factors in which some of the products have the slip."""
    if len(factors) == 1:
        yield factors
    for k in range(1, len(factors)):
        for left, right in itertools.product(_bracketed(factors[:k], slip), _bracketed(factors[k:], slip)):
            yield from (left + right, (Bracket(left, right, slip),))
            yield from [(Bracket(left, right, slip, True),)] * (len(factors) == 2)


def _in_routine(family: Family, slip: str, *routines: tuple[int, int]) -> Product:
    """Multiply from the left, with the slip in the routine for a·b, a·b† or a†·b."""
    first, *rest = links_in(family.product.factors)
    chain: Chain = (first,)
    for one in rest:
        forms = (first.form * (chain == (first,) and not one.form), one.form)
        chain = (Bracket(chain, (one,), slip),) if forms in routines else (*chain, one)
    return family.product._replace(factors=chain)


def _of_products(families: Sequence[Family], best: Best) -> list[Slip]:
    long = [family for family in families if len(family.product.factors) > 1]
    routines = [(slip, adjoints) for slip in PRODUCT_SLIPS for adjoints in ((0, 0), (0, ADJOINT), (ADJOINT, 0))]
    ranked = (
        [
            routines[k]
            for k in best(
                [{f: _in_routine(f, *one) for f in long[:_SHORT] if len(f.path) <= _SHORT} for one in routines]
            )[:_BEST]
        ]
        if long
        else []
    )
    slips = [{family: _in_routine(family, *one) for family in long} for one in ranked]
    slips += [{family: _in_routine(family, *one, (ADJOINT, 0)) for family in long} for one in ranked[:1]]
    slips += [{f: product} for slip in slips for f, product in slip.items() if len(f.product.factors) <= _LONG]
    slips += [{family: _in_routine(family, *one) for family in long[:2]} for one in ranked]
    for (slip, _), family in itertools.product(ranked, (f for f in long if len(f.product.factors) <= _SHORT)):
        slips += [
            {family: family.product._replace(factors=chain)} for chain in _bracketed(family.product.factors, slip)
        ]
    return slips


def of_elements(families: Sequence[Family]) -> list[Slip]:
    """Any element of a hop's link, or of the sum of the loops, may go into any place."""
    elements = list(itertools.product(range(3), repeat=4))
    closed = [family for family in families if family.is_closed]
    slips = [
        {f: f.product._replace(element=e, conjugated=conj) for f in closed}
        for e in elements
        for conj in (False, True)
        if closed and not (conj and closed[0].product.field)
    ]
    single = [family for family in families if len(family.product.factors) <= 1]
    return slips + [
        {f: f.product._replace(element=e)} for f in single for e in elements if f.product.factors or e[2:] == (0, 0)
    ]


def _substituted(chain: Chain, change: Callable[[Factor], Chain]) -> Chain:
    def parts(one: Factor | Bracket) -> Chain:
        if isinstance(one, Factor):
            return change(one)
        return (one._replace(left=_substituted(one.left, change), right=_substituted(one.right, change)),)

    return tuple(new for one in chain for new in parts(one))


def _nested(path: Path, staples: Mapping[int, Chain], middle: Factor) -> Chain:
    """Build staples within staples with one routine, which has a chain for the upper and the lower staple."""
    if len(path) == 1:
        return (middle,)
    side, inner = abs(path[0]), _nested(path[1:-1], staples, middle)

    def placed(one: Factor) -> Chain:
        offset = tuple(step // NU * side if abs(step) == NU else step for step in one.offset)
        if one.direction != MU:
            return (one._replace(direction=side if one.direction == NU else one.direction, offset=offset),)
        moved = _substituted(
            inner, lambda f: (f._replace(offset=(*offset, *f.offset), form=f.form ^ one.form, table=one.table),)
        )
        return moved[:: -1 if one.form & TRANSPOSED else 1]

    return _substituted(staples[path[0] // side], placed)


def _through_nesting(slips: Iterable[Slip], families: Sequence[Family]) -> list[Slip]:
    nested = [
        f
        for f in families
        if len(f.path) > 1 and not f.is_closed and f.path == (*(out := f.path[: len(f.path) // 2]), MU, *backwards(out))
    ]
    plain = {f.path[0] // NU: f for f in nested if len(f.path) == 3}
    found = []
    for slip in slips if len(plain) == 2 < len(nested) else ():
        staples = {sign: slip.get(family, family.product).factors for sign, family in plain.items()}
        middle = Factor(links_in(nested[0].product.factors)[0].source, MU)
        if slip.keys() <= set(plain.values()):
            found.append({f: Product(_nested(f.path, staples, middle)) for f in nested})
    return found


def rounds(families: Sequence[Family], fields: Fields, best: Best, *, in_cells: bool = False) -> Iterator[list[Slip]]:
    """Yield ever less likely slips. A small cell has no use for the lattice's tables."""
    short, long = (
        [f for f in families if low < len(f.product.factors) <= high] for low, high in ((-1, _SHORT), (_SHORT, _LONG))
    )
    makers: list[Callable[[], list[Slip]]] = [
        lambda: _each(_of_one_factor, short, fields),
        lambda: [] if in_cells else _of_tables(families, fields, best),
        lambda: _of_products(families, best),
        lambda: _each(_of_several_factors, short, fields),
        lambda: _of_long_paths(long, fields, best),
    ]
    for make in makers:
        slips = [slip for slip in make() if any(product != family.product for family, product in slip.items())]
        if any(len(family.path) > _LONG for family in families) and slips:
            slips += _through_nesting([slips[k] for k in best(slips)[: 3 * _BEST]], families)
        for slip in list(slips) if fields.partner else ():
            if all(p.field and (p.offset != f.product.offset or p.table) for f, p in slip.items()):
                slips.append({family: product._replace(field=fields.partner) for family, product in slip.items()})
        for follow, slip in itertools.product(("links", "field") * fields.has_phases, list(slips)):
            if all(f.path and not f.is_closed and (p.field or follow == "links") for f, p in slip.items()):
                slips.append({family: product._replace(phases_follow=follow) for family, product in slip.items()})
        yield from [slips] * bool(slips)
