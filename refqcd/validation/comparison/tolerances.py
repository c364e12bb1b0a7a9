"""How far a correct result may lie from the reference. docs/reports.md has the reasons and the measurements."""

import math
import numbers
from typing import Any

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
_PREFACTORS = 2 ** (np.arange(6) / 6)
"""A code may add the terms before or after it normalises them, which changes how each is rounded."""
_SUMMATION_MARGIN = 1.5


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


def one_by_one_tolerance(terms: np.ndarray[Any, Any], precision: str) -> float:
    """Return what adding these terms one by one may lose, relative to the sum of their absolute values.

    That is the least accurate way. Its errors are not random once the sum is so large that small terms vanish in
    it, or that similar terms are all rounded the same way. So the terms are added here one by one: as they are,
    and each split in two, as a code does that adds real and imaginary parts separately; and then the largest first,
    which is the worst for the small ones.
    """
    sizes = np.abs(terms).ravel()
    if not (total := sizes.sum()):
        return 0.0
    whole = sizes * (sizes.size / total)
    share = np.cos(np.random.default_rng(0).uniform(0, np.pi, whole.size)) ** 2
    split = np.stack([whole * share, whole * (1 - share)], axis=-1).ravel()
    accumulator = PRECISIONS[precision].accumulator
    orders = (whole, split, np.sort(split)[::-1])
    sums = [np.cumsum(f * own, dtype=accumulator)[-1] / f for own in orders for f in _PREFACTORS]
    return _SUMMATION_MARGIN * float(np.abs(np.divide(sums, whole.sum()) - 1).max())
