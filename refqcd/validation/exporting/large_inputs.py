"""What holds the inputs of an export, and whether the disk has room for them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from refqcd_backends import BACKENDS, Array, Backend, is_lazy, persist

from ...catalogue import Entry
from ...catalogue.inputs import Lattice
from ...catalogue.right_hand_sides import has_several
from ...catalogue.roles import Role
from ...conventions.layout import Layout
from ...lattice.kinds import ANY_FIELD, SPINOR, ArrayKind
from ..folders.capacity import bytes_of, check_disk, holder_of, scratch_need
from ..folders.cases import naming_errors
from ..folders.stored_arrays import CaseFolderError
from ..folders.stored_fields import StoredArray


def holder_of_export(sizes: Mapping[Entry, tuple[Lattice, int]], layout: Layout, out: Path) -> Backend:
    """Choose one holder for all kernels, which come with their lattices and numbers of right-hand sides.

    An export whose plain inputs alone would not fit the disk is refused here, before any is drawn.
    """
    plain = {entry: _plain_inputs(entry, *size, layout) for entry, size in sizes.items()}
    shapes = {entry: [stored.shape for stored in inputs] for entry, inputs in plain.items()}
    largest = max(sizes, key=lambda entry: bytes_of(shapes[entry]))
    holder = holder_of(list(sizes), shapes[largest])
    if holder.blocked:
        with naming_errors(f"cannot export {largest.name}"):
            size = sum(stored.size for stored in plain[largest])
        check_disk("this export", (out, size), scratch_need(out, shapes[largest]), error=CaseFolderError)
    return holder


def drawing_on(holder: Backend, backend: Backend) -> Backend:
    """Large links are exponentiated by compiled code if the backend compiles, which changes only their rounding."""
    return replace(BACKENDS["dask-fused"], chunks=holder.chunks) if holder.blocked and backend.fused else holder


def _plain_inputs(entry: Entry, lattice: Lattice, right_hand_sides: int, layout: Layout) -> list[StoredArray]:
    inputs, parity = [], 0 if entry.name_of(Role.PARITY) else None
    for name, declared in entry.inputs_for({}).items():
        kind = SPINOR if declared == ANY_FIELD else declared
        shape = kind.shape(*lattice)
        if right_hand_sides and has_several(kind):
            kind, shape = kind.with_right_hand_sides(), (right_hand_sides, *shape)
        inputs.append(
            StoredArray(
                layout, name, kind, shape, np.dtype(float if kind.is_real_in(lattice.group) else complex), parity
            )
        )
    return inputs


@dataclass(frozen=True)
class SeededInputs:
    """Lazy inputs are read several times, and by many cases, so each is drawn once and then kept."""

    holder: Backend
    layout: Layout
    seed: int
    _kept: dict[tuple[str, ArrayKind], Array] = field(default_factory=dict, init=False)

    def suited(self, drawn: Array, kind: ArrayKind) -> Array:
        """Give an input the symmetries that the layout needs."""
        if not is_lazy(drawn):
            return self.layout.suited(drawn, kind)
        if (drawn.name, kind) not in self._kept:
            (self._kept[drawn.name, kind],) = persist(self.layout.suited(drawn, kind))
        return self._kept[drawn.name, kind]
