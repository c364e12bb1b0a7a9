"""Inputs and parameters with which a faulty kernel would give the right result."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from refqcd_backends import lattice_extents

from ...catalogue.entry import Call
from ...catalogue.inputs import LINKS

_NEAR_UNIT_LINKS = 0.01
_NEAR_UNIT_BLOCK = 0.1
_DIRECTIONS = "xyzt"


def blind_spots(call: Call) -> tuple[str, ...]:
    """Say which faults this call could not show, one sentence for each reason."""
    kinds = call.entry.inputs_for(call.params)
    fields = dict(zip(kinds, call.inputs, strict=True))
    links = [fields[name] for name, kind in kinds.items() if kind.name == LINKS.name]
    found = [*_operands(fields), *_parameters(call), *_fifth_dimension(call), *itertools.chain(*map(_links, links))]
    if links or (fields and call.entry.execution == "movement"):
        found += _extents(lattice_extents(call.inputs[0]))
    return tuple(dict.fromkeys(found))


def _extents(extents: tuple[int, ...]) -> Iterator[str]:
    named = dict(zip(_DIRECTIONS, extents, strict=True))
    if short := [f"{name} = {extent}" for name, extent in named.items() if extent <= 2]:
        yield f"with the extent {', '.join(short)}, the forward and the backward neighbour are the same site"
    groups = [[name for name in named if named[name] == extent] for extent in dict.fromkeys(extents)]
    if equal := [" = ".join(group) for group in groups if len(group) > 1]:
        yield f"equal extents ({', '.join(equal)}) hide a stride or an extent taken from the wrong direction"


def _links(links: np.ndarray[Any, Any]) -> Iterator[str]:
    if np.abs(links - np.eye(3)).max() < _NEAR_UNIT_LINKS:
        yield "the links are at or near the unit matrix, which hides a link that is misplaced, transposed or conjugated"
    elif np.array_equal(links, np.broadcast_to(links[:, :1, :1, :1, :1], links.shape)):
        yield "the links are the same on every site, which hides a link read from the wrong site"
    elif not links.imag.any():
        yield "the links are real, which hides a missing conjugation"


def _operands(fields: dict[str, np.ndarray[Any, Any]]) -> Iterator[str]:
    for name, field in fields.items():
        if not field.any():
            yield f"the input {name} is zero, so the terms that hold it are not tested"
    for (first, a), (second, b) in itertools.combinations(fields.items(), 2):
        if a.any() and np.array_equal(a, b):
            yield f"the inputs {first} and {second} are identical, which hides one being read for the other"


def _parameters(call: Call) -> Iterator[str]:
    for name, parameter in call.entry.parameters.items():
        is_own_variant = any(not np.any(variant.get(name, 1)) for variant in call.entry.variants)
        if parameter.required and parameter.kind.continuous and not (np.any(call.params[name]) or is_own_variant):
            yield f"the parameter {name} is zero, so the term that it multiplies is not tested"


def _fifth_dimension(call: Call) -> Iterator[str]:
    params = call.params
    if params.get("m5") is None:
        return
    if any(field.shape[-7:-6] in ((1,), (2,)) for field in call.inputs):
        yield "with Ls of 1 or 2, the next and the previous slice are the same"
    if params.get("block") in ("hop", "numerator") or params.get("form") == "off_diagonal":
        return
    # A = (4 − m5)(b + cL) + 1 − L.
    b, c = (np.asarray(default if params.get(name) is None else params[name]) for name, default in (("b", 1), ("c", 0)))
    diagonal, hop = np.abs((4 - params["m5"]) * b + 1).min(), np.abs((4 - params["m5"]) * c - 1).max()
    if hop < _NEAR_UNIT_BLOCK * diagonal:
        yield (
            f"the fifth-dimension block is near the identity (its hop is {hop / diagonal:.2g} of its diagonal), "
            "which hides faults in its inverse; try M5 = 1.4, b = 1.3, c = 1.1"
        )
