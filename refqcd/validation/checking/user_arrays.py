"""Comparing two arrays, with no kernel that could be run again."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from refqcd_backends import Array, FieldError, to_numpy

from ...catalogue.entry import Call, Entry
from ..comparison.results import Result
from ..comparison.user_output import Subject
from .verdict import judge

_PRECISION_OF_BITS = {16: "half", 32: "single"}


def compare_arrays(
    got: Array,
    want: Array,
    *,
    precision: str | None = None,
    tolerance: float | None = None,
    ranks: Sequence[int] | None = None,
) -> Result:
    """Compare two arrays of any library, and say where and why they differ. The result is true if they agree.

    Fields with the native axes get the fullest account. The tolerance is that of one kernel stage in `precision`,
    which is by default the lower of the arrays' own. `ranks` is the rank grid (x, y, z, t), if there was one.
    """
    got, want = to_numpy(got), to_numpy(want)
    for name, array in (("got", got), ("want", want)):
        if array.dtype.kind not in "iufc" or not array.size:
            raise FieldError(f"{name} must be an array of numbers, not {array.shape} of {array.dtype}")
    if not np.isfinite(want).all():
        raise FieldError("want, the second array, holds NaN or infinity, so it cannot serve as the reference")
    floats = [array.dtype for array in (got, want) if array.dtype.kind in "fc"]
    if floats:
        wide = np.result_type(*floats, np.float64)
        got, want = got.astype(wide, copy=False), want.astype(wide, copy=False)
    bits = min((np.finfo(dtype).bits for dtype in floats), default=64)

    def largest() -> dict[str, Any]:
        return {"out": np.full(want.shape, np.abs(want).max())}

    # Without a scale, the elements of a vector would each be judged by themselves, as reduced numbers are.
    entry = Entry("array", "array", lambda: want, "", {}, {}, magnitudes=largest if want.ndim == 1 else None)
    subject = Subject(
        "array",
        entry.family,
        {"out": got},
        {},
        lambda _: (Call(entry, (), {}), dict),
        precision or _PRECISION_OF_BITS.get(bits, "double"),
        tolerance,
        None if ranks is None else tuple(ranks),
    )
    return judge(subject)
