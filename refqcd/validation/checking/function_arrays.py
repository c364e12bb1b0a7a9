"""The arrays that a user's function gets and returns, in the layout of its convention."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from refqcd_backends import FieldError, to_numpy

from ...catalogue.convention_kernel import ConventionKernel
from ...conventions.arrangement import Arrangement, HostArray, as_complex, as_reals
from ...conventions.layout import Layout
from ...conventions.translation import Outputs
from ..folders.cases import output_arrays


def arguments_for(fields: Sequence[HostArray], layout: Layout, kernel: ConventionKernel) -> list[HostArray]:
    """Arrange the inputs. They are new arrays, which the function may overwrite or keep."""
    arrays = []
    for field, kind, parity in zip(fields, kernel.input_kinds, kernel.input_parities, strict=True):
        arrangement = Arrangement(layout, kind, field.shape, parity, kernel.five_dimensional)
        arrays.append(_arranged(field, arrangement))
    return arrays


def buffers_for(contents: Outputs, precision: str, layout: Layout, kernel: ConventionKernel) -> Outputs:
    """Arrange what the buffers of some outputs are to hold, which is in native axes and basis."""
    buffers = {}
    for stored in output_arrays(layout, kernel, contents):
        field = kernel.frame.from_native(contents[stored.name], stored.kind)
        lower = np.complex64 if field.dtype.kind == "c" else np.float32
        buffers[stored.name] = _arranged(field if precision == "double" else field.astype(lower), stored.arrangement)
    return buffers


def _arranged(field: HostArray, arrangement: Arrangement) -> HostArray:
    reals = arrangement.arrange(field).copy()
    return as_complex(reals) if arrangement.interleaved else reals


def outputs_from(
    returned: Any, buffers: Mapping[str, Any], want: Outputs, layout: Layout, kernel: ConventionKernel
) -> Outputs:
    """Copy what the function returned, or wrote to `buffers`, into the native axes and basis of the reference."""
    others, got = [name for name in want if name not in buffers], {}
    named = {**(_by_name(returned, others) if others else {}), **buffers}
    for stored in output_arrays(layout, kernel, want):
        value, like = named[stored.name], want[stored.name]
        if stored.kind.is_field:
            field = native_field(f"the function returned {stored.name}, which", to_numpy(value), stored.arrangement)
            got[stored.name] = kernel.frame.to_native(field, stored.kind)
        elif kernel.right_hand_sides:
            each = value if isinstance(value, tuple | list) else np.atleast_1d(to_numpy(value))
            got[stored.name] = np.stack([_numbers(own, like[0]) for own in each])
        else:
            got[stored.name] = _numbers(value, like).copy()
    return got


def _by_name(returned: Any, names: list[str]) -> Mapping[str, Any]:
    if returned is None:
        raise FieldError(f"the function returned nothing; it must return {', '.join(names)}, even if it works in place")
    if not isinstance(returned, Mapping):
        values = returned if len(names) > 1 and isinstance(returned, tuple | list) else [returned]
        if len(values) != len(names):
            raise FieldError(f"the function must return {len(names)} outputs, {', '.join(names)}, not {len(values)}")
        return dict(zip(names, values, strict=True))
    if set(returned) != set(names):
        raise FieldError(f"the function must return the outputs {names}, not {list(returned)}")
    return returned


def native_field(subject: str, array: HostArray, arrangement: Arrangement) -> HostArray:
    """Undo an arrangement, or say what the `subject` of the sentence should be."""
    reals = as_reals(array)
    if reals.dtype.kind != "f" or not arrangement.fits(reals.shape):
        axes = ", ".join(f"{axis} {length}" for axis, length in arrangement.axes.items())
        volume = "its own parity only (half=True)" if arrangement.is_half else "all sites (half=False)"
        raise FieldError(
            f"{subject} is {array.shape} of {array.dtype}. As reals it must have the axes "
            f"[{axes}], of which neighbours may be merged, and hold {volume}"
        )
    return arrangement.restore([reals.astype(np.float64)])


def _numbers(value: Any, want: HostArray) -> HostArray:
    """In a real vector of reduced numbers, a complex one takes two places."""
    parts = [to_numpy(part) for part in value] if isinstance(value, tuple | list) else [to_numpy(value)]
    if want.dtype.kind == "f" and want.ndim == 1:
        return np.concatenate([as_reals(part).ravel() for part in parts]).astype(np.float64)
    array = np.stack(parts) if isinstance(value, tuple | list) else parts[0]
    return array.reshape(want.shape) if array.size == want.size == 1 else array
