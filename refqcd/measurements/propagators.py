"""Quark propagators, which are four-dimensional for every action."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from refqcd_backends import Array, FieldError, ParameterError, backend_of, kernel, namespace, persist

from ..dirac.even_odd import DiracOperator
from ..dirac.mobius import Mobius
from ..lattice.fields import check_spinor
from ..operators.operator import IDENTITY
from ..parameters import whole_number
from ..solvers.slices import solve_every_slice
from ..solvers.solution import Numbers

_ELEMENTS_AT_ONCE = 1 << 24
"""Columns are solved together as long as one field of the solver then stays within 256 MiB."""


@dataclass(frozen=True, eq=False)
class Propagator:
    """The solutions for a set of sources."""

    columns: Array = field(repr=False)
    """It has the axes of the sources."""
    midpoint: Array = field(repr=False)
    """P₊y(Ls/2 − 1) + P₋y(Ls/2) of domain-wall fermions with an even Ls, and else None."""
    residual: float
    """The largest true residual of any column."""
    iterations: int
    """The most iterations that any column took."""
    unresolved: tuple[int, ...] = ()
    """The time slices on which `columns` misses the tolerance. Correlators are NaN there."""
    unresolved_midpoint: tuple[int, ...] = ()
    """The same for `midpoint`."""


def propagator(dirac: DiracOperator, sources: Array, *, at_once: int | None = None, **options: Any) -> Propagator:
    """Solve for each of the `sources`, `[column, t, z, y, x, spin, colour]`, or for one without that first axis.

    For `Mobius` and `Shamir` this is the physical propagator q = P₋y(0) + P₊y(Ls − 1), where My = (1 − cD_W)w,
    and w is P₊η on the first slice and P₋η on the last. No contact term is subtracted. Brower, Neff and
    Orginos, arXiv:1206.5214.

    `at_once` columns are solved together: by default all on a small lattice, and one on a large one. The
    options are those of `solve`, except for `guess` and `batched`. The tolerance holds on every time slice,
    relative to the solution's size there, so the far tail of a heavy quark is as accurate as the rest.
    """
    check_spinor(sources, spins=None)
    if sources.ndim > 7:
        raise FieldError(f"sources have the axes [column, t, z, y, x, spin, colour], not {sources.shape}")
    at_once = None if at_once is None else whole_number("at_once", at_once, 1)
    if sources.ndim == 6:
        return _solve_together(dirac, sources, options)
    ls = dirac.fifth.ls if isinstance(dirac, Mobius) else _check_four_dimensional(dirac, sources[0, ...])
    count, backend = sources.shape[0], backend_of(sources)
    at_once = at_once or max(1, _ELEMENTS_AT_ONCE // (ls * math.prod(sources.shape[1:])))
    if at_once >= count:
        return _solve_together(dirac, sources, options)
    groups = (backend.asarray(sources[i : min(i + at_once, count), ...]) for i in range(0, count, at_once))
    parts = [_solve_together(dirac, group, options) for group in groups]

    def joined(fields: list[Array]) -> Array:
        return None if fields[0] is None else backend.asarray(namespace(sources).concat(fields))

    return Propagator(
        joined([part.columns for part in parts]),
        joined([part.midpoint for part in parts]),
        max(part.residual for part in parts),
        max(part.iterations for part in parts),
        tuple(sorted({t for part in parts for t in part.unresolved})),
        tuple(sorted({t for part in parts for t in part.unresolved_midpoint})),
    )


def _check_four_dimensional(dirac: DiracOperator, column: Array) -> int:
    """Refuse an operator that would take the columns for slices. Return its Ls, which is 1."""
    if dirac.five_dimensional_parity:
        raise ParameterError("the physical propagator needs Shamir or Mobius, with the four-dimensional parity")
    dirac.diagonal()(column)
    return 1


def _solve_together(dirac: DiracOperator, sources: Array, options: dict[str, Any]) -> Propagator:
    if isinstance(dirac, Mobius):
        return solve_between_walls(dirac, sources, options)[0]
    solution, resolved = solve_every_slice(dirac, sources, batched=sources.ndim == 7, **options)
    return Propagator(solution.x, None, solution.residual, solution.iterations, _unresolved_times(resolved))


def solve_between_walls(dirac: Mobius, sources: Array, options: dict[str, Any]) -> tuple[Propagator, Array, Array]:
    """Return the physical propagator, and the five-dimensional w and y of `propagator`."""
    check_spinor(sources)
    ls, c = dirac.fifth.ls, dirac.fifth.c
    walls = np.zeros((ls, 4))
    walls[0, :2] = walls[-1, 2:] = 1
    one_minus_c_wilson = (1 - c * (4 - dirac.m5)) * IDENTITY + (c / 2) * dirac.hop.onto()
    on_walls = _spread(walls, sources)
    solution, resolved = solve_every_slice(dirac, one_minus_c_wilson(on_walls), batched=sources.ndim == 7, **options)
    midpoint = None if ls % 2 else _chiral_halves(solution.x, ls // 2 - 1, ls // 2)
    columns, midpoint = persist(_chiral_halves(solution.x, ls - 1, 0), midpoint)
    at_walls = _unresolved_times(resolved[:, [0, -1]])
    at_midpoint = () if ls % 2 else _unresolved_times(resolved[:, [ls // 2 - 1, ls // 2]])
    quark = Propagator(columns, midpoint, solution.residual, solution.iterations, at_walls, at_midpoint)
    return quark, on_walls, solution.x


def _unresolved_times(resolved: Numbers) -> tuple[int, ...]:
    return tuple(np.flatnonzero(~resolved.all(axis=(0, 1))).tolist())


@kernel
def _spread(weights: Array, eta: Array) -> Array:
    """Return w(s) = weights[s, spin]·η."""
    return weights[:, None, None, None, None, :, None] * eta[..., None, :, :, :, :, :, :]


@kernel
def _chiral_halves(y: Array, plus: int, minus: int) -> Array:
    """Return P₊y(plus) + P₋y(minus)."""
    return namespace(y).concat([y[..., plus, :, :, :, :, :2, :], y[..., minus, :, :, :, :, 2:, :]], axis=-2)
