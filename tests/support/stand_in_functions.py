"""Functions for `check_kernel` that are made of the catalogue's own kernels: right ones, rounded or not."""

import numpy as np

from refqcd import get_backend
from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.entry import Call
from sweeps import EXHAUSTIVE

_FEW_SITES = 256


def right_function(kernel, precision="double"):
    """Compute a kernel on the CPU. Below double precision, inputs and outputs are stored in the format."""
    entry = CATALOGUE[kernel]

    def function(*fields, **given):
        repays_compiling = entry.family == "solve" and (EXHAUSTIVE or np.prod(fields[0].shape[-6:-2]) > _FEW_SITES)
        repays_compiling |= entry.family == "eigen"
        backend = get_backend("numpy-fused" if repays_compiling else "numpy")
        params = {name: own.default for name, own in entry.parameters.items() if not own.required} | given
        if precision == "double":
            return Call(entry, fields, params, backend).run()
        outputs = Call(entry, tuple(stored(field, precision) for field in fields), params, backend, "single").run()
        return {name: stored(out, precision) for name, out in outputs.items()}

    return function


def stored(array, precision):
    """Round to a format. Fixed point scales each site by its largest part. Reduced numbers are single."""
    array = np.asarray(array)
    if array.dtype.kind not in "fc":
        return array
    array = array.astype(np.complex64 if array.dtype.kind == "c" else np.float32, order="C")
    if array.ndim < 6 or precision == "single":
        return array
    reals = array.view(np.float32)
    if precision == "half":
        return reals.astype(np.float16).astype(np.float32).view(array.dtype)
    step = np.maximum(np.abs(reals).max(axis=(-2, -1), keepdims=True) / 32767, 1e-30)
    return (np.round(reals / step) * step).view(array.dtype)
