"""QUDA's smearing, flow and gauge observables."""

from typing import Annotated

from ...parameters import Count, Real, one_of
from ..translation import Adapter, Shapes, Translation

Ignored = Annotated[int, one_of(-1, 0, 1, 2, 3, 4)]


def _directions(dir_ignore: int, by_default: int) -> tuple[int, ...]:
    """Leave a direction out. 4 leaves none out, and −1 is a default that differs between the smearings."""
    return tuple(mu for mu in range(4) if mu != (by_default if dir_ignore == -1 else dir_ignore))


def _stout(
    _: Shapes,
    *,
    rho: Real,
    n_steps: Count = 1,
    dir_ignore: Ignored = -1,
    type: Annotated[str, one_of("stout")] = "stout",
) -> Translation:
    return Translation("stout", {"rho": rho, "steps": n_steps, "directions": _directions(dir_ignore, 3)})


def _ovrimp_stout(
    _: Shapes,
    *,
    rho: Real,
    epsilon: Real,
    n_steps: Count = 1,
    dir_ignore: Ignored = -1,
    type: Annotated[str, one_of("ovrimp_stout")] = "ovrimp_stout",
) -> Translation:
    params = {"rho": rho, "epsilon": epsilon, "steps": n_steps, "directions": _directions(dir_ignore, 4)}
    return Translation("over_improved_stout", params)


def _ape(
    _: Shapes,
    *,
    alpha: Real,
    n_steps: Count = 1,
    dir_ignore: Ignored = -1,
    type: Annotated[str, one_of("ape")] = "ape",
) -> Translation:
    return Translation("ape", {"alpha": alpha, "steps": n_steps, "directions": _directions(dir_ignore, 3)})


def _hyp(
    _: Shapes,
    *,
    alpha1: Real,
    alpha2: Real,
    alpha3: Real,
    n_steps: Count = 1,
    dir_ignore: Ignored = -1,
    type: Annotated[str, one_of("hyp")] = "hyp",
) -> Translation:
    directions = _directions(dir_ignore, 4)
    alphas = (alpha1, alpha2, alpha3) if len(directions) == 4 else (alpha2, alpha3)
    return Translation("hyp", {"alphas": alphas, "steps": n_steps, "directions": directions})


def _wilson_flow(
    _: Shapes, *, epsilon: Real, n_steps: Count = 1, type: Annotated[str, one_of("wilson_flow")] = "wilson_flow"
) -> Translation:
    return Translation("wilson_flow", {"epsilon": epsilon, "steps": n_steps})


def _symanzik_flow(
    _: Shapes, *, epsilon: Real, n_steps: Count = 1, type: Annotated[str, one_of("symanzik_flow")] = "symanzik_flow"
) -> Translation:
    return Translation("symanzik_flow", {"epsilon": epsilon, "steps": n_steps})


def _observables(_: Shapes) -> Translation:
    """QUDA removes the trace of F for the energy but not for the charge, and leaves the Polyakov loop undivided."""
    renamed = {
        "plaquette": ("plaquette", 1.0),
        "energy": ("energy", 1.0),
        "polyakov": ("polyakov_loop", 3.0),
        "qcharge": ("charge", 1.0),
        "qcharge_density": ("charge_density", 1.0),
    }
    return Translation("gauge_observables", {"traceless_energy": True, "traceless_charge": False}, outputs=renamed)


def _field_strength(_: Shapes) -> Translation:
    """QUDA names the larger direction of a plane first, which changes the sign, and keeps the trace."""
    return Translation("field_strength", {"traceless": False}, outputs={"out": ("out", -1.0)})


KERNELS: dict[str, Adapter] = {
    "stout": _stout,
    "ovrimp_stout": _ovrimp_stout,
    "ape": _ape,
    "hyp": _hyp,
    "wilson_flow": _wilson_flow,
    "symanzik_flow": _symanzik_flow,
    "observables": _observables,
    "field_strength": _field_strength,
}
