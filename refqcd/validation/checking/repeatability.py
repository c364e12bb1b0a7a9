"""The verdict on a function that was called twice, which shows state that it keeps and races."""

from dataclasses import replace

import numpy as np

from ..comparison.results import Cause, Result
from ..comparison.user_output import UserOutput
from .verdict import verdict_on


def verdict_on_two_calls(first: UserOutput, second: UserOutput, *, diagnosis_seconds: float) -> Result:
    """Pass only if both results do. They may differ by rounding, as sums in another order do."""
    if all(np.array_equal(got, second.got[name], equal_nan=True) for name, got in first.got.items()):
        return verdict_on(first, diagnosis_seconds=diagnosis_seconds)
    results = [verdict_on(output, diagnosis_seconds=0) for output in (first, second)]
    which = max((0, 1), key=lambda number: (not results[number], results[number].error or 0.0))
    result, output = results[which], (first, second)[which]
    if result:
        return result
    distance = max(_distance(first, second, name) for name in first.got)
    if distance <= (result.tolerance or 0.0):
        return verdict_on(output, diagnosis_seconds=diagnosis_seconds)
    wrong = "neither is right" if not any(results) else f"the {('second', 'first')[which]} is right"
    text = (
        f"Two calls with the same inputs gave different results, and {wrong}: the function keeps state, reads memory "
        "that it has not set, or has a race."
    )
    return replace(result, causes=(Cause("not-repeatable", text, None),))


def _distance(first: UserOutput, second: UserOutput, name: str) -> float:
    one, other = first.got[name], second.got[name]
    if one.shape != other.shape or not np.array_equal(np.isfinite(one), np.isfinite(other)):
        return np.inf
    if one.shape != first.reference.outputs[name].shape:
        return 0.0
    with np.errstate(invalid="ignore"):
        distances = np.abs(one - other) / first.reference.scale(name, first.precision)
    return float(np.max(distances, where=np.isfinite(one), initial=0.0))
