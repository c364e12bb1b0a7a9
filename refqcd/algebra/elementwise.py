"""One mechanism for all of BLAS: a function of up to five fields, applied in one pass."""

import functools
import inspect
import sys
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from refqcd_backends import (
    Array,
    FieldError,
    ParameterError,
    in_precision,
    is_field,
    kernel,
    largest,
    namespace,
    numpy_dtype,
    total,
)

from ..lattice.fields import precision_of, with_precision

_MOST_FIELDS = 5


@dataclass(frozen=True)
class Sum:
    """Asks an `elementwise` function's caller for the sum of these terms, accumulated in double precision."""

    terms: Array


@dataclass(frozen=True)
class Max:
    """Asks an `elementwise` function's caller for the largest of these real terms."""

    terms: Array


class Elementwise:
    """What `elementwise` returns."""

    def __init__(self, function: Callable[..., Mapping[str, Any]]) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.signature = inspect.signature(function)
        self.fields = tuple(p.name for p in self.signature.parameters.values() if p.kind != p.KEYWORD_ONLY)
        if not 1 <= len(self.fields) <= _MOST_FIELDS:
            raise ParameterError(
                f"an elementwise function takes 1 to {_MOST_FIELDS} fields, and {function.__name__} takes "
                f"{len(self.fields)}; put coefficients after a * in its signature"
            )
        self._identity = uuid.uuid4().int

    def __call__(self, *fields: Array, **coefficients: Any) -> dict[str, Any]:
        return self._run(False, fields, coefficients)

    def magnitudes(self, *fields: Array, **coefficients: Any) -> dict[str, Any]:
        """Reduce the terms' absolute values instead: the scale against which a sum that cancels is judged."""
        return self._run(True, fields, coefficients)

    def _run(self, absolute: bool, fields: tuple[Array, ...], named: dict[str, Any]) -> dict[str, Any]:
        if len(fields) != len(self.fields):
            bound = self.signature.bind(*fields, **named)
            fields, named = bound.args, bound.kwargs
        for field in fields:
            if not is_field(field) or field.shape != fields[0].shape:
                name = next(name for name, other in zip(self.fields, fields, strict=True) if other is field)
                raise FieldError(
                    f"{self.function.__name__} takes fields [..., t, z, y, x, spin, colour] of one shape; "
                    f"{name} has {getattr(field, 'shape', 'none')} and the first {np.shape(fields[0])}"
                )
        for name, value in named.items():
            if type(value) is int or isinstance(value, np.integer):  # It must not compile code of its own.
                named[name] = float(value)
        return _elementwise(self, absolute, *fields, **named)

    # Traces are kept by the function's identity, which must survive the journey to a Dask worker.
    def __hash__(self) -> int:
        return self._identity

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Elementwise) and self._identity == other._identity

    def __reduce_ex__(self, protocol: Any) -> Any:
        name, module = self.function.__qualname__, self.function.__module__
        importable = module != "__main__" and getattr(sys.modules.get(module), name, None) is self
        return name if importable else super().__reduce_ex__(protocol)


def elementwise(function: Callable[..., Mapping[str, Any]]) -> Elementwise:
    """Turn a function of up to five fields, and of keyword-only coefficients, into one pass on any backend.

    The function returns a dictionary. Under the name of a field it gives that field's new value. Under any
    other name it gives a `Sum` or a `Max`, or a tuple of them, for which the caller gets numbers (arrays with
    no axes). Nothing is changed in place:

        @elementwise
        def step(x, y, *, a):
            y = y + a * x
            return {"y": y, "norm2": Sum(abs_squared(y))}

    Fields may differ in precision. The arithmetic has the highest, and each new value is rounded to its own
    field's. The function is traced once, so pass whatever changes between calls as a coefficient.
    """
    return Elementwise(function)


@kernel
def _elementwise(update: Elementwise, absolute: bool, /, *fields: Array, **coefficients: Any) -> dict[str, Any]:
    xp = namespace(fields[0])
    highest = "double" if any(precision_of(field) == "double" for field in fields) else "single"
    returned = update.function(*(with_precision(field, highest) for field in fields), **coefficients)
    if not isinstance(returned, Mapping):
        raise ParameterError(f"{update.function.__name__} must return a dictionary, such as {{'y': y + a * x}}")
    originals = dict(zip(update.fields, fields, strict=True))

    def finished(name: str, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(finished(name, part) for part in value)
        if isinstance(value, Sum | Max):
            reduce = total if isinstance(value, Sum) else largest
            return reduce(xp.abs(value.terms) if absolute else value.terms)
        if name not in originals:
            raise ParameterError(f"{name!r} is not one of the fields {update.fields}, nor a Sum or a Max")
        own = numpy_dtype(originals[name])
        dtype = own if own.kind == "c" else in_precision(numpy_dtype(value), own)
        return xp.astype(value, getattr(xp, dtype.name), copy=False)

    return {name: finished(name, value) for name, value in returned.items()}
