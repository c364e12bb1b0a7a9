"""Moving one field between refqcd's axes and a layout's, on the host."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import FieldError

from ..lattice.kinds import DENSITY, ArrayKind
from .layout import Layout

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
        ranks, halo = self.layout.ranks, self.layout.halo
        if any(extent % count for extent, count in zip(self.extents, ranks, strict=True)):
            raise FieldError(f"the rank grid {ranks} does not divide the lattice {self.extents} (x, y, z, t)")
        if any(depth > extent for depth, extent in zip(halo, self.extents, strict=True)):
            raise FieldError(f"the halo {halo} is deeper than the lattice {self.extents} (x, y, z, t)")
        fastest = self.layout.site_order[-1]
        if self._split and (any(extent % 2 for extent in self.extents) or self._block[fastest] % 2):
            raise FieldError(
                f"storing sites by parity needs even extents, and an even {fastest} extent on each rank; the "
                f"lattice is {self.extents} (x, y, z, t), on the rank grid {ranks}"
            )
        if self._vector and self._inner % self._vector:
            raise FieldError(f"the {self._inner} reals after the axis site cannot be cut into groups of {self._vector}")

    @property
    def extents(self) -> Shape:
        return (self.shape if self.kind == DENSITY else self.shape[-6:-2])[::-1]

    @property
    def is_half(self) -> bool:
        return self.layout.half and self.parity is not None and not self.kind.is_matrices

    @property
    def _two_sided(self) -> bool:
        return self.kind.is_on_links and "side" in self.layout.links.split()

    @property
    def _split(self) -> bool:
        return self.layout.even_odd != "none" or self.is_half or self._two_sided

    @property
    def _parities(self) -> list[int]:
        """The parities that are stored, in their order. Without a split all sites count as parity 0."""
        if self._two_sided or self.is_half:
            return [1 if self._two_sided or self.parity else 0]
        return {"none": [0], "even-first": [0, 1], "odd-first": [1, 0]}[self.layout.even_odd]

    @property
    def _vector(self) -> int:
        if self.kind.is_matrices:
            return self.layout.link_vector
        return self.layout.vector if self.kind.is_fermion else 0

    @property
    def _block(self) -> dict[str, int]:
        """The extents of one rank's block with its halo, slowest first."""
        sizes = zip("xyzt", self.extents, self.layout.ranks, self.layout.halo, strict=True)
        block = {letter: extent // count + 2 * depth for letter, extent, count, depth in sizes}
        return {letter: block[letter] for letter in self.layout.site_order}

    @property
    def _native_axes(self) -> dict[str, int]:
        """The axes of a block whose sites are picked, before they are permuted. Absent ones have length 0."""
        leading, *internal = ("mu", "row", "col") if self.kind.is_matrices else ("s", "spin", "colour")
        return {
            "side": 2 * self._two_sided,
            leading: math.prod(self.shape[:-6]) if len(self.shape) > 6 else 0,
            "parity": 2 * (len(self._parities) == 2),
            "site": math.prod(self._block.values()) // (1 + self._split),
            **dict(zip(internal, (0, 0) if self.kind == DENSITY else self.shape[-2:], strict=True)),
            "reim": 0 if self.real else 2,
        }

    @property
    def _stored_axes(self) -> dict[str, int]:
        names = (self.layout.links if self.kind.is_matrices else self.layout.spinor).split()
        if "s" not in names:
            names.insert(names.index("site"), "s")
        names = ["parity"] * ("parity" not in names) + names + ["reim"] * ("reim" not in names)
        lengths = self._native_axes
        return {name: lengths[name] for name in names if lengths.get(name)}

    @property
    def _sections(self) -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
        """The stored axes before the run of sites, in it, and after it."""
        axes = list(self._stored_axes.items())
        stop = list(self._stored_axes).index("site") + 1
        start = stop - 2 if stop > 1 and axes[stop - 2][0] == "s" else stop - 1
        return dict(axes[:start]), dict(axes[start:stop]), dict(axes[stop:])

    @property
    def _inner(self) -> int:
        return math.prod(self._sections[2].values())

    @property
    def axes(self) -> dict[str, int]:
        """Name the axes of a rank's array of reals, with their lengths."""
        outer, run, inner = self._sections
        if self.layout.pad:
            run = {"·".join(run) + " + pad": math.prod(run.values()) + self.layout.pad}
        else:
            *slow, (fastest, extent) = self._block.items()
            del run["site"]
            run |= dict([*slow, (f"{fastest}/2", extent // 2) if self._split else (fastest, extent)])
        if self._vector:
            outer, inner = outer | {"group": self._inner // self._vector}, {"member": self._vector}
        axes: dict[str, int] = {}
        for name, length in (outer | run | inner).items():
            if name in ("s", "mu"):  # Right-hand sides come just before it.
                axes |= {f"rhs{number}": count for number, count in enumerate(self.shape[:-7])}
            axes[name] = self.shape[-7] if name in ("s", "mu") else length
        return axes

    @property
    def _is_identity(self) -> bool:
        """Native fields skip the tables of sites, and the copies that go with them."""
        return self.layout.has_native_axes and self.layout.rank_count == 1

    @property
    def interleaved(self) -> bool:
        """Whether the last axis holds real and imaginary parts, so that the array can be seen as complex."""
        return list(self.axes)[-1] == "reim"

    @property
    def norms(self) -> "Arrangement":
        """The arrangement of one real number for each site and slice, as fixed point needs."""
        return replace(self, layout=replace(self.layout, vector=0), shape=(*self.shape[:-2], 1, 1), real=True)

    def _sites(self, rank: int) -> tuple[HostArray, HostArray]:
        """Return the native numbers of a rank's sites as `[parity, site]`, and which of them are not halo."""
        layout = self.layout
        counts = [layout.ranks["xyzt".index(letter)] for letter in layout.rank_order]
        place = dict(zip(layout.rank_order, np.unravel_index(rank, counts), strict=True))
        local = dict(zip(self._block, np.indices(tuple(self._block.values())).reshape(4, -1), strict=True))
        coordinates, owned = [], np.ones(local["x"].size, bool)
        for letter, extent, count, depth in zip("xyzt", self.extents, layout.ranks, layout.halo, strict=True):
            inside = local[letter] - depth
            owned &= (inside >= 0) & (inside < extent // count)
            coordinates.append((inside + place[letter] * (extent // count)) % extent)
        numbers = np.ravel_multi_index(coordinates[::-1], self.extents[::-1])
        order = np.argsort(np.sum(coordinates, axis=0) % 2, stable=True).reshape(2, -1) if self._split else None
        return (numbers[None], owned[None]) if order is None else (numbers[order], owned[order])

    def _slices(self, rank: int) -> list[tuple[HostArray, HostArray]]:
        """Return `_sites` of the stored parities, for each index of the leading axes."""
        numbers, owned = self._sites(rank)
        flips = self.five_dimensional and self._split and self.kind.has_slices
        kept = [np.array(self._parities) ^ flip for flip in range(1 + flips)]
        tables = [(numbers[parities], owned[parities]) for parities in kept]
        return [tables[s % len(tables)] for s in range(math.prod(self.shape[:-6]))]

    def _behind(self, sites: HostArray, mu: int) -> HostArray:
        numbers = np.arange(math.prod(self.extents)).reshape(self.extents[::-1])
        return np.roll(numbers, 1, axis=3 - mu).ravel()[sites]

    def _leading(self) -> list[int]:
        """The native index of each stored index of the leading axes."""
        if self.kind.is_on_links:
            return ["xyzt".index(letter) for letter in self.layout.directions]
        return list(range(math.prod(self.shape[:-6])))

    def _permutation(self) -> tuple[Shape, list[int]]:
        native = {name: length for name, length in self._native_axes.items() if length}
        return tuple(native.values()), [list(native).index(name) for name in self._stored_axes]

    def arrange(self, field: HostArray, rank: int = 0) -> HostArray:
        """Return a rank's part of a native field, as reals with the shape of `axes`."""
        if self._is_identity:
            return as_reals(field)
        by_site = field.reshape(len(self._leading()), math.prod(self.extents), -1)
        tables = list(zip(self._leading(), self._slices(rank), strict=True))
        picked = [by_site[index, sites] for index, (sites, _) in tables]
        if self._two_sided:
            picked += [by_site[mu, self._behind(sites, mu)] for mu, (sites, _) in tables]
        lengths, permutation = self._permutation()
        reals = np.stack(picked).view(field.real.dtype).reshape(lengths).transpose(permutation)
        outer, run, _ = (math.prod(section.values()) for section in self._sections)
        grouped = reals.reshape(outer, run, -1, self._vector or self._inner).swapaxes(1, 2)
        padded = np.pad(grouped, [(0, 0), (0, 0), (0, self.layout.pad), (0, 0)])
        return np.ascontiguousarray(padded).reshape(tuple(self.axes.values()))

    def restore(self, blocks: Sequence[HostArray]) -> HostArray:
        """Undo `arrange`, given every rank's reals. Sites of a parity that is not stored become zero."""
        if self._is_identity:
            reals = blocks[0].reshape(tuple(self.axes.values()))
            return (reals if self.real else as_complex(reals)).reshape(self.shape)
        outer, run, inner = (math.prod(section.values()) for section in self._sections)
        lengths, permutation = self._permutation()
        dtype = np.result_type(blocks[0].dtype, np.float32 if self.real else np.complex64)
        field = np.zeros(self.shape, dtype)
        by_site = field.reshape(len(self._leading()), math.prod(self.extents), -1)
        for rank, block in enumerate(blocks):
            grouped = block.reshape(outer, -1, run + self.layout.pad, self._vector or inner)[:, :, :run]
            stored = grouped.swapaxes(1, 2).reshape([lengths[axis] for axis in permutation])
            values = np.ascontiguousarray(stored.transpose(np.argsort(permutation)), field.real.dtype).view(dtype)
            values = values.reshape(1 + self._two_sided, len(by_site), len(self._parities), -1, by_site.shape[-1])
            for number, (index, (sites, owned)) in enumerate(zip(self._leading(), self._slices(rank), strict=True)):
                by_site[index, sites[owned]] = values[0, number][owned]
                if self._two_sided:
                    by_site[index, self._behind(sites[owned], index)] = values[1, number][owned]
        return field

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
