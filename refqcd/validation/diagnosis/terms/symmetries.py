"""What a function's results on designed inputs show. It narrows a fault down, and names none."""

import functools
import weakref
from collections.abc import Iterator

import numpy as np

from ....lattice.kinds import CLOVER_TERM, ArrayKind
from ..fields import Values
from ..problem import Problem
from .designs import called_with, uniform_inputs

_CLEAR = 100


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
    def treats_colours_alike(self) -> bool | None:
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
        allowed = _CLEAR * problem.tolerance * max(np.max(problem.scale), np.abs(problem.got).max())
        return bool(own <= allowed) if right <= allowed < problem.error * np.max(problem.scale) / _CLEAR else None

    def may_be_in_sites(self, *, has_phases: bool) -> bool:
        """Signs and phases follow the sites, so with them a fault of the indices shows on uniform fields too."""
        return self.is_right_on_uniform_fields is not False or (has_phases and self.treats_colours_alike is not False)


_KNOWN = weakref.WeakKeyDictionary[Problem, Symmetries]()


def symmetries_of(problem: Problem) -> Symmetries:
    """Make each designed call once."""
    return _KNOWN.setdefault(problem, Symmetries(weakref.proxy(problem)))


def broken_symmetries(problem: Problem) -> Iterator[str]:
    """Say what the designed calls show."""
    # A slip in colour can hide on uniform fields, where the loops' traces are real.
    if symmetries_of(problem).treats_colours_alike is False:
        yield "unlike the formula, it changes under a rotation of all colours, so look at the indices of colour"
    elif symmetries_of(problem).is_right_on_uniform_fields:
        yield "it is right on fields that are the same on all sites, so look at the indices of sites and neighbours"
