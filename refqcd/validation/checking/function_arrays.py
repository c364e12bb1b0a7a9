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
        reals = arrangement.arrange(field).copy()
        arrays.append(as_complex(reals) if arrangement.interleaved else reals)
    return arrays


def outputs_from(returned: Any, want: Outputs, layout: Layout, kernel: ConventionKernel) -> Outputs:
    """Copy what the function returned, into the native axes and basis of the reference's outputs."""
    named, got = _by_name(returned, list(want)), {}
    for stored in output_arrays(layout, kernel, want):
        value = named[stored.name]
        got[stored.name] = (
            kernel.frame.to_native(_field(stored.name, to_numpy(value), stored.arrangement), stored.kind)
            if stored.kind.is_field
            else _numbers(value, want[stored.name]).copy()
        )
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


def _field(name: str, array: HostArray, arrangement: Arrangement) -> HostArray:
    reals = as_reals(array)
    if reals.dtype.kind != "f" or not arrangement.fits(reals.shape):
        axes = ", ".join(f"{axis} {length}" for axis, length in arrangement.axes.items())
        volume = "its own parity only (half=True)" if arrangement.is_half else "all sites (half=False)"
        raise FieldError(
            f"the function returned {name} as {array.shape} of {array.dtype}. As reals it must have the axes "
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
