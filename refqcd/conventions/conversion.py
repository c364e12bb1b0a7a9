"""Converting fields between conventions: their order in memory, and their gamma basis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from refqcd_backends import Array, FieldError, ParameterError, to_numpy

from ..lattice.fields import field_shape
from ..lattice.groups import FUNDAMENTAL, SU3, Group
from ..lattice.kinds import DECLARABLE_KINDS, LINKS, ArrayKind, default_kind
from ..lattice.parity import check_parity
from ..parameters import find_name, whole_number
from .allocation import Allocation
from .arrangement import Arrangement, HostArray, Shape, as_reals
from .encodings.fixed_point import FIXED16
from .formulas import Formulas, Frame
from .layout import Layout
from .named import Convention, get_convention

FIELD_KINDS = {
    word: DECLARABLE_KINDS[word]
    for word in ("links", "spinor", "spinor5", "doublet", "staggered", "prepared_links", "algebra", "clover")
}
"""The kinds that a manifest or a caller can name."""


def named_kind(word: str) -> ArrayKind:
    """Return the kind of field that a word names."""
    return FIELD_KINDS[find_name("kind of field", word, FIELD_KINDS)]


def native_shape(kind: ArrayKind, extents: Sequence[int], ls: int | None = None, group: Group = SU3) -> Shape:
    """Return the shape that a kind of field has in refqcd's axes."""
    if kind.has_slices and ls is None:
        raise ParameterError("a field of the kind spinor5 needs ls")
    shape = kind.shape((1, 1, 1, 1), 1 if ls is None else ls, group)
    return field_shape(extents, shape[:-6], shape[-2:])


def is_shaped_as_links(shape: Shape) -> bool:
    """Say whether an array could hold links. With 4×4 matrices it could as well be a spinor of four slices."""
    return shape[:-6] == LINKS.leading and shape[-2] == shape[-1]


def allocation_of(reals: HostArray, arrangement: Arrangement, group: Group) -> Allocation:
    """Choose how to read a user's array. Adjoint links are real, unless it has room for the phases of a boundary."""
    allocation = Allocation(arrangement)
    if arrangement.kind.is_real_in(group) and not allocation.takes(reals):
        return Allocation(replace(arrangement, real=True))
    return allocation


def to_convention(
    field: Array,
    convention: str | Convention,
    *,
    parity: int | None = None,
    five_dimensional: bool = False,
    kind: str | None = None,
    right_hand_sides: int | None = None,
    colours: int = SU3.colours,
    representation: str = FUNDAMENTAL,
) -> Any:
    """Return a native field on the whole lattice as a NumPy array in another code's order and gamma basis.

    A layout with `half` keeps only the sites of `parity`, to which s counts with `five_dimensional`. The array is
    complex, unless the layout parts real from imaginary numbers. With a rank grid there is a list of arrays.
    `kind` is a word of `from_convention`; without it, 3×3 matrices count as links and all else as fermion fields.
    `right_hand_sides` says that a fermion field's first axis counts so many. With other `colours` or another
    `representation` than those of QCD, a shape tells nothing, and `kind` is needed.
    """
    check_parity(parity)
    convention, field = get_convention(convention), to_numpy(field)
    group = Group(colours, representation)
    is_real = field.dtype.kind == "f" and kind is not None and named_kind(kind).is_real_in(group)
    if field.ndim < 6 or not (field.dtype.kind == "c" or is_real):
        raise FieldError(
            f"a field is complex, with the axes [..., t, z, y, x, i, j], not {field.shape} of {field.dtype}"
        )
    shape = field.shape if right_hand_sides is None else field.shape[1:]
    if kind is None and group != SU3:
        raise ParameterError(f"for {group}, give the field's `kind`: one of {', '.join(FIELD_KINDS)}")
    if kind is None and is_shaped_as_links(shape) and shape[-1] > 1 and shape[-1] != SU3.colours:
        raise ParameterError(f"a field of {shape} may hold the links of SU({shape[-1]}); give its `kind` and `colours`")
    own = default_kind(shape) if kind is None else named_kind(kind)
    own, whole = _with_right_hand_sides(own, shape, right_hand_sides)
    if whole != field.shape:
        raise FieldError(f"the first axis of {field.shape} does not count {right_hand_sides} right-hand sides")
    own.check("field", field.shape, group)
    layout = _for_arrays(convention.layout, "float32" if field.real.dtype == np.float32 else "float64")
    allocation = Allocation(Arrangement(layout, own, field.shape, parity, five_dimensional, is_real))
    field = _basis(convention).from_native(field, own)
    allocation.check(field)
    blocks = [allocation.as_given(block) for block in allocation.write(field)]
    return blocks if len(blocks) > 1 else blocks[0]


def from_convention(
    array: Any,
    convention: str | Convention,
    kind: str,
    extents: Sequence[int],
    *,
    ls: int | None = None,
    parity: int | None = None,
    five_dimensional: bool = False,
    right_hand_sides: int | None = None,
    colours: int = SU3.colours,
    representation: str = FUNDAMENTAL,
) -> HostArray:
    """Undo `to_convention`, for a field on a lattice of `extents` (x, y, z, t).

    `kind` is "links", "spinor", "spinor5", "doublet", "staggered", "prepared_links", "algebra" or "clover".
    The array may be flat, or have neighbouring axes merged. A half-volume field gets zeros on the other parity.
    """
    check_parity(parity)
    convention, own, group = get_convention(convention), named_kind(kind), Group(colours, representation)
    own, shape = _with_right_hand_sides(own, native_shape(own, extents, ls, group), right_hand_sides)
    arrangement = Arrangement(_for_arrays(convention.layout, "float64"), own, shape, parity, five_dimensional)
    count = convention.layout.rank_count
    blocks = [as_reals(to_numpy(block)) for block in (array if count > 1 else [array])]
    if len(blocks) != count:
        raise FieldError(f"the rank grid {convention.layout.ranks} needs {count} arrays, not {len(blocks)}")
    allocation = allocation_of(blocks[0], arrangement, group)
    for block in blocks:
        if not allocation.takes(block):
            what = "int16" if allocation.dtype == np.int16 else "reals"
            raise FieldError(
                f"as {what}, this field has the axes {allocation.axes}, not {block.shape} of {block.dtype}"
            )
    return _basis(convention).to_native(allocation.read(blocks), own)


def convert(
    array: Any,
    source: str | Convention,
    target: str | Convention,
    kind: str,
    extents: Sequence[int],
    *,
    ls: int | None = None,
    parity: int | None = None,
    five_dimensional: bool = False,
    right_hand_sides: int | None = None,
    colours: int = SU3.colours,
    representation: str = FUNDAMENTAL,
) -> Any:
    """Take a field from one convention to another: `from_convention`, and then `to_convention`."""
    shared: dict[str, Any] = {"parity": parity, "five_dimensional": five_dimensional}
    shared |= {"right_hand_sides": right_hand_sides, "colours": colours, "representation": representation}
    return to_convention(from_convention(array, source, kind, extents, ls=ls, **shared), target, kind=kind, **shared)


def _with_right_hand_sides(kind: ArrayKind, shape: Shape, count: int | None) -> tuple[ArrayKind, Shape]:
    if count is None:
        return kind, shape
    if not kind.is_fermion:
        raise ParameterError(f"only fermion fields have right-hand sides, and this is of the kind {kind.name!r}")
    return kind.with_right_hand_sides(), (whole_number("right_hand_sides", count, 1), *shape)


def _for_arrays(layout: Layout, own_type: str) -> Layout:
    """An array keeps its own type, unless the layout's order depends on that. It has no place for separate norms."""
    if not layout.depends_on_type:
        return layout.with_type(own_type)
    return layout.with_type("float32") if layout.type == FIXED16 else layout


def _basis(convention: Convention) -> Frame:
    return Frame.of(Formulas(basis=convention.formulas.basis))
