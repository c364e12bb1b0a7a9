"""A solve that is accurate on every time slice, however far the solution has fallen there.

A global residual says nothing about a slice on which x is smaller than that residual. The measure here is a
heavy-quark residual, as in MILC and QUDA, but taken by slice:

    η(t) = (|r(t)| / |b|) / (|x(t)| / |x|).

Rounding is local, so every η can reach the tolerance. Each further pass solves for the residual of the slices that
miss it, and leaves out the rounding noise of the others, which would drown it. The slices of a fifth dimension
count separately.

A small η does not help a slice on which the hops from both sides cancel, as they do half-way round a free
antiperiodic lattice. It inherits the errors of its larger neighbours, and is found by `_cancels`.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from refqcd_backends import Array, Region, backend_of, kernel, namespace, numpy_dtype, persist, to_numpy

from ..algebra.blas import axpy
from ..dirac.even_odd import DiracOperator
from ..lattice.fields import epsilon_of
from .even_odd import solve
from .refinement import Settings, residual_of
from .solution import ConvergenceError, Numbers, Solution, relative, site_norm2

_ROUNDING_FLOOR = 100
"""An η of this many ε is not worth another pass."""
_MARGIN = 10
"""A slice whose η has stopped falling counts as resolved within this factor of the tolerance."""


class SliceSolution(NamedTuple):
    """A solution, and whether it is `resolved` on each slice, `[right-hand side, s, t]`. Absent axes have length 1."""

    solution: Solution
    resolved: Numbers


def solve_every_slice(dirac: DiracOperator, source: Array, *, batched: bool, **options: Any) -> SliceSolution:
    """Solve as `solve` does, and then correct x until η meets the tolerance on every slice, or stops falling."""
    first, source = solve(dirac, source, batched=batched, **options), dirac.support()(source)
    x, iterations, epsilon = first.x, first.iterations, epsilon_of(source)
    tolerance = max(float(options.get("tolerance") or _MARGIN * first.residual), _ROUNDING_FLOOR * epsilon)
    smallest, source_size = _smallest_slice(source), _total(_slice_norms(source, batched))
    previous = np.full(source_size.shape, np.inf)
    while True:
        r = residual_of(dirac, x, source)
        x_slices, r_slices = _slice_norms(x, batched), _slice_norms(r, batched)
        allowed = tolerance * relative(source_size, _total(x_slices)) * np.maximum(x_slices, smallest)
        missing = r_slices > allowed
        left = _total(r_slices * missing)
        if not np.any((left > 0) & (left < previous / 2)):
            break
        previous = np.minimum(left, previous)
        # Slices that x has not reached have no residual yet, but they too set the gain that is needed.
        gain = np.min(relative(allowed, left), where=left > 0, initial=1.0) / _MARGIN
        further = _continued(options, iterations, float(np.max(relative(left, source_size))))
        step = _best_effort(dirac, _weigh_slices(r, missing), batched, max(gain, epsilon ** (2 / 3)), further)
        (x,), iterations = persist(axpy(1.0, step.x, x)), iterations + step.iterations
    resolved = (r_slices <= _MARGIN * allowed) & (x_slices >= smallest)
    resolved &= ~_cancels(dirac, x, x_slices, batched, max(tolerance**-0.5, _MARGIN))
    empty = (x_slices == 0) & (r_slices == 0)
    # A slice of zeros is exact if all others are resolved. Otherwise the solver may not have reached it.
    resolved |= empty & np.all(resolved | empty, axis=(1, 2), keepdims=True)
    residuals = relative(_total(r_slices), source_size).ravel()
    return SliceSolution(Solution(x, tuple(residuals.tolist()), iterations), resolved)


def _continued(options: dict[str, Any], iterations: int, residual: float) -> dict[str, Any]:
    """Return the options of a further pass, which shares the limit of iterations and the display of progress."""
    further = options | {"max_iterations": float(options.get("max_iterations", Settings.max_iterations)) - iterations}
    if progress := options.get("progress"):
        further["progress"] = lambda count, gain: progress(iterations + count, residual * gain)
    return further | {"guess": None}


def _best_effort(dirac: DiracOperator, r: Array, batched: bool, gain: float, options: dict[str, Any]) -> Solution:
    """Solve for a correction. If it falls short, the next residual shows on which slices."""
    options = options | {"tolerance": gain}
    try:
        return solve(dirac, r, batched=batched, **options)
    except ConvergenceError as error:
        last: Solution = error.solution
        return last if last.residual < 1 else Solution(namespace(r).zeros_like(r), last.residuals, last.iterations)


def _cancels(dirac: DiracOperator, x: Array, x_slices: Numbers, batched: bool, factor: float) -> Numbers:
    """Tell on which slices x is smaller than the terms of Mx by `factor`, beyond their ratio on the whole lattice.

    A phase that turns from slice to slice keeps the terms from cancelling, so that one application measures them.
    """
    phases = np.broadcast_to(np.exp(1j * np.arange(x_slices.shape[-1])), x_slices.shape)
    terms = _slice_norms(dirac(_weigh_slices(x, phases)), batched)
    return np.asarray(relative(terms, _total(terms)) > factor * relative(x_slices, _total(x_slices)))


def _smallest_slice(field: Array) -> float:
    """Return the least norm of a slice whose residual neither underflows nor has a square that does, in double."""
    least = max(float(np.finfo(numpy_dtype(field)).tiny), float(np.finfo(float).tiny) ** 0.5)
    return least / epsilon_of(field) ** 2


def _slice_norms(psi: Array, batched: bool) -> Numbers:
    """Return |ψ| on each slice, as `[right-hand side, s, t]` on the host."""
    squares = to_numpy(namespace(psi).sum(site_norm2(psi), axis=(-5, -4, -3, -2, -1)))
    return np.asarray(np.sqrt(squares).reshape(psi.shape[0] if batched else 1, -1, psi.shape[-6]))


def _total(slice_norms: Numbers) -> Numbers:
    return np.asarray(np.linalg.norm(slice_norms, axis=(1, 2), keepdims=True))


def _weigh_slices(psi: Array, weights: Numbers) -> Array:
    """Multiply each slice of ψ by its weight. The weights have the axes of `_slice_norms`."""
    fill = functools.partial(_slice_weights, weights.reshape(psi.shape[:-5]))
    return _multiply(backend_of(psi).generate(fill, (*psi.shape[:-2], 1, 1), numpy_dtype(psi)), psi)


def _slice_weights(weights: Numbers, region: Region) -> Numbers:
    lengths = [span.stop - span.start for span in region]
    return np.asarray(weights[..., region[0], None, None, None, None, None] * np.ones((*lengths, 1, 1)))


@kernel
def _multiply(weights: Array, psi: Array) -> Array:
    return weights * psi
