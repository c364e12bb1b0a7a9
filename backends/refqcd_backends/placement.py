"""Puts an array, or one chunk of a Dask field, into a library and a memory order."""

import importlib
from typing import NamedTuple

import numpy as np

from .arrays import Array, is_field, library_of, to_numpy
from .context import FUSED
from .memory import Lanes, lanes_of, with_lanes

MODULES = {"numpy": "numpy", "cupy": "cupy", "strict": "array_api_strict", "jax": "jax.numpy", "torch": "torch"}


class Placement(NamedTuple):
    """The library that arrays should be in and, for fused kernels, the declared memory order of fields."""

    library: str
    fused: bool = False
    lanes: Lanes | None = None

    def place(self, array: Array) -> Array:
        """Return the array in this library and order. It is copied only if it has to be."""
        if library_of(array) != self.library:
            allow_double_precision(self.library)
            # PyTorch can share neither read-only memory nor negative strides.
            host = np.array(to_numpy(array), order="C", copy=self.library == "torch" or None)
            placed = importlib.import_module(MODULES[self.library]).asarray(host)
        else:
            placed = array
        if not (self.fused and is_field(array)):
            return placed
        return with_lanes(placed, self.lanes or lanes_of(array if library_of(array) in ("numpy", "cupy") else placed))


def allow_double_precision(library: str) -> None:
    """Turn on JAX's double precision, without which it silently rounds every array to single."""
    if library == "jax":
        importlib.import_module("jax").config.update("jax_enable_x64", True)


def runs_fused(field: Array) -> bool:
    """Say whether kernels on this field would run as compiled code now. Chunks on the GPU always do."""
    if library_of(field) == "dask":
        return library_of(field._meta) == "cupy" or (FUSED.get() and library_of(field._meta) == "numpy")
    return FUSED.get() and library_of(field) in ("numpy", "cupy")
