"""The conventions that a manifest can name."""

from collections.abc import Mapping
from typing import Any

from . import grid, hila, quda
from .parameters import find_name
from .translation import Adapter, Shapes, Translation, call_adapter

NATIVE = "refqcd"
ADAPTERS: dict[str, Mapping[str, Adapter]] = {"quda": quda.KERNELS, "grid": grid.KERNELS, "hila": hila.KERNELS}


def translate(convention: str, kernel: str, params: Mapping[str, Any], shapes: Shapes) -> Translation:
    """Restate a kernel and its parameters, as `convention` names them, in refqcd's own terms."""
    convention = find_name("convention", convention, [NATIVE, *ADAPTERS])
    if convention == NATIVE:
        return Translation(kernel, params)
    adapters = ADAPTERS[convention]
    translation: Translation = call_adapter(
        adapters[find_name(f"{convention} kernel", kernel, adapters)], shapes, params
    )
    return translation
