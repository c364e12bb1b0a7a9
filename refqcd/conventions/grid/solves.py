"""Grid's propagators, correlators and eigenvalues."""

import functools
from typing import Any

from ...lattice.boundary import PERIODIC
from ...parameters import Boundary, Count, PerSlice, Real, Site
from ..translation import Adapter, Shapes, Translation, call_adapter, passes_rest_to


def _wilson(_: Shapes, *, mass: Real, boundary_phases: Boundary = PERIODIC) -> dict[str, Any]:
    return {"mass": mass, "boundary": boundary_phases}


def _mobius(
    _: Shapes, *, mass: Real, M5: Real, Ls: Count, b: PerSlice, c: PerSlice, boundary_phases: Boundary = PERIODIC
) -> dict[str, Any]:
    return {"mass": mass, "m5": M5, "ls": Ls, "b": b, "c": c, "boundary": boundary_phases}


@passes_rest_to(lambda: {"": _mobius})
def _mobius_propagator(shapes: Shapes, **rest: Any) -> Translation:
    return Translation("mobius_propagator", call_adapter(_mobius, shapes, rest))


@passes_rest_to(lambda _kernel, action: {"": action})
def _pion(kernel: str, action: Any, shapes: Shapes, *, source_xyzt: Site = (0, 0, 0, 0), **rest: Any) -> Translation:
    return Translation(kernel, {**call_adapter(action, shapes, rest), "site": source_xyzt})


@passes_rest_to(lambda: {"": _wilson})
def _wilson_normal_eigenvalues(shapes: Shapes, *, count: Count, **rest: Any) -> Translation:
    params = {**call_adapter(_wilson, shapes, rest), "count": count, "values_only": True}
    return Translation("wilson_eigenvectors", params, outputs={"out": ("values", 1.0)})


KERNELS: dict[str, Adapter] = {
    "wilson_normal_eigenvalues": _wilson_normal_eigenvalues,
    "wilson_pion": functools.partial(_pion, "wilson_pion", _wilson),
    "mobius_propagator": _mobius_propagator,
    "mobius_pion": functools.partial(_pion, "mobius_pion", _mobius),
}
