"""QUDA's covariant shifts and its smearings of fermion fields."""

from typing import Annotated

from ...parameters import Complex, Count, Real, one_of
from ..translation import Adapter, Shapes, Translation

Dimensions = Annotated[int, one_of(3, 4)]
"""QUDA's `laplace3D`: space alone, or all four directions."""
_FORWARD, _BACKWARD, _BOTH = 1, 2, 3


def _covdev(_: Shapes, *, dir: Annotated[int, one_of(*range(8))], t_boundary: Complex = 1.0) -> Translation:
    """A shift, from which nothing is subtracted. The directions 4 to 7 lead backwards."""
    return Translation("covariant_shift", {"direction": dir % 4, "dagger": dir > 3, "boundary": (1, 1, 1, t_boundary)})


def _shift(
    _: Shapes,
    *,
    dir: Annotated[int, one_of(*range(4))],
    sym: Annotated[int, one_of(_FORWARD, _BACKWARD, _BOTH)],
    t_boundary: Complex = 1.0,
) -> Translation:
    """QUDA adds its input to a shift in one sense only. Here it is the bare shift."""
    params = {"direction": dir, "dagger": sym == _BACKWARD, "boundary": (1, 1, 1, t_boundary)}
    return Translation("symmetric_shift" if sym == _BOTH else "covariant_shift", params)


def _wuppertal(_: Shapes, *, alpha: Real, n_steps: Count = 1, t_boundary: Complex = 1.0) -> Translation:
    return Translation("wuppertal_smearing", {"alpha": alpha, "iterations": n_steps, "boundary": (1, 1, 1, t_boundary)})


def _two_link_gaussian(
    _: Shapes, *, width: Real, n_steps: Count = 1, laplace3D: Dimensions = 3, t_boundary: Complex = 1.0
) -> Translation:
    params = {"width": width, "iterations": n_steps, "directions": tuple(range(laplace3D))}
    return Translation("two_link_smearing", params | {"boundary": (1, 1, 1, t_boundary)})


KERNELS: dict[str, Adapter] = {
    "covdev": _covdev,
    "shift": _shift,
    "wuppertal": _wuppertal,
    "two_link_gaussian": _two_link_gaussian,
}
