"""The record of how arrays were computed, and the walk back through it.

The *gradient* of a real number s with respect to an array Z is the G with ds = Re Σ conj(G)·dZ. It has the shape of
Z, and is real if Z is. A *rule* takes the gradient with respect to a result, and gives those of the arguments.
"""

from __future__ import annotations

import functools
import heapq
import itertools
import operator
import weakref
from collections.abc import Callable, Hashable, MutableMapping, Sequence
from typing import NamedTuple, TypeAlias

from ..arrays import Array, library_of, namespace
from ..tracing.primitives import sum_leading_axes

Rule: TypeAlias = Callable[[Array], Sequence[Array]]
next_position = itertools.count().__next__


class Record:
    """A value, with the records that it was computed from. One that does not `vary` is a constant."""

    def __init__(
        self, value: Array, sources: Sequence[Record] = (), rule: Rule | None = None, *, varies: bool = False
    ) -> None:
        self.value, self.sources, self.rule = value, sources, rule
        self.varies = varies or bool(sources)
        self.position = next_position()

    @functools.cached_property
    def results(self) -> MutableMapping[Hashable, Record]:
        """Records that were computed from this one, and are worth finding again for as long as they are in use."""
        return weakref.WeakValueDictionary()


class Slab(NamedTuple):
    """A gradient that vanishes except from `start` to `stop` along one axis. Array code has no way to scatter."""

    axis: int
    start: int
    stop: int
    values: Array


def between(array: Array, axis: int, start: int, stop: int) -> Array:
    """Slice one axis."""
    return array[(*[slice(None)] * axis, slice(start, stop), ...)]


class Gradients:
    """The gradients that have reached some records, and have not yet been handed on to their sources."""

    def __init__(self, add: Callable[[Array, Array], Array] = operator.add) -> None:
        self._add = add
        self._whole: dict[Record, Array] = {}
        self._slabs: dict[Record, list[Slab]] = {}
        self._waiting: list[tuple[int, Record]] = []

    def receive(self, record: Record, gradient: Array | Slab) -> None:
        """Add a term to the gradient with respect to a record."""
        if record not in self._slabs:
            self._slabs[record] = []
            if record.sources:
                heapq.heappush(self._waiting, (-record.position, record))
        if isinstance(gradient, Slab):
            self._slabs[record].append(gradient)
        else:
            self._whole[record] = self._add(self._whole[record], gradient) if record in self._whole else gradient

    def walk_back(self, position: int = 0) -> None:
        """Apply the rules of the records from this position on, the latest first."""
        while self._waiting and self._waiting[0][1].position >= position:
            _, record = heapq.heappop(self._waiting)
            assert record.rule
            for source, gradient in zip(record.sources, record.rule(self.take(record)), strict=True):
                self.receive(source, gradient)

    def take(self, record: Record) -> Array | None:
        """Remove and return what a record has received, or None if that is nothing."""
        slabs = self._slabs.pop(record, [])
        terms = [self._whole.pop(record)] if record in self._whole else []
        for axis in dict.fromkeys(slab.axis for slab in slabs):
            terms.append(self._joined(record.value, axis, [slab for slab in slabs if slab.axis == axis]))
        return functools.reduce(self._add, terms) if terms else None

    def _joined(self, like: Array, axis: int, slabs: list[Slab]) -> Array:
        xp, pieces = namespace(like), []
        edges = sorted({0, like.shape[axis], *(edge for slab in slabs for edge in (slab.start, slab.stop))})
        for start, stop in itertools.pairwise(edges):
            covering = [slab for slab in slabs if slab.start <= start < slab.stop]
            terms = [between(slab.values, axis, start - slab.start, stop - slab.start) for slab in covering]
            pieces.append(functools.reduce(self._add, terms or [xp.zeros_like(between(like, axis, start, stop))]))
        return xp.concat(pieces, axis=axis)


def is_complex(value: Array) -> bool:
    """Tell complex arrays and numbers from real ones."""
    if not hasattr(value, "dtype"):
        return isinstance(value, complex)
    return bool(namespace(value).isdtype(value.dtype, "complex floating"))


def conj(value: Array) -> Array:
    """Conjugate an array, or a number, which then still takes the precision of what it meets."""
    if not is_complex(value):
        return value
    if library_of(value) == "traced":
        return value.like([value.parts[0], -value.parts[1]])
    return namespace(value).conj(value) if hasattr(value, "dtype") else value.conjugate()


def fitted(gradient: Array, value: Array) -> Array:
    """Undo what arithmetic did to an operand: sum over the axes that it broadcast, and drop an imaginary part."""
    xp = namespace(gradient)
    if is_complex(gradient) and not is_complex(value):
        gradient = xp.real(gradient)
    if added := gradient.ndim - value.ndim:
        is_traced = library_of(gradient) == "traced"
        gradient = sum_leading_axes(gradient, added) if is_traced else xp.sum(gradient, axis=tuple(range(added)))
    lengths = enumerate(zip(value.shape, gradient.shape, strict=True))
    stretched = tuple(axis for axis, (own, length) in lengths if isinstance(own, int) and own != length)
    return xp.sum(gradient, axis=stretched, keepdims=True) if stretched else gradient
