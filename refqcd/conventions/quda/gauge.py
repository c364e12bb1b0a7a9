"""QUDA's smearing kernels."""

from typing import Annotated

from ..parameters import Count, Real, one_of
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


KERNELS: dict[str, Adapter] = {"stout": _stout, "ovrimp_stout": _ovrimp_stout}
