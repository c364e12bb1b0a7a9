"""Grid's coarse operator. Its coarse fields have one index, which runs over both chiralities."""

from ...lattice.boundary import PERIODIC
from ...parameters import Boundary, Count, Real, Site
from ..translation import Adapter, Shapes, Translation


def _wilson_coarse_operator(
    _: Shapes, *, mass: Real, block_xyzt: Site, vectors: Count, boundary_phases: Boundary = PERIODIC
) -> Translation:
    params = {"mass": mass, "block": block_xyzt, "vectors": vectors, "boundary": boundary_phases}
    return Translation("wilson_coarse_operator", params, with_one_index=("restricted", "applied"))


KERNELS: dict[str, Adapter] = {"wilson_coarse_operator": _wilson_coarse_operator}
