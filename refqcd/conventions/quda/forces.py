"""QUDA's clover forces. They take any number of solutions, and start from a zero momentum."""

from typing import Annotated, Any

from ...parameters import Complex, Flag, Real, Reals, one_of
from ..normalisation import wilson_in_kappa
from ..translation import Adapter, Shapes, Translation
from .fermions import Reconstruct

_PARITIES = {"even_even_asymmetric": 0, "odd_odd_asymmetric": 1}
Matpc = Annotated[str, one_of(*_PARITIES)]
Action = Annotated[str, one_of("clover", "twisted_clover")]


def _kick(kappa: float, t_boundary: complex, matpc: str, **params: Any) -> Translation:
    mass, scale = wilson_in_kappa(kappa)
    form = {"form": "schur", "parity": _PARITIES[matpc], "boundary": (1, 1, 1, t_boundary), "gamma5_sign": 1}
    return Translation("twisted_clover_kick", {"mass": mass, "scale": scale, **form, **params})


def _clover_force(
    _: Shapes,
    *,
    kappa: Real,
    csw: Real,
    t_boundary: Complex,
    dt: Real,
    coeff: Reals,
    multiplicity: Real,
    action: Annotated[str, one_of("clover")] = "clover",
    matpc: Matpc = "even_even_asymmetric",
    dagger: Flag = False,
    reconstruct: Reconstruct = 18,
) -> Translation:
    """It subtracts what a step of dt adds."""
    own = {"step": -dt, "weights": coeff, "multiplicity": multiplicity}
    return _kick(kappa, t_boundary, matpc, mu=0.0, csw=csw, dagger=dagger, **own)


def _tm_clover_force(
    _: Shapes,
    *,
    kappa: Real,
    csw: Real,
    t_boundary: Complex,
    coeff: Reals,
    mu: Real = 0.0,
    action: Action = "twisted_clover",
    matpc: Matpc = "odd_odd_asymmetric",
    dagger: Flag = False,
    reconstruct: Reconstruct = 18,
) -> Translation:
    own = {"step": 1.0, "weights": tuple(2 * c / wilson_in_kappa(kappa)[1] ** 2 for c in coeff), "multiplicity": 4.0}
    return _kick(kappa, t_boundary, matpc, mu=mu * (action != "clover"), csw=csw, dagger=dagger, **own)


KERNELS: dict[str, Adapter] = {"clover_force": _clover_force, "tm_clover_force": _tm_clover_force}
