"""Where sites lie in the user's arrays, and the places at which an offset outgrows 32 bits."""

import bisect
import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from refqcd_backends import Region

from ...conventions.allocation import Allocation
from ...conventions.arrangement import Arrangement, HostArray, Shape
from ...conventions.layout import Layout
from ...lattice.kinds import DENSITY, ArrayKind
from .windowed_kernel import WindowedKernel
from .windows import Sites, Window, clusters_of, site_numbers

POWERS = (31, 32)
"""A signed index of 32 bits ends before the first power of two, and an unsigned one before the second."""
NOT_STORED = -1
ONE_RANK = {"ranks": (1, 1, 1, 1), "halo": (0, 0, 0, 0), "site_table": None}
_UNPACKED = ("vector", "link_vector", "clover_vector", "algebra", "link_reals", "clover_packing")


@dataclass(frozen=True)
class UserArray:
    """An input or an output in the user's layout: a rank's array, or the one that would hold the whole lattice."""

    name: str
    is_output: bool
    arrangement: Arrangement
    scope: str
    """Says which of the two it is, if there are ranks."""
    counts_sites: bool = False
    """Whether the arrangement has one number for each site and slice, in place of all their reals."""

    @property
    def size(self) -> int:
        return math.prod(self.arrangement.axes.values())

    @property
    def slots(self) -> int:
        """The number of directions, slices and right-hand sides."""
        return math.prod(self.arrangement.shape[:-6])

    @property
    def units(self) -> dict[str, float]:
        """What an index may count, each with its size in the arrangement's numbers."""
        if self.counts_sites:
            return {"sites": 1}
        own = self.arrangement
        units = {"bytes": 1 / Allocation(own).dtype.itemsize, "reals": 1} | ({} if own.real else {"complex numbers": 2})
        group = own.layout.vector_of(own.kind, own.shape)
        return units | ({f"groups of {group} reals": group} if group > 2 else {})

    def last_offsets(self, region: Region) -> HostArray:
        """Return the offset of the last number of each site of a box, as `[slot, t, z, y, x]`."""
        lengths = [span.stop - span.start for span in region]
        offsets = np.full((self.slots, math.prod(lengths)), NOT_STORED)
        for _, slot, sites, own in self.arrangement.places(region):
            offsets[slot, sites] = own.max(axis=1)
        return offsets.reshape(-1, *lengths)

    def on(self, window: Window) -> HostArray:
        """Do the same for a window."""
        offsets = np.empty((self.slots, *window.extents[::-1]), int)
        for pieces in itertools.product(*map(_runs, window.slices[::-1])):
            inside, region = zip(*pieces, strict=True)
            offsets[(slice(None), *inside)] = self.last_offsets(region)
        return offsets

    def at(self, sites: Sites) -> HostArray:
        """Do the same for a list of sites, as `[site, slot]`."""
        lattice, none = self.arrangement.extents, (0, 0, 0, 0)
        runs = ((run, Window.around(lattice, *box, none)) for run, box in clusters_of(sites, lattice, none))
        return np.concatenate([box.pick(self.on(box)[..., None, None], sites[run])[..., 0, 0] for run, box in runs])


def _runs(slices: HostArray) -> list[tuple[slice, slice]]:
    """Cut a window's slices at its seam. Give each piece's place in the window, and on the lattice."""
    ends = [0, *(np.flatnonzero(np.diff(slices) > 1) + 1).tolist(), len(slices)]
    return [(slice(a, b), slice(int(slices[a]), int(slices[b - 1]) + 1)) for a, b in itertools.pairwise(ends)]


def user_arrays(kernel: WindowedKernel) -> list[UserArray]:
    """List all ways to count through the outputs and the inputs, in this order."""
    own, layout = kernel.kernel, kernel.convention.layout
    fields = [(name, True, out.kind, out.shape, own.parity) for name, out in kernel.sampled_outputs.items()]
    inputs = own.chosen(list(zip(own.input_kinds, kernel.shapes, own.input_parities, strict=True)))
    for name, (kind, shape, parity) in zip(own.entry.inputs_for(own.params), inputs, strict=True):
        fields.append((name, False, kind, shape, parity))
    scopes = {"": layout}
    if layout.rank_count > 1:
        scopes = {"within a rank": layout, "on the whole lattice": layout.overridden(ONE_RANK)}
    arrays = []
    for (name, is_output, kind, shape, parity), (scope, stored) in itertools.product(fields, scopes.items()):
        arranged = Arrangement(
            stored, kind, shape, parity if kind.is_fermion else None, own.five_dimensional, kind == DENSITY
        )
        arrays.append(UserArray(name, is_output, arranged, scope))
        arrays.append(UserArray(name, is_output, _by_site(arranged, kind, shape), scope, counts_sites=True))
    return arrays


def _by_site(arranged: Arrangement, kind: ArrayKind, shape: Shape) -> Arrangement:
    plain = (*_UNPACKED, "link_time_sign", "link_anisotropy")
    layout = arranged.layout.overridden({part: getattr(Layout, part) for part in plain})
    return replace(arranged, layout=layout, shape=shape if kind == DENSITY else (*shape[:-2], 1, 1), real=True)


class Crossing(NamedTuple):
    """The place in an array from which an offset is too large for 32 bits."""

    array: UserArray
    unit: str
    power: int

    @property
    def offset(self) -> int:
        """In the numbers of the array's arrangement."""
        return int(2**self.power * self.array.units[self.unit])

    def __str__(self) -> str:
        return f"the offset of {self.array.name} in {self.unit} {self.array.scope}".strip() + f" passes 2^{self.power}"

    def sides(self) -> list[Shape]:
        """Find the first rank's last pair of neighbouring sites before the place, and the first that reaches it.

        There are none if the place lies between the end of one run of sites and the start of the next.
        """
        arranged = self.array.arrangement
        order = ["xyzt".index(letter) for letter in arranged.layout.site_order]
        block = np.floor_divide(arranged.extents, arranged.layout.ranks)
        pair = pair_of(arranged.layout, arranged.extents)
        counts = (block // pair)[order].tolist()

        def first_of(number: int) -> Shape:
            steps = np.array(np.unravel_index(number, counts))[np.argsort(order)]
            return tuple((steps * pair).tolist())

        @functools.cache
        def count_beyond(number: int) -> int:
            x, y, z, t = map(slice, first_of(number), np.add(first_of(number), pair).tolist())
            return sum(int(np.count_nonzero(own.offsets >= self.offset)) for own in arranged.places((t, z, y, x)))

        last = math.prod(counts) - 1
        if count_beyond(0) >= count_beyond(last):
            return []
        first = bisect.bisect_right(range(last), count_beyond(0), key=count_beyond)
        return [first_of(first - 1), first_of(first)]


def pair_of(layout: Layout, lattice: Shape) -> Shape:
    """Return the extents of two sites that follow each other, and so have both parities; or of one, if rows are odd."""
    block = np.floor_divide(lattice, layout.ranks).tolist()
    return tuple(2 - n % 2 if letter == layout.site_order[-1] else 1 for letter, n in zip("xyzt", block, strict=True))


def crossings(arrays: list[UserArray]) -> Iterator[Crossing]:
    """List the places that lie within the arrays."""
    for array in arrays:
        for unit, power in itertools.product(array.units, POWERS):
            if (crossing := Crossing(array, unit, power)).offset < array.size:
                yield crossing


def ranks_of(sites: Sites, lattice: Shape, layout: Layout) -> HostArray:
    """Return the rank that owns each site."""
    order = ["xyzt".index(letter) for letter in layout.rank_order[::-1]]
    places = sites // np.floor_divide(lattice, layout.ranks)
    return site_numbers(places[:, order], tuple(layout.ranks[mu] for mu in order))
