"""Someone else's result, brought into refqcd's axes and basis, with all that is needed to judge it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...catalogue.convention_kernel import ConventionKernel
from ...conventions.layout import Layout
from ...conventions.named import Convention
from ...conventions.translation import Outputs
from .reference import Reference, Values


@dataclass(frozen=True)
class Statement:
    """What the user has said of their convention, and the means to try it with one part changed."""

    convention: Convention
    """The formulas, and the layout of the outputs."""
    inputs: Layout
    kernel: ConventionKernel
    kernel_with: Callable[[Mapping[str, Any]], ConventionKernel]
    """Gives the kernel for other parts of the formulas."""
    override_that_passes: Callable[[str, Any, bool], str]
    """Takes a part, its value, and whether the inputs are concerned. Gives what to type, or "" if that fails too."""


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
    statement: Statement | None = None
    call_again: Callable[[Sequence[Values], Mapping[str, Any]], "UserOutput | None"] | None = None
    """Calls the user's function, if there is one, on other native inputs and with some of `params` changed."""
