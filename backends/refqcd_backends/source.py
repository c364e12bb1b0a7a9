"""A kernel's Python source, with the traces and the compiled code that have been made of it."""

import uuid
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from .arguments import Spec, check_fields, describe, is_coefficient_array
from .arrays import constant, full_precision_products, is_field, library_of, numpy_dtype, to_numpy
from .tracing.program import Program, trace


class KernelSource:
    """What every way of running a kernel needs. `Kernel` adds the choice among those ways."""

    def __init__(self, function: Callable[..., Any], token: str | None = None) -> None:
        self.function = function
        self.name = function.__name__.lstrip("_")
        self.token = token or uuid.uuid4().hex
        self.launchers: dict[Hashable, Callable[[Sequence[Any]], Any]] = {}
        self._programs: dict[Hashable, Program] = {}

    def call(self, values: Sequence[Any], names: Sequence[str]) -> Any:
        """Call the source. The last values are passed under `names`."""
        positional = len(values) - len(names)
        return self.function(*values[:positional], **dict(zip(names, values[positional:], strict=True)))

    def run_eagerly(self, values: Sequence[Any], names: Sequence[str]) -> Any:
        """Call the source, with coefficients that change neither the fields' precision nor their device."""
        fields = [value for value in values if is_field(value)]
        check_fields(self.name, fields)
        widest = max(fields, key=lambda field: np.finfo(numpy_dtype(field)).bits)

        def prepared(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            if is_coefficient_array(value) and library_of(value) in ("numpy", "cupy", "dask"):
                return constant(to_numpy(value), widest)
            return value

        with full_precision_products(widest):
            return self.call([prepared(value) for value in values], names)

    def program(self, values: Sequence[Any], names: tuple[str, ...]) -> Program:
        """Trace the source for these kinds of argument, once."""
        check_fields(self.name, [value for value in values if is_field(value)])
        specs: tuple[Spec, ...] = describe(values)
        if (specs, names) not in self._programs:
            self._programs[specs, names] = trace(lambda symbols: self.call(symbols, names), specs)
        return self._programs[specs, names]
