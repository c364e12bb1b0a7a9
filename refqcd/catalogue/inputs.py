"""The kinds of field that kernels take, and seeded ones that expose faults."""

import functools
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from refqcd_backends import Array, FieldError

from ..gauge.fields import random_links
from ..lattice.fields import random_spinor


class Lattice(NamedTuple):
    """Extents (x, y, z, t) and Ls.

    The default extents all differ, which exposes mixed-up directions. All exceed 2, so that forward and backward
    neighbours differ, and x/2 is odd.
    """

    extents: tuple[int, ...] = (6, 4, 10, 8)
    ls: int = 4


@dataclass(frozen=True)
class InputKind:
    """What a kernel's input must look like. None stands for any length."""

    name: str
    leading: tuple[int | None, ...] | None
    """The axes before the lattice. None allows any."""
    internal: tuple[int | None, int | None]
    only_if: str | None = None
    """The flag that makes the kernel take this input."""

    @property
    def axes(self) -> str:
        lengths = [str(n or "s") for n in self.leading] if self.leading is not None else ["..."]
        internal = [str(n or name) for n, name in zip(self.internal, ("spin", "colour"), strict=True)]
        return f"[{', '.join([*lengths, 't, z, y, x', *internal])}]"

    def check(self, name: str, shape: tuple[int, ...]) -> None:
        """Refuse an array of another shape."""
        leading = shape[:-6] if self.leading is None else self.leading
        wanted = (*leading, None, None, None, None, *self.internal)
        if (
            len(shape) != len(wanted)
            or 0 in shape
            or any(w not in (None, n) for w, n in zip(wanted, shape, strict=True))
        ):
            raise FieldError(f"the input {name} must have the axes {self.axes}, but its shape is {shape}")


LINKS = InputKind("links", (4,), (3, 3))
SPINOR = InputKind("spinor", (), (4, 3))
SPINOR5 = InputKind("five-dimensional spinor", (None,), (4, 3))
STAGGERED = InputKind("staggered field", (), (1, 3))
FIELD = InputKind("field", None, (None, None))

Links: TypeAlias = Annotated[Array, LINKS]
Spinor: TypeAlias = Annotated[Array, SPINOR]
Spinor5: TypeAlias = Annotated[Array, SPINOR5]
Staggered: TypeAlias = Annotated[Array, STAGGERED]
Field: TypeAlias = Annotated[Array, FIELD]
Addend: TypeAlias = Annotated[Array, replace(SPINOR, only_if="xpay")]
Addend5: TypeAlias = Annotated[Array, replace(SPINOR5, only_if="xpay")]

_ROUGHNESS = 0.6


@functools.lru_cache(maxsize=32)
def seeded_input(kind: InputKind, lattice: Lattice, seed: int) -> np.ndarray[Any, Any]:
    """Draw a rough field in double precision. It is shared, and so it is read-only."""
    if kind.name == LINKS.name:
        field = random_links(lattice.extents, seed=seed, roughness=_ROUGHNESS)
    else:
        spins, colours = kind.internal
        ls = (kind.leading[0] or lattice.ls) if kind.leading else None
        field = random_spinor(lattice.extents, seed=seed, ls=ls, spins=spins or 4, colours=colours or 3)
    field.flags.writeable = False
    return np.asarray(field)
