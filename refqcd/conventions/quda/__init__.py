"""QUDA's kernels, by the names that its gold data uses."""

from ..translation import Adapter
from . import blas, contractions, dynamics, eigenvalues, fermions, forces, gauge, laplacian, offset, solves

KERNELS: dict[str, Adapter] = {
    **fermions.KERNELS,
    **gauge.KERNELS,
    **dynamics.KERNELS,
    **forces.KERNELS,
    **laplacian.KERNELS,
    **blas.KERNELS,
    **offset.KERNELS,
    **solves.KERNELS,
    **eigenvalues.KERNELS,
    **contractions.KERNELS,
}
