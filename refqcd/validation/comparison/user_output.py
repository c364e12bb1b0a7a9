"""Someone else's result, brought into refqcd's axes and basis, with all that is needed to judge it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ...conventions.translation import Outputs
from .reference import Reference


@dataclass(frozen=True)
class UserOutput:
    """What the code under test gave for one case. Files, functions and the pytest plugin all come down to this."""

    name: str
    family: str
    got: Outputs
    """The user's outputs in native axes and basis, on the whole lattice, under their convention's names."""
    params: Mapping[str, Any]
    """The parameters as the user's convention names them, and as a manifest holds them."""
    reference: Reference
    reference_for: Callable[[Mapping[str, Any]], Reference]
    """Gives the reference for other values of `params`."""
    precision: str
    """That of the user's arithmetic or storage: a name among `PRECISIONS`."""
    tolerance: float | None = None
    """Replaces the tolerance that follows from the precision and the kernel."""
    ranks: tuple[int, ...] | None = None
    """The rank grid (x, y, z, t), if it is known."""
    packing_error: float = 0.0
    """What rebuilding packed fields, such as links of 8 reals, adds to the tolerance."""
