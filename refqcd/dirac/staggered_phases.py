"""The staggered signs η_μ(x), which are folded into the links together with the boundary phases."""

import functools
from collections.abc import Sequence
from typing import Any

from refqcd_backends import Array, FieldError, lattice_extents

from ..lattice.boundary import PERIODIC, apply_boundary, weight_links
from ..parameters import find_name

PHASE_ORDERS = {"milc": (3, 0, 1, 2), "grid": (0, 1, 2, 3), "chroma": (0, 1, 2, 3)}
"""η_μ(x) is −1 to the sum of the coordinates that come before μ in this order."""


def with_staggered_phases(links: Array, phases: str = "milc", *, boundary: Sequence[complex] = PERIODIC) -> Array:
    """Multiply U_μ(x) by η_μ(x), and by the boundary phase where it crosses a face.

    With "milc", η_t = 1, η_x = (−1)^t, η_y = (−1)^(t+x) and η_z = (−1)^(t+x+y). With "grid" or "chroma",
    η_x = 1, η_y = (−1)^x, η_z = (−1)^(x+y) and η_t = (−1)^(x+y+z).
    """
    phased = apply_boundary(links, boundary)
    order, extents = PHASE_ORDERS[find_name("staggered phases", phases, PHASE_ORDERS)], lattice_extents(links)
    if any(extent % 2 for extent in extents):
        raise FieldError(f"staggered fermions need even extents, and the lattice is {extents} (x, y, z, t)")
    return weight_links(phased, functools.partial(_eta, order))


def _eta(order: tuple[int, ...], mu: int, site: Sequence[Any]) -> Any:
    return 1 - 2 * (sum(site[nu] for nu in order[: order.index(mu)]) % 2)
