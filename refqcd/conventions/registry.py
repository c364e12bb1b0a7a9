"""The kernel names that a convention brings."""

from collections.abc import Collection, Mapping
from typing import Any

from ..parameters import find_name
from . import grid, hila, quda
from .named import NATIVE
from .translation import Adapter, Shapes, Translation, call_adapter

ADAPTERS: dict[str, Mapping[str, Adapter]] = {"quda": quda.KERNELS, "grid": grid.KERNELS, "hila": hila.KERNELS}
_REQUIRED_BY_NAMESAKE = {("quda", "field_strength"): "traceless"}
"""A parameter that the catalogue's kernel of the same name requires, and that the code's own does not have."""
CATALOGUE_PREFIX = f"{NATIVE}."
"""Marks a kernel of the catalogue, where a code may have one of its own with that name."""


def find_kernel(convention: str, kernel: str, catalogue: Collection[str]) -> tuple[str, bool]:
    """Return the kernel that a word names, and whether it is the code's own. Its own come before the catalogue's."""
    word, adapters = kernel.strip(), ADAPTERS.get(convention, {})
    if word.lower().startswith(CATALOGUE_PREFIX):
        return find_name("kernel", word[len(CATALOGUE_PREFIX) :], catalogue), False
    name = find_name(f"{convention} kernel" if adapters else "kernel", word, dict.fromkeys([*adapters, *catalogue]))
    return name, name in adapters


def means_catalogue(convention: str, kernel: str, params: Mapping[str, Any]) -> bool:
    """Say whether a name that a code's kernel took later still stands for the catalogue's, as it did before."""
    return _REQUIRED_BY_NAMESAKE.get((convention, kernel)) in {name.strip().lower() for name in params}


def translate(convention: str, kernel: str, params: Mapping[str, Any], shapes: Shapes) -> Translation:
    """Restate one of a code's own kernels, and its parameters, in refqcd's terms."""
    adapters = ADAPTERS[find_name("convention with kernels of its own", convention, ADAPTERS)]
    translation: Translation = call_adapter(
        adapters[find_name(f"{convention} kernel", kernel, adapters)], shapes, params
    )
    return translation


def kernel_word(convention: str, kernel: str) -> str:
    """Name a kernel of the catalogue so that none of a code's own can hide it, now or in a later release."""
    return kernel if convention == NATIVE else CATALOGUE_PREFIX + kernel
