"""What an adapter returns: another code's call, restated as a kernel of refqcd's catalogue."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import ParameterError

from ..parameters import parameters_of, read_parameters

Shapes: TypeAlias = Sequence[tuple[int, ...]]
Outputs: TypeAlias = dict[str, np.ndarray[Any, Any]]


@dataclass(frozen=True)
class Translation:
    """A catalogue kernel with its parameters."""

    kernel: str
    params: Mapping[str, Any] = field(default_factory=dict)
    inputs: tuple[int, ...] | None = None
    """Which of the case's inputs the kernel takes, in its order. None takes them as they come."""
    outputs: Mapping[str, tuple[str, float]] | None = None
    """For each output of the other code, the kernel's output and its factor. None takes them as they come."""
    factors: Mapping[str, Any] = field(default_factory=dict)
    """By the kernel's own names: the other code's input or output is this number, or array, times refqcd's."""
    constants: Mapping[str, float] = field(default_factory=dict)
    """What is added to some outputs after that."""

    def source_of(self, output: str) -> str:
        """Name the kernel's output that one of the other code's comes from."""
        return output if self.outputs is None else self.outputs[output][0]

    def renamed(self, ours: Outputs) -> Outputs:
        """Give the kernel's outputs, or some of them, the other code's names and factors."""
        ours = self._multiplied(ours)
        return self._named(ours | {n: np.asarray(ours[n] + c) for n, c in self.constants.items() if n in ours})

    def magnitudes(self, ours: Outputs) -> Outputs:
        """Do the same for the sums of the absolute values of some outputs' terms."""
        return {name: np.abs(sizes) for name, sizes in self._named(self._multiplied(ours)).items()}

    def _multiplied(self, ours: Outputs) -> Outputs:
        return ours | {n: np.asarray(ours[n] * f, ours[n].dtype) for n, f in self.factors.items() if n in ours}

    def _named(self, ours: Outputs) -> Outputs:
        if self.outputs is None:
            return dict(ours)
        return {name: np.asarray(factor * ours[own]) for name, (own, factor) in self.outputs.items() if own in ours}


Adapter: TypeAlias = Callable[..., Translation]
"""Takes the shapes of the inputs, and the other code's parameters by keyword."""


def call_adapter(adapter: Callable[..., Any], shapes: Shapes, given: Mapping[str, Any]) -> Any:
    """Call an adapter with checked parameters. One that has `**rest` gets all others there, as they came."""
    parameters = parameters_of(adapter)
    passes_on = any(p.kind == p.VAR_KEYWORD for p in inspect.signature(adapter).parameters.values())
    own = {name.lower() for name in parameters}
    rest = {word: value for word, value in given.items() if passes_on and word.strip().lower() not in own}
    values = read_parameters(parameters, {w: v for w, v in given.items() if w not in rest}, shapes)
    return adapter(shapes, **values, **rest)


def check_ls(shapes: Shapes, ls: int | None) -> None:
    """Refuse a stated Ls that the last input does not have."""
    if ls is not None and shapes and shapes[-1][-7:-6] != (ls,):
        raise ParameterError(f"Ls is given as {ls}, but the fermion field has the shape {shapes[-1]}")
