"""Moving one field, or any box of its sites, between refqcd's axes and a layout's, on the host."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from refqcd_backends import FieldError, Region

from ..lattice.kinds import DENSITY, ArrayKind
from .encodings.packing import Packing
from .layout import Layout
from .site_order import SiteOrder

HostArray: TypeAlias = np.ndarray[Any, Any]
Shape: TypeAlias = tuple[int, ...]


class Numbers(Protocol):
    """One rank's reals or whole numbers in a row, in memory or in a file. They are indexed by arrays of offsets."""

    def __getitem__(self, offsets: HostArray, /) -> HostArray: ...

    def __setitem__(self, offsets: HostArray, values: HostArray, /) -> None: ...


class Places(NamedTuple):
    """Where one rank stores some sites of a box, for one index of the field's flattened leading axes."""

    rank: int
    leading: int
    sites: HostArray
    """Their numbers in the box, with x fastest."""
    offsets: HostArray
    """`[site, real]`: the place of each of their reals in the rank's array."""


@dataclass(frozen=True)
class Arrangement:
    """Where a layout puts each number of a field whose native shape is `shape`.

    A field with one number a site, `[t, z, y, x]`, is arranged like a fermion field without spin and colour.
    """

    layout: Layout
    kind: ArrayKind
    shape: Shape
    parity: int | None = None
    """The parity on which the field lives, if on one only."""
    five_dimensional: bool = False
    """Whether s counts towards the parity."""
    real: bool = False

    def __post_init__(self) -> None:
        _ = self._sites
        if self.real and self.kind.is_on_links and self.packing is not None:
            raise FieldError(
                "packing links is defined for SU(3) and other complex ones, and adjoint links are real; leave "
                "link_reals, link_time_sign and link_anisotropy at their defaults"
            )
        if self._vector and self._inner % self._vector:
            raise FieldError(f"the {self._inner} reals after the axis site cannot be cut into groups of {self._vector}")

    @property
    def extents(self) -> Shape:
        return (self.shape if self.kind == DENSITY else self.shape[-6:-2])[::-1]

    @property
    def is_half(self) -> bool:
        return self.layout.half and self.parity is not None and self.kind.holds not in ("matrices", "blocks")

    @property
    def packing(self) -> Packing | None:
        return self.layout.packing_of(self.kind)

    @property
    def _packed_shape(self) -> Shape:
        return self.shape if self.packing is None else self.packing.packed_shape(self.shape)

    @property
    def _is_list_of_reals(self) -> bool:
        return self.packing is not None and self.packing.is_real

    @property
    def _two_sided(self) -> bool:
        return self.kind.is_on_links and "side" in self.layout.links.split()

    @functools.cached_property
    def _sites(self) -> SiteOrder:
        return SiteOrder(self.layout, self.extents, self.layout.even_odd != "none" or self.is_half or self._two_sided)

    @property
    def _parities(self) -> list[int]:
        """The parities that are stored, in their order. Without a split all sites count as parity 0."""
        if self._two_sided or self.is_half:
            return [1 if self._two_sided or self.parity else 0]
        return {"none": [0], "even-first": [0, 1], "odd-first": [1, 0]}[self.layout.even_odd]

    @property
    def _vector(self) -> int:
        return self.layout.vector_of(self.kind, self.shape)

    @property
    def _pad(self) -> int:
        return self.layout.pad_of(self.kind)

    @property
    def _leading_lengths(self) -> Shape:
        """The axes before the lattice, but for that of the right-hand sides."""
        return self._packed_shape[self.kind.has_right_hand_sides : -6]

    @functools.cached_property
    def _native_axes(self) -> dict[str, int]:
        """The axes of a block whose sites are picked, before they are permuted. Absent ones have length 0."""
        words = {"matrices": "mu row col", "blocks": "chirality row col"}.get(self.kind.holds, "s spin colour")
        leading, *internal = words.split()
        rows, columns = (0, 0) if self.kind == DENSITY else self._packed_shape[-2:]
        return {
            "side": 2 * self._two_sided,
            "rhs": self.shape[0] * self.kind.has_right_hand_sides,
            leading: math.prod(self._leading_lengths) if self._leading_lengths else 0,
            "parity": 2 * (len(self._parities) == 2),
            "site": self._sites.count // self.layout.lanes,
            "lane": self.layout.lanes * (self.layout.lanes > 1),
            **({"real": rows} if self._is_list_of_reals else dict(zip(internal, (rows, columns), strict=True))),
            "reim": 0 if self.real or self._is_list_of_reals else 2,
        }

    @property
    def _words(self) -> list[str]:
        return ["real" if w == "row" and self._is_list_of_reals else w for w in self.layout.axes_of(self.kind)]

    @property
    def _stored_axes(self) -> dict[str, int]:
        return {name: self._native_axes[name] for name in self._words if self._native_axes.get(name)}

    @property
    def _sections(self) -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
        """The stored axes before the run of sites, in it, and after it."""
        words, stored = self._words, self._stored_axes
        before = [word for word in words[: words.index("site")] if word in stored or word == "s"]
        run = {"site", "s"} if before[-1:] == ["s"] or before[-2:] == ["s", "rhs"] else {"site"}
        if "rhs" in before and words[words.index("rhs") + 1] in run:
            run.add("rhs")
        axes = list(stored.items())
        stop = start = list(stored).index("site") + 1
        while start and axes[start - 1][0] in run:
            start -= 1
        return dict(axes[:start]), dict(axes[start:stop]), dict(axes[stop:])

    @property
    def _inner(self) -> int:
        return math.prod(self._sections[2].values())

    @property
    def outer_axes(self) -> dict[str, int]:
        """The axes that are slower than any group, and than the run of sites."""
        return self._sections[0]

    @property
    def reals_in_a_row(self) -> int:
        """How many numbers lie between those of two consecutive sites."""
        return self._vector or self._inner

    @property
    def axes(self) -> dict[str, int]:
        """Name the axes of a rank's array of reals, with their lengths."""
        outer, run, inner = self._sections
        if self._pad:
            run = {"·".join(run) + " + pad": math.prod(run.values()) + self._pad}
        else:
            del run["site"]
            run |= self._sites.axes
        if self._vector:
            outer, inner = outer | {"group": self._inner // self._vector}, {"member": self._vector}
        axes: dict[str, int] = {}
        for name, length in (outer | run | inner).items():
            if name in ("s", "mu"):  # Axes that no kind declares come just before it.
                axes |= {f"rhs{number}": count for number, count in enumerate(self._leading_lengths[:-1])}
            axes[name] = self._leading_lengths[-1] if name in ("s", "mu") else length
        return axes

    @property
    def norms(self) -> "Arrangement":
        """The arrangement of one real number for each site and slice, as fixed point needs."""
        return replace(self, layout=replace(self.layout, vector=0), shape=(*self.shape[:-2], 1, 1), real=True)

    def _leading(self) -> list[int]:
        """The native index of each stored index of the leading axes."""
        if self.kind.is_on_links:
            return ["xyzt".index(letter) for letter in self.layout.directions]
        return list(range(math.prod(self._packed_shape[:-6])))

    @functools.cached_property
    def _offsets_of_first_site(self) -> HostArray:
        """`[side, leading, parity, lane, real]`. Each further index along `site` adds `reals_in_a_row`."""
        lengths = {name: 1 if name == "site" else length or 1 for name, length in self._native_axes.items()}
        index = dict(zip(lengths, np.indices(tuple(lengths.values()), sparse=True), strict=True))
        outer, run, inner = (
            functools.reduce(lambda number, name: number * section[name] + index[name], section, np.zeros((), int))
            for section in self._sections
        )
        row, run_length = self.reals_in_a_row, math.prod(self._sections[1].values()) + self._pad
        offsets = ((outer * (self._inner // row) + inner // row) * run_length + run) * row + inner % row
        shape = (lengths["side"], len(self._leading()), lengths["parity"], lengths["lane"], -1)
        return np.broadcast_to(offsets, tuple(lengths.values())).reshape(shape)

    def places(self, region: Region, *, with_halo: bool = False) -> Iterator[Places]:
        """Say where the stored numbers of a box of sites lie. `with_halo` adds their copies in the halos."""
        flips = self.five_dimensional and self._sites.by_parity and self.kind.has_slices
        own = list(self._sites.places(region, with_halo=with_halo))
        for side, (stored, native) in itertools.product(range(1 + self._two_sided), enumerate(self._leading())):
            flip = flips and native % math.prod(self._leading_lengths) % 2
            for rank, sites, parities, indices in (
                self._sites.places(region, with_halo=with_halo, ahead=native) if side else own
            ):
                slots = parities ^ (flip ^ self._parities[0])
                kept = slots < len(self._parities)
                site, lane = np.divmod(indices[kept], self.layout.lanes)
                offsets = self._offsets_of_first_site[side, stored, slots[kept], lane]
                offsets += site[:, None] * self.reals_in_a_row
                if offsets.size:
                    yield Places(rank, native, sites[kept], offsets)

    def packing_in(self, region: Region) -> Packing | None:
        """Return the packing of a box of sites."""
        return self.packing and self.packing.within(region, self.extents)

    def packed(self, part: HostArray, region: Region) -> HostArray:
        """Return the reals that are stored of a box of sites, as `[leading, site, real]`."""
        if (packing := self.packing_in(region)) is not None:
            packed = packing.pack(np.asarray(part, np.complex128))
            part = packed.astype(part.real.dtype if packing.is_real else part.dtype)
        return as_reals(part).reshape(len(self._leading()), math.prod(_lengths(region)), -1)

    def unpacked(self, reals: HostArray, region: Region) -> HostArray:
        """Undo `packed`. What a packing left out is rebuilt in double precision."""
        packing = self.packing_in(region)
        reals = reals.astype(np.result_type(reals.dtype, np.float32 if packing is None else np.float64), copy=False)
        values = as_complex(reals.reshape(-1, 2)) if self._native_axes["reim"] else reals
        internal = () if self.kind == DENSITY else self._packed_shape[-2:]
        part = values.reshape(*self._packed_shape[:-6], *_lengths(region), *internal)
        with np.errstate(all="ignore"):  # Infinities in a user's output are reported later.
            return part if packing is None else packing.unpack(part)

    def put(self, reals: HostArray, region: Region, ranks: Sequence[Numbers]) -> None:
        """Store the `packed` reals of a box in the ranks' arrays, which have the `axes`, and in their halos."""
        for rank, leading, sites, offsets in self.places(region, with_halo=True):
            ranks[rank][offsets] = reals[leading, sites]

    def take(self, region: Region, ranks: Sequence[Numbers], dtype: np.dtype[Any]) -> HostArray:
        """Undo `put`. Sites of a parity that is not stored become zero."""
        shape = (len(self._leading()), math.prod(_lengths(region)), self._offsets_of_first_site.shape[-1])
        reals = np.zeros(shape, dtype)
        for rank, leading, sites, offsets in self.places(region):
            reals[leading, sites] = ranks[rank][offsets]
        return reals

    def fits(self, shape: Shape) -> bool:
        """Say whether an array of reals has the shape of `axes`, but for neighbouring axes that are merged.

        A last axis of packed reals may also be split as its packing allows.
        """
        if self.packing and list(self.axes)[-1] == "real" and shape[-2:] == self.packing.split_shape:
            shape = (*shape[:-2], math.prod(shape[-2:]))
        own, other = ({math.prod(s[:n]) for n in range(len(s) + 1)} for s in (tuple(self.axes.values()), shape))
        return other <= own and math.prod(shape) == max(own)


def _lengths(region: Region) -> list[int]:
    return [span.stop - span.start for span in region]


def as_reals(array: HostArray) -> HostArray:
    """Give a complex array a last axis for the real and the imaginary part."""
    return np.ascontiguousarray(array)[..., None].view(array.real.dtype) if array.dtype.kind == "c" else array


def as_complex(reals: HostArray) -> HostArray:
    """Undo `as_reals`. Sixteen-bit numbers are widened to single precision."""
    dtype = np.result_type(reals.dtype, np.complex64)
    return np.ascontiguousarray(reals, np.finfo(dtype).dtype).view(dtype)[..., 0]
