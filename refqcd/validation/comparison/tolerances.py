"""How far a correct result may lie from the reference. docs/reports.md has the reasons and the measurements."""

import math
import numbers

import numpy as np

from refqcd_backends import ParameterError

from ...catalogue.entry import Entry, Params
from .precisions import PRECISIONS

BACKEND_TOLERANCES = {
    "exact": {"double": 0.0, "single": 0.0},
    "direct": {"double": 1e-13, "single": 1e-5},
    "iterative": {"double": 1e-11, "single": 1e-4},
}
"""For refqcd's own backends, by a kernel's accuracy."""
_SOLVE_STAGES = 100
_SOLUTION_PER_RESIDUAL = 10


def check_tolerance(tolerance: float | None) -> None:
    """Refuse a tolerance that would pass a NaN, or that nothing can meet."""
    if tolerance is not None and not (isinstance(tolerance, numbers.Real) and 0 <= float(tolerance) < math.inf):
        raise ParameterError(f"a tolerance is a finite number from 0 up, not {tolerance!r}")


def field_tolerance(entry: Entry, params: Params, precision: str) -> float:
    """Return the tolerance of a field. Data movement may only round what it stores."""
    own = PRECISIONS[precision]
    if entry.accuracy == "exact":
        return 0.0 if precision == "double" else own.rounding
    if entry.stages.per_step is None:
        return min(own.stage * _SOLVE_STAGES, own.residual * _SOLUTION_PER_RESIDUAL)
    return min(own.stage * entry.stages.per_step * entry.steps(params), own.ceiling)


def sum_tolerance(entry: Entry, params: Params, precision: str, terms: int) -> float:
    """Return the tolerance of a reduced number, with the random rounding errors of adding so many terms."""
    own, allowed = PRECISIONS[precision], field_tolerance(entry, params, precision)
    accumulation = float(np.finfo(own.accumulator).eps) * math.sqrt(terms)
    return allowed if entry.accuracy == "exact" else min(max(allowed, accumulation), own.ceiling)
