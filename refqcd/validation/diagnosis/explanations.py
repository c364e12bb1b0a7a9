"""Deciding whether a guess really removes the difference, and the explanations that need no guess."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .fields import Values, rms
from .problem import COMMON, RARE, Guess, Guesses, Problem
from .rounding import stored_format
from .scales import best_factor, describe_factor, named_factors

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
class Explanation:
    """Things that together remove the difference, and what they leave of it."""

    parts: tuple[Part, ...]
    residual: float
    guesses: tuple[Guess, ...] = ()
    where: Mapping[str, Any] = field(default_factory=dict)
    """What it adds to the result's `where`."""
    changes: int = 0
    """How many independent slips it takes. By default each part is one."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "changes", self.changes or len(self.parts))


def _spoils_other_outputs(problem: Problem, guesses: Guesses) -> bool:
    """Another value of a parameter would hold for all outputs, also for those that are right."""
    others = [Problem(problem.reruns, name, problem.tolerance) for name in problem.user.got if name != problem.output]
    changed = [guess for guess in guesses if guess.id == "parameter"]
    models = ((other, other.model(changed)) for other in others if changed and not other.wrong.any())
    return any(
        model is not None and other.errors_of(other.got, model).max() > other.tolerance for other, model in models
    )


def _named_multiple(problem: Problem, model: Values) -> complex | None:
    """Return the factor of a guess that only multiplies a few numbers. With a second factor, the two are one."""
    ratio = best_factor(problem.want, model)
    is_multiple = not problem.is_field and rms(model - ratio * problem.want) <= 1e-12 * rms(model)
    return next((own for _, own in named_factors(problem) if is_multiple and abs(ratio / own - 1) <= 1e-12), None)


def verified(problem: Problem, guesses: Guesses, model: Values) -> Explanation | None:
    """Compare every element with the guesses' model. A factor in front, and a shorter format, may be needed too."""
    got, finite = problem.got, problem.finite
    fitted = best_factor(model[finite], got[finite])
    name, named = min(named_factors(problem), key=lambda pair: round(abs(pair[1] - fitted) / abs(fitted or 1), 12))
    numbers = 1 if problem.is_real or abs(fitted.imag) <= problem.tolerance * abs(fitted) else 2
    factors = [(1 + 0j, "", 0), *[(named, name, 0)] * (abs(named - fitted) <= 1e-2 * abs(fitted))]
    for factor, name, free in [*factors, *[(fitted, "", numbers)] * (abs(fitted) > 1e-12)]:
        residual = float(problem.errors_of(got, factor * model).max())
        parts = [Part(guess.id, guess.text, guess.rarity, guess.about) for guess in guesses]
        if factor != 1:
            parts.append(Part("scale", describe_factor(factor, name or None, 10 * max(residual, 1e-13)), 0.25))
        if not residual <= problem.tolerance:
            if not (rounding := stored_format(problem, factor * model)):
                continue
            parts.append(Part("precision", rounding))
        # A fit explains nothing unless it gets clearly more numbers right than it has free.
        free += sum(guess.free for guess in guesses)
        spare = np.count_nonzero(problem.wrong) * (1 if problem.is_real else 2) - free
        left = max(residual, 1e-16) / min(problem.error, 1.0)
        chance = _COINCIDENCE if len(parts) == 1 and not free else _COINCIDENCE_OF_FITS
        if parts and spare > 0 and left * _REDUCTION <= 1 and spare * math.log(left) <= math.log(chance):
            if problem.is_field and _spoils_other_outputs(problem, guesses):
                return None
            changes = len(parts) + sum(guess.changes - 1 for guess in guesses)
            if guesses and factor != 1 and (own := _named_multiple(problem, model)):
                text = describe_factor(own * factor, None, 10 * max(residual, 1e-13))
                return Explanation((Part("scale", text), *parts[len(guesses) + 1 :]), residual, changes=changes)
            return Explanation(tuple(parts), residual, tuple(guesses), changes=changes)
    return None


def unwritten(problem: Problem) -> Iterator[Explanation]:
    """Recognise wrong elements that hold zero, another constant or an input, or the right result added to an input."""
    wrong, got = problem.wrong, problem.got[problem.wrong]
    if got.size < 2 and (wrong.all() or got.any()):
        return
    held = f"all hold {got[0]:g}" if got.any() else "are all zero"
    # Numbers that were computed differ, however small they are.
    models = {f"{held}, as if they had never been written": got} if np.all(got == got[0]) else {}
    for name, x in problem.inputs().items():
        if x.shape == wrong.shape:
            models[f"equal the input {name}, as if they had been left untouched"] = x[wrong]
            models[f"hold the right result added to the input {name}"] = x[wrong] + problem.want[wrong]
    for words, model in models.items():
        left = float(np.abs(got - model).max() / np.min(problem.scale))
        is_uniform = np.ptp(np.abs(problem.want[wrong])) <= problem.tolerance * np.max(problem.scale) and got.any()
        if left <= min(problem.tolerance, problem.error / _REDUCTION) and not is_uniform:
            text = f"the {got.size} wrong elements of {wrong.size} {words}"
            yield Explanation(
                (Part("unwritten", text, COMMON + 0.5),), max(left, problem.errors[~wrong].max(initial=0))
            )


def permutation(problem: Problem) -> Iterator[Explanation]:
    """Recognise the right numbers in any other order, and say so if the field is merely displaced."""
    got, want = problem.got, problem.want
    if not problem.finite.all() or np.count_nonzero(problem.wrong) < max(np.count_nonzero(want) / 4, 32):
        return
    # A skew projection sorts complex numbers, and one sort for each part would miss a conjugation.
    ordered = [np.sort((np.exp(0.6j) * x).real, axis=None) for x in (got, want)]
    residual = float(np.abs(ordered[0] - ordered[1]).max() / np.max(problem.scale))
    if residual > min(problem.tolerance, 1e-4, problem.error / _REDUCTION):
        return
    text = "the output holds the right numbers in another order"
    if problem.is_field:
        here, there = (np.unravel_index(np.abs(x).argmax(), x.shape)[-6:-2][::-1] for x in (got, want))
        steps = [int((a - b + n // 2) % n - n // 2) for a, b, n in zip(here, there, want.shape[-3:-7:-1], strict=True)]
        if rms(np.roll(want, steps, (-3, -4, -5, -6)) - got) <= problem.tolerance * problem.scale:
            text = f"the output is displaced by {tuple(steps)} sites in (x, y, z, t)"
    yield Explanation((Part("site-order", text, RARE),), residual)
