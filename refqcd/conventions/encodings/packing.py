"""What all ways of storing a site's matrices in fewer numbers share."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

LARGEST_LOSS = 1e-3
"""Data that were once rounded to 16 bits have their symmetries to 1e-4, and those that lack them miss by far more."""


class Packing(ABC):
    """A map of each site's matrices to the numbers that a code keeps. Both directions work in double precision."""

    is_real = True
    """Whether the numbers are a list of reals, `[..., t, z, y, x, real, 1]`, and no longer complex matrices."""

    @property
    @abstractmethod
    def description(self) -> str:
        """Say what the stored numbers are, for an exported folder's README."""

    @abstractmethod
    def packed_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Return the shape that `pack` gives to a field."""

    @abstractmethod
    def pack(self, field: NDArray[Any]) -> NDArray[Any]:
        """Return the stored numbers, or raise a `FieldError` if they cannot hold the field."""

    @abstractmethod
    def unpack(self, packed: NDArray[Any]) -> NDArray[Any]:
        """Rebuild the field."""

    def loss(self, field: NDArray[Any], packed: NDArray[Any]) -> float:
        """Return how far the rebuilt field lies from the original, relative to its largest element."""
        return float(np.abs(self.unpack(packed) - field).max() / (np.abs(field).max() or 1.0))
