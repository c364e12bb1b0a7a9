"""Thick-restart Lanczos on blocks of vectors, with a Chebyshev filter.

Wu and Simon, SIAM J. Matrix Anal. Appl. 22 (2000) 602. The Krylov space of b random vectors holds at most b vectors of
any eigenvalue, and one vector would miss every multiplicity. So a spectrum in which b values coincide is solved again
with a wider block. Blocks are orthogonalised against the whole basis.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from refqcd_backends import Array, FieldError, ParameterError, namespace, persist

from ..lattice.fields import epsilon_of, gaussian_field, precision_of
from ..operators.operator import IDENTITY, Operator
from ..parameters import positive_number, whole_number
from .chebyshev import ChebyshevFilter
from .eigenpairs import Eigenpairs
from .solution import ConvergenceError, LinearMap, Numbers
from .subspace import Space, diagonal, joined
from .vectors import prepared_for

_TOLERANCES = {"double": 1e-13, "single": 5e-6}
_BLOCK = 4
_COINCIDENT = 300
"""Eigenvalues that differ by less than so many residuals may be one."""
_EPSILON = float(np.finfo(float).eps)
_MOST_PASSES = 8
_LEAST_GROWTH = 40
"""The basis grows by at least so many vectors between restarts."""
_ROUNDING_FLOOR, _PATIENCE = 1000, 5
"""A residual below so many ε, which so many restarts have not halved, has stopped falling."""


def lowest_eigenpairs(
    operator: LinearMap,
    like: Array,
    count: int,
    *,
    each_slice: bool = False,
    tolerance: float | None = None,
    max_iterations: int = 100_000,
    seed: int = 0,
    progress: Callable[[int, float], None] | None = None,
) -> Eigenpairs:
    """Find the `count` lowest eigenvalues of a Hermitian operator, such as `O.normal`, with their multiplicities.

    `like` is any field that the operator acts on. It gives the shape, the precision and the backend, and the start is
    drawn from `seed`. The operator must take a first axis of right-hand sides, as every `Operator` does.

    - `each_slice`: find them on each time slice, for an operator that does not couple the slices;
    - `tolerance`: the true |Av − λv| to reach, relative to the operator's root-mean-square eigenvalue. The default
      is 1e-13, or 5e-6 in single precision;
    - `max_iterations`: how often the operator may be applied to a block, before a `ConvergenceError` is raised;
    - `progress`: a function that is told that count and the largest relative residual, at each restart.
    """
    space, count = Space.of(like, each_slice), whole_number("the count of eigenvalues", count, 1)
    lanczos = _Lanczos(
        prepared_for(like, operator),
        space,
        like,
        positive_number("the tolerance", _TOLERANCES[precision_of(like)] if tolerance is None else tolerance),
        whole_number("max_iterations", max_iterations),
        whole_number("the seed", seed),
        progress,
    )
    if count > lanczos.dimension:
        where = " on one time slice" * each_slice
        raise ParameterError(f"{count} eigenvalues are asked for, but the operator has {lanczos.dimension}{where}")
    block = _BLOCK
    while (found := lanczos.converged(count, block)).may_lack_copies(block, lanczos.allowed):
        block = min(4 * block, -(-count // _BLOCK) * _BLOCK)
    values, residuals = (own if each_slice else own[0] for own in (found.values, found.residuals))
    return Eigenpairs(values, space.fields(found.rows), residuals, lanczos.iterations)


class _Ritz(NamedTuple):
    """Approximate eigenpairs of the operator itself, as `[sector, mode]` and as rows."""

    values: Numbers
    rows: Array
    residuals: Numbers

    def lowest(self, count: int) -> "_Ritz":
        return _Ritz(self.values[:, :count], self.rows[..., :count, :], self.residuals[:, :count])

    def may_lack_copies(self, block: int, allowed: float) -> bool:
        """Say whether `block` values coincide. Further copies of the last value would not be among the lowest."""
        if self.values.shape[1] <= block:
            return False
        coincide = self.values[:, block - 1 :] - self.values[:, : 1 - block] <= _COINCIDENT * self.residuals.max()
        return bool(np.any(coincide & (self.values[:, -1:] - self.values[:, : 1 - block] > allowed)))


@dataclass
class _Lanczos:
    operator: LinearMap
    space: Space
    like: Array
    tolerance: float
    max_iterations: int
    seed: int
    progress: Callable[[int, float], None] | None
    iterations: int = 0
    _history: list[float] = field(default_factory=lambda: [np.inf])
    """The largest relative residual at each restart."""
    _draws: Iterator[int] = field(default_factory=itertools.count)

    def _noise(self, count: int) -> Array:
        """Draw random rows. They vanish on an open or SF boundary, whose sites would count as zero modes."""
        seed, shape = (self.seed << 20) + next(self._draws), (count, *self.space.shape)
        noise = gaussian_field(shape, seed, precision_of(self.like), self.space.backend, "leading")
        return self.space.rows((self.operator.domain if isinstance(self.operator, Operator) else IDENTITY)(noise))

    @functools.cached_property
    def dimension(self) -> int:
        xp = namespace(noise := self._noise(1))
        return int(self.space.summed(xp.sum(xp.astype(noise != 0, xp.int64), axis=-1)).min())

    @functools.cached_property
    def scale(self) -> float:
        """The root-mean-square eigenvalue, or 1 if that is zero."""
        noise = self._noise(_BLOCK)
        image = self._finite(self.space.norms(self._applied(self._counted, noise)))
        return float(np.linalg.norm(image) / np.linalg.norm(self.space.norms(noise))) or 1.0

    @property
    def allowed(self) -> float:
        return self.tolerance * self.scale

    def _counted(self, fields: Array) -> Array:
        if self.iterations >= self.max_iterations:
            raise self._failure("the eigensolver did not converge; raise max_iterations")
        self.iterations += 1
        image = self.operator(fields)
        if getattr(image, "shape", None) != fields.shape:
            raise FieldError(f"the operator must return a complex field of the shape that it is given, {fields.shape}")
        return image

    def _applied(self, function: LinearMap, rows: Array, block: int = _BLOCK) -> Array:
        """Apply a function of fields block by block, so that one compiled kernel serves."""
        count = rows.shape[-2]
        blocks = (rows[..., first : min(first + block, count), :] for first in range(0, count, block))
        return joined(*(self.space.rows(function(self.space.fields(own))) for own in blocks))

    def _failure(self, reason: str) -> ConvergenceError:
        state = f"the largest residual is {self._history[-1]:.3g}, and the tolerance {self.tolerance:.3g}"
        return ConvergenceError(f"{reason} (after {self.iterations} iterations {state})")

    def _finite(self, numbers: Numbers) -> Numbers:
        if not np.isfinite(numbers).all():
            raise self._failure("a NaN or an infinity appeared; look for one in the links, or in the operator's result")
        return numbers

    def _orthonormal(self, rows: Array, basis: Array = None) -> Array:
        """Make rows orthonormal, and orthogonal to a basis. Those that add no direction give way to random ones."""
        space = self.space
        for done in range(_MOST_PASSES):
            if basis is not None:
                (rows,) = persist(rows - space.combined(basis, space.overlaps(basis, rows)))
            squares, axes = np.linalg.eigh(self._finite(space.overlaps(rows, rows)))
            floor = np.maximum(_EPSILON * squares[:, -1:], _EPSILON**4)
            rows = space.combined(rows, axes / np.sqrt(np.maximum(squares, floor))[:, None])
            if done and squares.min() > 0.5 and squares.max() < 2:
                return persist(rows)[0]
            if done and np.any(is_lost := squares < _EPSILON):
                rows = rows + space.combined(self._noise(rows.shape[-2]), diagonal(is_lost))
        raise self._failure("the eigensolver broke down, since it found no further direction")

    def _ritz(self, rows: Array, block: int) -> _Ritz:
        """Diagonalise the operator on orthonormal rows."""
        space, image = self.space, self._applied(self._counted, rows, block)
        projected = self._finite(space.overlaps(rows, image))
        if np.abs(projected - projected.conj().mT).max() > 100 * epsilon_of(self.like) * self.scale * rows.shape[-2]:
            remedy = "take its `normal`" + ", and let it couple no time slices" * space.each_slice
            raise ParameterError(f"the eigensolver needs a Hermitian operator; {remedy}")
        values, axes = np.linalg.eigh((projected + projected.conj().mT) / 2)
        (vectors,) = persist(space.combined(rows, axes))
        residuals = space.norms(space.combined(image, axes) - space.combined(vectors, diagonal(values)))
        return _Ritz(values, vectors, residuals)

    def _cycles(self, filtered: LinearMap, start: Array, kept: int, size: int) -> Iterator[tuple[Array, Numbers]]:
        """Run Lanczos for the highest modes of `filtered`. At each restart yield the kept rows, and all Ritz values."""
        space, block = self.space, start.shape[-2]
        basis, projected, newest = None, np.zeros((1, 0, 0)), self._orthonormal(start)
        while True:
            basis = newest if basis is None else joined(basis, newest)
            image = self._applied(filtered, newest, block)
            column = space.overlaps(basis, image)
            grown = np.zeros((len(column), basis.shape[-2], basis.shape[-2]), complex)
            grown[:, :-block, :-block], grown[:, :, -block:] = projected, column
            projected, newest = grown, self._orthonormal(image, basis)
            if basis.shape[-2] >= size:
                values, axes = np.linalg.eigh(projected, UPLO="U")
                (basis,) = persist(space.combined(basis, axes[..., -kept:]))
                projected = diagonal(values[:, -kept:])
                yield basis, values

    def converged(self, count: int, block: int) -> _Ritz:
        """Restart until the lowest pairs meet the tolerance. Start anew whenever a much better filter is known."""
        kept = block * -(-(count + max(count // 2, 2 * _BLOCK)) // block)
        size = kept + max(kept, 5 * block, _LEAST_GROWTH)
        if size + block > self.dimension:
            return self._of_whole_space(count, block)
        chebyshev, start = ChebyshevFilter(1, -self.scale, self.scale), self._noise(block)
        upper = None
        while True:
            for basis, lifted in self._cycles(functools.partial(chebyshev.apply, self._counted), start, kept, size):
                ritz = self._ritz(basis, block)
                if self._has_converged(ritz.lowest(count)):
                    return ritz.lowest(count)
                lowest = float(ritz.values.min())
                is_too_low = upper is None or lifted.min() < -1.01
                if upper is None:  # The first filter is −A/scale, whose lowest Ritz value is nearly converged.
                    upper = -self.scale * float(lifted.min())
                if is_too_low:
                    upper += 0.1 * (upper - lowest)
                better = ChebyshevFilter.lifting(lowest, float(ritz.values.max()), upper)
                if is_too_low or better.degree > 3 * chebyshev.degree:
                    break
            mixing = np.random.default_rng([self.seed, self.iterations]).normal(size=(1, kept, block))
            chebyshev, start = better, self.space.combined(basis, mixing)

    def _of_whole_space(self, count: int, block: int) -> _Ritz:
        """A space that is no larger than the basis needs no iteration."""
        ritz = self._ritz(self._orthonormal(self._noise(self.dimension)), block).lowest(count)
        if not self._has_converged(ritz):
            raise self._stalled()
        return ritz

    def _stalled(self) -> ConvergenceError:
        return self._failure(f"the eigensolver did not converge: {precision_of(self.like)} precision allows no less")

    def _has_converged(self, ritz: _Ritz) -> bool:
        self._history.append(worst := float(ritz.residuals.max()) / self.scale)
        if self.progress:
            self.progress(self.iterations, worst)
        first, *later = self._history[-1 - _PATIENCE :]
        is_at_floor = max(first, *later) < _ROUNDING_FLOOR * epsilon_of(self.like) and min(later) > first / 2
        if worst > self.tolerance and is_at_floor:
            raise self._stalled()
        return worst <= self.tolerance
