"""Copies between lattices. `parity` is the destination's, and an odd sum of offsets reads the source's other one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from refqcd_backends import Array, namespace

from ... import lattice
from ...conventions.normalisation import Normalisation
from ...lattice.kinds import ANY_FIELD, KINDS_BY_WORD
from ...parameters import Flag, Parity, Site, one_of
from .. import glossary
from ..entry import CATALOGUE, ONE_STAGE, UNBOUNDED, Call, Identity, Params, entry
from ..inputs import AnyField, Lattice
from ..options import PARITY
from ..roles import Role

FieldKind = Annotated[str, one_of(*KINDS_BY_WORD)]

_ORIGIN = (0, 0, 0, 0)
_OPTIONS = {
    **PARITY,
    "five_dimensional": Role.PARITY_COUNTS_S(False, True),
    "field": Role.FIELD_KIND(*KINDS_BY_WORD),
}
_BLOCK = {
    "extents": Role.OPTION((4, 2, 6, 4), (5, 1, 7, 3)),
    "offset": Role.OFFSET((1, 2, 3, 2), (1, 1, 3, 2), (2, 1, 0, 4), (2, 1, 1, 0), (2, 0, 4, 4)),
    **_OPTIONS,
}
_COPY: dict[str, Any] = {
    "normalisation": Normalisation.NONE,
    "stages": ONE_STAGE,
    "reach": UNBOUNDED,
    "flips_parity": False,
    "accuracy": "exact",
    "execution": "movement",
}


def _parity_conflict(params: Params, extents: Sequence[int]) -> str:
    if params["five_dimensional"] and not KINDS_BY_WORD[params["field"]].has_slices:
        return "five_dimensional needs field=spinor5"
    return "a parity needs even extents" if params["parity"] is not None and any(n % 2 for n in extents) else ""


def _block_conflict(params: Params, big: Lattice) -> str:
    if np.any(np.add(params["offset"], params["extents"]) > big.extents):
        return f"a block of {params['extents']} at {params['offset']} does not lie within {big.extents}"
    return _parity_conflict(params, (*params["extents"], *big.extents))


def _grid_conflict(params: Params, big: Lattice) -> str:
    if min(params["grid"]) < 1 or np.any(np.mod(big.extents, params["grid"])):
        return f"the grid {params['grid']} does not divide {big.extents}"
    return _parity_conflict(params, np.floor_divide(big.extents, params["grid"]).tolist())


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


@entry(
    "offset",
    uses=[glossary.BLOCK_SITES],
    outputs={"out": ANY_FIELD},
    settings=_BLOCK,
    conflict=_block_conflict,
    identities=[Identity("translation", _translation)],
    **_COPY,
)
def extract_block(
    big: AnyField,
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


@entry(
    "offset",
    uses=[glossary.BLOCK_SITES],
    outputs={"out": ANY_FIELD},
    settings={**_BLOCK, "zero_destination": Role.OPTION(False, True)},
    conflict=_block_conflict,
    identities=[Identity("round trip", _round_trip)],
    **_COPY,
)
def insert_block(
    big: AnyField,
    source: AnyField,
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


@entry(
    "offset",
    uses=[glossary.SPLIT_BLOCKS, glossary.BLOCK_SITES],
    outputs={"block*": ANY_FIELD, "joined": ANY_FIELD},
    settings={"grid": Role.OPTION((1, 2, 1, 2), (2, 1, 2, 1), (3, 1, 1, 2)), **_OPTIONS},
    conflict=_grid_conflict,
    identities=[Identity("joins again", _joins_again)],
    **_COPY,
)
def split_field(
    big: AnyField, *, grid: Site, parity: Parity = None, five_dimensional: Flag = False, field: FieldKind = "any"
) -> dict[str, Array]:
    """block<n>(x) = big(x + origin of block n) on a `grid` whose x runs fastest, and the blocks joined again."""
    blocks = lattice.split_field(_half(big, parity, five_dimensional), grid, parity=parity)
    outputs = {f"block{n}": block for n, block in enumerate(blocks)} | {"joined": lattice.join_field(blocks, grid)}
    return {name: _whole(half, parity, five_dimensional) for name, half in outputs.items()}
