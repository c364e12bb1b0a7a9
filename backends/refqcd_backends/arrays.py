"""What all backends' arrays have in common.

A *field* has the axes `[..., t, z, y, x, i, j]`: any leading axes, the lattice, and two internal axes.
"""

import functools
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

import numpy as np
from array_api_compat import array_namespace, device, is_dask_array

from .errors import FieldError

Array: TypeAlias = Any
"""An array of any backend."""
Region: TypeAlias = tuple[slice, slice, slice, slice]
"""A box of sites, as slices along t, z, y and x with explicit starts and stops."""
Chunks: TypeAlias = Sequence[int | Sequence[int] | None]
"""For x, y, z and t: the length of a chunk, the lengths of all chunks (a last of −1 takes the rest), or None."""

FIELD_RANK = 6
LATTICE = slice(-6, -2)
X_AXIS = -3
SLICE_AXIS = -7

_LIBRARIES = {"numpy": "numpy", "cupy": "cupy", "dask": "dask", "array_api_strict": "strict"}
_LIBRARIES |= {"jax": "jax", "jaxlib": "jax", "torch": "torch", "refqcd_backends": "traced"}


def library_of(array: Array) -> str:
    """Name the library that an array belongs to."""
    return _library_of_type(array.__class__)


@functools.cache
def _library_of_type(kind: type) -> str:
    if kind.__module__ == f"{__package__}.tape.array":
        return "taped"
    # A subclass belongs to the library of its base, wherever it was defined.
    packages = [base.__module__.partition(".")[0] for base in kind.__mro__]
    return next((_LIBRARIES[package] for package in reversed(packages) if package in _LIBRARIES), packages[0])


def value_of(array: Array) -> Array:
    """Return an array without its record on the tape. To a derivative it is then a constant."""
    return array.value if library_of(array) == "taped" else array


def is_field(value: object) -> bool:
    """Tell a field from a coefficient or an option."""
    return getattr(value, "ndim", 0) >= FIELD_RANK


def is_jax_tracer(array: Array) -> bool:
    """Tell an array that exists only while `jax.jit` or `jax.grad` runs its function, and so cannot be kept."""
    array = value_of(array)
    return library_of(array) == "jax" and isinstance(array, sys.modules["jax"].core.Tracer)


def lattice_extents(field: Array) -> tuple[int, int, int, int]:
    """Return the lengths of a field's lattice axes, in the order x, y, z, t."""
    t, z, y, x = field.shape[LATTICE]
    return x, y, z, t


def interior(field: Array, halo: Sequence[int]) -> Array:
    """Return a view of a padded block without its halo."""
    return field[(..., *(slice(depth, -depth or None) for depth in halo), slice(None), slice(None))]


def full_precision_products(array: Array) -> AbstractContextManager[object]:
    """Keep matrix products in the array's own precision for a `with` block. On a GPU, JAX would use TF32."""
    is_jax = library_of(value_of(array)) == "jax"
    return sys.modules["jax"].default_matmul_precision("highest") if is_jax else nullcontext()


def namespace(array: Array) -> Any:
    """Return the array-API namespace of an array, which is the tracer's while a kernel is being traced."""
    if type(array) is np.ndarray:
        return _numpy_namespace()
    return array.__array_namespace__() if library_of(array) in ("traced", "taped") else array_namespace(array)


@functools.cache
def _numpy_namespace() -> Any:
    """On a small lattice, looking it up takes as long as an operation."""
    return array_namespace(np.empty(0))


def numpy_dtype(array: Array) -> np.dtype[Any]:
    """Return NumPy's name for the element type of any backend's array."""
    dtype = array.dtype
    try:
        return dtype if isinstance(dtype, np.dtype) else np.dtype(str(dtype).rpartition(".")[2])
    except TypeError:
        raise FieldError(f"NumPy has no type {dtype}; convert the array to single or double precision") from None


@functools.cache
def in_precision(dtype: np.dtype[Any], precision: np.dtype[Any]) -> np.dtype[Any]:
    """Return the type that is real or complex as `dtype` is, and as precise as `precision`."""
    real = np.finfo(precision).dtype
    return np.result_type(real, np.complex64) if dtype.kind == "c" else real


def constant(values: object, like: Array) -> Array:
    """Make a small array for use inside a kernel, with the precision and the device of the field `like`.

    Real values stay real. The tracer folds entries of 0 and ±1 away.
    """
    host = np.asarray(values)
    host = host.astype(in_precision(host.dtype, numpy_dtype(like)))
    if type(like) is np.ndarray:
        return host
    return namespace(like).asarray(host, device=None if library_of(like) == "traced" else device(like))


def to_numpy(array: Array) -> np.ndarray[Any, Any]:
    """Bring any backend's array to the host, computing it first if it is lazy.

    PyTorch's types that NumPy lacks, such as complex32 and bfloat16, are widened to single precision.
    """
    if is_dask_array(array):
        array = array.compute()
    match library_of(array):
        case "cupy":
            return np.asarray(array.get())
        case "torch":
            return _torch_to_numpy(array)
        case "strict":
            return np.from_dlpack(array)
    return np.asarray(array)


def _torch_to_numpy(tensor: Array) -> np.ndarray[Any, Any]:
    torch = sys.modules["torch"]
    tensor = tensor.detach().as_subclass(torch.Tensor)
    if tensor.dtype == torch.complex32:
        tensor = tensor.to(torch.complex64)
    elif tensor.is_floating_point() and tensor.dtype not in (torch.float16, torch.float32, torch.float64):
        tensor = tensor.to(torch.float32)
    return np.asarray(tensor.numpy(force=True))
