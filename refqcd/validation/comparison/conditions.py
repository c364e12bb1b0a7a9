"""Holding a result that is not unique to the conditions that its kernel declares."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...catalogue.conditions import Candidate, Condition
from ...conventions.translation import Outputs
from .difference import Comparison, compare
from .reference import Reference, quickest_host_backend


def judged_by_conditions(reference: Reference, outputs: Iterable[str]) -> list[str]:
    """Pick the outputs, named as the reference names them, that are not compared element by element."""
    conditions = reference.call.entry.conditions
    return [name for name in outputs if conditions and reference.translation.source_of(name) in conditions.outputs]


def measured_conditions(reference: Reference, got: Outputs, tolerance: float) -> list[Condition]:
    """Measure the conditions in double precision, up to the first that fails. The shapes must be right."""
    call = replace(reference.call, backend=quickest_host_backend(reference.call.entry), precision="double")
    assert call.entry.conditions is not None
    wide = {name: np.asarray(own, np.result_type(own.dtype, np.float64)) for name, own in got.items()}
    for name, own in wide.items():
        if count := np.count_nonzero(~np.isfinite(own)):
            first = np.argwhere(~np.isfinite(own))[0].tolist()
            failure = f"{count} of {own.size} elements of {name} are NaN or infinite, the first at {first}"
            return [Condition("finite", math.inf, tolerance, failure, "non-finite", {"output": name, "index": first})]
    candidate, measured = Candidate(reference.translation.restored(wide), lambda: reference.computed, tolerance), []
    with np.errstate(all="ignore"):  # Garbage may overflow, which fails the condition.
        for condition in call.entry.conditions.measure(call, candidate):
            measured.append(condition._replace(violation=math.inf) if np.isnan(condition.violation) else condition)
            if not condition:
                break
    return measured


def compare_by_conditions(reference: Reference, got: Outputs, tolerance: float) -> list[Comparison]:
    """Return a comparison for each condition that was measured, or none if no output is judged by conditions.

    The message of one that is met is its doubt.
    """
    names = judged_by_conditions(reference, got)
    for name, own in got.items() if names else ():
        if (own.shape, own.dtype.kind) != (reference.outputs[name].shape, reference.outputs[name].dtype.kind):
            return [replace(compare(own, reference.outputs[name], tolerance), output=name)]
    named = {reference.translation.source_of(name): name for name in got}
    return [
        Comparison(
            float(one.violation),
            float(one.tolerance),
            one.doubt if one else one.failure,
            output=named.get(one.where.get("output", ""), names[0]),
            error_map=None if one else one.error_map,
        )
        for one in (measured_conditions(reference, got, tolerance) if names else ())
    ]
