"""The two Hermitian 6×6 blocks of a clover term, or of its inverse, as each code lists their reals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refqcd_backends import FieldError

from .packing import LARGEST_LOSS, Packing, check_su3

_BY_COLUMN = [(row, col) for col in range(6) for row in range(col + 1, 6)]
_BLOCK = "the diagonal, and then the lower triangle column by column as (re, im)"
CLOVER_PACKINGS = {
    "quda": f"each block in turn: {_BLOCK}",
    "openqcd": "each block in turn: the diagonal, and then the upper triangle row by row as (re, im)",
    "chroma": "both diagonals, and then both lower triangles, each row by row as (re, im)",
    "quda-device-72": f"half of each block in turn: {_BLOCK}",
    "quda-device": "half of each block less d, in turn: the first three diagonal elements, a zero, and the first three "
    "columns below the diagonal as (re, im). The lower right 3×3 part is 2d less the upper left",
}
_TRIANGLES = {"openqcd": [(col, row) for row, col in _BY_COLUMN], "chroma": sorted(_BY_COLUMN)}
"""The elements that follow the diagonal, where they are not those of QUDA."""
_COMPRESSED = [0, 1, 2, 3, *range(6, 30)]
"""Which of a block's 36 reals QUDA's device keeps, of which the fourth is zero."""


@dataclass(frozen=True)
class PackedClover(Packing):
    """One of `CLOVER_PACKINGS`. A site's reals hold both chiralities."""

    code: str
    diagonal: float
    """The constant on the diagonal, which the compressed form leaves out."""

    @property
    def description(self) -> str:
        constant = f", where d = {self.diagonal:g}" * self._is_compressed
        return f"A site's clover term is stored as {CLOVER_PACKINGS[self.code]}{constant}."

    @property
    def split_shape(self) -> tuple[int, int] | None:
        return None if self.code == "chroma" else (2, len(_COMPRESSED) if self._is_compressed else 36)

    @property
    def _is_compressed(self) -> bool:
        return self.code == "quda-device"

    @property
    def _factor(self) -> float:
        return 0.5 if self.code in ("quda-device", "quda-device-72") else 1.0

    @property
    def _triangle(self) -> tuple[list[int], list[int]]:
        rows, cols = zip(*_TRIANGLES.get(self.code, _BY_COLUMN), strict=True)
        return list(rows), list(cols)

    def packed_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        check_su3(f"clover_packing={self.code}", shape, 6, "clover_packing=full")
        return (*shape[1:-2], 56 if self._is_compressed else 72, 1)

    def pack(self, field: NDArray[Any]) -> NDArray[Any]:
        self.packed_shape(field.shape)
        blocks, (rows, cols) = np.moveaxis(field, 0, -3), self._triangle
        sites = blocks.shape[:-3]
        diagonals = np.diagonal(blocks, axis1=-2, axis2=-1).real
        triangles = np.ascontiguousarray(blocks[..., rows, cols]).view(float)
        if self.code == "chroma":
            return np.concatenate([diagonals.reshape(*sites, 12, 1), triangles.reshape(*sites, 60, 1)], axis=-2)
        reals = np.concatenate([diagonals, triangles], axis=-1)
        if self._is_compressed:
            reals[..., :3] -= self.diagonal
            reals[..., 3] = 0
            reals = reals[..., _COMPRESSED]
        return np.reshape(self._factor * reals, (*sites, -1, 1))

    def unpack(self, packed: NDArray[Any]) -> NDArray[Any]:
        sites, (rows, cols) = packed.shape[:-2], self._triangle
        reals = np.zeros((*sites, 2, 36))
        if self.code == "chroma":
            reals[..., :6], reals[..., 6:] = (part.reshape(*sites, 2, -1) for part in np.split(packed, [12], axis=-2))
        else:
            reals[..., _COMPRESSED if self._is_compressed else slice(None)] = packed.reshape(*sites, 2, -1)
        reals /= self._factor
        blocks, triangles = np.zeros((*sites, 2, 6, 6), complex), np.ascontiguousarray(reals[..., 6:]).view(complex)
        blocks[..., range(6), range(6)] = reals[..., :6]
        blocks[..., rows, cols], blocks[..., cols, rows] = triangles, triangles.conj()
        if self._is_compressed:
            blocks[..., 3:, 3:] = -blocks[..., :3, :3]
            blocks += self.diagonal * np.eye(6)
        return np.ascontiguousarray(np.moveaxis(blocks, -3, 0))

    def check(self, field: NDArray[Any]) -> None:
        if (loss := self.loss(field)) <= LARGEST_LOSS:
            return
        problem = f"clover_packing={self.code} would change this term by {loss:.1e} of its size: it holds"
        if not self._is_compressed or PackedClover("quda", 0).loss(field) > LARGEST_LOSS:
            raise FieldError(f"{problem} Hermitian blocks only; set clover_packing=full")
        own = _mean_diagonal(field)
        if PackedClover(self.code, own).loss(field) <= LARGEST_LOSS:
            raise FieldError(f"{problem} terms with the diagonal {self.diagonal:g}; set clover_diagonal={own:.15g}")
        raise FieldError(
            f"{problem} only blocks whose two 3×3 diagonal parts add up to a constant, which those of an inverse do "
            "not; set clover_packing=quda-device-72"
        )

    def suited(self, field: NDArray[Any]) -> NDArray[Any]:
        """The diagonal is scaled to the stated one, so that the blocks stay far from singular."""
        return self.unpack(self.pack(field * (self.diagonal / _mean_diagonal(field)))) if self._is_compressed else field


def _mean_diagonal(field: NDArray[Any]) -> float:
    return float(np.diagonal(field, axis1=-2, axis2=-1).real.mean())
