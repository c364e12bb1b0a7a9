"""The decorator that lets one source run on every backend."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from .arrays import is_field, library_of
from .context import FUSED
from .fused.launch import find_launcher, run_fused
from .source import KernelSource
from .tape.array import Taped
from .tape.kernels import kernel_gradients, record_call
from .tracing.state import TRACE

_P = ParamSpec("_P")
_R = TypeVar("_R")


class Kernel(KernelSource):
    """A function of fields that runs eagerly, compiled or chunk by chunk, as its arguments and the backend ask."""

    def __init__(self, function: Callable[..., Any], token: str | None = None) -> None:
        functools.update_wrapper(self, function)
        super().__init__(function, token)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if TRACE.get() is not None:
            return self.function(*args, **kwargs)
        values, names = (*args, *kwargs.values()), tuple(kwargs)
        fused = FUSED.get()
        if fused and (launcher := find_launcher(self, values, names)):
            return launcher(values)
        if Taped in map(type, values):
            return record_call(self, values, names, _gradients)
        for value in values:
            if library_of(value) == "dask" and is_field(value):
                from .blocked.graph import run_blocked

                return run_blocked(self, values, names)
        return run_fused(self, values, names) if fused else self.run_eagerly(values, names)

    def __reduce__(self) -> str | tuple[Any, ...]:
        # A worker must see the same object in every task, or it would trace the kernel each time.
        name, module = self.function.__qualname__, self.function.__module__
        if module != "__main__" and getattr(sys.modules.get(module), name, None) is self:
            return name
        return _received, (self.function, self.token)


@Kernel
def _gradients(*arguments: Any) -> Any:
    return kernel_gradients(*arguments)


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
