"""The lowest modes of a Hermitian operator, and their use in a solve."""

import functools
from dataclasses import dataclass, field

from refqcd_backends import Array, FieldError, ParameterError, namespace

from .solution import LinearMap, Numbers
from .subspace import Space

_FARTHEST_QUOTIENT = 0.1
"""Rough modes still deflate, but not those whose values are farther than this from the operator's."""


@dataclass(frozen=True, eq=False)
class Eigenpairs:
    """Orthonormal solutions of Av = λv, with λ rising."""

    values: Numbers
    """`[mode]` on the host, or `[t, mode]` if each time slice has its own."""
    vectors: Array = field(repr=False)
    """`[mode, ...]`. With values for each slice, each slice of a vector is an eigenvector of norm 1."""
    residuals: Numbers | None = field(default=None, repr=False)
    """The true |Av − λv|, with the axes of `values`."""
    iterations: int = 0
    """How often the operator was applied to a block of vectors."""

    def __post_init__(self) -> None:
        shape = tuple(getattr(self.vectors, "shape", ()))
        if len(shape) < 7 or getattr(self.values, "shape", None) not in ((shape[0],), (shape[-6], shape[0])):
            raise FieldError(
                "eigenvectors have the axes [mode, ..., t, z, y, x, spin, colour], and their values are an array "
                f"[mode] or [t, mode]; these are {shape} and {getattr(self.values, 'shape', 'no array')}"
            )

    @functools.cached_property
    def _rows(self) -> Array:
        return self._space(self.vectors).rows(self.vectors)

    def _space(self, fields: Array) -> Space:
        shape = tuple(self.vectors.shape[1:])
        if tuple(fields.shape[-len(shape) :]) != shape:
            raise FieldError(
                f"the eigenvectors have the shape {shape}, and the solver's fields {tuple(fields.shape)}; `solve` "
                "iterates on one parity, and so needs the modes of its Schur form"
            )
        return Space.of(fields[(*[0] * (fields.ndim - len(shape)), ...)], each_slice=self.values.ndim == 2)

    def low_mode_solution(self, operator: LinearMap, source: Array) -> Array:
        """Return Σ v ⟨v, b⟩ / λ, the part of A⁻¹b that lies along these modes. b may have right-hand sides."""
        space, values = self._space(source), self.values.reshape(-1, self.vectors.shape[0])
        last = self._rows[..., -1:, :]
        quotient = space.overlaps(last, space.rows(operator(space.fields(last))))[:, 0, 0]
        if not ((values > 0).all() and (abs(quotient - values[:, -1]) <= _FARTHEST_QUOTIENT * values[:, -1]).all()):
            raise ParameterError(
                "deflation needs positive eigenvalues of the operator that is iterated on, which is A for cg and "
                f"A†A for cgnr; the last is {values[0, -1]:.6g}, and its vector gives {quotient[0].real:.6g}"
            )
        weights = space.overlaps(self._rows, space.rows(source)) / values[..., None]
        return namespace(source).reshape(space.fields(space.combined(self._rows, weights)), source.shape)
