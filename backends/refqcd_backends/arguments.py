"""Sorting a kernel's arguments into fields, coefficients and options."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .arrays import LATTICE, Array, in_precision, is_field, lattice_extents, library_of, numpy_dtype
from .errors import FieldError, TraceError

_SCALAR_TYPES = (float, complex, np.inexact)
_INEXACTLY_COMPARED = (bool, float, complex, np.generic)
_FIELD_TYPES = ("complex128", "complex64", "float64", "float32")
_NATIVE_TYPES = frozenset(map(np.dtype, _FIELD_TYPES))


class ArraySpec(NamedTuple):
    """All that the tracer may know of an array. The shape of a field leaves out the lattice."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    is_field: bool


class ScalarSpec(NamedTuple):
    """A number that is only known at run time."""

    is_complex: bool


class Option(NamedTuple):
    """An argument whose value is part of the compiled code."""

    value: Hashable
    key: Hashable
    """See `option_key`."""


Spec = ArraySpec | ScalarSpec | Option


def is_scalar(value: object) -> bool:
    """Floats and complex numbers are passed at run time; integers are options."""
    return isinstance(value, _SCALAR_TYPES)


def is_coefficient_array(value: object) -> bool:
    """An array without a lattice is a table of coefficients."""
    return hasattr(value, "ndim") and not is_field(value) and not isinstance(value, np.generic)


def check_fields(name: str, fields: Sequence[Array]) -> None:
    """Refuse fields that cannot meet in one kernel."""
    if not fields:
        raise FieldError(f"{name} needs a field: an array with the axes [..., t, z, y, x, i, j]")
    first = fields[0]
    for field in fields:
        if library_of(field) != library_of(first):
            raise FieldError(
                f"{name} got fields of two libraries, {library_of(first)} and {library_of(field)}: "
                "put them on one backend with its asarray"
            )
        if tuple(field.shape[LATTICE]) != tuple(first.shape[LATTICE]):
            raise FieldError(
                f"{name} got fields on different lattices, {lattice_extents(first)} and "
                f"{lattice_extents(field)} (x, y, z, t). A single-parity field has half the x extent"
            )
        if numpy_dtype(field) not in _NATIVE_TYPES:
            raise FieldError(
                f"{name} got a field of type {field.dtype}; it takes {', '.join(_FIELD_TYPES)} in native byte order"
            )


def describe(values: Sequence[Any]) -> tuple[Spec, ...]:
    """Reduce arguments to what a trace depends on. Coefficient arrays take the fields' highest precision."""
    precision = np.result_type(*(numpy_dtype(value) for value in values if is_field(value)))
    specs: list[Spec] = []
    for value in values:
        if is_field(value):
            specs.append(ArraySpec((*value.shape[:-6], *value.shape[-2:]), numpy_dtype(value), True))
        elif is_scalar(value):
            specs.append(ScalarSpec(np.iscomplexobj(value)))
        elif is_coefficient_array(value):
            specs.append(ArraySpec(tuple(value.shape), in_precision(numpy_dtype(value), precision), False))
        else:
            specs.append(_option(value))
    return tuple(specs)


def option_key(value: Any) -> Any:
    """Tell apart options that are equal but give different results, such as (2,) and (2 + 0j,), or 0.0 and −0.0."""
    if isinstance(value, tuple):
        return type(value), *map(option_key, value)
    return (type(value), repr(value)) if isinstance(value, _INEXACTLY_COMPARED) else value


def _option(value: Any) -> Option:
    try:
        hash(value)
    except TypeError:
        raise TraceError(
            f"an option of a kernel must be hashable, and {value!r} is not; pass a tuple, or an array of coefficients"
        ) from None
    value = value.item() if isinstance(value, np.generic) else value
    return Option(value, option_key(value))
