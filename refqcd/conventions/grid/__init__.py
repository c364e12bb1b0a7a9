"""Grid's kernels, by the names that its gold data uses."""

from ..translation import Adapter
from . import fermions, gauge, solves

KERNELS: dict[str, Adapter] = {**fermions.KERNELS, **gauge.KERNELS, **solves.KERNELS}
