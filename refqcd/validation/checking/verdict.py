"""The verdict on someone else's result. Files, callables and the pytest plugin all end here."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from refqcd_backends import ParameterError

from ...catalogue.entry import Call
from ...conventions.translation import Outputs
from ...parameters import find_name, not_among
from ..comparison.difference import compare_outputs, is_lattice_output
from ..comparison.results import Result
from ..comparison.tolerances import PRECISIONS, field_tolerance, sum_tolerance
from ..comparison.user_output import Subject
from ..diagnosis import diagnose
from ..diagnosis.findings import Cause, Diagnosis
from ..selftest.self_checks import input_scale
from .blind_spots import blind_spots


def judge(subject: Subject) -> Result:
    """Compare the outputs that a subject holds with the reference, and diagnose a failure."""
    subject = replace(subject, precision=find_name("precision", subject.precision, PRECISIONS))
    check_tolerance(subject.tolerance)
    call, convert = subject.reference(subject.params)
    computed, sums = call.run(), call.magnitudes()
    want = convert(computed)
    if not subject.got:
        raise ParameterError(f"{subject.name} has no output to check; the kernel gives {', '.join(want)}")
    for name in subject.got:
        if name not in want:
            raise not_among("output", name, want)
    scales = convert({name: np.abs(out) for name, out in computed.items()} | sums) if sums else {}
    scales = {name: scale for name, scale in scales.items() if np.ndim(scale) < 4}
    subject = replace(subject, got={name: _widened(got, want[name]) for name, got in subject.got.items()})
    comparisons = [
        compare_outputs(
            subject.got,
            {name: want[name]},
            _tolerance(subject, call, want[name]),
            magnitudes=scales,
            input_scale=input_scale(call),
        )
        for name in subject.got
    ]
    worst = max(comparisons, key=lambda one: (not one, one.error / (one.tolerance or 1)))
    result = Result(
        subject.name,
        subject.family or call.entry.family,
        call.entry.name,
        call.backend.name,
        subject.precision,
        "refqcd",
        "pass",
        worst.error,
        worst.tolerance,
        warnings=blind_spots(call),
        true_residual=_true_residual(call, computed, want, subject.got),
    )
    if worst:
        return result
    comparable = all((got.shape, got.dtype) == (want[n].shape, want[n].dtype) for n, got in subject.got.items())
    message = f"{worst.output}: {worst.message}"
    diagnosis = diagnose(subject, worst.tolerance) if comparable else Diagnosis((Cause("unexplained", message, None),))
    return replace(
        result,
        status="fail",
        message=message,
        causes=diagnosis.causes,
        observations=diagnosis.observations,
        where={**worst.where, **diagnosis.where},
        error_map=worst.error_map if diagnosis.error_map is None else diagnosis.error_map,
    )


def check_tolerance(tolerance: float | None) -> None:
    """Refuse a tolerance that would pass a NaN, or that nothing can meet."""
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise ParameterError(f"a tolerance is a finite number from 0 up, not {tolerance}")


def _widened(got: np.ndarray[Any, Any], want: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Give a result the type of its reference where that loses nothing: the stored type is the user's choice."""
    got = np.asarray(got)
    same_kind = got.dtype.kind == want.dtype.kind or {got.dtype.kind, want.dtype.kind} == {"i", "u"}
    if same_kind and got.dtype.kind in "iu" and not np.array_equal(got.astype(want.dtype), got):
        return got
    return got.astype(want.dtype, copy=False) if same_kind else got


def _tolerance(subject: Subject, call: Call, want: np.ndarray[Any, Any]) -> float:
    if want.dtype.kind not in "fc":
        return 0.0
    if subject.tolerance is not None:
        return subject.tolerance
    if is_lattice_output(want):
        return field_tolerance(call.entry, call.params, subject.precision)
    terms = max((field.size for field in call.inputs), default=1)
    return sum_tolerance(call.entry, call.params, subject.precision, terms)


def _true_residual(call: Call, computed: Outputs, want: Outputs, got: Outputs) -> float | None:
    """The solution is the output that the convention passes on as the kernel gave it."""
    if call.entry.residual is None:
        return None
    solution = next(filter(is_lattice_output, computed.values()))
    for name, theirs in got.items():
        if theirs.shape == solution.shape and np.array_equal(want[name], solution) and np.isfinite(theirs).all():
            return float(call.entry.residual(call, theirs))
    return None
