"""The wrong terms that a slip in a shared routine makes of all right ones, and the order in which slips are tried."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Protocol

import numpy as np

from ....gauge.paths import MU, NU, Path, backwards
from ..fields import Values
from .multiplying import EACH_SLIP, product_slips
from .products import (
    ADJOINT,
    FIXED_DIRECTIONS,
    TRANSPOSED,
    Bracket,
    Chain,
    Factor,
    Family,
    Fields,
    Product,
    Slip,
    links_in,
    plain_offset,
)
from .slips import SHORT, of_one_factor, of_several_factors
from .symmetries import Symmetries

_LONG = 6
"""Longer paths are staples within staples, which take their slips from the plain ones."""
_BEST = 3
MOST_SITES = 20_000
"""On a larger lattice the wrong tables would take too much memory."""
_ROUTINES = ((False, False), (False, True), (True, False))
"""Codes have a routine each for a·b, a·b† and a†·b."""
_SPLITS: tuple[Callable[[int], int], ...] = (lambda count: count - 1, lambda count: (count + 1) // 2, lambda _: 1)
"""They multiply from the left, in two halves, or from the right."""
_ORDERS: tuple[Callable[[Path], Sequence[int]], ...] = (
    lambda path: path,
    lambda path: sorted(path, key=abs),
    lambda path: path[::-1],
    lambda path: sorted(path, key=abs, reverse=True),
)
"""The steps to a link are taken as the path has them, μ first, or the other way round."""


class Ranking(Protocol):
    """Tells how much of the difference slips explain, each alone."""

    def best(self, slips: Sequence[Slip]) -> Sequence[int]:
        """Sort them, the best first."""

    def misfits_of_products(self, slip: Slip) -> Values:
        """Give a smaller number to the better of the `product_slips`, for which `EACH_SLIP` stands."""


def _singly(slips: Iterable[Slip]) -> list[Slip]:
    return [{f: product} for slip in slips for f, product in slip.items() if len(f.product.factors) <= _LONG]


def _through(family: Family, table: str, order: Callable[[Path], Sequence[int]] | None) -> Product:
    """Take the steps to each link in one of the `_ORDERS`, or else by walking along the path."""
    factors, ordered = [], dict.fromkeys((order or _ORDERS[0])(family.path))
    for k, one in enumerate(links_in(family.product.factors)):
        steps = tuple(step for step in ordered for _ in range(one.offset.count(step)))
        is_walked = order is None and k < len(family.path) <= len(family.product.factors)
        factors.append(one._replace(offset=family.path[: k + bool(one.form)] if is_walked else steps, table=table))
    return family.product._replace(factors=tuple(factors), table=table)


def through_tables(families: Sequence[Family], fields: Fields, names: Sequence[str]) -> list[Slip]:
    """A wrong table moves all terms. Its steps do not commute, so each order of them is tried."""
    moving = [f for f in families if f.product.offset or any(one.offset for one in links_in(f.product.factors))]
    slips = []
    for name, order in itertools.product(names, (*_ORDERS, None)):
        length = fields.tables[name].length
        slips.append({f: _through(f, name, order) for f in moving if length in (None, len(f.product.offset) or 1)})
    return [dict(items) for items in dict.fromkeys(tuple(slip.items()) for slip in slips if slip)]


def _of_tables(families: Sequence[Family], fields: Fields, ranking: Ranking) -> list[Slip]:
    names = list(filter(None, fields.tables)) if np.prod(fields.extents) <= MOST_SITES else []
    moving = next(iter(through_tables(families, fields, names[:1])), {})
    if not fields.measured:
        ranked = ranking.best([{f: _through(f, name, _ORDERS[0]) for f in list(moving)[:2]} for name in names])
        names = [names[k] for k in ranked[: _BEST * bool(moving)]]
    slips = through_tables(families, fields, names)
    return slips + _singly(slips)


def _of_walks(families: Sequence[Family]) -> list[Slip]:
    """A routine that walks along any path may move its position by the wrong step, or at the wrong time."""
    moves: tuple[Callable[[Path, int], Path], ...] = (
        lambda path, _: path[:1],
        lambda path, n: path[n - 1 : n],
        lambda _, n: (FIXED_DIRECTIONS[n % 4] * (1 if n % 8 < 4 else -1),),
        lambda path, n: (-path[n],),
        lambda *_: (),
    )

    def walked(family: Family, sense: int, move: Callable[[Path, int], Path] | None) -> Product:
        path, factors = family.path, links_in(family.product.factors)
        steps = [move(path, n) if move and n and step * sense > 0 else (step,) for n, step in enumerate(path)]
        for n, step in enumerate(path):
            is_moved = (step < 0) != (not move and n > 0 and step * sense > 0)
            factors[n] = factors[n]._replace(offset=plain_offset(sum(steps[: n + is_moved], ())))
        return family.product._replace(factors=tuple(factors))

    walks = [family for family in families if 2 < len(family.path) <= min(len(family.product.factors), _LONG)]
    groups = dict.fromkeys([tuple(walks), tuple(f for f in walks if len(f.product.factors) > SHORT)])
    return [{f: walked(f, *way) for f in own} for own in groups for way in itertools.product((1, -1), (*moves, None))]


def _of_indices(families: Sequence[Family], fields: Fields, ranking: Ranking, *, in_cells: bool) -> list[Slip]:
    """A small cell has no use for the lattice's tables."""
    return _of_walks(families) + ([] if in_cells else _of_tables(families, fields, ranking))


def _bracketed(factors: Chain, slip: str) -> Iterator[Chain]:
    """Yield each way to multiply the factors in which some of the products have the slip."""
    if len(factors) == 1:
        yield factors
    for k in range(1, len(factors)):
        for left, right in itertools.product(_bracketed(factors[:k], slip), _bracketed(factors[k:], slip)):
            yield from (left + right, (Bracket(left, right, slip),))
            yield from [(Bracket(left, right, slip, True),)] * (len(factors) == 2)


def _in_routine(family: Family, slip: str, routine: tuple[bool, bool], split: int, adjoint_first: bool) -> Product:
    """Multiply in the order of one of the `_SPLITS`, with the slip in one of the `_ROUTINES`.

    A code with no routine for a†·b takes the adjoint first. None has one for a†·b†, which is (b·a)†.
    """

    def multiplied(factors: Sequence[Factor], is_first: bool) -> tuple[Chain, bool]:
        if len(factors) == 1:
            return tuple(factors), factors[0].form == ADJOINT and not (is_first and adjoint_first)
        k = _SPLITS[split](len(factors))
        (left, first), (right, second) = multiplied(factors[:k], is_first), multiplied(factors[k:], False)
        both = first and second
        is_used = routine == ((False, False) if both else (first, second))
        return (Bracket(left, right, slip, both, not any(routine)),) if is_used else left + right, both

    return family.product._replace(factors=multiplied(links_in(family.product.factors), True)[0])


def _of_products(families: Sequence[Family], ranking: Ranking, *, are_summed: bool) -> list[Slip]:
    """Rank the slips in each routine, and offer the best in each order of multiplying.

    A sum gives too few numbers to rank what is nearly right, so there each order is ranked too.
    """
    long = [family for family in families if len(family.product.factors) > 1]
    short = [family for family in long if len(family.product.factors) <= SHORT]
    if not short:
        return []
    orders = list(itertools.product(range(len(_SPLITS)), (False, True)))
    ways = list(itertools.product(_ROUTINES, orders[: None if are_summed else 1]))
    sample = long if are_summed else short[:4]
    misfits = [
        ranking.misfits_of_products({f: _in_routine(f, EACH_SLIP, routine, *order) for f in sample})
        for routine, order in ways
    ]
    best = zip(*np.unravel_index(np.argsort(misfits, None, "stable")[: 4 * _BEST], np.shape(misfits)), strict=True)
    ranked = list(dict.fromkeys((product_slips()[k], ways[way][0]) for way, k in best))[: _BEST * (1 + are_summed)]
    each = [(one, order) for order in orders for one in ranked[: _BEST * 2 if are_summed or not order[0] else 1]]
    slips = [{family: _in_routine(family, *one, *order) for family in long} for one, order in each]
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


def _through_nesting(slips: Sequence[Slip], families: Sequence[Family], ranking: Ranking) -> list[Slip]:
    """Put the best slips of the plain staples into all staples within staples."""
    ways_out = {family: family.path[: len(family.path) // 2] for family in families if not family.is_closed}
    nested = [family for family, out in ways_out.items() if out and family.path == (*out, MU, *backwards(out))]
    plain = {family.path[0] // NU: family for family in nested if len(family.path) == 3}
    slips = [slip for slip in slips if slip.keys() <= set(plain.values()) and len(plain) == 2 < len(nested)]
    found = []
    for k in ranking.best(slips)[: 2 * _BEST] if slips else ():
        staples = {sign: slips[k].get(family, family.product).factors for sign, family in plain.items()}
        middle = Factor(links_in(nested[0].product.factors)[0].source, MU)
        found.append({family: Product(_nested(family.path, staples, middle)) for family in nested})
    return found


def _of_long_paths(families: Sequence[Family], fields: Fields, ranking: Ranking) -> list[Slip]:
    """Try all slips on the path that seems most wrong, and make the best of them in the other paths too."""
    if not families:
        return []
    first = families[ranking.best([{family: family.product._replace(factors=())} for family in families])[0]]
    each = {family: [*of_one_factor(family, fields), *of_several_factors(family)] for family in families}
    distinct = list(dict.fromkeys(each[first]))
    chosen = [distinct[k] for k in ranking.best([{first: product} for product in distinct])[: 3 * _BEST]]
    ranked = [k for product in chosen for k, own in enumerate(each[first]) if own == product]
    return [{family: own[k]} for k in ranked for family, own in each.items() if len(own) == len(each[first])]


def _each_of(families: Sequence[Family], fields: Fields) -> list[Slip]:
    return [{f: product} for f in families for product in (*of_one_factor(f, fields), *of_several_factors(f))]


def _with_indices(slip: Slip, fields: Fields) -> Iterator[Slip]:
    """A wrong index takes the phases along with the links or the field, and in half a field finds another site."""
    ways = [slip]
    if fields.partner and all(p.field and (p.offset != f.product.offset or p.table) for f, p in slip.items()):
        ways.append({family: product._replace(field=fields.partner) for family, product in slip.items()})
    yield from ways
    is_measured = all(p.table and fields.tables[p.table].phases is not None for p in slip.values())
    for follow, way in itertools.product(("links", "field", "table")[: (2 + is_measured) * fields.has_phases], ways):
        if all(f.path and not f.is_closed and (f.product.field or follow == "links") for f in way):
            yield {family: product._replace(phases_follow=follow) for family, product in way.items()}


def rounds(
    families: Sequence[Family], fields: Fields, ranking: Ranking, known: Symmetries, *, in_cells: bool = False
) -> Iterator[list[Slip]]:
    """Yield ever less likely slips, or only those of the measured tables."""
    short = [family for family in families if len(family.product.factors) <= SHORT]
    long = [family for family in families if SHORT < len(family.product.factors) <= _LONG]
    # Phases that are applied to a finished product do not go through its table.
    has_phases = fields.has_phases and any(family.product.field for family in families)

    def of_products() -> list[Slip]:
        """Among staples within staples, the few slips that treat all colours alike do not repay the search."""
        is_futile = known.is_right_on_uniform_fields or (
            len(long) + len(short) < len(families) and known.treats_colours_alike
        )
        return [] if fields.colours != 3 or is_futile else _of_products(families, ranking, are_summed=in_cells)

    makers: list[Callable[[], list[Slip]]] = [
        lambda: [{family: product} for family in short for product in dict.fromkeys(of_one_factor(family, fields))],
        lambda: (
            _of_indices(families, fields, ranking, in_cells=in_cells)
            if known.may_be_in_sites(has_phases=has_phases)
            else []
        ),
        of_products,
        lambda: [{family: product} for family in short for product in dict.fromkeys(of_several_factors(family))],
        lambda: _each_of(long, fields) if in_cells else _of_long_paths(long, fields, ranking),
    ]
    if fields.measured:
        makers = [lambda: _of_tables(families, fields, ranking)]
    for make in makers:
        changed = ({f: product for f, product in slip.items() if product != f.product} for slip in make())
        if slips := [dict(items) for items in dict.fromkeys(tuple(slip.items()) for slip in changed if slip)]:
            slips += _through_nesting(slips, families, ranking)
            yield [way for slip in slips for way in _with_indices(slip, fields)]
