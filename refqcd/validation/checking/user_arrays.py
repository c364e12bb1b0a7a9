"""Comparing two arrays, with no kernel that could be run again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from refqcd_backends import Array, FieldError, to_numpy

from ...catalogue.entry import ONE_STAGE, SITE_LOCAL, Call, Entry
from ...conventions.normalisation import Normalisation
from ...lattice.kinds import default_kind
from ...parameters import find_name
from ..comparison.precisions import PRECISIONS, coarsest_precision
from ..comparison.reference import Reference, Values
from ..comparison.results import Result
from ..comparison.tolerances import check_tolerance
from ..comparison.user_output import UserOutput
from .verdict import verdict_on

_NEIGHBOURHOOD_FACTOR = 100
"""An entry is judged by so many times its neighbours' size. One may be small by chance, but not three in a row."""
_NOISE_FLOOR = 500
"""Entries within so many roundings of the reference's largest may be its own rounding errors."""
_FAR_OFF = 0.1


def compare_arrays(
    got: Array,
    want: Array,
    *,
    precision: str | None = None,
    tolerance: float | None = None,
    ranks: Sequence[int] | None = None,
) -> Result:
    """Compare two arrays of any library, and say where and why they differ. The result is true if they agree.

    Fields with the native axes get the fullest account. In other arrays, such as correlators, each entry is judged
    by the size of its neighbours. Integers must be equal. The tolerance is that of one kernel stage in `precision`,
    which is by default the lower of the arrays' own. `ranks` is the rank grid (x, y, z, t), if there was one.
    """
    check_tolerance(tolerance)
    got, want = to_numpy(got), to_numpy(want)
    for name, array in (("got", got), ("want", want)):
        if array.dtype.kind not in "iufc" or not array.size:
            raise FieldError(f"{name} must be an array of numbers, not {array.shape} of {array.dtype}")
    if not np.isfinite(want).all():
        raise FieldError("want, the second array, holds NaN or infinity, so it cannot serve as the reference")
    stored = [array.real.dtype.name for array in (got, want)]
    precision = find_name("precision", precision or coarsest_precision(*stored), PRECISIONS)
    if floats := [array.dtype for array in (got, want) if array.dtype.kind in "fc"]:
        wide = np.result_type(*floats, np.float64)
        got, want = got.astype(wide, copy=False), want.astype(wide, copy=False)
    scales = _scales(want, _NOISE_FLOOR * PRECISIONS[coarsest_precision(stored[1])].rounding)
    entry = Entry(
        name="array",
        family="array",
        function=lambda: want,
        formula="",
        inputs={},
        outputs={"out": default_kind(want.shape)},
        parameters={},
        settings={},
        normalisation=Normalisation.NONE,
        stages=ONE_STAGE,
        reach=SITE_LOCAL,
        terms=None if default_kind(want.shape).is_field else lambda: {"out": scales[..., None]},
    )
    reference, grid = Reference(Call(entry, (), {})), None if ranks is None else tuple(ranks)
    output = UserOutput("array", "array", {"out": got}, {}, reference, lambda _: reference, precision, tolerance, grid)
    result = verdict_on(output)
    if result and floats and (hidden := _far_off_in_a_row(got, want)):
        warning = (
            f"{hidden} of {want.size} entries differ by more than a tenth of their own size, and pass only because "
            "they lie below the tolerance of the larger ones; compare them separately"
        )
        return replace(result, warnings=(*result.warnings, warning))
    return result


def _neighbourhood(sizes: Values) -> Values:
    """Return, for each entry, the largest of it and its neighbours along each axis."""
    largest = sizes
    for axis in range(sizes.ndim):
        index = np.arange(sizes.shape[axis])
        for step in (-1, 1):
            largest = np.maximum(largest, sizes.take(index + step, axis, mode="clip"))
    return largest


def _scales(want: Values, noise: float) -> Values:
    sizes: Values = np.abs(want).astype(float)
    if default_kind(want.shape).is_field:
        return sizes
    near = _neighbourhood(sizes)
    largest = sizes.max()
    return np.asarray(np.where(near > noise * largest, np.minimum(_NEIGHBOURHOOD_FACTOR * near, largest), largest))


def _far_off_in_a_row(got: Values, want: Values) -> int:
    """Count the entries that are wrong beside their own size, if some lie side by side, as in a tail."""
    far = np.atleast_1d((np.abs(got - want) > _FAR_OFF * np.abs(want)) & (want != 0))
    rows = (np.moveaxis(far, axis, 0) for axis in range(far.ndim))
    in_a_row = any((row[1:] & row[:-1]).sum() > 1e-3 * far.size for row in rows)
    return int(far.sum()) if in_a_row or far.mean() > 0.01 else 0
