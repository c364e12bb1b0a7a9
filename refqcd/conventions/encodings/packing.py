"""What all ways of storing a site's matrices in other numbers share."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refqcd_backends import FieldError, Region

LARGEST_LOSS = 1e-3
"""Data that were once rounded to 16 bits have their symmetries to 1e-4, and those that lack them miss by far more."""


def check_su3(part: str, shape: tuple[int, ...], size: int, remedy: str) -> None:
    """Refuse matrices of another `size` than they have in SU(3), for a `part` of a layout that knows no others."""
    if shape[-2:] != (size, size):
        raise FieldError(
            f"{part} is defined for SU(3) in the fundamental representation only, and this field has matrices of "
            f"{shape[-2]}×{shape[-1]}; set {remedy}"
        )


class Packing(ABC):
    """A map of each site's matrices to the numbers that a code keeps. Both directions work in double precision."""

    @property
    def is_real(self) -> bool:
        """Whether the numbers are a list of reals, `[..., t, z, y, x, real, 1]`, and no longer complex matrices."""
        return True

    @property
    def split_shape(self) -> tuple[int, int] | None:
        """The two axes that an array may have in place of the list of reals, if that holds equal parts in turn."""
        return None

    @property
    @abstractmethod
    def description(self) -> str:
        """Say what the stored numbers are, for an exported folder's README."""

    @abstractmethod
    def packed_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Return the shape that `pack` gives to a field."""

    @abstractmethod
    def pack(self, field: NDArray[Any]) -> NDArray[Any]:
        """Return the stored numbers, and drop whatever they cannot hold."""

    @abstractmethod
    def unpack(self, packed: NDArray[Any]) -> NDArray[Any]:
        """Rebuild the field."""

    @abstractmethod
    def check(self, field: NDArray[Any]) -> None:
        """Raise a `FieldError` that says why the stored numbers cannot hold a field, if they cannot."""

    def within(self, region: Region, extents: tuple[int, ...]) -> "Packing":
        """Return the packing of one box of a lattice (x, y, z, t), which it then takes for the field."""
        return self

    def loss(self, field: NDArray[Any]) -> float:
        """Return how far packing and rebuilding move a field, relative to its largest element."""
        return float(np.abs(self.unpack(self.pack(field)) - field).max() / (np.abs(field).max() or 1.0))

    def rebuilding_error(self, field: NDArray[Any], rounding: float) -> float:
        """Return what rebuilding makes of rounding errors of this size, if it amplifies them, and otherwise 0."""
        return 0.0

    def suited(self, field: NDArray[Any]) -> NDArray[Any]:
        """Give a random input the symmetries that the packing needs."""
        return field
