"""The few hundred elements on which guesses are screened. Only a guess that passes is compared in full."""

import functools

import numpy as np

from .fields import Values
from .problem import Guess, Guesses, Problem

_ANYWHERE, _AMONG_WRONG, _WORST = 512, 224, 32
_LARGE_LATTICE = 8192
_CORNER = 2
"""The slices on each side of the lattice's faces that are compared when the middle is cut out."""
_MARGINS = (1, 2, 3, 4)


class Sample:
    """Elements drawn from everywhere and from among the wrong ones, always the same for one problem.

    On a large lattice the guesses run without the middle of each direction. That keeps parities and boundaries,
    and a kernel of short reach gives the same numbers near the corner.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        half_width = _cut_that_keeps_the_corner(problem)
        allowed = problem.finite if half_width is None else problem.finite & _corner_mask(problem.want)
        self.index = _draw(problem, allowed)
        """Positions in the flattened output."""
        self.want = problem.want.ravel()[self.index]
        self._place = self._place_in_runs = np.unravel_index(self.index, problem.want.shape)
        self._shape_of_runs = problem.want.shape
        self._cut: Guesses = ()
        if half_width is not None:
            self._cut, self._shape_of_runs = (_cutting(half_width),), _without_middle(half_width, problem.want).shape
            kept = [_kept(extent, half_width) for extent in problem.want.shape[-6:-2]]
            sites = map(np.searchsorted, kept, self._place[-6:-2])
            self._place_in_runs = (*self._place[:-6], *sites, *self._place[-2:])

    def model(self, guesses: Guesses, *, all_spins: bool = False) -> Values | None:
        """Return the sampled elements under these guesses, or None if they are not all numbers."""
        if not guesses:
            return self.want
        self._problem.reruns.check_time()
        model = self._problem.model((*self._cut, *guesses), self._shape_of_runs)
        if model is None:
            return None
        values = _spinors(model, self._place_in_runs) if all_spins else model[self._place_in_runs]
        return values if np.isfinite(values).all() else None

    def spinors_of(self, field: Values) -> Values:
        """Return all four spins of a field at each sampled element."""
        return _spinors(field, self._place)


def _spinors(field: Values, place: tuple[Values, ...]) -> Values:
    return np.asarray(np.moveaxis(field, -2, -1)[(*place[:-2], place[-1])])


def _draw(problem: Problem, allowed: Values) -> Values:
    generator = np.random.default_rng(0)
    everywhere, wrong = np.flatnonzero(allowed), np.flatnonzero(allowed & problem.wrong)
    drawn = [
        generator.choice(among, min(count, among.size), replace=False)
        for among, count in ((everywhere, _ANYWHERE), (wrong, _AMONG_WRONG))
    ]
    worst = wrong[np.argpartition(problem.errors.ravel()[wrong], -_WORST)[-_WORST:]] if wrong.size > _WORST else wrong
    return np.unique(np.concatenate([*drawn, worst]))


def _kept(extent: int, half_width: int) -> Values:
    whole = extent <= 2 * half_width or extent % 2
    return np.arange(extent) if whole else np.r_[:half_width, extent - half_width : extent]


def _without_middle(half_width: int, field: Values) -> Values:
    t, z, y, x = np.ix_(*(_kept(extent, half_width) for extent in field.shape[-6:-2]))
    return field[..., t, z, y, x, :, :]


def _cutting(half_width: int) -> Guess:
    return Guess("", "", read=functools.partial(_without_middle, half_width))


def _corner_mask(field: Values) -> Values:
    mask = np.zeros((*field.shape[-6:-2], 1, 1), bool)
    mask[np.ix_(*(_kept(extent, _CORNER) for extent in field.shape[-6:-2]))] = True
    return mask


def _cut_that_keeps_the_corner(problem: Problem) -> int | None:
    """Find the smallest lattice on which the reference is the same at the corner, if the error shows there."""
    want = problem.want
    lattice = want.shape[-6:-2]
    one_lattice = problem.is_field and all(x.shape[-6:-2] == lattice for x in (want, *problem.call.inputs))
    if problem.call.entry.accuracy == "iterative" or not one_lattice:
        return None
    if np.prod(lattice) <= _LARGE_LATTICE or not _without_middle(_CORNER, problem.wrong).any():
        return None
    for half_width in (_CORNER + margin for margin in _MARGINS):
        small = problem.model([_cutting(half_width)], _without_middle(half_width, want).shape)
        if small is None:
            return None
        if np.abs(_without_middle(_CORNER, small) - _without_middle(_CORNER, want)).max() <= 1e-14 * problem.scale:
            return half_width
    return None
