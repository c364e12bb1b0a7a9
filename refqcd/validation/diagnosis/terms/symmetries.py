"""What a function's results on designed inputs show when no terms fit. It narrows a fault down, and names none."""

from collections.abc import Iterator

import numpy as np

from ....gauge.fields import random_gauge_transformation
from ....lattice.kinds import CLOVER_TERM, ArrayKind
from ..fields import Values
from ..problem import Problem
from .designs import called_with, uniform_inputs

_CLEAR = 100


def _rotated(array: Values, kind: ArrayKind, rotation: Values) -> Values:
    if kind.is_fermion:
        return np.asarray(array @ rotation.T)
    if kind.is_matrices or kind == CLOVER_TERM:
        whole = np.kron(np.eye(array.shape[-1] // 3), rotation)
        return np.asarray(whole @ array @ whole.conj().T)
    return array


def broken_symmetries(problem: Problem) -> Iterator[str]:
    """Try fields that are the same on all sites, and all fields with their colours rotated alike."""
    call, again = problem.call, problem.user.call_again
    kinds = list(call.input_kinds.values())
    has_colours = all(
        x.shape[-1] == 3 and (kind.is_fermion or kind.is_matrices) for x, kind in zip(call.inputs, kinds, strict=True)
    )
    if again is None or not call.entry.takes_links or not has_colours or call.entry.inverts or not problem.finite.all():
        return

    uniform = called_with(problem, {}, uniform_inputs(problem, 0))
    if uniform and uniform.finite.all() and not uniform.wrong.any() and problem.error > _CLEAR * problem.tolerance:
        yield "it is right on fields that are the same on all sites, so look at the indices of sites and neighbours"
        return
    rotation = np.asarray(random_gauge_transformation((1, 1, 1, 1), seed=1))[0, 0, 0, 0]
    if turned := called_with(problem, {}, [_rotated(x, kind, rotation) for x, kind in zip(call.inputs, kinds, strict=True)]):
        right, own = (
            np.abs(new - _rotated(old, problem.kind, rotation)).max()
            for new, old in ((turned.want, problem.want), (turned.got, problem.got))
        )
        allowed = _CLEAR * problem.tolerance * max(np.max(problem.scale), np.abs(problem.got).max())
        if right <= allowed < own:
            yield "unlike the formula, it changes under a rotation of all colours, so look at the indices of colour"
