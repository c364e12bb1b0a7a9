"""Turns LLVM IR into a function that this process can call."""

import ctypes
import functools
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm

from ..errors import BackendUnavailableError
from .cache import cached

_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4, ctypes.c_int64, ctypes.c_int64)
_TRIAL_KERNEL = """define void @kernel(ptr %p) "min-legal-vector-width"="512" "prefer-vector-width"="512" {
  %a = load <16 x double>, ptr %p, align 8
  %b = fmul contract <16 x double> %a, %a
  %c = fadd contract <16 x double> %b, %a
  store <16 x double> %c, ptr %p, align 8
  ret void
}"""
"""It uses the widest registers and the fused multiply-add, where the target has them."""
_lock = threading.Lock()
_loaded: dict[tuple[str, str, str], tuple[Callable[..., None], Any]] = {}


@functools.cache
def _host() -> tuple[str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def target() -> tuple[str, str]:
    """Return the processor to compile for and its features: this one, or LLVM's `$REFQCD_CPU`."""
    host, chosen = _host(), os.environ.get("REFQCD_CPU", "").strip().lower()
    if chosen and not _runs_here(chosen):
        raise BackendUnavailableError(
            f"REFQCD_CPU={chosen} is not LLVM's name of a processor whose code this machine can run; "
            f"unset it, or name one such as {host[0]}"
        )
    return (chosen, "") if chosen else host


@functools.cache
def _runs_here(processor: str) -> bool:
    """Try a processor in another process: LLVM aborts on an unknown name, and code for a newer one would crash."""
    script = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import _try_processor as t; t(sys.argv[1])"
    run = subprocess.run([sys.executable, "-c", script, processor], capture_output=True, text=True, errors="replace")
    return run.returncode == 0 and "not a recognized processor" not in run.stderr


def _try_processor(processor: str) -> None:
    _host()
    machine = _machine(processor, "")
    function, _engine = _load(_object_code(_TRIAL_KERNEL, machine), machine)
    function((ctypes.c_double * 16)(), None, None, None, 0, 0)


def vector_bytes() -> int:
    """Return the size of the target's SIMD registers. Narrower ones are used in pairs."""
    return 64 if "+avx512f" in target()[1] else 32


def compile_kernel(source: str) -> Callable[..., None]:
    """Compile and load a module's function `kernel`. A call releases the interpreter's lock."""
    processor, features = target()
    key = (processor, features, source)
    with _lock:
        if key not in _loaded:
            machine = _machine(processor, features)
            name = f"llvm {llvm.llvm_version_info} {llvm.get_process_triple()} {processor} {features}"
            _loaded[key] = _load(cached(name, source, lambda: _object_code(source, machine)), machine)
        return _loaded[key][0]


def _machine(processor: str, features: str) -> Any:
    architecture = llvm.Target.from_triple(llvm.get_process_triple())
    return architecture.create_target_machine(processor, features, opt=2, jit=True)


def _object_code(source: str, machine: Any) -> bytes:
    # The IR is already in its final order, so only the code generator runs.
    module = llvm.parse_assembly(source)
    module.triple = llvm.get_process_triple()
    module.verify()
    return bytes(machine.emit_object(module))


def _load(code: bytes, machine: Any) -> tuple[Callable[..., None], Any]:
    """Return the function `kernel`, and the engine that must live as long as it does."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return _SIGNATURE(engine.get_function_address("kernel")), engine
