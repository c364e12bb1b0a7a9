"""Grid's trajectories of the gauge field. Its gold has Wilson's action with one, and Iwasaki's with the other."""

from ...dynamics.integrators import MINIMUM_NORM_KICK
from ...gauge import IWASAKI_C1
from ...parameters import Count, Real
from ..translation import Adapter, Shapes, Translation


def _leapfrog(_: Shapes, *, beta: Real, length: Real, steps: Count, c1: Real = 0.0) -> Translation:
    return Translation("trajectory", {"beta": beta, "c1": c1, "length": length, "steps": steps})


def _minimum_norm(
    _: Shapes, *, beta: Real, length: Real, steps: Count, c1: Real = IWASAKI_C1, lambda_: Real = MINIMUM_NORM_KICK
) -> Translation:
    params = {"beta": beta, "c1": c1, "length": length, "steps": steps}
    return Translation("trajectory", {**params, "integrator": "minimum_norm", "outer_kick": lambda_})


KERNELS: dict[str, Adapter] = {"md_leapfrog": _leapfrog, "md_minimum_norm": _minimum_norm}
