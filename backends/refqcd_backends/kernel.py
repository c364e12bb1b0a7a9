"""The decorator that lets one source run on every backend."""

import functools
import sys
import uuid
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

from .arguments import Spec, check_fields, describe, is_coefficient_array
from .arrays import constant, is_field, library_of, numpy_dtype, to_numpy
from .context import FUSED
from .fused.launch import Launcher, launch_key, run_fused
from .tracing.axes import TRACE
from .tracing.program import Program, trace

_P = ParamSpec("_P")
_R = TypeVar("_R")


class Kernel:
    """A function of fields, with the traces and the compiled code that have been made of it."""

    def __init__(self, function: Callable[..., Any], token: str | None = None) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.name = function.__name__.lstrip("_")
        self.token = token or uuid.uuid4().hex
        self.launchers: dict[Hashable, Launcher] = {}
        self._programs: dict[Hashable, Program] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if TRACE.get() is not None:
            return self.function(*args, **kwargs)
        values, names = (*args, *kwargs.values()), tuple(kwargs)
        fused = FUSED.get()
        if fused and (launcher := self.launchers.get(launch_key(values, names))):
            return launcher(values)
        for value in values:
            if library_of(value) == "dask" and is_field(value):
                from .blocked.graph import run_blocked

                return run_blocked(self, values, names)
        return run_fused(self, values, names) if fused else self.run_eagerly(values, names)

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
            if is_coefficient_array(value) and library_of(value) in ("numpy", "dask"):
                return constant(to_numpy(value), widest)
            return value

        return self.call([prepared(value) for value in values], names)

    def program(self, values: Sequence[Any], names: tuple[str, ...]) -> Program:
        """Trace the source for these kinds of argument, once."""
        check_fields(self.name, [value for value in values if is_field(value)])
        specs: tuple[Spec, ...] = describe(values)
        if (specs, names) not in self._programs:
            self._programs[specs, names] = trace(lambda symbols: self.call(symbols, names), specs)
        return self._programs[specs, names]

    def __reduce__(self) -> str | tuple[Any, ...]:
        # A worker must see the same object in every task, or it would trace the kernel each time.
        name, module = self.function.__qualname__, self.function.__module__
        if module != "__main__" and getattr(sys.modules.get(module), name, None) is self:
            return name
        return _received, (self.function, self.token)


_received_kernels: dict[str, Kernel] = {}


def _received(function: Callable[..., Any], token: str) -> Kernel:
    return _received_kernels.setdefault(token, Kernel(function, token))


def kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Mark a function as a kernel: site-local algebra and `shift`, perhaps ending in `total` or `largest`.

    It returns a field or a reduction, or tuples and dictionaries of them. Its arguments are

    - fields, which are arrays with the axes `[..., t, z, y, x, i, j]`, all on one lattice;
    - coefficients, which are floats, complex numbers and smaller arrays. They are read at run time;
    - options, which are all other values, integers too. Each new option compiles new code.

    The fused and Dask backends trace the function once, so a value that it takes from anywhere else is
    frozen at the first call.
    """
    return cast("Callable[_P, _R]", Kernel(function))
