"""Several right-hand sides: a first axis of all fermion fields, along which a kernel is applied to each alone."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from refqcd_backends import FieldError, ParameterError

from ..conventions.translation import Outputs, Shapes
from ..lattice.kinds import NUMBERS, ArrayKind, Shape
from ..parameters import whole_number

RHS = "rhs"
"""States their number among the parameters of a case."""
_MOST = 1024


def read_count(count: Any) -> int:
    """Read the number of right-hand sides. 0 stands for fields without that axis."""
    return 0 if count is None else whole_number(RHS, count, 1, _MOST)


def split_count(params: Mapping[str, Any]) -> tuple[int, dict[str, Any]]:
    """Take the number of right-hand sides out of some parameters."""
    others = {name: value for name, value in params.items() if name.strip().lower() != RHS}
    return read_count(next((value for name, value in params.items() if name not in others), None)), others


def count_in(kinds: Iterable[ArrayKind], shapes: Shapes) -> int:
    """Return the length of an axis that a fermion field has before those of its declared kind, or else 0."""
    for kind, shape in zip(kinds, shapes, strict=False):
        if kind.is_fermion and kind.leading is not None and len(shape) == len(kind.leading) + 7:
            return shape[0]
    return 0


def has_several(kind: ArrayKind) -> bool:
    """Say whether an input of this declared kind comes once for each right-hand side."""
    return kind.holds in ("fermions", "either") and kind.leading_axis not in ("component", "vector")


def shapes_of_one(kinds: Iterable[ArrayKind], shapes: Shapes, count: int) -> list[Shape]:
    """Return the shapes that inputs of these declared kinds have for one right-hand side."""
    own = list(map(tuple, shapes))
    for number, (kind, shape) in enumerate(zip(kinds, shapes, strict=False)):
        if count and has_several(kind):
            if len(shape) < 7 or shape[0] != count:
                raise FieldError(f"each fermion field needs a first axis of {count} right-hand sides, not {shape}")
            own[number] = tuple(shape[1:])
    return own


def check_takes_several(kernel: str, inputs: Mapping[str, ArrayKind], outputs: Mapping[str, ArrayKind]) -> None:
    """Refuse a kernel whose inputs or outputs have no place for several right-hand sides."""
    if not any(map(has_several, inputs.values())):
        for name, kind in inputs.items():
            if kind.is_fermion:
                raise ParameterError(
                    f"{kernel} takes no right-hand sides: its input {name} ({kind.name}) is a set of fermion fields "
                    "already, which it takes as a whole"
                )
        raise ParameterError(f"{kernel} does not act on a fermion field, and so it has no right-hand sides")
    for name, kind in outputs.items():
        if not has_several(kind) and kind != NUMBERS:
            raise ParameterError(
                f"{kernel} takes no right-hand sides: its output {name} ({kind.name}) has no axis for them, as only "
                "fermion fields and reduced numbers do; check one at a time"
            )


def stacked(outputs: Sequence[Outputs]) -> Outputs:
    """Join the outputs of all right-hand sides along a new first axis."""
    return {name: np.stack([one[name] for one in outputs]) for name in outputs[0]}
