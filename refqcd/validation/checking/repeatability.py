"""The verdict on a function that is called on two sets of inputs, which shows state that it keeps and races."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..comparison.results import Cause, Result
from ..comparison.user_output import UserOutput
from .function_call import FunctionCall
from .output_buffers import poisons, verdict_on_buffers
from .verdict import right_outputs, verdict_on


def verdict_on_two_calls(first: FunctionCall, second: FunctionCall, *, diagnosis_seconds: float) -> Result:
    """Pass only if both results do. After a failure both calls are repeated, to see if they give the same again."""
    calls = (first, second)
    held = poisons(right_outputs(first.reference), first.kernel) if first.takes_buffers else ({}, {})
    outputs = [call.run(poison) for call, poison in zip(calls, held, strict=True)]
    if (unwritten := verdict_on_buffers(outputs[0], outputs[1], held[1])) is not None:
        return unwritten
    results: list[Result] = []
    for output in outputs:
        results.append(verdict_on(output, diagnosis_seconds=0))
        if not results[-1]:
            break
    else:
        worst = max(results, key=lambda result: (result.error or 0.0) / (result.tolerance or 1.0))
        return replace(worst, warnings=tuple(dict.fromkeys(text for one in results for text in one.warnings)))
    if not diagnosis_seconds:
        return results[-1]
    again = [call.run(poison) for call, poison in zip(calls, held, strict=True)]
    if max(map(_distance, outputs, again)) > 2 * (results[-1].tolerance or 0.0):
        text = (
            "Two calls with the same inputs gave different results: the function keeps state, reads memory that it "
            "has not set, or has a race."
        )
    elif len(results) > 1 and (stale := _inputs_of_the_call_before(first, second, outputs[1])):
        text = f"The result is right for the {' and '.join(stale)} of an earlier call: the function keeps state."
    else:
        return verdict_on(outputs[len(results) - 1], diagnosis_seconds=diagnosis_seconds)
    return replace(results[-1], causes=(Cause("not-repeatable", text, None),))


def _inputs_of_the_call_before(first: FunctionCall, second: FunctionCall, output: UserOutput) -> Sequence[str]:
    """Name one input, or all, which explain the second call's output if they are taken from the first call."""
    names = list(second.reference.call.input_kinds)
    for stale in (*([name] for name in names), names):
        fields = [(first if name in stale else second).fields[number] for number, name in enumerate(names)]
        if verdict_on(replace(output, reference=replace(second, fields=fields).reference), diagnosis_seconds=0):
            return stale
    return ()


def _distance(first: UserOutput, second: UserOutput) -> float:
    """Return the largest difference between two results of one call, on the scale of the comparison."""
    largest = 0.0
    for name, one in first.got.items():
        other = second.got[name]
        if one.shape != other.shape or not np.array_equal(np.isfinite(one), np.isfinite(other)):
            return np.inf
        if one.shape == first.reference.outputs[name].shape and not np.array_equal(one, other, equal_nan=True):
            with np.errstate(invalid="ignore"):
                scale = np.maximum(first.reference.scale(name, first.precision), np.abs(one))
                largest = np.max(np.abs(one - other) / scale, where=np.isfinite(one), initial=largest)
    return float(largest)
