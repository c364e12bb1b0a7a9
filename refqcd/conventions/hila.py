"""HILA's lattice geometry."""

from typing import Annotated, Any

from ..lattice.geometry import Geometry
from ..lattice.ranks import check_antiperiodic, check_size
from ..parameters import Count, Flag, Integers, one_of
from .translation import Adapter, Shapes, Translation

_AXIS = one_of("default", None, 0, 1, 2, 3, x=0, y=1, z=2, t=3)


def _geometry(
    _: Shapes,
    *,
    size: Integers,
    ranks: Count = 1,
    even_sites_first: Flag = True,
    special_boundary_conditions: Flag = True,
    node_layout_block: Count = 4,
    antiperiodic_direction: Annotated[Any, _AXIS] = "default",
) -> Translation:
    """By default the last axis is antiperiodic, in a build that has special boundary conditions."""
    axis = antiperiodic_direction
    if axis == "default":
        axis = len(size) - 1 if special_boundary_conditions else None
    # A manifest is resolved before any case is computed, so an impossible division is best refused here.
    geometry = Geometry(size, ranks, rank_block=node_layout_block)
    check_size(geometry)
    check_antiperiodic(geometry, () if axis is None else (axis,))
    params = {"extents": size, "ranks": ranks, "even_first": even_sites_first, "rank_block": node_layout_block}
    return Translation("geometry", params | {"special_boundaries": special_boundary_conditions, "antiperiodic": axis})


KERNELS: dict[str, Adapter] = {"geometry": _geometry}
