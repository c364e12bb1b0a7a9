"""Deciding whether a guess really removes the difference."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .faces import confinement
from .fields import Values, rms
from .findings import CAUSE_IDS
from .fitting import best_factor
from .output_changes import View, viewed
from .problem import Guess, Problem
from .rounding import lower_precision
from .scales import describe_factor, named_factors

_MOST_CAUSES = 3
_SINGLE_ROUNDING = 1e-5
_REDUCTION = 4
"""An error that merely slips under the tolerance is not explained. It must fall by this factor."""
_COINCIDENCE, _COINCIDENCE_OF_FITS = 1e-3, 1e-6
"""The largest accepted chance of a match by luck: for one plain guess, and for the far more numerous others."""


class Part(NamedTuple):
    """One thing that is wrong."""

    id: str
    text: str
    rarity: float = 0
    about: str = ""


@dataclass(frozen=True)
class Attempt:
    """Guesses about the computation, with a way to read its output and how far apart the two are on the sample."""

    guesses: tuple[Guess, ...]
    view: View
    misfit: float

    @property
    def parts(self) -> list[Part]:
        guessed = [Part(guess.id, guess.text, guess.rarity, guess.about) for guess in self.guesses]
        return guessed + [Part(change.id, change.text, change.rarity) for change in self.view]

    @property
    def if_exact(self) -> Explanation:
        return Explanation(tuple(self.parts), 0.0, self.guesses)


@dataclass(frozen=True)
class Explanation:
    """Things that together remove the difference, and what they leave of it."""

    parts: tuple[Part, ...]
    residual: float
    guesses: tuple[Guess, ...] = ()
    where: Mapping[str, Any] = field(default_factory=dict)
    """What it adds to the result's `where`."""
    changes: int = 0
    """How many independent slips it takes, if that is not the number of its causes."""

    @property
    def causes(self) -> frozenset[tuple[str, str]]:
        return frozenset((part.id, part.about) for part in self.parts)

    @property
    def plainness(self) -> tuple[float, ...]:
        """Sorts the fewest causes first, and then the most everyday."""
        rarities = [max(p.rarity for p in self.parts if (p.id, p.about) == cause) for cause in self.causes]
        first = min((CAUSE_IDS.index(part.id) for part in self.parts), default=0)
        return len(self.causes), sum(rarities), first, len(self.parts)


def verified(problem: Problem, attempt: Attempt, *, leftover: bool = False) -> Explanation | None:
    """Compare every element under an attempt, with a factor in front if it needs one.

    With `leftover`, what remains may also be rounding to a lower precision, or confined to faces.
    """
    model = problem.model(attempt.guesses)
    if model is None or not np.isfinite(model).all():
        return None
    got = problem.got
    got = viewed(got, attempt.view, np.arange(got.size)).reshape(got.shape) if attempt.view else got
    free = sum(guess.free for guess in attempt.guesses)
    for factor, name, fitted in _factors(problem, got, model, robust=leftover):
        errors = problem.errors_of(got, factor * model)
        residual, parts = float(errors.max()), attempt.parts
        if residual > problem.tolerance:
            rest = _leftover(problem, got, factor * model, errors) if leftover else None
            if rest is None:
                continue
            parts, residual = [*parts, *rest[0]], rest[1]
        if factor != 1:
            text = describe_factor(factor, name, 10 * max(residual, 1e-13))
            parts = [*parts, Part("scale", text, 0.25 if name else 0.75)]
        explanation = Explanation(tuple(parts), residual, attempt.guesses)
        if 0 < len(explanation.causes) <= _MOST_CAUSES and _is_significant(problem, explanation, free + fitted):
            return explanation
    return None


def _factors(problem: Problem, got: Values, model: Values, *, robust: bool) -> list[tuple[complex, str | None, int]]:
    """List 1, a named factor near the fitted one, and the fitted one, each with how many numbers it fits."""
    usable = np.isfinite(got) & (model != 0)
    if not usable.any() or not got[usable].any():
        return [(1, None, 0)]
    fitted = best_factor(model[usable], got[usable])
    if robust:
        ratios = (got[usable] / model[usable]).astype(complex)
        ratios = ratios[:: 1 + ratios.size // 4096]
        fitted = complex(np.median(ratios.real), np.median(ratios.imag))
    name, named = min(named_factors(problem), key=lambda pair: round(abs(pair[1] - fitted) / abs(fitted or 1), 12))
    is_near = abs(named - fitted) <= 1e-2 * abs(fitted)
    free = 1 if problem.is_real or abs(fitted.imag) <= problem.tolerance * abs(fitted) else 2
    return [(1, None, 0), *[(named, name, 0)] * is_near, *[(fitted, None, free)] * (abs(fitted) > 1e-12)]


def _leftover(problem: Problem, got: Values, model: Values, errors: Values) -> tuple[list[Part], float] | None:
    if text := lower_precision(problem, got, model):
        return [Part("precision", text, 1)], float(errors.max())
    if faces := confinement(problem, errors > problem.tolerance, model):
        return [Part("halo", faces.text, 1)], faces.elsewhere(errors)
    gross = errors > _SINGLE_ROUNDING
    faces = confinement(problem, gross, model)
    if faces and (text := lower_precision(problem, np.where(gross, np.nan, got), model)):
        return [Part("halo", faces.text, 1), Part("precision", text, 1)], faces.elsewhere(errors)
    return None


def _is_significant(problem: Problem, explanation: Explanation, free: int) -> bool:
    """A fit explains nothing unless it gets clearly more numbers right than it has free."""
    spare = np.count_nonzero(problem.wrong) * (1 if problem.is_real else 2) - free
    left = max(explanation.residual, 1e-16) / min(problem.error, 1.0)
    chance = _COINCIDENCE if len(explanation.causes) == 1 and not free else _COINCIDENCE_OF_FITS
    return bool(spare > 0 and left * _REDUCTION <= 1 and spare * math.log(left) <= math.log(chance))


def permutation(problem: Problem) -> Explanation | None:
    """Recognise the right numbers in any other order, and say so if the field is merely displaced."""
    got, want = problem.got, problem.want
    if not problem.finite.all() or np.count_nonzero(problem.wrong) < max(np.count_nonzero(want) / 4, 32):
        return None
    # A skew projection sorts complex numbers, and one sort for each part would miss a conjugation.
    ordered = [np.sort((np.exp(0.6j) * x).real, axis=None) for x in (got, want)]
    residual = float(np.abs(ordered[0] - ordered[1]).max() / np.max(problem.scale))
    if residual > min(problem.tolerance, 1e-4, problem.error / _REDUCTION):
        return None
    text = "the output holds the right numbers in another order"
    if problem.is_field:
        here, there = (np.unravel_index(np.abs(x).argmax(), x.shape)[-6:-2][::-1] for x in (got, want))
        steps = tuple(int(a - b) for a, b in zip(here, there, strict=True))
        if rms(np.roll(want, steps, (-3, -4, -5, -6)) - got) <= problem.tolerance * problem.scale:
            extents = want.shape[-6:-2][::-1]
            nearest = tuple((step + n // 2) % n - n // 2 for step, n in zip(steps, extents, strict=True))
            text = f"the output is displaced by {nearest} sites in (x, y, z, t)"
    return Explanation((Part("site-order", text, 2),), residual)
