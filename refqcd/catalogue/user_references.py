"""Calling a user's own reference: on arrays of its own, and held to the outputs that it declares."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from refqcd_backends import FieldError, to_numpy

from ..lattice.kinds import ANY_FIELD, DENSITY, NUMBERS, ArrayKind, Shape
from .groups import group_of


def held_to_declarations(
    function: Callable[..., Any], name: str, takes: Sequence[ArrayKind], gives: Mapping[str, ArrayKind]
) -> Callable[..., dict[str, Any]]:
    """Wrap a reference that takes NumPy arrays, so that it can be the function of an entry."""

    def reference(*fields: Any, **params: Any) -> dict[str, Any]:
        inputs = [np.array(to_numpy(field), np.complex128, order="C") for field in fields]
        shapes = {kind: field.shape for kind, field in zip(takes, inputs, strict=False)}
        returned = function(*inputs, **params)
        if not isinstance(returned, Mapping):
            several = len(gives) > 1 and isinstance(returned, tuple | list)
            returned = dict(zip(gives, returned if several else [returned], strict=False))
        if set(returned) != set(gives) or any(value is None for value in returned.values()):
            raise FieldError(f"the reference {name} must return {', '.join(gives)}")
        return {key: _as_declared(f"the output {key} of {name}", returned[key], gives[key], shapes) for key in gives}

    return reference


def _as_declared(what: str, value: Any, kind: ArrayKind, shapes: Mapping[ArrayKind, Shape]) -> Any:
    is_several = isinstance(value, tuple) and kind == NUMBERS
    parts = [to_numpy(part) for part in (value if is_several else [value])]
    if any(part.dtype.kind in "fc" and np.finfo(part.dtype).bits < 64 for part in parts):
        raise FieldError(f"{what} is not in double precision, as that of a reference must be")
    if kind == NUMBERS:
        parts = [part.astype(np.result_type(part, float)) for part in parts]
    if not kind.is_field:
        return tuple(parts) if is_several else parts[0]
    (field,) = parts
    if field.shape != (shape := _declared_shape(kind, shapes, field.shape)):
        raise FieldError(f"{what} is declared as {kind.name}, with the native shape {shape}, but it is {field.shape}")
    return field if kind == DENSITY else field.astype(np.complex128, copy=False)


def _declared_shape(kind: ArrayKind, inputs: Mapping[ArrayKind, Shape], own: Shape) -> Shape:
    """An output lies on the lattice of the inputs. If none of them has slices, it may have any Ls."""
    lattice = next(iter(inputs.values()))[-6:-2]
    if kind in inputs or kind in (ANY_FIELD, DENSITY):
        return lattice if kind == DENSITY else inputs.get(kind, own)
    return kind.shape(lattice[::-1], own[0] if own else 1, group_of(inputs, list(inputs.values()), {}))
