"""Sets of fields as the rows of matrices, so that overlaps and rotations are matrix products on any backend.

Rows have the axes `[t, z, 1, 1, row, rest]`, which leaves Dask's chunks where they are, and are in double precision.
Small matrices are on the host, with a first axis of *sectors*: the time slices, or the whole lattice as one.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from refqcd_backends import Array, Backend, backend_of, namespace, numpy_dtype, persist, to_numpy

from ..lattice.fields import check_spinor
from .solution import Numbers


@dataclass(frozen=True)
class Space:
    """The fields of one shape, precision and backend."""

    shape: tuple[int, ...]
    dtype: str
    backend: Backend
    each_slice: bool

    @classmethod
    def of(cls, field: Array, each_slice: bool) -> Self:
        check_spinor(field, spins=None)
        return cls(tuple(field.shape), numpy_dtype(field).name, backend_of(field), each_slice)

    def rows(self, fields: Array) -> Array:
        """Turn fields along a first axis, or a single one, into rows."""
        xp, (*leading, t, z, y, x, i, j) = namespace(fields), self.shape
        stacked = xp.reshape(fields, (-1, math.prod(leading), t, z, y, x, i, j))
        rows = xp.reshape(xp.permute_dims(stacked, (2, 3, 0, 4, 5, 1, 6, 7)), (t, z, stacked.shape[0], -1))
        return persist(xp.astype(rows[:, :, None, None, ...], xp.complex128))[0]

    def fields(self, rows: Array) -> Array:
        """Turn rows into fields along a first axis."""
        xp, (*leading, t, z, y, x, i, j) = namespace(rows), self.shape
        split = xp.reshape(rows[:, :, 0, 0, ...], (t, z, rows.shape[-2], y, x, math.prod(leading), i, j))
        fields = xp.reshape(xp.permute_dims(split, (2, 5, 0, 1, 3, 4, 6, 7)), (rows.shape[-2], *self.shape))
        return persist(self.backend.asarray(xp.astype(fields, getattr(xp, self.dtype)), lanes="leading"))[0]

    def summed(self, terms: Array) -> Numbers:
        """Add `[t, z, 1, 1, ...]` over each sector."""
        slices = to_numpy(namespace(terms).sum(terms, axis=(1, 2, 3)))
        return slices if self.each_slice else slices.sum(axis=0, keepdims=True)

    def overlaps(self, left: Array, right: Array) -> Numbers:
        """Return ⟨left_a, right_b⟩ as `[sector, a, b]`."""
        xp = namespace(left)
        return self.summed(xp.matmul(left, xp.matrix_transpose(xp.conj(right)))).conj()

    def norms(self, rows: Array) -> Numbers:
        """Return the norm of each row, as `[sector, row]`."""
        xp = namespace(rows)
        return np.asarray(np.sqrt(self.summed(xp.sum(xp.abs(rows) ** 2, axis=-1))))

    def combined(self, rows: Array, weights: Numbers) -> Array:
        """Return the rows Σ_a rows_a weights[sector, a, b]."""
        matrices = np.ascontiguousarray(weights.mT[:, None, None, None], complex)
        return namespace(rows).matmul(self.backend.place(matrices), rows)


def joined(*rows: Array) -> Array:
    """Put sets of rows one below the other. On Dask a site's rows stay in one chunk."""
    both = namespace(rows[0]).concat(rows, axis=-2)
    return persist(both.rechunk({4: -1}) if backend_of(both).blocked else both)[0]


def diagonal(values: Numbers) -> Numbers:
    """Turn `[sector, a]` into diagonal matrices."""
    return np.asarray(values[..., None] * np.eye(values.shape[-1]))
