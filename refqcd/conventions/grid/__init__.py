"""Grid's kernels, by the names that its gold data uses."""

from ..translation import Adapter
from . import contractions, dynamics, fermions, forces, gauge, multigrid, solves

KERNELS: dict[str, Adapter] = {
    **fermions.KERNELS,
    **gauge.KERNELS,
    **dynamics.KERNELS,
    **forces.KERNELS,
    **multigrid.KERNELS,
    **solves.KERNELS,
    **contractions.KERNELS,
}
