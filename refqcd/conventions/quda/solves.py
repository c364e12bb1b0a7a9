"""QUDA's solve, for every action that its `mat` knows."""

from dataclasses import replace
from typing import Any

from ..translation import Adapter, Shapes, Translation, call_adapter, passes_rest_to
from . import fermions


@passes_rest_to(lambda: {"": fermions.KERNELS["mat"]})
def _invert(shapes: Shapes, *, matpc: fermions.Matpc = None, **rest: Any) -> Translation:
    """The solution is that of the whole system, whichever preconditioner `matpc` names."""
    mat: Translation = call_adapter(fermions.KERNELS["mat"], shapes, rest)
    params = {name: value for name, value in mat.params.items() if name not in ("form", "parity")}
    return replace(mat, kernel=f"{mat.kernel}_solve", params=params)


KERNELS: dict[str, Adapter] = {"invert": _invert}
