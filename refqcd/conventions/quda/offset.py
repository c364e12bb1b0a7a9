"""QUDA's copies between a small and a big lattice."""

from typing import Annotated

from ...parameters import Flag, Parity, Site, one_of
from ..translation import Adapter, Shapes, Translation


def _copy_offset(
    shapes: Shapes,
    *,
    small_dims: Site,
    offset: Site,
    direction: Annotated[str, one_of("extract", "insert")],
    parity: Parity = None,
    pc_type: Annotated[str, one_of("4d", "5d")] = "4d",
    zero_destination: Flag = False,
) -> Translation:
    """QUDA refuses an odd sum of offsets. Here it is allowed, and `parity` is the destination's."""
    five_dimensional = pc_type == "5d" and parity is not None
    params = {"extents": small_dims, "offset": offset, "parity": parity, "five_dimensional": five_dimensional}
    if direction == "insert":
        return Translation("insert_block", params | {"zero_destination": zero_destination})
    # A case may list the field to be inserted whichever way it copies.
    return Translation("extract_block", params, inputs=(0,) if len(shapes) == 2 else None)


KERNELS: dict[str, Adapter] = {"copy_offset": _copy_offset}
