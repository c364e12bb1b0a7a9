"""Converting fields between conventions: their order in memory, and their gamma basis."""

from collections.abc import Sequence
from typing import Any

from refqcd_backends import Array, FieldError, ParameterError, to_numpy

from ..lattice.fields import field_shape
from ..lattice.parity import check_parity
from ..parameters import find_name
from .arrangement import Arrangement, HostArray, Shape, as_complex, as_reals
from .formulas import Formulas, Frame
from .named import Convention, get_convention

FIELD_KINDS = {"links": (3, 3), "spinor": (4, 3), "spinor5": (4, 3), "staggered": (1, 3)}


def native_shape(kind: str, extents: Sequence[int], ls: int | None = None) -> Shape:
    """Return the shape that a kind of field has in refqcd's axes."""
    kind = find_name("kind of field", kind, FIELD_KINDS)
    if kind == "spinor5" and ls is None:
        raise ParameterError("a field of the kind spinor5 needs ls")
    leading = (4,) if kind == "links" else (ls,) if kind == "spinor5" and ls is not None else ()
    return field_shape(extents, leading, FIELD_KINDS[kind])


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
    arrangement = Arrangement(convention.layout, field.shape, parity, five_dimensional)
    field = _basis(convention).from_native(field)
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
    convention = get_convention(convention)
    arrangement = Arrangement(convention.layout, native_shape(kind, extents, ls), parity, five_dimensional)
    count = convention.layout.rank_count
    blocks = [as_reals(to_numpy(block)) for block in (array if count > 1 else [array])]
    if len(blocks) != count:
        raise FieldError(f"the rank grid {convention.layout.ranks} needs {count} arrays, not {len(blocks)}")
    for block in blocks:
        if block.dtype.kind != "f" or not arrangement.fits(block.shape):
            raise FieldError(
                f"as reals, this field has the axes {arrangement.axes}, not {block.shape} of {block.dtype}"
            )
    return _basis(convention).to_native(arrangement.restore(blocks))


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
