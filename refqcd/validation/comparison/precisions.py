"""The number formats that other codes work in, and what each may lose. docs/reports.md has the measurements."""

from typing import NamedTuple

import numpy as np


class Precision(NamedTuple):
    """A number format. All figures are relative to the scale of an output."""

    stored_type: str
    """Its name as the `type` of a layout."""
    description: str
    rounding: float
    """Twice the largest error of storing a number."""
    noise: float
    """What a fit cannot get below, even where the kernel itself is exact."""
    stage: float
    """What one hop, one smearing step or one update may lose."""
    residual: float
    """The true residual that a solver of a well-conditioned system must reach."""
    ceiling: float
    """No kernel is allowed more, however long. In double precision this lies below single-precision rounding."""

    @property
    def accumulator(self) -> type[np.floating]:
        """The type in which sums are added. Codes that store 16 bits add in single precision at least."""
        return np.float64 if self.stored_type == "float64" else np.float32


PRECISIONS = {
    "double": Precision("float64", "double precision", 2.0**-52, 2e-15, 1e-13, 1e-11, 1e-10),
    "single": Precision("float32", "single precision", 2.0**-23, 2e-7, 2e-6, 2e-5, 1e-3),
    "fixed16": Precision("fixed16", "16-bit fixed point", 2.0**-14, 5e-5, 3e-4, 6e-4, 3e-2),
    "quda-half": Precision("quda-half", "QUDA's half precision", 2.0**-14, 5e-5, 3e-4, 6e-4, 3e-2),
    "half": Precision("float16", "IEEE half precision", 2.0**-10, 1e-3, 4e-3, 4e-3, 1e-1),
}
"""From the finest to the coarsest."""
PRECISION_OF_TYPE = {precision.stored_type: name for name, precision in PRECISIONS.items()}


def coarsest_precision(*stored_types: str | None) -> str:
    """Name the coarsest precision among those of some stored types. Other types count as double precision."""
    return [name for stored, name in PRECISION_OF_TYPE.items() if stored in ("float64", *stored_types)][-1]
