"""Grid's smearing kernels."""

from ..parameters import Count, Integers, Real
from ..translation import Adapter, Shapes, Translation


def _stout(_: Shapes, *, rho: Real, steps: Count = 1, directions: Integers = (0, 1, 2, 3)) -> Translation:
    return Translation("stout", {"rho": rho, "steps": steps, "directions": directions})


KERNELS: dict[str, Adapter] = {"stout": _stout}
