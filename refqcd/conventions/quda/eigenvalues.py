"""QUDA's eigensolver. Its start vector, the second input, does not affect the eigenvalues."""

from dataclasses import replace
from typing import Annotated, Any

from refqcd_backends import ParameterError

from ...parameters import Complex, Count, Flag, Real, find_name, one_of
from ..translation import Adapter, Shapes, Translation, by_action, call_adapter, passes_rest_to
from . import fermions


def _wilson(
    shapes: Shapes,
    *,
    kappa: Real,
    t_boundary: Complex,
    matpc: fermions.Matpc = None,
    dagger: Flag = False,
    normal: Flag = True,
) -> Translation:
    if not normal:
        raise ParameterError("the Wilson operator is not Hermitian, so its eigenvalues need normal = 1")
    stated = {"action": "wilson", "kappa": kappa, "t_boundary": t_boundary, "matpc": matpc, "dagger": dagger}
    return Translation("wilson_eigenvectors", call_adapter(fermions.KERNELS["mat"], shapes, stated).params)


def _laplace(
    shapes: Shapes,
    *,
    kappa: Real,
    time_slice: Count,
    laplace3D: Annotated[int, one_of(3)] = 3,
    t_boundary: Complex = 1.0,
    normal: Flag = False,
) -> Translation:
    """1 − κH = 1 − 6|κ| + |κ|(−Δ), on the links sign(κ)·U. Up to a gauge transformation that is a boundary phase."""
    if normal or not kappa:
        raise ParameterError("the Laplacian's eigenvalues need normal = 0, and a kappa other than 0")
    extents = shapes[0][-5:-2][::-1] if shapes else (2, 2, 2)
    boundary = (*((1 if kappa > 0 else -1) ** extent for extent in extents), t_boundary)
    params = {"time_slice": time_slice, "boundary": boundary}
    factors, constants = {"values": abs(kappa)}, {"values": 1 - 6 * abs(kappa)}
    return Translation("laplacian_eigenvectors", params, factors=factors, constants=constants)


_ACTIONS: dict[str, Adapter] = {"wilson": _wilson, "laplace": _laplace}


@passes_rest_to(by_action(_ACTIONS))
def _eigenvalues(shapes: Shapes, *, action: fermions.Name, n_ev: Count, **rest: Any) -> Translation:
    own: Translation = call_adapter(_ACTIONS[find_name("action", action, _ACTIONS)], shapes, rest)
    params = {**own.params, "count": n_ev, "values_only": True}
    return replace(own, params=params, inputs=(0,), outputs={"out": ("values", 1.0)})


KERNELS: dict[str, Adapter] = {"eigenvalues": _eigenvalues}
