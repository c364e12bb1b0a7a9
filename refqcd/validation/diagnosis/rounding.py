"""Telling rounding from a small systematic error. For the 16-bit formats, noise of the right size is not enough."""

import functools
from collections.abc import Iterator

import numpy as np

from ...algebra.colour import adjoint
from ...lattice.kinds import LINKS
from ..comparison.precisions import PRECISIONS
from .fields import Values, by_site, is_links, is_matter, rms
from .problem import Guess, Problem

_UNITS = {"bfloat16": 2.0**-8} | {name: PRECISIONS[name].rounding / 2 for name in ("half", "fixed16", "single")}
_NAMES = {name: PRECISIONS[name].description if name in PRECISIONS else name for name in _UNITS}
_SINGLE_SPREAD = (2e-9, 1e-6)
"""The range of the root mean square of the relative error, for a kernel of one stage in single precision."""
_SOLVE_GROWTH = 30
_SPINORS = 4096


def _rounded(name: str, values: Values, *, links: bool) -> Values:
    """Round to a format. Fixed point is 16-bit integers, times the largest part at the site, or times 1 for links."""
    parts = np.stack([values.real, values.imag])
    if name == "fixed16":
        largest = np.abs(parts).max(axis=(0, -2, -1), keepdims=True)
        unit = (1.0 if links else np.where(largest > 0, largest, 1.0)) / 32767
    else:
        unit = np.ldexp(_UNITS[name], np.maximum(np.frexp(parts)[1], -13 if name == "half" else -125))
    re, im = np.round(parts / unit) * unit
    return np.asarray(re + 1j * im if np.iscomplexobj(values) else re)


def stored_format(problem: Problem, model: Values) -> str:
    """Name the shorter format that all the output's numbers are in, if it differs from a model as that format does."""
    active = (model != 0) & problem.finite
    if problem.reruns.want[problem.output].dtype.kind not in "fc" or not active.any():
        return ""
    errors, got = problem.errors_of(problem.got, model)[active], np.where(active, problem.got, 0)
    spread = rms((got - model)[active]) / rms(model[active]) if problem.is_field else errors.max()
    growth = (
        _SOLVE_GROWTH if problem.call.entry.accuracy == "iterative" else problem.call.entry.steps(problem.call.params)
    )
    if problem.user.statement and problem.is_field:
        got = problem.user.statement.kernel.frame.from_native(got, problem.kind)
    for name, unit in _UNITS.items() if np.mean(errors > 1e-3 * errors.max()) > 0.2 else ():
        is_possible = (problem.is_field or name != "fixed16") and (got.size > 8 or name == "single")
        if is_possible and problem.tolerance < 10 * unit * growth and unit / 100 < spread < 8 * unit * growth:
            slack = 2e-7 if name == "fixed16" else 1e-15  # The scale of fixed point is in single precision itself.
            if np.abs(_rounded(name, got, links=problem.kind.is_on_links) - got).max() <= slack * np.abs(got).max():
                return f"it is accurate to {_NAMES[name]} only, and all its numbers are in that format"
    return ""


def lower_precision(problem: Problem) -> str:
    """Say to which precision the output is right, if its error is that of rounding: small, even and random."""
    if problem.error <= problem.tolerance:
        return "it is right up to the rounding of its own precision, which the tolerance does not allow"
    stored, is_solve = stored_format(problem, problem.want), problem.call.entry.accuracy == "iterative"
    if stored or not problem.is_field or not problem.finite.any() or problem.user.precision != "double":
        return stored
    got, want = problem.got[problem.finite], problem.want[problem.finite]
    spread, growth = rms(got - want) / (rms(want) or 1.0), _SOLVE_GROWTH if is_solve else 1
    is_of_group = problem.kind == LINKS
    is_sized = _SINGLE_SPREAD[0] * (1 if is_of_group else growth) < spread < _SINGLE_SPREAD[1] * growth
    if not is_sized or (is_of_group and not _ignores_the_group(problem)):
        return ""
    at_sites = by_site(problem.errors)[by_site((problem.want != 0) & problem.finite)]
    widest = 12 if problem.want.size == np.prod(problem.want.shape[-6:-2]) else 4  # A site's one number varies more.
    is_even = at_sites.size and np.quantile(at_sites, 0.99) < widest * np.median(at_sites)
    if is_even and (is_solve or systematic_share(problem) < 0.5):
        return "part of it is computed in single precision: the error is random, and of that size everywhere"
    return ""


def _ignores_the_group(problem: Problem) -> bool:
    """Rounding moves links off the group, and makes as many longer as shorter.

    A wrong weight only moves them along it. So does a series that lacks an odd power, and an even one has one sign.
    """
    error = np.where(problem.finite, problem.got - problem.want, 0) @ adjoint(problem.want)
    growth = np.trace(error, axis1=-2, axis2=-1).real
    return rms(error + adjoint(error)) > rms(error - adjoint(error)) / 4 and bool(abs(growth.mean()) < rms(growth) / 2)


def systematic_share(problem: Problem) -> float:
    """Return the share of the squared error that lies along the result, an input or a hop, with any spin matrix."""
    fields = [problem.want, *(x for x in problem.inputs().values() if x.shape == problem.want.shape)]
    for step in (*np.eye(4), *1j * np.eye(4)) if problem.inputs(is_links) else ():
        stretch = functools.partial(np.multiply, 1 + 1e-6 * step.reshape(4, 1, 1, 1, 1, 1, 1))
        if (moved := problem.model([Guess("", "", read=stretch, among=is_links)])) is not None:
            fields.append(1e6 * np.nan_to_num(moved - problem.want))
    difference = np.where(problem.finite, problem.got - problem.want, 0)
    error, *columns = (x.mT.reshape(-1, x.shape[-2]) for x in (difference, *fields))
    rows = np.flatnonzero(error.any(axis=1))
    rows = np.random.default_rng(0).permutation(rows)[:_SPINORS]
    design, error = np.hstack([column[rows] for column in columns]), error[rows]
    return float(
        (rms(design @ np.linalg.lstsq(design, error, 1e-4)[0]) / rms(error)) ** 2 - design.shape[1] / rows.size
    )


def rounded_inputs(problem: Problem) -> Iterator[Guess]:
    """Guess that some of the inputs were stored in a short format."""
    links, matter = list(problem.inputs(is_links)), list(problem.inputs(is_matter))
    groups = {"inputs": links + matter} | ({"links": links, "fermion fields": matter} if links and matter else {})
    for name, unit in _UNITS.items():
        for which, own in groups.items() if unit / 100 < problem.error < 100 * unit else ():
            reads = {key: functools.partial(_rounded, name, links=key in links) for key in own}
            yield Guess("precision", f"the {which} were rounded to {_NAMES[name]}", about=name, reads=reads)
