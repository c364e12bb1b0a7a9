"""A field as it lies in memory: its arranged numbers in their type, with QUDA's norms and any alignment."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from refqcd_backends import FieldError

from .arrangement import Arrangement, HostArray, Shape, as_complex
from .encodings.fixed_point import FIXED16, LARGEST_INTEGER, QUDA_HALF, from_quda_half, to_integers, to_quda_half

_INTEGERS_IN_NORM = 2
_STAGGERED_REALS = 6


@dataclass(frozen=True)
class Allocation:
    """One array for each rank. It has the arrangement's axes, unless norms or alignment follow the numbers.

    Those end each section: each parity and right-hand side, as far as these are the slowest axes.
    """

    arrangement: Arrangement

    @property
    def type(self) -> str:
        return self.arrangement.layout.type_of(self.arrangement.kind)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype("int16" if self.type in (FIXED16, QUDA_HALF) else self.type)

    @property
    def is_lossy(self) -> bool:
        """Whether storing does more to a field than to round each number to a float."""
        return self.arrangement.packing is not None or self.type == QUDA_HALF

    @property
    def _has_norms(self) -> bool:
        return self.type == QUDA_HALF and self.arrangement.kind.is_fermion

    @property
    def _has_records(self) -> bool:
        """Whether each site's norm follows its own numbers, as in QUDA's staggered fields."""
        own = self.arrangement
        return self._has_norms and own.shape[-2:] == (1, 3) and own.reals_in_a_row == _STAGGERED_REALS

    @property
    def _sections(self) -> dict[str, int]:
        return dict(itertools.takewhile(lambda axis: axis[0] in ("rhs", "parity"), self.arrangement.outer_axes.items()))

    @property
    def _lengths(self) -> tuple[int, int, int]:
        """How many elements of a section are numbers, norms and alignment."""
        count = math.prod(self._sections.values())
        numbers = math.prod(self.arrangement.axes.values()) // count
        norms = _INTEGERS_IN_NORM * math.prod(self.arrangement.norms.axes.values()) // count if self._has_norms else 0
        return numbers, norms, -(numbers + norms) % (self.arrangement.layout.align // self.dtype.itemsize or 1)

    @property
    def _is_bare(self) -> bool:
        return not any(self._lengths[1:])

    @property
    def axes(self) -> dict[str, int]:
        """Name the axes of a rank's array, with their lengths."""
        return self.arrangement.axes if self._is_bare else self._sections | {"element": sum(self._lengths)}

    @property
    def content(self) -> str:
        """Say what lies along the axis `element`, if there is one."""
        _, norms, unused = self._lengths
        axes = "".join(f"[{name} {n}]" for name, n in self.arrangement.axes.items() if name not in self._sections)
        parts = [axes + ", with a float32 norm after each site's six numbers" * self._has_records]
        if norms and not self._has_records:
            parts.append(f"{norms // _INTEGERS_IN_NORM} float32 norms in the order of the sites")
        if unused:
            parts.append(f"{unused * self.dtype.itemsize} unused bytes")
        return "" if self._is_bare else ", and then ".join(parts)

    def fits(self, shape: Shape) -> bool:
        """Say whether an array of reals has the shape of `axes`, but for neighbouring axes that are merged."""
        if self._is_bare:
            return self.arrangement.fits(shape)
        return math.prod(shape) == math.prod(self.axes.values())

    def as_given(self, block: HostArray) -> HostArray:
        """Return a rank's array as users get it: complex, if it ends in real and imaginary parts of such a type."""
        return as_complex(block) if list(self.axes)[-1] == "reim" and block.itemsize > 2 else block

    def check(self, field: HostArray) -> None:
        """Refuse a field that these numbers cannot hold."""
        layout, kind, packing = self.arrangement.layout, self.arrangement.kind, self.arrangement.packing
        if packing is not None:
            packing.check(np.asarray(field, np.complex128))
        if self.type != QUDA_HALF or self._has_norms:
            return
        stored = field if packing is None else packing.pack(np.asarray(field, np.complex128))
        largest = float(np.maximum(np.abs(stored.real), np.abs(stored.imag)).max())
        name, times = ("link_max", 1) if kind.is_matrices else ("clover_max", 2)
        stated = getattr(layout, name)
        if times * largest > stated * (1 + 1 / LARGEST_INTEGER):
            raise FieldError(
                f"in {QUDA_HALF}, {name}={stated:g} holds numbers up to {stated / times:g}, "
                f"and those of this field reach {largest:.6g}; set {name} to {times * largest!r} or more"
            )

    @property
    def _unit(self) -> float:
        """What the integer 1 stands for in links or a clover term, which have no norms."""
        layout = self.arrangement.layout
        if not self.arrangement.kind.is_matrices and not layout.clover_max:
            raise FieldError(f"a clover term in {QUDA_HALF} does not hold its own scale; state it as clover_max")
        return (layout.link_max if self.arrangement.kind.is_matrices else layout.clover_max / 2) / LARGEST_INTEGER

    def write(self, field: HostArray) -> list[HostArray]:
        """Return a new array of `axes` and `dtype` for each rank. What they cannot hold is dropped; see `check`."""
        own, norms = self.arrangement, None
        if self._has_norms:
            field, site_norms = to_quda_half(field)
            norms = [block.astype(np.float32).ravel().view(np.int16) for block in own.norms.arrange_all(site_norms)]
        blocks = own.arrange_all(field)
        if self.type == QUDA_HALF and norms is None:
            blocks = [to_integers(block, 1 / self._unit) for block in blocks]
        blocks = [block.astype(self.dtype, order="C") for block in blocks]
        if self._is_bare:
            return blocks
        return [self._joined(block, None if norms is None else norms[rank]) for rank, block in enumerate(blocks)]

    def _joined(self, numbers: HostArray, norms: HostArray | None) -> HostArray:
        count = math.prod(self._sections.values())
        if norms is not None:
            rows = numbers.size // _STAGGERED_REALS if self._has_records else count
            numbers = np.concatenate([numbers.reshape(rows, -1), norms.reshape(rows, -1)], axis=1)
        return np.pad(numbers.reshape(count, -1), [(0, 0), (0, self._lengths[2])]).reshape(tuple(self.axes.values()))

    def _split(self, block: HostArray) -> tuple[HostArray, HostArray]:
        numbers, norms, _ = self._lengths
        used = block.reshape(math.prod(self._sections.values()), -1)[:, : numbers + norms]
        if self._has_records:
            used, numbers = used.reshape(-1, _STAGGERED_REALS + _INTEGERS_IN_NORM), _STAGGERED_REALS
        return used[:, :numbers], used[:, numbers:]

    def read(self, blocks: Sequence[HostArray]) -> HostArray:
        """Undo `write`, given every rank's array."""
        own = self.arrangement
        numbers, norms = (blocks, ()) if self._is_bare else zip(*map(self._split, blocks), strict=True)
        if self.type != QUDA_HALF:
            return own.restore(numbers)
        if not self._has_norms:
            return own.restore([block * self._unit for block in numbers])
        site_norms = own.norms.restore([np.ascontiguousarray(block).view(np.float32) for block in norms])
        return from_quda_half(own.restore(numbers), site_norms)

    def takes(self, reals: HostArray) -> bool:
        """Say whether an array has the right sort of number, and a shape that `fits`."""
        is_of_type = reals.dtype == np.int16 if self.type == QUDA_HALF else reals.dtype.kind == "f"
        return is_of_type and self.fits(reals.shape)
