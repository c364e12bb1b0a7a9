"""Copies between lattices. `parity` is the destination's, and an odd sum of offsets reads the source's other one."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, TypeVar

import numpy as np

from refqcd_backends import Array, namespace

from ... import lattice
from ...parameters import Flag, Parity, Site, one_of
from ..entry import CATALOGUE, Call, Entry, Identity, Params, combinations, entry
from ..inputs import FIELD, LINKS, SPINOR, SPINOR5, STAGGERED, Field, InputKind

_F = TypeVar("_F", bound=Callable[..., Any])

_KINDS = {
    "any": FIELD,
    "spinor": SPINOR,
    "colour_spin": InputKind("spinor in colour-spin order", (), (3, 4)),
    "staggered": STAGGERED,
    "spinor5": SPINOR5,
    "links": LINKS,
}
FieldKind = Annotated[str, one_of(*_KINDS)]

_ORIGIN = (0, 0, 0, 0)
_EXAMPLE = {"extents": (4, 2, 6, 4), "offset": (1, 2, 3, 2)}
_FIELDS = combinations(field=list(_KINDS)[1:], parity=[1, None])
_VARIANTS = [
    *_FIELDS,
    *combinations(field=["staggered"], offset=[(1, 1, 3, 2), (2, 1, 0, 4), (2, 1, 1, 0)], parity=[0, 1]),
    *combinations(field=["spinor5"], five_dimensional=[True], offset=[(1, 1, 3, 2), (2, 0, 4, 4)], parity=[0, 1]),
    {"extents": (5, 1, 7, 3)},
]


class _Copy(Entry):
    """A kernel that takes any field. Its parameter `field` can name one kind, which seeded inputs then have."""

    def inputs_for(self, params: Params) -> dict[str, InputKind]:
        return dict.fromkeys(self.inputs, _KINDS[params["field"]])


def _copy(**details: Any) -> Callable[[_F], _F]:
    def register(function: _F) -> _F:
        entry("offset", accuracy="exact", execution="movement", **details)(function)
        CATALOGUE[function.__name__] = _Copy(**vars(CATALOGUE[function.__name__]))
        return function

    return register


def _half(field: Array, parity: int | None, five_dimensional: bool) -> Array:
    return field if parity is None else lattice.take_parity(field, parity, five_dimensional=five_dimensional)


def _whole(half: Array, parity: int | None, five_dimensional: bool) -> Array:
    return half if parity is None else lattice.embed_parity(half, parity, five_dimensional=five_dimensional)


def _source_parity(parity: int | None, offset: tuple[int, ...]) -> int | None:
    return None if parity is None else (parity + sum(offset)) % 2


def _translation(call: Call) -> tuple[Any, ...]:
    """Extracting at an offset is moving the field back by it, and extracting at the origin."""
    moved = np.roll(call.inputs[0], np.negative(call.params["offset"]), axis=(-3, -4, -5, -6))
    return call.run()["out"], call.run([moved], offset=_ORIGIN)["out"]


def _round_trip(call: Call) -> tuple[Any, ...]:
    """Extracting what was inserted gives it back."""
    params = {name: call.params[name] for name in CATALOGUE["extract_block"].parameters}
    params["parity"] = _source_parity(params["parity"], params["offset"])
    extract = replace(call, entry=CATALOGUE["extract_block"], params=params)
    return extract.run([call.run()["out"]])["out"], extract.run(call.inputs[1:], offset=_ORIGIN)["out"]


def _joins_again(call: Call) -> tuple[Any, ...]:
    """Joining the blocks gives the field back."""
    half = call.params["parity"], call.params["five_dimensional"]
    return call.run()["joined"], _whole(_half(call.inputs[0], *half), *half)


@_copy(example=_EXAMPLE, variants=_VARIANTS, identities=[Identity("translation", _translation)])
def extract_block(
    big: Field,
    *,
    extents: Site,
    offset: Site,
    parity: Parity = None,
    five_dimensional: Flag = False,
    field: FieldKind = "any",
) -> Array:
    """out(x) = big(x + offset) on a lattice of `extents`."""
    source = _half(big, _source_parity(parity, offset), five_dimensional)
    block = lattice.extract_block(source, extents, offset, parity=parity, five_dimensional=five_dimensional)
    return _whole(block, parity, five_dimensional)


@_copy(
    example=_EXAMPLE,
    variants=[*_VARIANTS, *combinations(zero_destination=[True], parity=[0, None])],
    identities=[Identity("round trip", _round_trip)],
)
def insert_block(
    big: Field,
    source: Field,
    *,
    extents: Site,
    offset: Site,
    parity: Parity = None,
    five_dimensional: Flag = False,
    zero_destination: Flag = False,
    field: FieldKind = "any",
) -> Array:
    """out(x + offset) = source(x) for x within `extents`. Elsewhere out is big, or 0 with `zero_destination`."""
    small = _half(lattice.extract_block(source, extents, _ORIGIN), _source_parity(parity, offset), five_dimensional)
    destination = _half(big, parity, five_dimensional)
    if zero_destination:
        destination = namespace(destination).zeros_like(destination)
    filled = lattice.insert_block(destination, small, offset, parity=parity, five_dimensional=five_dimensional)
    return _whole(filled, parity, five_dimensional)


@_copy(
    example={"grid": (1, 2, 1, 2)},
    variants=[
        *_FIELDS,
        {"grid": (2, 1, 2, 1)},
        {"grid": (3, 1, 1, 2), "parity": 0, "field": "spinor5", "five_dimensional": True},
    ],
    identities=[Identity("joins again", _joins_again)],
)
def split_field(
    big: Field, *, grid: Site, parity: Parity = None, five_dimensional: Flag = False, field: FieldKind = "any"
) -> dict[str, Array]:
    """block<n>(x) = big(x + origin of block n) on a `grid` whose x runs fastest, and the blocks joined again."""
    blocks = lattice.split_field(_half(big, parity, five_dimensional), grid, parity=parity)
    outputs = {f"block{n}": block for n, block in enumerate(blocks)} | {"joined": lattice.join_field(blocks, grid)}
    return {name: _whole(half, parity, five_dimensional) for name, half in outputs.items()}
