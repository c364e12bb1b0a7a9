"""How a kernel is made of gauge paths, beyond the hops, leaves and staples that its kinds and its reach imply."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from refqcd_backends import Array

from ..gauge.paths import PathTable


class PathFormula(NamedTuple):
    """The diagnosis fits a wrong result to these paths. Their weights matter only with `stages` or a `projection`."""

    table: Callable[..., PathTable] = lambda **_: ()
    """Takes the parameters, and gives the paths from x to x + μ̂ whose sum is C_μ."""
    links: tuple[str, ...] = ()
    """A kernel with the same parameters, and those of its outputs that the paths run on in place of the input."""
    stages: Sequence[Sequence[float]] = ()
    """For each stage U ← exp(Σ weight·Z) U of a step, the weights of the Z = TA(C U†) of all stages so far."""
    projection: Callable[[Array], Array] | None = None
    """Makes a step's new link of C."""
    size: str | None = None
    """The parameter that is 0 for a step that changes nothing."""
    smearing: tuple[str, Callable[..., Array]] | None = None
    """For a force through a smearing with the same parameters: its name, and the force on its result, as a function
    of that result, the other inputs and the parameters.
    """
