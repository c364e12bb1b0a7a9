"""The kernel names that a convention brings."""

from collections.abc import Collection, Mapping
from typing import Any

from refqcd_backends import ParameterError

from ..parameters import find_name, not_among
from . import grid, hila, hirep, quda
from .named import NATIVE
from .translation import Adapter, Shapes, Translation, call_adapter

ADAPTERS: dict[str, Mapping[str, Adapter]] = {
    "quda": quda.KERNELS,
    "grid": grid.KERNELS,
    "hila": hila.KERNELS,
    "hirep": hirep.KERNELS,
}
KNOWN_IN_ANY_GROUP = ("hirep",)
"""The other codes' own kernels are known for SU(3) alone."""
_OWN_OUTPUT_PARTS = {"hirep": {"algebra": "hirep"}}
_REQUIRED_BY_NAMESAKE = {("quda", "field_strength"): "traceless"}
"""A parameter that the catalogue's kernel of the same name requires, and that the code's own does not have."""
CATALOGUE_PREFIX = f"{NATIVE}."
"""Marks a kernel of the catalogue, where a code may have one of its own with that name."""


def unknown_kernel(word: str, known: Collection[str], what: str = "kernel") -> ParameterError:
    """Make the error for a word that names no kernel, with the nearest names and where to look."""
    owners = [code for code, names in ADAPTERS.items() if word.strip().lower() in map(str.lower, names)]
    elsewhere = f" It is a name that {' and '.join(owners)} manifests use, and not the catalogue." if owners else ""
    return ParameterError(
        f"{not_among(what, word, known)}{elsewhere} `refqcd list` shows the kernels; one of your own needs "
        "--load FILE.py, or register_kernel in Python"
    )


def find_kernel_name(word: str, known: Collection[str], what: str = "kernel") -> str:
    """Return the kernel's name that a word spells."""
    try:
        return find_name(what, word, known)
    except ParameterError:
        raise unknown_kernel(str(word), known, what) from None


def find_kernel(convention: str, kernel: str, catalogue: Collection[str]) -> tuple[str, bool]:
    """Return the kernel that a word names, and whether it is the code's own. Its own come before the catalogue's."""
    word, adapters = kernel.strip(), ADAPTERS.get(convention, {})
    if word.lower().startswith(CATALOGUE_PREFIX):
        return find_kernel_name(word[len(CATALOGUE_PREFIX) :], catalogue), False
    name = find_kernel_name(
        word, dict.fromkeys([*adapters, *catalogue]), f"{convention} kernel" if adapters else "kernel"
    )
    return name, name in adapters


def means_catalogue(convention: str, kernel: str, params: Mapping[str, Any]) -> bool:
    """Say whether a name that a code's kernel took later still stands for the catalogue's, as it did before."""
    return _REQUIRED_BY_NAMESAKE.get((convention, kernel)) in {name.strip().lower() for name in params}


def own_output_parts(convention: str, kernel: str) -> Mapping[str, Any]:
    """Say how the outputs of a code's own kernel are stored, where a manifest does not."""
    return _OWN_OUTPUT_PARTS.get(convention, {}) if kernel.strip().lower() in ADAPTERS.get(convention, ()) else {}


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
