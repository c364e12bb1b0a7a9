"""Moving one field between refqcd's axes and a layout's, on the host."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import FieldError

from ..lattice.kinds import DENSITY, ArrayKind
from .encodings.packing import Packing
from .layout import Layout
from .site_order import SiteOrder

HostArray: TypeAlias = np.ndarray[Any, Any]
Shape: TypeAlias = tuple[int, ...]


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
    def _is_identity(self) -> bool:
        """Native fields skip the tables of sites, and the copies that go with them."""
        return self.layout.has_native_axes and self.layout.rank_count == 1

    @property
    def norms(self) -> "Arrangement":
        """The arrangement of one real number for each site and slice, as fixed point needs."""
        return replace(self, layout=replace(self.layout, vector=0), shape=(*self.shape[:-2], 1, 1), real=True)

    def _slices(self, rank: int) -> list[tuple[HostArray, HostArray]]:
        """Return a rank's sites of the stored parities, and which are not halo, for each index of the leading axes."""
        numbers, owned = self._sites.of_rank(rank)
        flips = self.five_dimensional and self._sites.by_parity and self.kind.has_slices
        kept = [np.array(self._parities) ^ flip for flip in range(1 + flips)]
        tables = [(numbers[parities], owned[parities]) for parities in kept]
        return [tables[index % math.prod(self._leading_lengths) % len(tables)] for index in self._leading()]

    def _leading(self) -> list[int]:
        """The native index of each stored index of the leading axes."""
        if self.kind.is_on_links:
            return ["xyzt".index(letter) for letter in self.layout.directions]
        return list(range(math.prod(self._packed_shape[:-6])))

    def _permutation(self) -> tuple[Shape, list[int]]:
        native = {name: length for name, length in self._native_axes.items() if length}
        return tuple(native.values()), [list(native).index(name) for name in self._stored_axes]

    def arrange(self, field: HostArray, rank: int = 0) -> HostArray:
        """Return a rank's part of a native field, as reals with the shape of `axes`."""
        return self._block(self._packed(field), rank)

    def arrange_all(self, field: HostArray) -> list[HostArray]:
        """Return every rank's part."""
        packed = self._packed(field)
        return [self._block(packed, rank) for rank in range(self.layout.rank_count)]

    def _packed(self, field: HostArray) -> HostArray:
        if self.packing is None:
            return field
        packed = self.packing.pack(np.asarray(field, np.complex128))
        return packed.astype(field.real.dtype if self.packing.is_real else field.dtype)

    def _block(self, packed: HostArray, rank: int) -> HostArray:
        if self._is_identity:
            return as_reals(packed)
        by_site = packed.reshape(len(self._leading()), math.prod(self.extents), -1)
        tables = list(zip(self._leading(), self._slices(rank), strict=True))
        picked = [by_site[index, sites] for index, (sites, _) in tables]
        if self._two_sided:
            picked += [by_site[mu, self._sites.behind(sites, mu)] for mu, (sites, _) in tables]
        lengths, permutation = self._permutation()
        reals = np.stack(picked).view(packed.real.dtype).reshape(lengths).transpose(permutation)
        outer, run, _ = (math.prod(section.values()) for section in self._sections)
        grouped = reals.reshape(outer, run, -1, self.reals_in_a_row).swapaxes(1, 2)
        padded = np.pad(grouped, [(0, 0), (0, 0), (0, self._pad), (0, 0)])
        return np.ascontiguousarray(padded).reshape(tuple(self.axes.values()))

    def restore(self, blocks: Sequence[HostArray]) -> HostArray:
        """Undo `arrange`, given every rank's reals. Sites of a parity that is not stored become zero.

        What a packing left out is rebuilt in double precision.
        """
        if self._is_identity:
            reals = blocks[0].reshape(tuple(self.axes.values()))
            return (reals if self.real else as_complex(reals)).reshape(self.shape)
        outer, run, _ = (math.prod(section.values()) for section in self._sections)
        lengths, permutation = self._permutation()
        least = np.float32 if self.packing is None else np.float64
        dtype = np.result_type(blocks[0].dtype, least, np.complex64 if self._native_axes["reim"] else least)
        field = np.zeros(self._packed_shape, dtype)
        by_site = field.reshape(len(self._leading()), math.prod(self.extents), -1)
        for rank, block in enumerate(blocks):
            grouped = block.reshape(outer, -1, run + self._pad, self.reals_in_a_row)[:, :, :run]
            stored = grouped.swapaxes(1, 2).reshape([lengths[axis] for axis in permutation])
            values = np.ascontiguousarray(stored.transpose(np.argsort(permutation)), field.real.dtype).view(dtype)
            values = values.reshape(1 + self._two_sided, len(by_site), len(self._parities), -1, by_site.shape[-1])
            for number, (index, (sites, owned)) in enumerate(zip(self._leading(), self._slices(rank), strict=True)):
                by_site[index, sites[owned]] = values[0, number][owned]
                if self._two_sided:
                    by_site[index, self._sites.behind(sites[owned], index)] = values[1, number][owned]
        with np.errstate(all="ignore"):  # Infinities in a user's output are reported later.
            return field if self.packing is None else self.packing.unpack(field)

    def fits(self, shape: Shape) -> bool:
        """Say whether an array of reals has the shape of `axes`, but for neighbouring axes that are merged."""
        own, other = ({math.prod(s[:n]) for n in range(len(s) + 1)} for s in (tuple(self.axes.values()), shape))
        return other <= own and math.prod(shape) == max(own)


def as_reals(array: HostArray) -> HostArray:
    """Give a complex array a last axis for the real and the imaginary part."""
    return np.ascontiguousarray(array)[..., None].view(array.real.dtype) if array.dtype.kind == "c" else array


def as_complex(reals: HostArray) -> HostArray:
    """Undo `as_reals`. Sixteen-bit numbers are widened to single precision."""
    dtype = np.result_type(reals.dtype, np.complex64)
    return np.ascontiguousarray(reals, np.finfo(dtype).dtype).view(dtype)[..., 0]
