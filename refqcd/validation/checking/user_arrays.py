"""Comparing two arrays, with no kernel that could be run again."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from refqcd_backends import Array, FieldError, ParameterError, to_numpy

from ...catalogue.entry import ONE_STAGE, SITE_LOCAL, Call, Entry
from ...catalogue.groups import COLOURS, REPRESENTATION, group_of, split_group
from ...catalogue.right_hand_sides import read_count
from ...conventions.arrangement import Arrangement, Shape, as_reals
from ...conventions.conversion import allocation_of, is_shaped_as_links, native_shape
from ...conventions.encodings.fixed_point import QUDA_HALF
from ...conventions.named import NATIVE, Convention, get_convention
from ...conventions.normalisation import Normalisation
from ...conventions.translation import Outputs
from ...lattice.groups import Group
from ...lattice.kinds import ANY_FIELD, DECLARABLE_KINDS, DENSITY, LINKS, SPINOR, ArrayKind, default_kind
from ...parameters import Parity, find_name, kind_of, read_as
from ..comparison.precisions import PRECISIONS, coarsest_precision
from ..comparison.reference import Reference, Values
from ..comparison.results import Result
from ..comparison.tolerances import check_tolerance
from ..comparison.user_output import UserOutput
from .function_arrays import native_field
from .verdict import verdict_on

_NEIGHBOURHOOD_FACTOR = 100
"""An entry is judged by so many times its neighbours' size. One may be small by chance, but not three in a row."""
_NOISE_FLOOR = 500
"""Entries within so many roundings of the reference's largest may be its own rounding errors."""
_PARITY = kind_of(Parity)


def compare_arrays(
    got: Array,
    want: Array,
    *,
    precision: str | None = None,
    tolerance: float | None = None,
    ranks: Sequence[int] | None = None,
    kind: str | None = None,
    convention: str | Convention | None = None,
    extents: Sequence[int] | None = None,
    ls: int | None = None,
    parity: int | str | None = None,
    rhs: int | None = None,
    colours: int | None = None,
    representation: str | None = None,
) -> Result:
    """Compare two arrays of any library, and say where and why they differ. The result is true if they agree.

    `kind` says what they hold. Without it, fields are known by their native axes. Arrays in the layout of a
    `convention` need their `extents` (x, y, z, t), perhaps `ls` and `rhs`, and the `parity` if they have one. In an
    array that is no field, such as a correlator, each entry is judged by its neighbours. Integers must be equal.
    `colours` and `representation` state the group of a `kind`. With native axes, the shape tells the colours.

    The tolerance is that of one kernel stage in `precision`, which is by default the lower of the arrays' own.
    `ranks` is the rank grid (x, y, z, t), if there was one.
    """
    check_tolerance(tolerance)
    got, want = to_numpy(got), to_numpy(want)
    for name, array in (("got", got), ("want", want)):
        if array.dtype.kind not in "iufc" or not array.size:
            raise FieldError(f"{name} must be an array of numbers, not {array.shape} of {array.dtype}")
    if not np.isfinite(want).all():
        raise FieldError("want, the second array, holds NaN or infinity, so it cannot serve as the reference")
    got, want = _as_integers(got, want), _as_integers(want, got)
    stored = [array.real.dtype.name for array in (got, want)]
    own_type = convention and get_convention(convention).layout.type
    stored = [QUDA_HALF if name == "int16" and own_type == QUDA_HALF else name for name in stored]
    precision = find_name("precision", precision or coarsest_precision(*stored), PRECISIONS)
    own = None if kind is None else DECLARABLE_KINDS[find_name("kind", kind, DECLARABLE_KINDS)]
    stated, _ = split_group({COLOURS: colours, REPRESENTATION: representation})
    if (convention, extents, ls, parity, rhs) != (None,) * 5:
        group = group_of([own] if own and extents is None and want.ndim >= 6 else [], [want.shape], stated)
        got, want = (_native(x, own, convention, extents, ls, parity, read_count(rhs), group) for x in (got, want))
        own = own.with_right_hand_sides() if own and rhs else own
    elif own and own.is_field and own != DENSITY:
        own.check("want", want.shape, group_of([own] * (want.ndim >= 6), [want.shape], stated))
    doubt = ""
    if own is None or own == ANY_FIELD:
        own, doubt = _kind_by_shape(want.shape)
    if floats := [array.dtype for array in (got, want) if array.dtype.kind in "fc"]:
        wide = np.result_type(*floats, np.float64)
        got, want = got.astype(wide, copy=False), want.astype(wide, copy=False)
    noise = _NOISE_FLOOR * PRECISIONS[coarsest_precision(stored[1])].rounding
    scales = {} if own.is_field else {"out": _scales(want, noise)}
    result = verdict_on_arrays({"out": got}, {"out": want}, {"out": own}, scales, precision, tolerance, ranks)
    if result and floats and (hidden := _hidden_by_larger_entries(got, want, result.tolerance or 0.0)):
        warning = (
            f"{hidden} of {want.size} entries differ by far more than the tolerance of their own size, and pass only "
            "because others are larger; compare them separately"
        )
        return replace(result, warnings=(*result.warnings, warning))
    return replace(result, warnings=(*result.warnings, doubt)) if doubt and not result else result


def _kind_by_shape(shape: Shape) -> tuple[ArrayKind, str]:
    """Return the kind that the manual gives to native axes, and a warning if they could as well be another's."""
    if len(shape) < 6 or not is_shaped_as_links(shape) or shape[-1] == 1:
        return default_kind(shape), ""
    if shape[-2] != SPINOR.internal[0]:
        return LINKS, ""
    return default_kind(shape), "these arrays were taken for spinors of four slices; if they hold links, give that kind"


def _as_integers(first: Values, second: Values) -> Values:
    """Whole numbers that are stored as floats are compared with integers as integers."""
    is_whole = first.dtype.kind == "f" and np.all((first == np.round(first)) & (np.abs(first) < 2.0**63))
    return first.astype(np.int64) if second.dtype.kind in "iu" and is_whole else first


def _native(
    array: Values,
    kind: ArrayKind | None,
    convention: str | Convention | None,
    extents: Sequence[int] | None,
    ls: int | None,
    parity: int | str | None,
    right_hand_sides: int,
    group: Group,
) -> Values:
    """Give an array native axes. Its spins stay in the convention's basis, and the locations that are reported too."""
    if kind is None or kind == ANY_FIELD or not kind.is_field:
        raise ParameterError('with a convention, extents or a parity, say which field this is, as in kind="spinor"')
    layout, side = get_convention(convention or NATIVE).layout, read_as(_PARITY, "the parity", parity)
    if extents is None and not (layout.has_native_axes and array.ndim >= 6):
        raise ParameterError("arrays that are flat or in another layout need the lattice's `extents` (x, y, z, t)")
    if extents is None:
        extents, ls = array.shape[-6:-2][::-1], ls or array.shape[-7:][0]
    shape = tuple(extents)[::-1] if kind == DENSITY else native_shape(kind, extents, ls, group)
    if right_hand_sides:
        kind, shape = kind.with_right_hand_sides(), (right_hand_sides, *shape)
    arrangement = Arrangement(replace(layout, ranks=(1, 1, 1, 1)), kind, shape, side, real=kind == DENSITY)
    return native_field("one array", array, allocation_of(as_reals(array), arrangement, group))


def verdict_on_arrays(
    got: Outputs,
    want: Outputs,
    kinds: Mapping[str, ArrayKind],
    scales: Outputs,
    precision: str,
    tolerance: float | None,
    ranks: Sequence[int] | None,
) -> Result:
    """Judge outputs by stored ones. A number that has one of the `scales` is judged by that, and not by itself."""
    entry = Entry(
        name="array",
        family="array",
        function=lambda: dict(want),
        formula="",
        inputs={},
        outputs=kinds,
        parameters={},
        settings={},
        normalisation=Normalisation.NONE,
        stages=ONE_STAGE,
        reach=SITE_LOCAL,
        terms=lambda: {name: scale[..., None] for name, scale in scales.items()},
    )
    reference, grid = Reference(Call(entry, (), {})), None if ranks is None else tuple(ranks)
    return verdict_on(UserOutput("array", "array", got, {}, reference, lambda _: reference, precision, tolerance, grid))


def _along(sizes: Values, axis: int) -> Values:
    """Return, for each entry, the largest of it and its two neighbours along an axis."""
    index = np.arange(sizes.shape[axis])
    return np.asarray(np.max([sizes.take(index + step, axis, mode="clip") for step in (-1, 0, 1)], axis=0))


def _scales(want: Values, noise: float) -> Values:
    sizes: Values = np.abs(want).astype(float)
    near = functools.reduce(np.maximum, (_along(sizes, axis) for axis in range(sizes.ndim)), sizes)
    largest = sizes.max()
    return np.asarray(np.where(near > noise * largest, np.minimum(_NEIGHBOURHOOD_FACTOR * near, largest), largest))


def _hidden_by_larger_entries(got: Values, want: Values, tolerance: float) -> int:
    """Count the entries that are wrong beside their neighbours along some axis, as in a tail or a weak channel."""
    sizes = np.abs(want)
    lines = [_along(sizes, axis) for axis, length in enumerate(want.shape) if length > 2]
    near = functools.reduce(np.minimum, lines) if lines else sizes
    return int(np.count_nonzero((np.abs(got - want) > _NEIGHBOURHOOD_FACTOR * tolerance * near) & (sizes > 0)))
