"""The wrong terms that one slip makes of a right one."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

from ....gauge.paths import Path
from . import products
from .products import ADJOINT, NEXT_AND_PREVIOUS, TRANSPOSED, Factor, Family, Fields, Product, along, links_in

_Move: TypeAlias = Callable[[Path], Path]
SHORT = 4
"""Longer products have too many parts to try each."""
_FORMS = (ADJOINT, TRANSPOSED, products.CONJUGATED)


def _own(family: Family) -> list[int]:
    return list(range(1, len(family.directions[0]) + 1))


def _others(family: Family) -> list[int]:
    own = _own(family)
    return [*own, *NEXT_AND_PREVIOUS[: 2 * len(own)], *products.FIXED_DIRECTIONS]


def _signed(placeholders: Iterable[int]) -> list[int]:
    return [sign * p for p in placeholders for sign in (1, -1)]


def _moved(product: Product, places: Iterable[int], move: _Move) -> Product:
    """Move the links at some places. The place after the last link is the field's."""
    places, factors = set(places), links_in(product.factors)
    for k in places & set(range(len(factors))):
        factors[k] = factors[k]._replace(offset=products.plain_offset(move(factors[k].offset)))
    offset = products.plain_offset(move(product.offset)) if len(factors) in places else product.offset
    return product._replace(factors=tuple(factors), offset=offset)


def _stepping(step: int, instead: Path) -> _Move:
    return lambda offset: tuple(new for old in offset for new in (instead if old == step else (old,)))


def _in_place_of(offset: Path, _: Path) -> Path:
    return offset


def _ending_with(step: int, offset: Path) -> Path:
    return offset and (*offset[:-1], step)


def _moves(family: Family, others: Sequence[int]) -> Iterator[_Move]:
    """A neighbour is taken in another sense or direction, not at all, twice, or where none belongs."""
    steps = _signed(_own(family) or products.FIXED_DIRECTIONS)
    for step in steps:
        for instead in [(), (step, step), *zip(_signed(others), strict=True)]:
            yield _stepping(step, instead)
    if len(set(family.path)) < len(family.path):  # Of two equal steps, only the second may go astray.
        yield from (functools.partial(_ending_with, step) for step in _signed(others))
    for step in dict.fromkeys(steps + _signed(others)):
        yield functools.partial(operator.add, (step,))
    yield from (functools.partial(_in_place_of, offset) for offset in [(), *zip(steps, strict=True)])


def _with(product: Product, start: int, stop: int, factors: Iterable[Factor]) -> Product:
    return product._replace(factors=(*product.factors[:start], *factors, *product.factors[stop:]))


def of_one_factor(family: Family, fields: Fields) -> Iterator[Product]:
    product, factors = family.product, links_in(family.product.factors)
    others = _others(family) if len(factors) <= SHORT else _own(family)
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


def _of_subsets(family: Family) -> Iterator[Product]:
    """A wrong index or a wrong adjoint goes into several factors at once."""
    product, factors = family.product, links_in(family.product.factors)
    count, places = len(factors), range(len(factors) + bool(product.field))
    subsets = [chosen for size in places[1:] for chosen in itertools.combinations(places, size + 1)]
    if count > SHORT:  # A routine that walks along a path treats its forward steps alike, and its backward ones.
        senses = itertools.product((0, 1), ((0,), (ADJOINT,), (0, ADJOINT)))
        subsets = [
            tuple(k for k in range(start, len(family.path)) if factors[k].form in forms) for start, forms in senses
        ]
    for chosen in subsets:
        moves = _moves(family, _others(family) if len(chosen) == count else _own(family))
        yield from (_moved(product, chosen, move) for move in moves)
        for form in _FORMS:
            changed = (one._replace(form=one.form ^ form) if k in chosen else one for k, one in enumerate(factors))
            yield product._replace(factors=tuple(changed), conjugated=count in chosen and form != TRANSPOSED)
        for p in [*_own(family), *(one.direction for one in factors[:1])]:
            turned = (one._replace(direction=p) if k in chosen else one for k, one in enumerate(factors))
            yield product._replace(factors=tuple(turned))


def _of_temporaries(family: Family) -> Iterator[Product]:
    """A partial product is left out, used twice, multiplied in the wrong order or taken in another form."""
    product, factors = family.product, links_in(family.product.factors)
    for start, stop in itertools.combinations(range(len(factors) + 1), 2):
        run = factors[start:stop]
        others = [run * 2, run[::-1], *(run[k:] + run[:k] for k in range(1, len(run)))]
        others += [[one._replace(form=one.form ^ form) for one in run[::-1]] for form in _FORMS]
        yield from (
            _with(product, start, stop, other) for other in [[], *others * (len(factors) <= SHORT or not start)]
        )
    for k, other, form in itertools.product(range(len(factors)), factors * (len(factors) <= SHORT), (0, ADJOINT)):
        yield _with(product, k, k + 1, [other._replace(form=form)])


def _of_directions(family: Family) -> Iterator[Product]:
    """One direction stands for another in all links; or a walk along the path takes other steps."""
    product, path, factors = family.product, family.path, links_in(family.product.factors)
    for old, new in itertools.product(_own(family), _others(family)):
        turned = _with(
            product,
            0,
            len(path),
            (f._replace(direction=new) if f.direction == old else f for f in factors[: len(path)]),
        )
        places = range(len(factors) + 1)
        yield from (turned, _moved(_moved(turned, places, _stepping(old, (new,))), places, _stepping(-old, (-new,))))
    for step, k in itertools.product(
        _signed(_own(family) + list(NEXT_AND_PREVIOUS)), range(len(path) * (len(factors) >= len(path) > 1))
    ):
        for walk in ((*path[:k], step, *path[k + 1 :]), _stepping(path[k], (step,))(path)):
            yield _with(product, 0, len(path), along(walk, factors[0].source))


def of_several_factors(family: Family) -> Iterator[Product]:
    return itertools.chain(_of_subsets(family), _of_temporaries(family), _of_directions(family))
