"""The rules by which two neighbours in a product of operators become one pass over memory.

An operator declares what it is by deriving from the classes below, and `merged` holds all the rules. An operator
that declares nothing is applied in a pass of its own, so merging changes the speed and never the meaning.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from refqcd_backends import ParameterError


class Unit:
    """Changes nothing."""


class AbsorbsFactors(ABC):
    """Commutes with a factor, and can apply one in its own pass."""

    absorbs_slice_factors: ClassVar[bool] = False
    """Whether that also holds for a factor that depends on s."""

    @abstractmethod
    def times(self, factor: Any) -> Self:
        """Return factor·self."""


class PureFactor(AbsorbsFactors):
    """Multiplies by a number, or by one for each slice."""

    absorbs_slice_factors = True
    factor: Any


class Hop(AbsorbsFactors):
    """A factor times a sum over neighbours, onto the sites of `parity`."""

    factor: Any
    parity: int | None


class HopEpilogue(AbsorbsFactors):
    """Acts within each site of `parity`, and has a kernel that applies it to a hop's result before that is stored."""

    follows: ClassVar[type[Hop]]
    """The kind of hop that this kernel computes."""
    parity: int | None
    hop: Hop | None
    """The hop that it has taken in, if any."""

    @abstractmethod
    def after(self, hop: Any) -> Self:
        """Return self·hop."""


class MixesSlices(ABC):
    """Acts along s alone, by the Ls×Ls matrices in the last two axes of `matrices`, perhaps on a hop's result."""

    follows: ClassVar[type[Hop]]
    """The kind of hop that it can take in. That acts on all slices alike, so it commutes with a factor for each."""
    matrices: np.ndarray[Any, Any]
    hop: Hop | None

    @abstractmethod
    def after(self, hop: Any) -> Self:
        """Return self·hop, with the hop's factor moved into the matrices."""

    @abstractmethod
    def with_matrices(self, matrices: np.ndarray[Any, Any]) -> Self:
        """Return the operator of this kind that has other matrices, and the same hop."""


def merged(left: object, right: object) -> Any:
    """Return left·right as one pass over memory, or None if no rule joins them."""
    match left, right:
        case (Unit(), other) | (other, Unit()):
            return other
        case (PureFactor(factor=a), AbsorbsFactors() as host) | (AbsorbsFactors() as host, PureFactor(factor=a)):
            return host.times(a) if host.absorbs_slice_factors or not np.ndim(a) else None
        case HopEpilogue(hop=None) as local, Hop() as hop:
            fits = isinstance(hop, local.follows) and hop.parity == local.parity and not np.ndim(hop.factor)
            return local.after(hop) if fits else None
        case PureFactor(factor=factor), MixesSlices(matrices=matrices) as mixer:
            return mixer.with_matrices(_diagonal(factor, matrices) @ matrices)
        case MixesSlices(matrices=matrices) as mixer, PureFactor(factor=factor):
            return mixer.with_matrices(matrices @ _diagonal(factor, matrices))
        case MixesSlices(hop=None) as mixer, Hop() as hop if isinstance(hop, mixer.follows):
            return mixer.after(hop)
        case MixesSlices(matrices=outer, hop=None), MixesSlices(matrices=inner) as mixer if type(left) is type(right):
            return mixer.with_matrices(outer @ inner) if outer.shape == inner.shape else None
    return None


def factor_product(a: Any, b: Any) -> Any:
    """Multiply two factors."""
    if np.ndim(a) and np.ndim(b) and len(a) != len(b):
        raise ParameterError(f"one factor has {len(a)} slices and another has {len(b)}")
    return a * b


def _diagonal(factor: Any, like: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    ls = like.shape[-1]
    if np.shape(factor) not in ((), (ls,)):
        raise ParameterError(f"the factor has {len(factor)} entries, but Ls is {ls}")
    return np.diag(np.broadcast_to(factor, ls))
