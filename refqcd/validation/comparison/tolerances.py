"""How far someone else's correct result may lie from the reference. docs/reports.md has the measurements."""

import math
from typing import NamedTuple

from ...catalogue.entry import Entry, Params


class Precision(NamedTuple):
    """A number format. All figures are relative to a field's largest element."""

    rounding: float
    """Twice the largest error of storing a number."""
    stage: float
    """What one hop, one smearing step or one update may lose."""
    ceiling: float
    """No kernel is allowed more, however long. In double precision this lies below single-precision rounding."""


PRECISIONS = {
    "double": Precision(2.0**-52, 1e-13, 1e-10),
    "single": Precision(2.0**-23, 2e-6, 1e-3),
    "half": Precision(2.0**-10, 4e-3, 1e-1),
    "fixed16": Precision(2.0**-14, 3e-4, 3e-2),
}
_SOLVE_STAGES = 100
_RUNGE_KUTTA_STAGES = 3


def stages(entry: Entry, params: Params) -> int:
    """Count the stages of a kernel, each of which adds its rounding errors to those before."""
    if entry.accuracy == "iterative":
        return _RUNGE_KUTTA_STAGES * max(1, params["steps"]) if "steps" in params else _SOLVE_STAGES
    hops = 2 if str(params.get("form")).startswith("schur") else 1
    return hops * (2 if params.get("normal") else 1) * max(1, int(params.get("steps") or 1))


def field_tolerance(entry: Entry, params: Params, precision: str) -> float:
    """Return the tolerance of a field. Data movement may only round what it stores."""
    rounding, stage, ceiling = PRECISIONS[precision]
    if entry.accuracy == "exact":
        return 0.0 if precision == "double" else rounding
    return min(stage * stages(entry, params), ceiling)


def sum_tolerance(entry: Entry, params: Params, precision: str, terms: int) -> float:
    """Return the tolerance of a reduced number, whose terms may have been added one by one.

    Codes that store 16 bits add in single precision at least.
    """
    accumulation = min(PRECISIONS[precision].rounding, PRECISIONS["single"].rounding) * math.sqrt(terms)
    allowed = field_tolerance(entry, params, precision)
    return allowed if entry.accuracy == "exact" else min(max(allowed, accumulation), PRECISIONS[precision].ceiling)
