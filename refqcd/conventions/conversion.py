"""Converting fields between conventions: their order in memory, and their gamma basis."""

from collections.abc import Sequence
from typing import Any

from refqcd_backends import Array, FieldError, ParameterError, to_numpy

from ..lattice.fields import field_shape
from ..lattice.kinds import KINDS_BY_WORD, ArrayKind, default_kind
from ..lattice.parity import check_parity
from ..parameters import find_name
from .arrangement import Arrangement, HostArray, Shape, as_complex, as_reals
from .formulas import Formulas, Frame
from .named import Convention, get_convention

FIELD_KINDS = {word: KINDS_BY_WORD[word] for word in ("links", "spinor", "spinor5", "staggered")}
"""The kinds that a manifest or a caller can name."""


def named_kind(word: str) -> ArrayKind:
    """Return the kind of field that a word names."""
    return FIELD_KINDS[find_name("kind of field", word, FIELD_KINDS)]


def native_shape(kind: ArrayKind, extents: Sequence[int], ls: int | None = None) -> Shape:
    """Return the shape that a kind of field has in refqcd's axes."""
    if kind.has_slices and ls is None:
        raise ParameterError("a field of the kind spinor5 needs ls")
    shape = kind.shape((1, 1, 1, 1), 1 if ls is None else ls)
    return field_shape(extents, shape[:-6], shape[-2:])


def to_convention(
    field: Array, convention: str | Convention, *, parity: int | None = None, five_dimensional: bool = False
) -> Any:
    """Return a native field on the whole lattice as a NumPy array in another code's order and gamma basis.

    A layout with `half` keeps only the sites of `parity`, to which s counts with `five_dimensional`. The array is
    complex, unless the layout parts real from imaginary numbers. With a rank grid there is a list of arrays.
    """
    check_parity(parity)
    convention, field = get_convention(convention), to_numpy(field)
    if field.ndim < 6 or field.dtype.kind != "c":
        raise FieldError(
            f"a field is complex, with the axes [..., t, z, y, x, i, j], not {field.shape} of {field.dtype}"
        )
    arrangement = Arrangement(convention.layout, default_kind(field.shape), field.shape, parity, five_dimensional)
    field = _basis(convention).from_native(field, arrangement.kind)
    blocks = [arrangement.arrange(field, rank) for rank in range(convention.layout.rank_count)]
    blocks = [as_complex(block) if arrangement.interleaved else block for block in blocks]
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
) -> HostArray:
    """Undo `to_convention`, for "links", "spinor", "spinor5" or "staggered" on a lattice of `extents` (x, y, z, t).

    The array may be flat, or have neighbouring axes merged. A half-volume field gets zeros on the other parity.
    """
    check_parity(parity)
    convention, own = get_convention(convention), named_kind(kind)
    arrangement = Arrangement(convention.layout, own, native_shape(own, extents, ls), parity, five_dimensional)
    count = convention.layout.rank_count
    blocks = [as_reals(to_numpy(block)) for block in (array if count > 1 else [array])]
    if len(blocks) != count:
        raise FieldError(f"the rank grid {convention.layout.ranks} needs {count} arrays, not {len(blocks)}")
    for block in blocks:
        if block.dtype.kind != "f" or not arrangement.fits(block.shape):
            raise FieldError(
                f"as reals, this field has the axes {arrangement.axes}, not {block.shape} of {block.dtype}"
            )
    return _basis(convention).to_native(arrangement.restore(blocks), own)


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
) -> Any:
    """Take a field from one convention to another: `from_convention`, and then `to_convention`."""
    field = from_convention(array, source, kind, extents, ls=ls, parity=parity, five_dimensional=five_dimensional)
    return to_convention(field, target, parity=parity, five_dimensional=five_dimensional)


def _basis(convention: Convention) -> Frame:
    return Frame.of(Formulas(basis=convention.formulas.basis))
