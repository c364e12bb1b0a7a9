"""Traceless anti-Hermitian matrices as the reals that multiply a basis."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from refqcd_backends import FieldError

from ...algebra.representations import generators
from .packing import LARGEST_LOSS, Packing, check_su3


class _Basis(NamedTuple):
    matrices: list[NDArray[Any]] | None
    """What each real multiplies, in SU(3). None stands for i times the generators, of any group."""
    description: str


def _pair(row: int, col: int) -> list[NDArray[Any]]:
    """Return the two anti-Hermitian matrices whose element (row, col) is 1 and i."""
    unit = np.outer(np.eye(3)[row], np.eye(3)[col])
    return [unit - unit.T, 1j * (unit + unit.T)]


def _diagonal(*entries: float) -> NDArray[Any]:
    return 1j * np.diag(entries)


_UPPER_TRIANGLE = [*_pair(0, 1), *_pair(0, 2), *_pair(1, 2)]
_TEN_REALS = _Basis(
    [*_UPPER_TRIANGLE, _diagonal(1, 0, 0), _diagonal(0, 1, 0), _diagonal(0, 0, 1), _diagonal(0, 0, 0)],
    "F01, F02 and F12 as (re, im), then Im F00, Im F11 and Im F22, and one unused number",
)
ALGEBRA_BASES = {
    "milc": _TEN_REALS,
    "quda": _TEN_REALS,
    "openqcd": _Basis(
        [_diagonal(1, -2, 1), _diagonal(1, 1, -2), *_UPPER_TRIANGLE],
        "c0 and c1, with the diagonal i(c0 + c1, c1 − 2c0, c0 − 2c1), then F01, F02 and F12 as (re, im)",
    ),
    "tmlqcd": _Basis(
        [
            *_pair(0, 1)[::-1],
            _diagonal(1, -1, 0),
            *_pair(0, 2)[::-1],
            *_pair(1, 2)[::-1],
            _diagonal(1, 1, -2) / np.sqrt(3),
        ],
        "d1 … d8, with F = i Σ d_a λ_a and Gell-Mann's λ_a",
    ),
    "hirep": _Basis(None, "the Nc² − 1 reals f_A of F = i Σ f_A T_A, with the T_A of the kernel `generators`"),
}


@dataclass(frozen=True)
class AlgebraCoefficients(Packing):
    """The coefficients of an algebra field in one of `ALGEBRA_BASES`."""

    basis: str

    @property
    def description(self) -> str:
        return f"A traceless anti-Hermitian matrix F is stored as {ALGEBRA_BASES[self.basis].description}."

    def _matrices(self, shape: tuple[int, ...]) -> NDArray[Any]:
        if (matrices := ALGEBRA_BASES[self.basis].matrices) is None:
            return np.asarray(1j * generators(shape[-1]))
        check_su3(f"algebra={self.basis}", shape, 3, "algebra=matrix or algebra=hirep")
        return np.array(matrices, np.complex128)

    def packed_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*shape[:-2], len(self._matrices(shape)), 1)

    def pack(self, field: NDArray[Any]) -> NDArray[Any]:
        # Not every basis is orthogonal, so the coefficients are no plain traces.
        matrices = self._matrices(field.shape)
        dual = np.linalg.pinv(matrices.view(float).reshape(len(matrices), -1))
        return np.asarray(np.ascontiguousarray(field).view(float).reshape(*field.shape[:-2], -1) @ dual)[..., None]

    def check(self, field: NDArray[Any]) -> None:
        if (loss := self.loss(field)) > LARGEST_LOSS:
            raise FieldError(
                f"algebra={self.basis} holds traceless anti-Hermitian matrices only, and would change this field by "
                f"{loss:.1e} of its size; set algebra=matrix"
            )

    def unpack(self, packed: NDArray[Any]) -> NDArray[Any]:
        matrices = self._matrices((math.isqrt(packed.shape[-2] + 1),) * 2)
        used = matrices.any(axis=(1, 2))  # An unused number may be NaN.
        return np.tensordot(packed[..., used, 0], matrices[used], 1)
