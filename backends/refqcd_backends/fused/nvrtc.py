"""Turns CUDA C++ into a function that CuPy can launch."""

import functools
from typing import Any

from ..errors import BackendUnavailableError
from .cache import cached


def architecture(capability: int, supported: tuple[int, ...]) -> str:
    """Name NVRTC's target for a GPU. For one that NVRTC does not know it makes PTX, which the driver translates."""
    if capability in supported:
        return f"sm_{capability}"
    if capability < min(supported):
        raise BackendUnavailableError(
            f"this NVRTC needs a GPU of compute capability {min(supported) / 10} or more, not {capability / 10}"
        )
    return f"compute_{max(known for known in supported if known < capability)}"


@functools.cache
def compile_kernel(source: str, device: int) -> Any:
    """Compile a module's function `kernel` and load it onto `device`, which must be the current one."""
    import cupy

    nvrtc = cupy.cuda.nvrtc
    target = architecture(int(cupy.cuda.Device(device).compute_capability), nvrtc.getSupportedArchs())
    options = (f"--gpu-architecture={target}",)

    def build() -> bytes:
        program = nvrtc.createProgram(source, "kernel.cu", (), ())
        try:
            nvrtc.compileProgram(program, options)
            return bytes(nvrtc.getCUBIN(program) if target.startswith("sm_") else nvrtc.getPTX(program))
        except nvrtc.NVRTCError as error:
            raise BackendUnavailableError(f"NVRTC cannot compile a kernel: {nvrtc.getProgramLog(program)}") from error
        finally:
            nvrtc.destroyProgram(program)

    module = cupy.cuda.Module()
    module.load(cached(f"nvrtc {nvrtc.getVersion()} {options}", source, build))
    return module.get_function("kernel")
