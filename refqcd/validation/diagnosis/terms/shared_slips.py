"""The wrong terms that a slip in a shared routine makes of all right ones, and the order in which slips are tried."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from ....gauge.paths import MU, NU, Path, backwards
from .products import ADJOINT, TRANSPOSED, Bracket, Chain, Factor, Family, Fields, Product, Slip, links_in
from .routines import PRODUCT_SLIPS, neighbour_tables
from .slips import SHORT, of_one_factor, of_several_factors

Best: TypeAlias = Callable[[Sequence[Slip]], Sequence[int]]
"""Ranks slips by how much of the difference each explains alone."""
_LONG = 6
"""Longer paths are staples within staples, which take their slips from the plain ones."""
_BEST = 3
_MOST_SITES = 20_000
"""On a larger lattice the wrong tables would take too much memory."""
_ROUTINES = ((0, 0), (0, ADJOINT), (ADJOINT, 0))
"""Codes have a routine each for a·b, a·b† and a†·b."""


def _singly(slips: Iterable[Slip]) -> list[Slip]:
    return [{f: product} for slip in slips for f, product in slip.items() if len(f.product.factors) <= _LONG]


def _through(family: Family, table: str, order: int) -> Product:
    """Take the steps to each link in the order of the path (1), against it (−1), or by walking along it (0)."""
    factors = []
    for k, one in enumerate(links_in(family.product.factors)):
        steps = tuple(step for step in dict.fromkeys(family.path) for _ in range(one.offset.count(step)))
        is_walked = order == 0 and k < len(family.path) <= len(family.product.factors)
        factors.append(
            one._replace(offset=family.path[: k + bool(one.form)] if is_walked else steps[:: order or 1], table=table)
        )
    return family.product._replace(factors=tuple(factors), table=table)


def _of_tables(families: Sequence[Family], fields: Fields, best: Best) -> list[Slip]:
    """A wrong table moves all terms. Its steps do not commute, so each order of them is tried."""
    moving = [f for f in families if f.product.offset or any(one.offset for one in links_in(f.product.factors))]
    if not moving or np.prod(fields.extents) > _MOST_SITES:
        return []
    tables = list(neighbour_tables(fields.extents))[1:]
    ranked = best([{family: _through(family, table, 1) for family in moving[:2]} for table in tables])[:_BEST]
    slips = [{family: _through(family, tables[k], order) for family in moving} for k in ranked for order in (1, -1, 0)]
    return slips + _singly(slips)


def _bracketed(factors: Chain, slip: str) -> Iterator[Chain]:
    """Yield each way to multiply the factors in which some of the products have the slip."""
    if len(factors) == 1:
        yield factors
    for k in range(1, len(factors)):
        for left, right in itertools.product(_bracketed(factors[:k], slip), _bracketed(factors[k:], slip)):
            yield from (left + right, (Bracket(left, right, slip),))
            yield from [(Bracket(left, right, slip, True),)] * (len(factors) == 2)


def _in_routine(family: Family, slip: str, *routines: tuple[int, int]) -> Product:
    """Multiply from the left, with the slip in some of the `_ROUTINES`."""
    first, *rest = links_in(family.product.factors)
    chain: Chain = (first,)
    for one in rest:
        forms = (first.form * (chain == (first,) and not one.form), one.form)
        chain = (Bracket(chain, (one,), slip),) if forms in routines else (*chain, one)
    return family.product._replace(factors=chain)


def _of_products(families: Sequence[Family], best: Best) -> list[Slip]:
    long = [family for family in families if len(family.product.factors) > 1]
    short = [family for family in long if len(family.product.factors) <= SHORT]
    if not short:
        return []
    options = list(itertools.product(PRODUCT_SLIPS, _ROUTINES))
    ranked = [options[k] for k in best([{f: _in_routine(f, *one) for f in short[:4]} for one in options])[:_BEST]]
    slips = [{family: _in_routine(family, *one) for family in long} for one in ranked]
    # Some codes have no routine for a†·b, and take the adjoint first.
    slips.append({family: _in_routine(family, *ranked[0], (ADJOINT, 0)) for family in long})
    slips += _singly(slips) + [{family: slip[family] for family in short[:2]} for slip in slips]
    for (slip, _), family in itertools.product(ranked[:2], short):
        slips += [
            {family: family.product._replace(factors=chain)} for chain in _bracketed(family.product.factors, slip)
        ]
    return slips


def of_elements(families: Sequence[Family]) -> list[Slip]:
    """Any element of a hop's link, or of the sum of the loops, may go into any place."""
    elements, slips = list(itertools.product(range(3), repeat=4)), []
    if closed := [family for family in families if family.is_closed]:
        for element, conjugated in itertools.product(elements, (False,) if closed[0].product.field else (False, True)):
            slips.append({f: f.product._replace(element=element, conjugated=conjugated) for f in closed})
    for family in (family for family in families if len(family.product.factors) <= 1):
        slips += [
            {family: family.product._replace(element=e)} for e in elements if family.product.factors or e[2:] == (0, 0)
        ]
    return slips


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


def _through_nesting(slips: Sequence[Slip], families: Sequence[Family], best: Best) -> list[Slip]:
    """Put the best slips of the plain staples into all staples within staples."""
    ways_out = {family: family.path[: len(family.path) // 2] for family in families if not family.is_closed}
    nested = [family for family, out in ways_out.items() if out and family.path == (*out, MU, *backwards(out))]
    plain = {family.path[0] // NU: family for family in nested if len(family.path) == 3}
    slips = [slip for slip in slips if slip.keys() <= set(plain.values()) and len(plain) == 2 < len(nested)]
    found = []
    for k in best(slips)[: 2 * _BEST] if slips else ():
        staples = {sign: slips[k].get(family, family.product).factors for sign, family in plain.items()}
        middle = Factor(links_in(nested[0].product.factors)[0].source, MU)
        found.append({family: Product(_nested(family.path, staples, middle)) for family in nested})
    return found


def _of_long_paths(families: Sequence[Family], fields: Fields, best: Best) -> list[Slip]:
    """Try all slips on the path that seems most wrong, and make the best of them in the other paths too."""
    if not families:
        return []
    first = families[best([{family: family.product._replace(factors=())} for family in families])[0]]
    each = {family: [*of_one_factor(family, fields), *of_several_factors(family)] for family in families}
    distinct = list(dict.fromkeys(each[first]))
    chosen = [distinct[k] for k in best([{first: product} for product in distinct])[: 3 * _BEST]]
    ranked = [k for product in chosen for k, own in enumerate(each[first]) if own == product]
    return [{family: own[k]} for k in ranked for family, own in each.items() if len(own) == len(each[first])]


def _with_indices(slip: Slip, fields: Fields) -> Iterator[Slip]:
    """A wrong index takes the phases along with the links or the field, and in half a field finds another site."""
    ways = [slip]
    if fields.partner and all(p.field and (p.offset != f.product.offset or p.table) for f, p in slip.items()):
        ways.append({family: product._replace(field=fields.partner) for family, product in slip.items()})
    yield from ways
    for follow, way in itertools.product(("links", "field") if fields.has_phases else (), ways):
        if all(f.path and not f.is_closed and (f.product.field or follow == "links") for f in way):
            yield {family: product._replace(phases_follow=follow) for family, product in way.items()}


def rounds(families: Sequence[Family], fields: Fields, best: Best, *, in_cells: bool = False) -> Iterator[list[Slip]]:
    """Yield ever less likely slips. A small cell has no use for the lattice's tables."""
    short = [family for family in families if len(family.product.factors) <= SHORT]
    long = [family for family in families if SHORT < len(family.product.factors) <= _LONG]
    makers: list[Callable[[], list[Slip]]] = [
        lambda: [{family: product} for family in short for product in dict.fromkeys(of_one_factor(family, fields))],
        lambda: [] if in_cells else _of_tables(families, fields, best),
        lambda: _of_products(families, best),
        lambda: [{family: product} for family in short for product in dict.fromkeys(of_several_factors(family))],
        lambda: _of_long_paths(long, fields, best),
    ]
    for make in makers:
        changed = ({f: product for f, product in slip.items() if product != f.product} for slip in make())
        if slips := list(filter(None, changed)):
            slips += _through_nesting(slips, families, best)
            yield [way for slip in slips for way in _with_indices(slip, fields)]
