"""Turns LLVM IR into a function that this process can call."""

import ctypes
import functools
import os
import threading
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm

from .cache import cached

_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4, ctypes.c_int64, ctypes.c_int64)
_lock = threading.Lock()
_loaded: dict[tuple[str, str, str], tuple[Callable[..., None], Any]] = {}


@functools.cache
def _host() -> tuple[str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def target() -> tuple[str, str]:
    """Return the processor to compile for and its features: this one, or LLVM's `$REFQCD_CPU`."""
    host, chosen = _host(), os.environ.get("REFQCD_CPU")
    return (chosen, "") if chosen else host


def vector_bytes() -> int:
    """Return the size of the target's SIMD registers. Narrower ones are used in pairs."""
    return 64 if "+avx512f" in target()[1] else 32


def compile_kernel(source: str) -> Callable[..., None]:
    """Compile and load a module's function `kernel`. A call releases the interpreter's lock."""
    processor, features = target()
    key = (processor, features, source)
    with _lock:
        if key not in _loaded:
            triple = llvm.get_process_triple()
            machine = llvm.Target.from_triple(triple).create_target_machine(processor, features, opt=2, jit=True)

            def build() -> bytes:
                # The IR is already in its final order, so only the code generator runs.
                module = llvm.parse_assembly(source)
                module.triple = triple
                module.verify()
                return bytes(machine.emit_object(module))

            code = cached(f"llvm {llvm.llvm_version_info} {triple} {processor} {features}", source, build)
            engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            _loaded[key] = _SIGNATURE(engine.get_function_address("kernel")), engine
        return _loaded[key][0]
