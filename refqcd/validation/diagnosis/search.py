"""Trying guesses, the likeliest first. Work is counted and not timed, so that a busy machine gives the same result."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...catalogue.roles import Role
from ..comparison.reference import quickest_host_backend
from .explanations import Explanation, verified
from .fields import Change, Values, rms
from .parameters import Unknown
from .problem import COMMON, EVERYDAY, RARE, Guess, Guesses, Problem
from .scales import best_factor

_WORK_PER_SITE, _SITES = 7_000, (1_920, 65_536)
"""A unit is about one element through one hop. On the default lattice a search takes about a second."""
_OVERHEAD, _UNCOMPILED = 40_000, 4
_SAMPLED, _FIT_STEPS, _DIFFERENCE = 384, 10, 1e-7


def _cost_of_a_run(problem: Problem) -> float:
    """Links are multiplied along paths, whose number grows with the reach. Other fields pass once through each step."""
    entry, params = problem.call.entry, problem.call.params
    paths = max(1, (entry.reach.per_step or 0) + entry.reach.links_beyond) ** 1.5 * max(
        1, entry.value(params, Role.STEPS, 1)
    )
    kinds = problem.call.input_kinds
    work = sum(x.size * (paths if kinds[n].is_on_links else entry.steps(params)) for n, x in problem.inputs().items())
    is_eager = quickest_host_backend(entry).name == "numpy" and any(kind.is_matrices for kind in kinds.values())
    return float(_OVERHEAD + work * (_UNCOMPILED if is_eager else 1))


class Search:
    """Collects explanations in `found`. Each run is screened on a few hundred elements of every view of the output."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.found, self.cut_short = problem, list[Explanation](), False
        sites = max(np.prod(x.shape[-6:-2]) for x in (problem.want, *problem.call.inputs))
        self._work = self._all_work = 1 + problem.reruns.seconds * _WORK_PER_SITE * float(np.clip(sites, *_SITES))
        self._cost, draw = _cost_of_a_run(problem), np.random.default_rng(0).choice
        pools = map(np.flatnonzero, (problem.finite & (problem.want != 0), problem.wrong))
        self._index = np.unique(np.concatenate([draw(own, min(_SAMPLED, own.size), replace=False) for own in pools]))
        self._views: dict[Guesses, Values] = {(): problem.got.ravel()[self._index]}
        self._misfits: dict[Guess | Unknown, float] = {}
        self.plain_misfit = self.attempt(())

    def add_views(self, views: Iterable[tuple[Guess, Change]]) -> None:
        """Compare this and each later model with the output as these changes undo it. That takes no run."""
        for guess, undo in views if self.problem.finite.all() and not self.has_single_cause else ():
            if self.can_run((_OVERHEAD + self.problem.got.size) / self._cost):
                self._views[guess,] = undo(self.problem.got).ravel()[self._index]
        self.attempt(())

    @property
    def has_single_cause(self) -> bool:
        return any(one.changes == 1 for one in self.found)

    def singles(self, candidates: Iterable[Guess | Unknown]) -> None:
        """Try each alone. Once one fits, only those that are not rare can still be other names for it."""
        for one in sorted(candidates, key=lambda one: one.rarity):
            if not (self.has_single_cause and one.rarity > COMMON):
                self._misfits[one] = self._with([one])

    def pairs(self) -> None:
        """Combine the guess and the fit that came nearest, if they came near, with everyday guesses and other fits."""
        self._work += self._all_work / 3  # The rare guesses may have used up all.
        ranked = sorted(self._misfits, key=self._misfits.__getitem__)
        fits: list[Guess | Unknown] = [one for one in ranked if isinstance(one, Unknown)]
        guesses: list[Guess | Unknown] = [
            one for one in ranked if isinstance(one, Guess) and one.rarity < RARE and one.id != "parameter"
        ]
        partners = [*(one for one in guesses if one.rarity == EVERYDAY), *fits]
        for first, others in ((guesses[:1], partners), (fits[:1], fits[1:])):
            for second in others if first and self._misfits[first[0]] < 0.97 * self.plain_misfit else ():
                if not self.found and (second.id != first[0].id or second.id == "parameter"):
                    self._with([*first, second])

    @property
    def effort(self) -> float:
        return 1 - self._work / self._all_work

    @property
    def nearest_misfit(self) -> float:
        return min([self.plain_misfit, *self._misfits.values()])

    def attempt(self, guesses: Guesses) -> float:
        """Return the relative misfit that the best view and factor leave, and compare in full if it is small."""
        model = self._model(guesses)
        if model is None or (guesses and rms(model - self.problem.want) <= 1e-14 * rms(model)):
            return np.inf
        sampled, misfits = model.ravel()[self._index], []
        for view, target in self._views.items():
            misfits.append(rms(target - best_factor(sampled, target) * sampled) / (rms(target) or 1.0))
            if misfits[-1] <= 1e-2:
                seeming = view[0].write(model) if view and view[0].write else model
                self.found += filter(None, [verified(self.problem, (*view, *guesses), seeming)])
        return min(misfits)

    def can_run(self, runs: float) -> bool:
        """Take the work of so many runs from what is left, if that suffices."""
        if runs * self._cost > self._work:
            self.cut_short = True
            return False
        self._work -= runs * self._cost
        return True

    def _model(self, guesses: Guesses) -> Values | None:
        """The few solves that confirm a finding are not counted."""
        runs = max([1, *(3 * _UNCOMPILED if g.eager else 1 + bool(g.reads) for g in guesses)])
        is_free = self.problem.call.entry.inverts or not any(guess.needs_run for guess in guesses)
        model = self.problem.model(guesses) if is_free or self.can_run(runs) else None
        return model if model is not None and np.isfinite(model).all() else None

    def _with(self, candidates: Sequence[Guess | Unknown]) -> float:
        """Fit the unknowns among the candidates by Gauss-Newton steps, with a free factor if the output is a field."""
        fixed, unknowns = (
            [c for c in candidates if isinstance(c, Guess)],
            [c for c in candidates if isinstance(c, Unknown)],
        )
        if not unknowns:
            return self.attempt(fixed)
        if sum(unknown.stated.size for unknown in unknowns) >= self.problem.got.view(float).size:
            return np.inf  # So few numbers would fit anything.
        target, ends = self._views[()], np.cumsum([unknown.stated.size for unknown in unknowns])[:-1]

        # Once a factor alone explains all, a parameter that is a factor can only show without a free one.
        # In a single block of an operator the mass is such a factor too, which would mislead about its other forms.
        has_forms = self.problem.call.value(Role.FORM) is not None
        is_scaled = self.problem.is_field and (has_forms or not self.has_single_cause)

        def guesses(values: Values, resolution: float) -> list[Guess]:
            each = zip(unknowns, np.split(values, ends), strict=True)
            return fixed + [u.guess(own, resolution) for u, own in each if np.abs(own - u.stated).max() > resolution]

        def residual(values: Values) -> Values:
            if not np.abs(values).max() < 1e6 or (model := self._model(guesses(values, 0))) is None:
                return np.full(2 * target.size, np.inf)
            sampled = model.ravel()[self._index]
            left = (sampled * (best_factor(sampled, target) if is_scaled else 1) - target) / (rms(target) or 1)
            return np.concatenate([left.real, left.imag])

        values = np.concatenate([unknown.stated for unknown in unknowns])
        left = residual(values)
        for _ in range(_FIT_STEPS):
            if not 5e-16 < rms(left) < np.inf:
                break
            slopes = np.stack([residual(values + h) - left for h in _DIFFERENCE * np.eye(values.size)], axis=1)
            # A number that has no effect would be fitted to the rounding errors of the differences.
            slopes = np.where(np.isfinite(slopes) & (np.abs(slopes).max(axis=0) > 1e-13), slopes, 0) / _DIFFERENCE
            step = -np.linalg.lstsq(slopes, left, 1e-6)[0]
            trials = ((values + length * step, residual(values + length * step)) for length in (1, 0.3, 0.1))
            is_promising = rms(left + slopes @ step) < 0.95 * rms(left)
            if not (better := is_promising and next((one for one in trials if rms(one[1]) < rms(left)), None)):
                break
            values, left = better
        misfit = rms(left) * np.sqrt(2)
        if misfit < (1e-2 if self.has_single_cause and not is_scaled else min(1e-2, self.plain_misfit / 3)):
            self._work += self._cost  # Work that is nearly done is never cut short.
            self.attempt(guesses(values, max(10 * misfit, 1e-12)))
        return float(misfit)
