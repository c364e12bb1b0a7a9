"""The verdict on a function that is called on two sets of inputs, which shows state that it keeps and races."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..comparison.conditions import judged_by_conditions
from ..comparison.results import Cause, Result
from ..comparison.user_output import UserOutput
from .function_call import FunctionCall
from .output_buffers import poisons, verdict_on_buffers
from .verdict import bare_verdict, right_outputs


def verdict_on_two_calls(
    first: FunctionCall, second: FunctionCall, explain: Callable[[Result, UserOutput], Result]
) -> Result:
    """Pass only if both results do. After a failure the calls are repeated, to see if they give the same again."""
    held = poisons(right_outputs(first.reference), first.kernel) if first.takes_buffers else ({}, {})
    calls = [functools.partial(call.run, poison) for call, poison in zip((first, second), held, strict=True)]
    outputs = [call() for call in calls[: 1 + bool(held[1])]]
    if held[1] and (unwritten := verdict_on_buffers(outputs[0], outputs[1], held[1])) is not None:
        return unwritten
    results = [bare_verdict(outputs[0])]
    if results[0]:
        outputs += [call() for call in calls[len(outputs) :]]
        results.append(bare_verdict(outputs[1]))
    if results[-1]:
        worst = max(results, key=lambda result: (result.error or 0.0) / (result.tolerance or 1.0))
        return replace(worst, warnings=tuple(dict.fromkeys(text for one in results for text in one.warnings)))
    again = [call() for call in calls[: len(outputs)]]
    if max(map(_distance, outputs, again)) > 2 * (results[-1].tolerance or 0.0):
        text = (
            "Two calls with the same inputs gave different results: the function keeps state, reads memory that it "
            "has not set, or has a race."
        )
    elif len(results) > 1 and (stale := _inputs_of_the_call_before(first, second, outputs[1])):
        text = f"The result is right for the {' and '.join(stale)} of an earlier call: the function keeps state."
    else:
        return explain(results[-1], outputs[len(results) - 1])
    return replace(results[-1], causes=(Cause("not-repeatable", text, None),))


def _inputs_of_the_call_before(first: FunctionCall, second: FunctionCall, output: UserOutput) -> Sequence[str]:
    """Name one input, or all, which explain the second call's output if they are taken from the first call."""
    names = list(second.reference.call.input_kinds)
    for stale in (*([name] for name in names), names):
        fields = [(first if name in stale else second).fields[number] for number, name in enumerate(names)]
        if bare_verdict(replace(output, reference=replace(second, fields=fields).reference)):
            return stale
    return ()


def _distance(first: UserOutput, second: UserOutput) -> float:
    """Return the largest difference between two results of one call, on the scale of the comparison.

    A result that is not unique may differ, as it does if the function draws its own start.
    """
    largest = 0.0
    for name in first.got.keys() - judged_by_conditions(first.reference, first.got):
        one, other = first.got[name], second.got[name]
        if one.shape != other.shape or not np.array_equal(np.isfinite(one), np.isfinite(other)):
            return np.inf
        if one.shape == first.reference.outputs[name].shape and not np.array_equal(one, other, equal_nan=True):
            with np.errstate(invalid="ignore"):
                scale = np.maximum(first.reference.scale(name, first.precision), np.abs(one))
                largest = np.max(np.abs(one - other) / scale, where=np.isfinite(one), initial=largest)
    return float(largest)
