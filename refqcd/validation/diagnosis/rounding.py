"""Recognising a lower precision. Noise of about the right size is not enough for the 16-bit formats."""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from ..comparison.precisions import PRECISIONS
from .fields import Values, is_links, is_matter, rms
from .problem import FAR_FETCHED, Guess, Problem

_SINGLE_SPREAD = 1e-6
"""The root mean square of the relative error that a kernel of one stage may have in single precision."""
_SOLVE_SPREAD = 3e-5
_SMALLEST_SINGLE_ERROR = 1e-10


def _parts(rounding: Callable[[Values], Values]) -> Callable[[Values], Values]:
    def rounded(values: Values) -> Values:
        with np.errstate(over="ignore", invalid="ignore"):
            return rounding(values.real) + 1j * rounding(values.imag) if np.iscomplexobj(values) else rounding(values)

    return rounded


def _brain_float(values: Values) -> Values:
    mantissa, exponent = np.frexp(values)
    return np.asarray(np.ldexp(np.round(mantissa * 256) / 256, exponent))


def _fixed_point(values: Values, *, is_unitary: bool) -> Values:
    """Round to 16-bit integers, times the largest part at the site, or times 1 for links."""
    largest = np.maximum(np.abs(values.real), np.abs(values.imag)).max(axis=(-2, -1), keepdims=True)
    unit = (1.0 if is_unitary else np.where(largest > 0, largest, 1.0)) / 32767
    return np.asarray(np.round(values / unit) * unit)


def _cast(dtype: type) -> Callable[[Values], Values]:
    return _parts(lambda values: values.astype(dtype).astype(float))


def _formats(*, links: bool) -> dict[str, tuple[Callable[[Values], Values], float]]:
    """Name what rounds links, or other fields, to each format, with the largest relative error of doing so."""
    roundings: dict[str, Callable[[Values], Values]] = {
        "half": _cast(np.float16),
        "fixed16": functools.partial(_fixed_point, is_unitary=links),
        "single": _cast(np.float32),
    }
    known = {
        PRECISIONS[name].description: (rounded, PRECISIONS[name].rounding / 2) for name, rounded in roundings.items()
    }
    return {"bfloat16": (_parts(_brain_float), 2.0**-8), **known}


def lower_precision(problem: Problem, got: Values, model: Values) -> str | None:
    """Say to which precision the output is right, if its error is everywhere and is that of a number format."""
    if problem.reruns.want[problem.output].dtype.kind not in "fc":
        return None
    errors = problem.errors_of(got, model)
    error, active = float(errors.max()), (model != 0) & np.isfinite(got)
    if error <= problem.tolerance:
        return "it is right up to the rounding of its own precision, which the tolerance does not allow"
    if not active.any() or (problem.is_field and np.mean(errors[active] > 1e-3 * error) < 0.2):
        return None
    got, model = np.where(active, got, 0), np.where(active, model, 0)
    spread = rms((got - model)[active]) / rms(model[active]) if problem.is_field else error
    stages = 100 if problem.call.entry.accuracy == "iterative" else 10
    for name, (rounded, unit) in _formats(links=problem.kind.is_on_links).items():
        is_fixed_point = name == PRECISIONS["fixed16"].description
        is_possible = problem.is_field or not is_fixed_point
        if is_possible and problem.tolerance < unit * stages and unit / 100 < error < unit * stages * 3:
            # The scale of fixed point is itself a single-precision number.
            slack = 2e-7 * np.abs(got).max() if is_fixed_point else 0.0
            if got.size > 8 and np.abs(rounded(got) - got).max() <= slack:
                return f"it is accurate to {name} only, and all its numbers are in that format"
    limit = _SOLVE_SPREAD if problem.call.entry.accuracy == "iterative" else _SINGLE_SPREAD
    if problem.user.precision == "double" and error > _SMALLEST_SINGLE_ERROR and spread < limit:
        return "it is accurate to single precision only"
    return None


def rounded_inputs(problem: Problem) -> Iterator[Guess]:
    """Guess that some of the inputs were stored in a short format."""
    of_links, of_matter = _formats(links=True), _formats(links=False)
    for name, (for_links, unit) in of_links.items():
        if not unit / 100 < problem.error < 100 * unit:
            continue
        links, matter = (is_links, for_links), (is_matter, of_matter[name][0])
        for which, (first, *second) in {
            "inputs": (links, matter),
            "links": (links,),
            "fermion fields": (matter,),
        }.items():
            text = f"the {which} were rounded to {name}"
            yield Guess("precision", text, read=first[1], among=first[0], also=tuple(second), rarity=FAR_FETCHED)


def like_a_short_format(problem: Problem) -> list[str]:
    """Remark on an error that has the size of 16-bit rounding, which proves nothing."""
    is_everywhere = np.count_nonzero(problem.wrong) > np.count_nonzero(problem.want) / 2
    if problem.is_field and is_everywhere and 1e-5 < problem.error < 5e-3:
        return [
            "16-bit arithmetic would give an error of this size, as would noise; if it is meant, state the precision"
        ]
    return []
