"""The loops that run a program on one lattice, and where in memory each access then lies."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..arguments import ArraySpec
from ..context import Block
from ..memory import Lanes, fast_order, fast_strides
from ..tracing.axes import Axis, Index, LatticeAxis, SumAxis, loops_of
from ..tracing.nodes import Access, HalfStep, Offset
from ..tracing.program import Program

_LONGEST_MERGED_LANE_LOOP = 4096


class AddressTerm(NamedTuple):
    """The part (counter + offset)·stride of an address."""

    loop: Axis
    stride: int
    offset: Offset


class AddressBase(NamedTuple):
    """The part of an address that changes from one iteration to the next. It counts elements."""

    operand: int
    terms: tuple[AddressTerm, ...]
    lookups: tuple[tuple[Index, int], ...]


class Digit(NamedTuple):
    """One digit of the iteration number. It adds digit·weight to the counter of its loop."""

    loop: Axis
    size: int
    weight: int


class LoopNest:
    """A program's loops in the order of memory, outermost first. The last is spread over the lanes."""

    def __init__(
        self,
        program: Program,
        lattice: Sequence[int],
        strides: Mapping[int, tuple[int, ...]],
        lanes: Mapping[int, Lanes],
        block: Block,
    ) -> None:
        self.program, self.lattice = program, tuple(lattice)
        self.strides = dict(strides) | {
            f.operand: fast_strides(f.shape_on(lattice), lanes[f.operand]) for f in program.fields
        }
        self.dtypes = {n: spec.dtype for n, spec in enumerate(program.specs) if isinstance(spec, ArraySpec)}
        self.dtypes |= {field.operand: field.dtype for field in program.fields}
        self.periodic = {axis: depth == 0 for axis, depth in zip(program.lattice, block.halo, strict=True)}
        self.accesses = [*(store.access for f in program.fields for store in f.stores), *program.loads]
        offsets = [offset for load in program.loads for offset in load.offsets]
        # Parities count from the first one used, so that even and odd share their compiled code.
        self.first_parity = next((o.parity for o in offsets if isinstance(o, HalfStep)), None)
        self.row_parity = (block.row_parity + (self.first_parity or 0)) % 2
        self._tabulated = {loop.root for access in self.accesses for loop in loops_of(*access.entries, *access.offsets)}
        extents = dict(zip(program.lattice, lattice, strict=True)) | {a: a.extent for a in program.loops}
        self.extents = {loop: extents[loop] for loop in self._ordered_loops(lanes)}
        self.lanes = list(self.extents)[-1]
        self.coefficient_orders = {
            operand: self._lay_out_coefficient(operand, spec.shape)
            for operand, spec in enumerate(program.specs)
            if isinstance(spec, ArraySpec) and not spec.is_field
        }
        self._merge_loops()

    @property
    def iterations(self) -> int:
        return math.prod(self.extents.values())

    @property
    def is_stencil(self) -> bool:
        return bool(self.program.reach)

    @property
    def written_bytes(self) -> int:
        return sum(math.prod(field.shape_on(self.lattice)) * field.dtype.itemsize for field in self.program.fields)

    @property
    def private_bytes(self) -> int:
        """The size of the results, and of what one iteration alone reads."""
        read = {located for located in map(self.locate, self.program.loads) if self.is_private(located[0])}
        return self.written_bytes + self.iterations * sum(self.dtypes[base.operand].itemsize for base, _ in read)

    def is_private(self, base: AddressBase, but_for: Axis | None = None) -> bool:
        """Say whether each iteration has elements of its own here, which no neighbour reads.

        Those that differ only in the loop `but_for` count as one.
        """
        loops = {but_for, *(term.loop for term in base.terms)}
        shared = any(loop not in loops for loop, extent in self.extents.items() if extent > 1)
        return not shared and base.operand not in self.program.reach

    def locate(self, access: Access) -> tuple[AddressBase, int]:
        """Split the address of an element into a base and a constant."""
        offsets = dict(zip(self.program.lattice, access.offsets, strict=False))
        terms, lookups, constant = [], [], 0
        for entry, stride in zip(access.entries, self.strides[access.operand], strict=True):
            if isinstance(entry, int):
                constant += entry * stride
            elif isinstance(entry, Index):
                lookups.append((entry, stride))
            elif entry.root in self.extents:
                terms.append(AddressTerm(entry.root, stride, self._within_two_periods(entry, offsets.get(entry, 0))))
        return AddressBase(access.operand, tuple(terms), tuple(lookups)), constant

    def _within_two_periods(self, axis: Axis, offset: Offset) -> Offset:
        """Drop whole turns around the lattice from a long shift, since each would cost code."""
        if offset == 0 or not self.periodic[axis]:
            return offset
        period = 2 * self.lattice[self.program.lattice.index(axis)]
        if isinstance(offset, HalfStep):
            return offset._replace(steps=int(math.fmod(offset.steps, period)))
        if isinstance(offset, Index):
            return Index(offset.loops, tuple(int(math.fmod(steps, period)) for steps in offset.values))
        return int(math.fmod(offset, period))

    def digits(self, tiles: Sequence[tuple[Axis, int]] = ()) -> list[Digit]:
        """Order the iterations, fastest digit first: the tiles, and then what is left of each loop.

        A tile shrinks to the largest size that divides what is left of its loop.
        """
        done = dict.fromkeys(self.extents, 1)
        digits = []
        for loop, wanted in [*tiles, *reversed(self.extents.items())]:
            left = self.extents[loop] // done[loop]
            size = left if wanted >= left else next(n for n in range(wanted, 0, -1) if left % n == 0)
            digits.append(Digit(loop, size, done[loop]))
            done[loop] *= size
        return digits

    def _ordered_loops(self, operand_lanes: Mapping[int, Lanes]) -> list[Axis]:
        def shape_of(access: Access) -> tuple[int, ...]:
            stored = [field for field in self.program.fields if field.operand == access.operand]
            spec = stored[0] if stored else self.program.specs[access.operand]
            return (*spec.shape[:-2], *self.lattice, *spec.shape[-2:])  # type: ignore[union-attr]

        x = self.program.lattice[-1]
        on_lattice = [access for access in self.accesses if access.offsets]
        if not on_lattice:  # A reduction that reads no field.
            return [*self.program.loops, *self.program.lattice]
        model = max(on_lattice, key=lambda a: sum(isinstance(entry, Axis) for entry in a.entries))
        entries = [model.entries[axis] for axis in fast_order(shape_of(model), operand_lanes[model.operand])]
        ordered = [entry.root for entry in entries if isinstance(entry, Axis)]
        usable = isinstance(entries[-1], Axis) and ordered[-1] not in self._tabulated
        lanes = self.program.exchange_loop or (ordered[-1] if usable else x)
        return [*(a for a in dict.fromkeys([*ordered, *self.program.loops]) if a is not lanes), lanes]

    def _lay_out_coefficient(self, operand: int, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Choose the memory order of a table of coefficients, so that lanes read neighbouring entries."""
        index = next((load.entries for load in self.program.loads if load.operand == operand), (0,) * len(shape))
        on_lanes = [isinstance(entry, Axis) and entry.root is self.lanes for entry in index]
        order = tuple(sorted(range(len(shape)), key=on_lanes.__getitem__))
        self.strides[operand] = tuple(
            math.prod(shape[later] for later in order[order.index(axis) + 1 :]) for axis in range(len(shape))
        )
        return order

    def _merge_loops(self) -> None:
        """Make one loop of neighbours that every operand runs through contiguously, to keep lanes full."""
        bases = {self.locate(access)[0] for access in self.accesses}
        pinned = {self.program.exchange_loop, *self._tabulated, *(self.program.lattice if self.is_stencil else ())}
        loops = list(self.extents)
        inner = loops.pop()
        for outer in reversed(loops):
            length = self.extents[inner]
            too_long = inner is self.lanes and length * self.extents[outer] > _LONGEST_MERGED_LANE_LOOP
            dense = all(_stride(base, outer) == _stride(base, inner) * length for base in bases)
            if dense and not too_long and not pinned & {inner, outer}:
                self.extents[inner] *= self.extents.pop(outer)
            else:
                inner = outer

    def loop_named(self, name: str) -> list[Axis]:
        """Find "t", "z", "y" or "x", the "lanes" if they are not x, or the "other" loops, fastest first."""

        def name_of(loop: Axis) -> str:
            return loop.name if isinstance(loop, LatticeAxis) else "lanes" if loop is self.lanes else "other"

        return [loop for loop in reversed(self.extents) if name_of(loop) == name]

    def extent_of(self, loop: Axis) -> int:
        return loop.extent if isinstance(loop, SumAxis) else self.extents[loop.root]


def _stride(base: AddressBase, loop: Axis) -> int:
    return sum(term.stride for term in base.terms if term.loop is loop)
