"""The verdict on someone else's result. Files, functions and the pytest plugin all end here."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from refqcd_backends import ParameterError, RefqcdError, in_every_slab, is_lazy

from ...catalogue import Entry
from ...catalogue.convention_kernel import why_not_finite
from ...lattice.kinds import NUMBERS
from ...parameters import not_among
from ...solvers import ConvergenceError
from ..comparison.conditions import compare_by_conditions, judged_by_conditions
from ..comparison.difference import Comparison
from ..comparison.field_sizes import is_finite, is_zero
from ..comparison.precisions import PRECISIONS
from ..comparison.reference import Reference, Values
from ..comparison.results import OWN_REFERENCE, Cause, Result
from ..comparison.summation import one_by_one_tolerance
from ..comparison.tolerances import field_tolerance, sum_tolerance
from ..comparison.user_output import UserOutput
from ..diagnosis import diagnose
from ..diagnosis.conditions import diagnose_conditions
from ..diagnosis.findings import Diagnosis, Lead
from .blind_spots import blind_spots

LOOSEST = 0.25
"""A bound above this would pass a wrong result, and so decides nothing."""
_EXACT_INTEGERS = 2**53
_POORLY_TESTED = 0.03
"""If a result may be off by this share of what it should show, its passing draws a warning."""
SYSTEMATIC_SHARE = 4
_REFERENCE_MARGIN = 10
RESIDUAL_PER_ERROR = 4
"""A solution's largest element is about so many times a typical one, which is what a residual measures."""


class CannotJudgeError(RefqcdError):
    """The reference is not accurate enough to judge a result."""


def reference_name(entry: Entry) -> str:
    """Say what a result of this kernel is compared against."""
    return OWN_REFERENCE if entry.is_users else "refqcd"


def right_outputs(reference: Reference) -> dict[str, Values]:
    """Compute the reference's outputs, or say why there are none."""
    try:
        outputs = reference.outputs
    except ConvergenceError as error:
        raise CannotJudgeError(f"cannot judge: the reference's own solve did not converge: {error}") from None
    if reason := why_not_finite(outputs):
        raise CannotJudgeError(f"cannot judge: {reason}")
    return outputs


def verdict_on(output: UserOutput) -> Result:
    """Compare someone's outputs with the reference, and diagnose a failure."""
    result = bare_verdict(output)
    return result or diagnosed(result, output)[0]


def diagnosed(failure: Result, output: UserOutput, leads: Collection[Lead] | None = None) -> tuple[Result, Diagnosis]:
    """Add the causes and the place to a bare failure. With `leads`, nothing else is searched."""
    want = output.reference.outputs
    got = {name: _widened(own, want[name]) for name, own in output.got.items()}
    if not _is_comparable(got, want) or any(map(_has_huge_integers, (*got.values(), *want.values()))):
        diagnosis = Diagnosis((Cause("unexplained", failure.message, None),))
    elif unmet := _unmet_conditions(replace(output, got=got), leads):
        diagnosis = unmet
    else:
        unique = {name: got[name] for name in got if name not in judged_by_conditions(output.reference, got)}
        diagnosis = diagnose(replace(output, got=unique), failure.tolerance or 0.0, leads)
    return replace(
        failure,
        causes=diagnosis.causes,
        observations=(*diagnosis.observations, *failure.observations),
        where={**failure.where, **diagnosis.where},
        error_map=failure.error_map if diagnosis.error_map is None else diagnosis.error_map,
    ), diagnosis


def _unmet_conditions(output: UserOutput, leads: Collection[Lead] | None) -> Diagnosis | None:
    names = judged_by_conditions(output.reference, output.got)
    return diagnose_conditions(output, tolerance_of(output, names[0]), leads) if names else None


def _is_comparable(got: Mapping[str, Values], want: Mapping[str, Values]) -> bool:
    return all((own.shape, own.dtype) == (want[name].shape, want[name].dtype) for name, own in got.items())


def bare_verdict(output: UserOutput) -> Result:
    """Compare someone's outputs with the reference, without looking for a cause."""
    reference, call = output.reference, output.reference.call
    want = right_outputs(reference)
    if not output.got:
        raise ParameterError(f"{output.name} has no output to check; the kernel gives {', '.join(want)}")
    for name in output.got:
        if name not in want:
            raise not_among("output", name, want)
    output = replace(output, got={name: _widened(got, want[name]) for name, got in output.got.items()})
    residual = _true_residual(output) if _is_comparable(output.got, want) and call.entry.inverts else None
    warnings: list[str] = []
    judged = judged_by_conditions(reference, output.got)
    comparisons = compare_by_conditions(reference, output.got, tolerance_of(output, judged[0])) if judged else []
    if all(comparisons):
        warnings += [one.message for one in comparisons if one.message]
        comparisons += [_compare(output, name, warnings) for name in output.got if name not in judged]
    worst = max(comparisons, key=lambda one: (not one, one.error / (one.tolerance or 1)))
    if worst and residual is not None and not residual:
        worst = residual
    result = Result(
        output.name,
        output.family or call.entry.family,
        call.entry.name,
        call.backend.name,
        output.precision,
        reference_name(call.entry),
        "pass",
        worst.error,
        worst.tolerance,
        warnings=(*blind_spots(call), *([*warnings, *_nearly_an_input(output)] if worst else ())),
        true_residual=None if residual is None else residual.error,
    )
    if worst:
        return result
    return replace(
        result,
        status="fail",
        message=f"{worst.output}: {worst.message}",
        observations=(worst.message,) if worst is residual else (),
        where=worst.where,
        error_map=worst.error_map,
    )


def _widened(got: Values, want: Values) -> Values:
    """Give a result the type of its reference where that loses nothing: the stored type is the user's choice."""
    got = got if is_lazy(got) else np.asarray(got)
    same_kind = got.dtype.kind == want.dtype.kind or {got.dtype.kind, want.dtype.kind} == {"i", "u"}
    if same_kind and got.dtype.kind in "iu" and not np.array_equal(got.astype(want.dtype), got):
        return got
    return got.astype(want.dtype, copy=False) if same_kind else got


def _has_huge_integers(array: Values) -> bool:
    """The diagnosis works in floating point, which would lose their last digits."""
    return array.dtype.kind in "iu" and bool(np.abs(array.astype(float)).max(initial=0) >= _EXACT_INTEGERS)


def tolerance_of(output: UserOutput, name: str) -> float:
    """Return the tolerance of one of the outputs, before any allowance for the order of a sum."""
    reference, call = output.reference, output.reference.call
    if reference.outputs[name].dtype.kind not in "fc":
        return 0.0
    if output.tolerance is not None:
        return output.tolerance
    if output.packing_error > LOOSEST:
        raise CannotJudgeError(
            f"cannot judge: in {PRECISIONS[output.precision].description}, rebuilding these links from 8 reals may by "
            f"itself give the error {output.packing_error:.1g}"
        )
    return field_tolerance(call.entry, call.params, output.precision) + output.packing_error


def _compare(output: UserOutput, name: str, warnings: list[str]) -> Comparison:
    """Compare one output, and add to `warnings` if its passing says little."""
    reference, precision, tolerance = output.reference, output.precision, tolerance_of(output, name)
    comparison = reference.compare(output.got[name], name, tolerance, precision)
    if not comparison and tolerance and output.tolerance is None and reference.kind(name) == NUMBERS:
        call = reference.call
        at_random = sum_tolerance(call.entry, call.params, precision, max((x.size for x in call.inputs), default=1))
        at_random += output.packing_error
        loss = max((one_by_one_tolerance(terms, precision) for terms in reference.sums(name)), default=0.0)
        if comparison.error <= at_random + min(loss, LOOSEST):
            comparison = replace(comparison, tolerance=at_random + min(loss, LOOSEST))
            warnings.append(
                f"{name} is only as accurate as adding its terms one by one in this precision makes it, so a fault as "
                "small as a missing site cannot be seen; a smaller lattice, or a sum in double precision, would show it"
            )
    want = reference.outputs[name]
    if comparison and not is_zero(want):
        plain = comparison.tolerance * reference.own_scale(name)
        is_plain = in_every_slab(lambda got, right: np.all(np.abs(got - right) <= plain), output.got[name], want)
        allowed = plain if is_plain else comparison.tolerance * reference.scale(name, precision)
        if in_every_slab(lambda right: np.all(np.abs(right) * _POORLY_TESTED <= allowed), want):
            warnings.append(f"{name} is so small beside the terms that cancel in it that a wrong value could pass too")
    return comparison


def _nearly_an_input(output: UserOutput) -> list[str]:
    """Warn if a function that does nothing, or next to nothing, would pass."""
    reference, call = output.reference, output.reference.call

    def input_like(name: str) -> str | None:
        want, allowed = reference.outputs[name], tolerance_of(output, name) * np.max(reference.own_scale(name))
        fields = {key: x for key, x in zip(call.input_kinds, call.inputs, strict=True) if x.shape == want.shape}

        def is_near(x: Values, right: Values) -> bool:
            return bool(np.all(_POORLY_TESTED * np.abs(x - right)[right != 0] <= allowed))

        def would_pass(x: Values) -> bool:
            if judged_by_conditions(reference, [name]):
                return all(compare_by_conditions(reference, {name: x}, tolerance_of(output, name)))
            return in_every_slab(is_near, x, want) and not is_zero(want)

        return next((key for key, x in fields.items() if would_pass(x)), None)

    if call.entry.accuracy == "exact" or not all(found := list(map(input_like, output.got))):
        return []
    return [f"the result hardly differs from the input {found[0]} in this precision, so the rest is poorly tested"]


def _true_residual(output: UserOutput) -> Comparison | None:
    """Return the worst residual of any solution."""
    residuals = [one for name in output.got if (one := _residual_of(output, name)) is not None]
    return max(residuals, key=lambda one: one.error / one.tolerance, default=None)


def check_conditioning(bound: float, precision: str, tolerance: float | None) -> None:
    """Refuse a system whose `bound` on the residual would pass a wrong solution, unless a tolerance was stated."""
    if tolerance is None and bound > LOOSEST:
        raise CannotJudgeError(
            f"cannot judge: the system is so ill-conditioned that in {PRECISIONS[precision].description} even "
            f"its solution may have the residual {bound:.1g}"
        )


def _residual_of(output: UserOutput, name: str) -> Comparison | None:
    """Judge a solution by its equation. The bound comes from the reference's solution, which no fault can enlarge."""
    reference, solution = output.reference.system(name), output.got[name]
    allowed, own = PRECISIONS[output.precision].residual, reference.residual(output.reference.outputs[name])
    bound = max(allowed, RESIDUAL_PER_ERROR * (output.tolerance or 0.0), output.packing_error) * reference.cancellation
    if own * _REFERENCE_MARGIN > min(allowed, tolerance_of(output, name)) * reference.cancellation:
        raise CannotJudgeError(
            f"cannot judge: the reference's own solve has the true residual {own:.1e}, which is not a tenth of what "
            "it would allow; state a wider tolerance, or choose a better conditioned system"
        )
    check_conditioning(bound, output.precision, output.tolerance)
    if not is_finite(solution):
        return None
    residual = reference.residual(solution)
    # Rounding leaves a random residual, of which hardly anything lies along the solution or the source.
    limit = bound / SYSTEMATIC_SHARE
    if output.tolerance is None and limit < residual <= bound and reference.systematic_residual(solution) > limit:
        message = f"It solves an equation with another mass or factor, which leaves the residual {residual:.1e}."
        return Comparison(residual, limit, message, output=name)
    message = f"It does not solve the equation: its true residual is {residual:.1e}, and may be {bound:.1e}."
    return Comparison(residual, bound, message, output=name)
