"""How a kernel whose result is not unique says what a right result is."""

from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ..conventions.translation import Outputs

_Call = TypeVar("_Call")


class Candidate(NamedTuple):
    """A result to be judged. Its arrays are finite, in double precision, and have the reference's shapes."""

    outputs: Outputs
    """Those that were given, which may not be all, with the kernel's own names, axes, basis and factors."""
    right: Callable[[], Outputs]
    """Gives refqcd's own outputs, which are one right result. It may have to compute them."""
    tolerance: float
    """The relative error that the precision allows this kernel, or the tolerance that was stated instead."""


class Condition(NamedTuple):
    """A condition as it was measured. It is true if it is met."""

    name: str
    violation: float
    tolerance: float
    failure: str
    """A clause that says what is wrong and where, if it is not met. It may presume the conditions before it."""
    cause: str = "condition"
    """The id of the cause, if the failure proves one."""
    where: Mapping[str, Any] = MappingProxyType({})
    """The place, as plain JSON values. `output` names the output."""
    error_map: np.ndarray[Any, Any] | None = None
    """The violation at each site, `[t, z, y, x]`."""
    doubt: str = ""
    """A warning, if it is met only because the result is too coarse to show the fault that it suggests."""

    def __bool__(self) -> bool:
        return bool(self.violation <= self.tolerance)


class Conditions(NamedTuple, Generic[_Call]):
    """Takes the place of the comparison of elements, for some outputs."""

    outputs: tuple[str, ...]
    measure: Callable[[_Call, Candidate], Iterable[Condition]]
    """Yields the conditions, the most basic first. None is asked for after one that fails."""
    placeholders: Callable[[_Call], Outputs] | None = None
    """If the conditions judge all outputs and need no right result: outputs of the right shapes, made at no cost."""
