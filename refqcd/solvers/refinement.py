"""The loop around every recurrence: solve for a correction, add it, and compute the true residual.

This one loop gives restarts, initial guesses and mixed precision. Several right-hand sides are scaled to equal
norms and solved as one block-diagonal system. That has the spectrum of a single one, needs the same few
reductions, and bounds each residual by the common one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias, TypedDict

import numpy as np

from refqcd_backends import Array, FieldError, ParameterError, kernel, namespace, numpy_dtype, persist

from ..algebra.blas import axpy
from ..lattice.fields import complex_type, epsilon_of, precision_of, with_precision
from ..operators.operator import check_addend
from ..parameters import positive_number, whole_number
from .eigenpairs import Eigenpairs
from .krylov import Iterates
from .solution import ConvergenceError, LinearMap, Numbers, Solution, check_source, norms, relative
from .vectors import Breakdown, prepared_for

_SINGLE_PRECISION_GAIN = 1e-5
"""By how much one single-precision pass of a mixed solve reduces the residual."""
_LEAST_GAIN = 0.1
_ROUNDING_FLOOR = 16
"""A true residual of this many ε is not worth another pass."""


class Options(TypedDict, total=False):
    """The keywords that every solver takes. `Settings` has their meanings and defaults."""

    tolerance: float | None
    max_iterations: int
    guess: Array
    deflation: Eigenpairs | None
    batched: bool
    inner_precision: str | None
    progress: Callable[[int, float], None] | None


@dataclass
class Settings:
    """A solver's options, checked."""

    tolerance: float | None = None
    """The true |b − Ax| / |b| that every right-hand side must reach. None goes as far as the precision allows."""
    max_iterations: int = 10_000
    guess: Array = None
    deflation: Eigenpairs | None = None
    """Low modes of the operator that CG iterates on. Each pass starts from the solution along them."""
    batched: bool = False
    """Whether the first axis counts right-hand sides."""
    inner_precision: str | None = None
    """That of the recurrence. The solution and the true residual have the source's."""
    progress: Callable[[int, float], None] | None = None
    """Is told the count of iterations and the iterated relative residual, after each iteration."""

    def __post_init__(self) -> None:
        if self.tolerance is not None:
            self.tolerance = positive_number("the tolerance", self.tolerance)
        if self.max_iterations != math.inf:
            self.max_iterations = whole_number("max_iterations", self.max_iterations)
        if self.inner_precision is not None:
            complex_type(self.inner_precision)
        if not isinstance(self.deflation, Eigenpairs | None):
            raise ParameterError(f"deflation takes Eigenpairs, not {type(self.deflation).__name__}")

    def aim(self, source: Array) -> float:
        """Where the iterated residual stops. Going below ε still mends the small, far tails of a propagator."""
        return max(self.tolerance or 0.0, epsilon_of(source) / 4)


@dataclass
class Counter:
    """Runs recurrences, and counts their iterations against one limit."""

    settings: Settings
    iterations: int = 0
    unit: float = 1.0
    """The relative residual that an iterated residual of 1 stands for."""
    failure: str = ""

    def run(self, iterates: Iterates, target: float) -> Array:
        """Iterate until the residual is at most `target`. Return the last iterate, or None if there was none."""
        x = None
        try:
            while self.iterations < self.settings.max_iterations:
                x, residual = next(iterates)
                self.iterations += 1
                if self.settings.progress:
                    self.settings.progress(self.iterations, residual * self.unit)
                if residual <= target:
                    return x
            self.failure = "the solver did not converge; raise max_iterations, or check that the method suits"
        except Breakdown as breakdown:
            self.failure = str(breakdown)
        return x

    def error(self, *solutions: Solution) -> ConvergenceError:
        worst = np.max([solution.residual for solution in solutions])
        message = f"{self.failure} (after {self.iterations} iterations the true residual is {worst:.3g})"
        return ConvergenceError(message, *solutions)


Correction: TypeAlias = Callable[[Array, Counter, float], Array]
"""Takes r, and returns a d with |r − Ad| near the target, or None if it made no step."""


@kernel
def weighted(weights: Array, psi: Array, x: Array | None = None) -> Array:
    """Return x + wψ, with one weight for all of ψ or one for each entry of its first axis."""
    scaled = weights[(slice(None), *[None] * (psi.ndim - 1))] * psi
    return scaled if x is None else x + scaled


def source_norms(source: Array, batched: bool) -> Numbers:
    """Check a source, and return the norm of each right-hand side."""
    check_source(source, batched)
    sizes = norms(source, batched)
    if not np.isfinite(sizes).all():
        start = Solution(namespace(source).zeros_like(source), (math.nan,) * len(sizes), 0)
        raise ConvergenceError("the source holds a NaN or an infinity", start)
    return sizes


def residual_of(operator: LinearMap, x: Array, source: Array) -> Array:
    """Return b − Ax."""
    image = prepared_for(x, operator)(x)
    if getattr(image, "shape", None) != source.shape or numpy_dtype(image).kind != "c":
        raise FieldError(f"the operator must return a complex field of the shape that it is given, {source.shape}")
    return persist(axpy(-1.0, image, source))[0]


def refine(operator: LinearMap, source: Array, correction: Correction, counter: Counter) -> Solution:
    """Correct x until the true residual of every right-hand side meets the tolerance, or stops falling."""
    settings = counter.settings
    (source,) = persist(source)
    sizes, epsilon = source_norms(source, settings.batched), epsilon_of(source)
    outer, inner = precision_of(source), settings.inner_precision or precision_of(source)
    least_target = _SINGLE_PRECISION_GAIN if (outer, inner) == ("double", "single") else 0.0
    x, previous = None, math.inf
    if settings.guess is not None:
        check_addend(settings.guess, source)
        (x,) = persist(weighted(np.sign(sizes), settings.guess))
    while True:
        r = source if x is None else residual_of(operator, x, source)
        residuals = relative(sizes if x is None else norms(r, settings.batched), sizes)
        worst = float(np.max(residuals))
        met = worst <= (settings.tolerance or _ROUNDING_FLOOR * epsilon)
        if met or counter.failure or not worst < previous / 2:
            break
        # With a norm of 1, a residual cannot underflow in single precision.
        previous = counter.unit = worst
        r = with_precision(weighted(relative(np.sign(sizes), sizes * worst), r), inner)
        target = min(max(settings.aim(source) / worst, least_target), _LEAST_GAIN)
        x = _corrected(x, sizes * worst, correction(r, counter, target), outer)
    x = weighted(np.zeros_like(sizes), source) if x is None else x
    solution = Solution(x, tuple(residuals.tolist()), counter.iterations)
    if met or (settings.tolerance is None and not counter.failure and worst < epsilon**0.5):
        return solution
    counter.failure = counter.failure or _why_stalled(worst, inner)
    raise counter.error(solution)


def _corrected(x: Array, weights: Numbers, step: Array, precision: str) -> Array:
    """Return x + w·step. Either field may be None, which stands for zero."""
    return x if step is None else persist(weighted(weights, with_precision(step, precision), x))[0]


def _why_stalled(residual: float, precision: str) -> str:
    if not math.isfinite(residual):
        return "a NaN or an infinity appeared; look for one in the guess, the links or the operator's result"
    return f"the residual has stopped falling: {precision} precision allows no less, or the operator is singular"
