"""One input or output in the files of a layout: its type, its ranks' parts, and what is wrong with a file."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from refqcd_backends import BACKENDS, Array, Backend, FieldError, Region, per_slab

from ...conventions.allocation import Allocation
from ...conventions.arrangement import Arrangement, HostArray, Shape, as_complex, as_reals
from ...conventions.encodings.fixed_point import FIXED16, QUDA_HALF, from_fixed16, to_fixed16
from ...conventions.layout import Layout
from ...lattice.kinds import DENSITY, ArrayKind
from ..comparison.precisions import PRECISION_OF_TYPE
from .capacity import check_memory
from .file_numbers import FileNumbers, creating
from .stored_arrays import CaseFolderError, open_npy, open_npz, open_raw, read_whole

_ONE_RANK = (1, 1, 1, 1)
_COPIES_IN_READING = 3


class Member(NamedTuple):
    """What one file holds, as reals or whole numbers."""

    name: str
    dtype: np.dtype[Any]
    axes: Mapping[str, int]
    content: str = ""
    """What lies along the last axis, if that holds more than the numbers."""

    @property
    def size(self) -> int:
        return math.prod(self.axes.values()) * self.dtype.itemsize

    def __str__(self) -> str:
        axes = "".join(f"[{name} {length}]" for name, length in self.axes.items())
        return f"{axes or 'one'} {self.dtype.name}" + (self.content and f", where element is {self.content}")


@dataclass(frozen=True)
class Files:
    """The files `<prefix><member>.bin` or `.npy` of a folder, or the members of one .npz file."""

    folder: Path
    prefix: str
    layout: Layout
    archive: Mapping[str, FileNumbers] | None = None

    @classmethod
    def of_outputs(cls, folder: Path, case: str, layout: Layout) -> "Files":
        """Choose between a case's .npz file and its separate ones. Raw files come first."""
        separate, path = cls(folder, f"{case}.", layout), folder / f"{case}.npz"
        return replace(separate, archive=open_npz(path)) if path.exists() and layout.files == "npy" else separate

    def path(self, member: str) -> Path:
        return self.folder / f"{self.prefix}{member}.{'bin' if self.layout.files == 'raw' else 'npy'}"

    def label(self, member: str) -> str:
        return str(self.path(member)) if self.archive is None else f"{member} in {self.folder / self.prefix}npz"

    def has(self, member: str) -> bool:
        if self.archive is None:
            return self.path(member).exists()
        if member in self.archive and self.path(member).exists():
            raise CaseFolderError(f"both {self.label(member)} and {self.path(member)} exist; remove the older")
        return member in self.archive

    def has_any_rank(self, name: str) -> bool:
        return self.has(name) or self.has(f"{name}.rank0")

    def open(self, member: Member) -> FileNumbers:
        if not self.has(member.name):
            raise self.missing(member.name)
        if self.archive is not None:
            return self.archive[member.name]
        if self.layout.files == "npy":
            return open_npy(self.path(member.name))
        dtype = member.dtype.newbyteorder("<" if self.layout.byte_order == "little" else ">")
        return open_raw(self.path(member.name), dtype, tuple(member.axes.values()), str(member))

    def missing(self, member: str) -> CaseFolderError:
        if self.archive is not None:
            return CaseFolderError(f"{self.folder / self.prefix}npz lacks {member}; it holds {', '.join(self.archive)}")
        other = replace(self, layout=replace(self.layout, files="npy" if self.layout.files == "raw" else "raw"))
        hint = ""
        if self.has(f"{member}.rank0"):
            hint = f"; there is {self.path(f'{member}.rank0').name}, so give the rank grid"
        elif other.has_any_rank(member) or (
            self.layout.files == "raw" and (self.folder / f"{self.prefix}npz").exists()
        ):
            hint = f"; to read the file of that name in the other format, set files={other.layout.files} in the layout"
        return CaseFolderError(f"{self.path(member)} is missing{hint}")

    def create(self, member: Member, pending: ExitStack, *, is_draft: bool = False) -> FileNumbers:
        """Make a file of zeros, which gets its name when `pending` ends well. A draft is removed then."""
        shape, dtype = tuple(member.axes.values()), member.dtype
        if list(member.axes)[-1:] == ["reim"] and dtype.itemsize > 2:
            shape, dtype = shape[:-1], np.result_type(dtype, np.complex64)
        return pending.enter_context(
            creating(self.path(member.name), shape, dtype, self.layout.byte_order, is_draft=is_draft)
        )


@dataclass(frozen=True)
class StoredArray:
    """An array whose native shape and type are `shape` and `dtype`, as a layout stores it.

    Fields follow the layout. Reduced numbers and tables keep their axes and their type, and belong to no rank.
    """

    layout: Layout
    name: str
    kind: ArrayKind
    shape: Shape
    dtype: np.dtype[Any]
    parity: int | None = None
    five_dimensional: bool = False
    has_one_index: bool = False
    """Whether spin and colour are one axis in its files, where the layout has them in that order."""

    @functools.cached_property
    def arrangement(self) -> Arrangement:
        parity = self.parity if self.kind.is_fermion else None
        return Arrangement(self.layout, self.kind, self.shape, parity, self.five_dimensional, self.dtype.kind == "f")

    @property
    def allocation(self) -> Allocation:
        return Allocation(self.arrangement)

    @property
    def _norms(self) -> Allocation:
        """The separate norms of fixed16."""
        norms = self.arrangement.norms
        return Allocation(replace(norms, layout=replace(norms.layout, type="float32", align=0)))

    def _member(self, rank: int) -> Member:
        name = f"{self.name}.rank{rank}" if self.layout.rank_count > 1 else self.name
        allocation = self.allocation
        axes = allocation.axes
        if self.has_one_index and ("spin", "colour") in itertools.pairwise(axes):
            joined = {"spin": ("component", axes["spin"] * axes["colour"])}
            axes = dict(joined.get(axis, (axis, length)) for axis, length in axes.items() if axis != "colour")
        return Member(name, allocation.dtype, axes, allocation.content)

    def _norm_member(self, rank: int) -> Member:
        axes = {name: n for name, n in self.arrangement.norms.axes.items() if name not in ("spin", "colour")}
        return Member(f"{self._member(rank).name}.norm", np.dtype("float32"), axes)

    @property
    def members(self) -> list[Member]:
        """Describe the files."""
        if not self.kind.is_field:
            reals = as_reals(np.zeros((), self.dtype))
            axes = {f"i{number}": length for number, length in enumerate(self.shape)}
            return [Member(self.name, reals.dtype, axes | ({"reim": 2} if reals.ndim else {}))]
        makers = (self._member, self._norm_member) if self.allocation.type == FIXED16 else (self._member,)
        return [make(rank) for rank in range(self.layout.rank_count) for make in makers]

    @property
    def size(self) -> int:
        """The bytes of all its files."""
        return sum(member.size for member in self.members)

    def write(
        self, array: Array, files: Files, pending: ExitStack, *, are_drafts: bool = False
    ) -> dict[str, FileNumbers]:
        """Write an array that has passed `check`, slab by slab, into files that `Files.create` makes."""
        written = {member.name: files.create(member, pending, is_draft=are_drafts) for member in self.members}
        if self.kind.is_field:
            per_slab(functools.partial(self._put, list(written.values())), array, here=True)
        else:
            reals = as_reals(array)
            written[self.name][np.arange(reals.size)] = reals
        return written

    def _put(self, members: Sequence[FileNumbers], region: Region, part: HostArray) -> None:
        if self.allocation.type == FIXED16:
            part, norms = to_fixed16(part)
            self._norms.put(norms, region, members[1::2])
            members = members[::2]
        self.allocation.put(part, region, members)

    def check(self, array: Array) -> None:
        """Refuse an array that the layout cannot hold."""
        try:
            if self.kind.is_field:
                self.allocation.check(array)
        except FieldError as error:
            raise FieldError(f"{self.name} cannot be stored: {error}") from None

    def decode(
        self, files: Files, holder: Backend = BACKENDS["numpy"], *, must_be_finite: bool = False
    ) -> tuple[Array, str | None]:
        """Read the array with native axes in double precision, and name the type in which it was stored.

        If the `holder` is Dask, a field's files are checked now, and its slabs are read whenever they are needed.
        """
        if not self.kind.is_field:
            return self._decode_numbers(files)
        if self.layout.rank_count > 1 and files.has(self.name):  # The ranks' parts have been gathered already.
            if files.has(f"{self.name}.rank0"):
                raise CaseFolderError(f"{files.label(self.name)} exists beside a file for each rank; remove the older")
            if self.layout.site_table is not None:
                raise CaseFolderError(f"{files.label(self.name)} has no rank, but the site table orders a rank's block")
            return replace(self, layout=replace(self.layout, ranks=_ONE_RANK)).decode(
                files, holder, must_be_finite=must_be_finite
            )
        ranks, allocation = range(self.layout.rank_count), self.allocation
        blocks = [self._block(files, self._member(rank), allocation) for rank in ranks]
        if len(types := {block.real_type.name for block in blocks}) > 1:
            raise CaseFolderError(f"the ranks' parts of {files.label(self.name)} have the types {sorted(types)}")
        stored_type, norms = QUDA_HALF if allocation.type == QUDA_HALF else _float_type(blocks[0].real_type), []
        if allocation.type != QUDA_HALF and blocks[0].real_type.kind != "f":
            stored_type = FIXED16
            norms = [self._block(files, self._norm_member(rank), self._norms.arrangement) for rank in ranks]
        label = files.label(self.name)
        if not holder.blocked:
            needed = _COPIES_IN_READING * math.prod(self.shape) * self.dtype.itemsize
            check_memory(f"{label} must be read whole", needed, CaseFolderError)
        take = functools.partial(self._take, blocks, norms, label if must_be_finite else None)
        if self.kind == DENSITY:
            return holder.generate(take, (*self.shape, 1, 1), self.dtype)[..., 0, 0], stored_type
        return holder.generate(take, self.shape, self.dtype), stored_type

    def _take(
        self, blocks: Sequence[FileNumbers], norms: Sequence[FileNumbers], finite_input: str | None, region: Region
    ) -> HostArray:
        part = self.allocation.take(region, blocks, blocks[0].real_type).astype(self.dtype, copy=False)
        if norms:
            part = from_fixed16(part, self._norms.take(region, norms, norms[0].real_type))
        if finite_input and not np.isfinite(part).all():
            raise CaseFolderError(f"the input {finite_input} holds NaN or infinity")
        return part[..., None, None] if self.kind == DENSITY else part

    def _block(self, files: Files, member: Member, holder: Allocation | Arrangement) -> FileNumbers:
        """Find a rank's numbers, which an allocation holds, or its separate norms, which are merely arranged."""
        array, label = files.open(member), files.label(member.name)
        is_real = isinstance(holder, Arrangement) or self.arrangement.real
        if self.allocation.type == QUDA_HALF:
            if array.dtype != np.int16:
                raise CaseFolderError(f"{label} has the type {array.dtype}; view the bytes of {QUDA_HALF} as int16")
        elif array.dtype.kind in "iu" and (array.dtype != np.int16 or not self.kind.is_fermion or is_real):
            raise CaseFolderError(f"{label} has the type {array.dtype}; store a floating-point or complex type")
        if holder.fits(array.real_shape) and (array.dtype.kind != "c" or not is_real):
            return array
        if list(member.axes)[-1] == "reim" and holder.fits((*array.shape, 2)):
            fix = "its imaginary parts are missing; store a complex type, or pairs along a last axis"
            raise CaseFolderError(f"{label} has the real type {array.dtype}, so {fix}")
        shape = tuple(length for name, length in member.axes.items() if name != "reim" or array.dtype.kind != "c")
        ratio = math.prod(array.real_shape) / math.prod(member.axes.values())
        hints = {
            1: 'the axes are in another order: transpose them, or state the order in "layout"',
            0.5: 'if it holds one parity, put zeros on the other, or set half in "layout"',
            2: "it has twice the numbers: if it holds both parities, set half=false in the layout",
        }
        if list(member.axes)[-1] == "real" and math.prod(array.real_shape[-2:]) == shape[-1]:
            hints[1] = f"if a site's {shape[-1]} reals are in the order of the packing, put them on one real axis"
        raise CaseFolderError(
            f"{label} has the shape {array.shape} of {array.dtype}, and should have {shape}, with the axes "
            f"{', '.join(list(member.axes)[: len(shape)])}; {hints.get(ratio, 'check the extents, Ls and the layout')}"
        )

    def _decode_numbers(self, files: Files) -> tuple[HostArray, str | None]:
        label = files.label(self.name)
        array = read_whole(files.open(self.members[0]), label)
        if files.layout.files == "raw" and self.dtype.kind == "c":
            array = as_complex(array)
        if (array.dtype.kind in "iu") != (self.dtype.kind in "iu") or (array.dtype.kind == "c") != (
            self.dtype.kind == "c"
        ):
            raise CaseFolderError(f"{label} has the type {array.dtype}; store numbers like {self.dtype}")
        if array.size == 1 == math.prod(self.shape):
            array = array.reshape(self.shape)
        if self.dtype.kind in "iu":  # A table of another length is a wrong result, and not a bad file.
            return array, None
        if array.shape != self.shape:
            raise CaseFolderError(f"{label} has the shape {array.shape}, and should have {self.shape}")
        return array.astype(self.dtype), _float_type(array.real.dtype)


def _float_type(dtype: np.dtype[Any]) -> str:
    return dtype.name if dtype.name in PRECISION_OF_TYPE else "float64"
