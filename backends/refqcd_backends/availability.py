"""Whether a library or a compiler can run on this machine, and if not, why. Asking changes no setting."""

import functools
import importlib
import os
from typing import Any

from .errors import BackendUnavailableError
from .placement import MODULES

_EXTRAS = {"cupy": "cuda12 or cuda13", "jax": "jax", "torch": "torch"}
_LEAST_FREE_GPU_BYTES = 256 << 20
_gpu_has_worked = False


def why_unusable(library: str, fused: bool) -> str | None:
    """Return the reason why a backend of this library cannot run, or None if it can."""
    if library == "numpy" and fused and os.environ.get("REFQCD_CPU"):
        from .fused.llvm_compiler import target

        try:
            target()
        except BackendUnavailableError as error:
            return str(error)
    return _why_import_fails(library) or (_why_gpu_fails() if library == "cupy" else None)


@functools.cache
def _why_import_fails(library: str) -> str | None:
    try:
        importlib.import_module(MODULES[library])
    except (ImportError, OSError) as error:
        return f"{_summary(error)} (install refqcd with the extra {_EXTRAS.get(library, library)})"
    return None


def _why_gpu_fails() -> str | None:
    """Try the GPU until it has worked once, since one that is full now may be free later."""
    global _gpu_has_worked
    reason = None if _gpu_has_worked else _try_gpu(importlib.import_module("cupy"))
    _gpu_has_worked = reason is None
    return reason


def _try_gpu(cupy: Any) -> str | None:
    # CuPy's errors for a missing driver, library or header have no common base below Exception.
    try:
        cupy.zeros(1).get()
        free = cupy.cuda.Device().mem_info[0] + cupy.get_default_memory_pool().free_bytes()
    except Exception as error:
        return f"CuPy finds no usable GPU ({_summary(error)})"
    if free < _LEAST_FREE_GPU_BYTES:
        return f"the GPU is full: {free >> 20} MiB are free, and at least {_LEAST_FREE_GPU_BYTES >> 20} are needed"
    try:
        from .fused.nvrtc import compile_kernel

        compile_kernel('extern "C" __global__ void kernel() {}', cupy.cuda.get_device_id())
        (cupy.ones(2, complex) * 1j).sum().get()  # CuPy's own kernels need the CUDA headers too.
    except Exception as error:
        return (
            f"CuPy cannot compile for the GPU ({_summary(error)}); "
            "refqcd's extra cuda12 or cuda13 installs NVRTC and the CUDA headers"
        )
    return None


def _summary(error: Exception) -> str:
    """Return the first line of an error's message, which may be a compiler's whole log."""
    return next((line.strip() for line in str(error).splitlines() if any(map(str.isalpha, line))), repr(error))
