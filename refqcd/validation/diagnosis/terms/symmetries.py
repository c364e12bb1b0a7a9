"""What a function's results on designed inputs show. It narrows a fault down, and names none."""

import functools
import weakref
from collections.abc import Iterator

import numpy as np

from ....lattice.kinds import CLOVER_TERM, LINKS, ArrayKind
from ..fields import Values
from ..problem import Problem
from .designs import ORDINARY_STEP, called_with, uniform_inputs, with_step

_CLEAR = 100
_SINGLE_ROUNDING = 1e-5


def _rotated(array: Values, kind: ArrayKind, rotation: Values) -> Values:
    if kind.is_fermion:
        return np.asarray(array @ rotation.T)
    if kind.is_matrices or kind == CLOVER_TERM:
        whole = np.kron(np.eye(array.shape[-1] // len(rotation)), rotation)
        return np.asarray(whole @ array @ whole.conj().T)
    return array


class Symmetries:
    """Tries fields that are the same on all sites, and all fields with their colours rotated alike.

    Each is None if it cannot be told, as for files.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, call = problem, problem.call
        has_colours = all(kind.is_fermion or kind.is_matrices for kind in call.input_kinds.values())
        has_colours = has_colours and len({x.shape[-1] for x in call.inputs}) == 1
        is_clear = problem.finite.all() and problem.error > _CLEAR * problem.tolerance
        self._applies = bool(has_colours and is_clear and call.entry.takes_links and not call.entry.inverts)

    @functools.cached_property
    def _uniform(self) -> Problem | None:
        uniform = called_with(self._problem, {}, uniform_inputs(self._problem, 0)) if self._applies else None
        if uniform is None:
            return None
        # A kernel that has nothing to do on such fields is right on them whatever its fault.
        idle = [0, *(x for x in uniform.call.inputs if x.shape == uniform.want.shape)]
        noise = _CLEAR * uniform.tolerance * np.max(self._problem.scale)
        return None if any(np.abs(uniform.want - x).max() <= noise for x in idle) else uniform

    @property
    def is_right_on_uniform_fields(self) -> bool | None:
        return None if self._uniform is None else bool(self._uniform.finite.all() and not self._uniform.wrong.any())

    @functools.cached_property
    def _change_under_rotation(self) -> float | None:
        """Relative to the size of the result."""
        problem, kinds = self._problem, self._problem.call.input_kinds.values()
        if not self._applies:
            return None
        colours = problem.call.inputs[0].shape[-1]
        rotation = np.linalg.qr(np.random.default_rng(1).normal(size=(colours, 2 * colours)).view(complex)).Q
        rotation /= np.linalg.det(rotation) ** (1 / colours)
        inputs = [_rotated(x, kind, rotation) for x, kind in zip(problem.call.inputs, kinds, strict=True)]
        if not (turned := called_with(problem, {}, inputs)):
            return None
        right, own = (
            np.abs(new - _rotated(old, problem.kind, rotation)).max()
            for new, old in ((turned.want, problem.want), (turned.got, problem.got))
        )
        size = max(np.max(problem.scale), np.abs(problem.got).max())
        is_clear = right <= _CLEAR * problem.tolerance * size < problem.error * np.max(problem.scale) / _CLEAR
        return float(own / size) if is_clear and np.isfinite(own) else None

    @property
    def treats_colours_alike(self) -> bool | None:
        change = self._change_under_rotation
        return None if change is None else change <= _CLEAR * self._problem.tolerance

    @property
    def has_fault_in_colour(self) -> bool:
        """Rounding does not treat the colours alike either, so a part in single precision must not count."""
        return self.treats_colours_alike is False and (self._change_under_rotation or 0) > _SINGLE_ROUNDING

    def may_be_in_sites(self, *, has_phases: bool) -> bool:
        """Signs and phases follow the sites, so with them a fault of the indices shows on uniform fields too."""
        return self.is_right_on_uniform_fields is not False or (has_phases and self.treats_colours_alike is not False)


_KNOWN = weakref.WeakKeyDictionary[Problem, Symmetries]()


def symmetries_of(problem: Problem) -> Symmetries:
    """Make each designed call once."""
    return _KNOWN.setdefault(problem, Symmetries(weakref.proxy(problem)))


def _is_right_in_a_small_step(problem: Problem) -> bool:
    paths = problem.call.entry.paths
    is_resolved = _CLEAR * problem.tolerance < ORDINARY_STEP
    small = with_step(problem, ORDINARY_STEP) if paths and paths.size and is_resolved else None
    return bool(small and small.finite.all() and not small.wrong.any())


def broken_symmetries(problem: Problem) -> Iterator[str]:
    """Say what the designed calls show."""
    found = symmetries_of(problem)
    # A slip in colour can hide on uniform fields, where the loops' traces are real.
    if found.has_fault_in_colour:
        text = "unlike the formula, it changes under a rotation of all colours, so look at the indices of colour"
        yield text + ", or at what leaves the group before a row is rebuilt or reunitarised" * (problem.kind == LINKS)
    elif found.is_right_on_uniform_fields and _is_right_in_a_small_step(problem):
        # Uniform fields move little, so they hide a fault of higher order as well as one of the indices.
        yield f"it is right in a single step of size {ORDINARY_STEP:g}, so look at what only larger or further steps do"
    elif found.is_right_on_uniform_fields:
        yield "it is right on fields that are the same on all sites, so look at the indices of sites and neighbours"
