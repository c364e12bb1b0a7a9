"""A field as it lies in memory: its arranged numbers in their type, with QUDA's norms and any alignment."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from refqcd_backends import Array, FieldError, Region, per_slab, whole_region

from .arrangement import Arrangement, HostArray, Numbers, Shape, as_complex
from .encodings.fixed_point import FIXED16, LARGEST_INTEGER, QUDA_HALF, from_quda_half, to_integers, to_quda_half

_INTEGERS_IN_NORM = 2
_STAGGERED_REALS = 6


@dataclass(frozen=True)
class _Moved:
    """Numbers that lie at other offsets than their arrangement gives them."""

    numbers: Numbers
    moved: Callable[[HostArray], HostArray]

    def __getitem__(self, offsets: HostArray) -> HostArray:
        return self.numbers[self.moved(offsets)]

    def __setitem__(self, offsets: HostArray, values: HostArray) -> None:
        self.numbers[self.moved(offsets)] = values


class _Norms(_Moved):
    """Single-precision numbers, each of which takes the place of two 16-bit integers."""

    def __getitem__(self, offsets: HostArray) -> HostArray:
        return super().__getitem__(offsets).view(np.float32)

    def __setitem__(self, offsets: HostArray, values: HostArray) -> None:
        super().__setitem__(offsets, values.astype(np.float32).view(np.int16))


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

    def check(self, field: Array) -> None:
        """Refuse a field that these numbers cannot hold. It may be lazy."""
        layout, kind = self.arrangement.layout, self.arrangement.kind
        is_scaled = self.type == QUDA_HALF and not self._has_norms
        if self.arrangement.packing is None and not is_scaled:
            return

        def largest_stored(region: Region, part: HostArray) -> float:
            part = np.asarray(part, np.complex128)
            if (packing := self.arrangement.packing_in(region)) is not None:
                packing.check(part)
            return float(np.abs(self.arrangement.packed(part, region)).max()) if is_scaled else 0.0

        largest = max(per_slab(largest_stored, field))
        if not is_scaled:
            return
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
        blocks = [np.zeros(tuple(self.axes.values()), self.dtype) for _ in range(self.arrangement.layout.rank_count)]
        self.put(field, whole_region(field.shape), [block.reshape(-1) for block in blocks])
        return blocks

    def read(self, blocks: Sequence[HostArray]) -> HostArray:
        """Undo `write`, given every rank's array."""
        return self.take(whole_region(self.arrangement.shape), [block.reshape(-1) for block in blocks], blocks[0].dtype)

    def put(self, part: HostArray, region: Region, ranks: Sequence[Numbers]) -> None:
        """Store one box of a field in the ranks' arrays."""
        own = self.arrangement
        if self._has_norms:
            part, norms = to_quda_half(part)
            own.norms.put(own.norms.packed(norms, region), region, [_Norms(r, self._norm_offsets) for r in ranks])
        reals = own.packed(part, region)
        if self.type == QUDA_HALF and not self._has_norms:
            reals = to_integers(reals, 1 / self._unit)
        own.put(reals, region, self._bare(ranks))

    def take(self, region: Region, ranks: Sequence[Numbers], dtype: np.dtype[Any]) -> HostArray:
        """Undo `put`, given arrays of this type."""
        own = self.arrangement
        reals = own.take(region, self._bare(ranks), dtype)
        if not self._has_norms:
            return own.unpacked(reals * self._unit if self.type == QUDA_HALF else reals, region)
        norms = own.norms.take(region, [_Norms(rank, self._norm_offsets) for rank in ranks], np.dtype(np.float32))
        return from_quda_half(own.unpacked(reals, region), own.norms.unpacked(norms, region))

    def _bare(self, ranks: Sequence[Numbers]) -> Sequence[Numbers]:
        return ranks if self._is_bare else [_Moved(rank, self.offsets) for rank in ranks]

    def offsets(self, arranged: HostArray) -> HostArray:
        """Turn offsets in the arrangement into those in the array, which has norms and alignment in between."""
        lengths = self._lengths
        section, offset = np.divmod(arranged, lengths[0])
        if self._has_records:
            offset += _INTEGERS_IN_NORM * (offset // _STAGGERED_REALS)
        return np.asarray(section * sum(lengths) + offset)

    def _norm_offsets(self, arranged: HostArray) -> HostArray:
        """Return the offsets `[site, 2]` of the two halves of the norms `[site, 1]`."""
        lengths, between = self._lengths, _STAGGERED_REALS * self._has_records
        section, number = np.divmod(arranged, lengths[1] // _INTEGERS_IN_NORM)
        first = (between or lengths[0]) + number * (between + _INTEGERS_IN_NORM)
        return np.asarray(section * sum(lengths) + first + np.arange(_INTEGERS_IN_NORM))

    def takes(self, reals: HostArray) -> bool:
        """Say whether an array has the right sort of number, and a shape that `fits`."""
        is_of_type = reals.dtype == np.int16 if self.type == QUDA_HALF else reals.dtype.kind == "f"
        return is_of_type and self.fits(reals.shape)
