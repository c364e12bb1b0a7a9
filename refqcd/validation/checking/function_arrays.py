"""The arrays that a user's function gets and returns, in the layout of its convention."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from refqcd_backends import FieldError, to_numpy

from ...catalogue.convention_kernel import ConventionKernel
from ...conventions.allocation import Allocation
from ...conventions.arrangement import HostArray, as_reals
from ...conventions.encodings.fixed_point import QUDA_HALF
from ...conventions.layout import Layout
from ...conventions.translation import Outputs
from ..folders.cases import output_arrays
from ..folders.stored_fields import StoredArray

_ROUNDINGS = 32


def layout_in(precision: str, layout: Layout) -> Layout:
    """Give a layout the type of a function's arrays. Those of `half` and `fixed16` are in single precision."""
    return layout.with_type({"double": "float64", QUDA_HALF: QUDA_HALF}.get(precision, "float32"))


def stored_inputs(
    fields: Sequence[HostArray], layout: Layout, kernel: ConventionKernel
) -> tuple[list[HostArray], list[HostArray]]:
    """Return the inputs as the function gets them, and the native fields that those arrays stand for."""
    arguments, meant, names = [], [], kernel.entry.inputs_for(kernel.params)
    for name, field, kind, parity in zip(names, fields, kernel.input_kinds, kernel.input_parities, strict=True):
        stored = StoredArray(layout, name, kind, field.shape, field.dtype, parity, kernel.five_dimensional)
        stored.check(field)
        blocks = stored.allocation.write(field)
        arguments.append(stored.allocation.as_given(blocks[0]))
        meant.append(stored.allocation.read(blocks) if stored.allocation.is_lossy else field)
    return arguments, meant


def buffers_for(contents: Outputs, layout: Layout, kernel: ConventionKernel) -> Outputs:
    """Arrange what the buffers of some outputs are to hold, which is in native axes and basis."""
    buffers = {}
    for stored in output_arrays(layout, kernel, contents):
        field = kernel.frame.from_native(contents[stored.name], stored.kind)
        buffers[stored.name] = stored.allocation.as_given(stored.allocation.write(field)[0])
    return buffers


def outputs_from(
    returned: Any, buffers: Mapping[str, Any], want: Outputs, layout: Layout, kernel: ConventionKernel
) -> Outputs:
    """Copy what the function returned, or wrote to `buffers`, into the native axes and basis of the reference."""
    others, got = [name for name in want if name not in buffers], {}
    named = {**(_by_name(returned, others) if others else {}), **buffers}
    for stored in output_arrays(layout, kernel, want):
        value, like = named[stored.name], want[stored.name]
        if stored.kind.is_field:
            field = native_field(f"the function returned {stored.name}, which", to_numpy(value), stored.allocation)
            got[stored.name] = kernel.frame.to_native(field, stored.kind)
        elif kernel.right_hand_sides:
            each = value if isinstance(value, tuple | list) else np.atleast_1d(to_numpy(value))
            got[stored.name] = np.stack([_numbers(own, like[0]) for own in each])
        else:
            got[stored.name] = kernel.frame.to_native(_numbers(value, like).copy(), stored.kind)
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


def native_field(subject: str, array: HostArray, allocation: Allocation) -> HostArray:
    """Read a field in double precision, or say what the `subject` of the sentence should be."""
    if allocation.arrangement.real and allocation.arrangement.kind.is_matrices and array.dtype.kind == "c":
        array = _real_part(subject, array)
    reals = as_reals(array)
    if not allocation.takes(reals):
        axes = ", ".join(f"{axis} {length}" for axis, length in allocation.axes.items())
        volume = "its own parity only (half=True)" if allocation.arrangement.is_half else "all sites (half=False)"
        numbers = "int16" if allocation.type == QUDA_HALF else "reals"
        raise FieldError(
            f"{subject} is {array.shape} of {array.dtype}. As {numbers} it must have the axes "
            f"[{axes}], of which neighbours may be merged, and hold {volume}"
        )
    return allocation.read([reals if allocation.type == QUDA_HALF else reals.astype(np.float64)])


def _real_part(subject: str, links: HostArray) -> HostArray:
    """Adjoint links may be computed in complex arithmetic, as long as only its rounding is imaginary."""
    allowed = _ROUNDINGS * np.finfo(links.dtype).eps * np.abs(links.real)[np.isfinite(links.real)].max(initial=0)
    if not np.all((np.abs(links.imag) <= allowed) | np.isnan(links.real)):
        raise FieldError(f"{subject} has an imaginary part, and these adjoint links are real")
    return links.real


def _numbers(value: Any, want: HostArray) -> HostArray:
    """In a real vector of reduced numbers, a complex one takes two places."""
    parts = [to_numpy(part) for part in value] if isinstance(value, tuple | list) else [to_numpy(value)]
    if want.dtype.kind == "f" and want.ndim == 1:
        return np.concatenate([as_reals(part).ravel() for part in parts]).astype(np.float64)
    array = np.stack(parts) if isinstance(value, tuple | list) else parts[0]
    return array.reshape(want.shape) if array.size == want.size == 1 else array
