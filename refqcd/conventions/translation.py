"""What an adapter returns: another code's call, restated as a kernel of refqcd's catalogue."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import numpy as np

from refqcd_backends import Array, ParameterError, is_lazy, lazy_or_numpy

from ..parameters import Parameter, parameters_of, read_parameters

Shapes: TypeAlias = Sequence[tuple[int, ...]]
Outputs: TypeAlias = dict[str, np.ndarray[Any, Any]]


@dataclass(frozen=True)
class Translation:
    """A catalogue kernel with its parameters."""

    kernel: str
    params: Mapping[str, Any] = field(default_factory=dict)
    inputs: tuple[int, ...] | None = None
    """Which of the case's inputs the kernel takes, in its order. None takes them as they come."""
    outputs: Mapping[str, tuple[str, complex]] | None = None
    """For each output of the other code, the kernel's output and its factor. None takes them as they come."""
    factors: Mapping[str, Any] = field(default_factory=dict)
    """By the kernel's own names: the other code's input or output is this number, or array, times refqcd's."""
    constants: Mapping[str, float] = field(default_factory=dict)
    """What is added to some outputs after that."""
    first_slices: tuple[int, ...] = (0, 0, 0, 0)
    """For x, y, z and t, the slice whose links carry a boundary phase that the convention puts `first`."""
    with_one_index: tuple[str, ...] = ()
    """The fermion fields among the outputs whose two internal axes are one in the other code's arrays."""

    def source_of(self, output: str) -> str:
        """Name the kernel's output that one of the other code's comes from."""
        return output if self.outputs is None else self.outputs[output][0]

    def renamed(self, ours: Outputs) -> Outputs:
        """Give the kernel's outputs, or some of them, the other code's names and factors."""
        ours = self._multiplied(ours)
        return self._named(ours | {n: lazy_or_numpy(ours[n] + c) for n, c in self.constants.items() if n in ours})

    def restored(self, theirs: Outputs) -> Outputs:
        """Undo `renamed`."""
        sources = {name: (name, 1.0) for name in theirs} if self.outputs is None else self.outputs
        ours = {sources[name][0]: out / sources[name][1] for name, out in theirs.items()}
        return {n: (out - self.constants.get(n, 0)) / np.asarray(self.factors.get(n, 1)) for n, out in ours.items()}

    def magnitudes(self, ours: Outputs) -> Outputs:
        """Do the same for the sums of the absolute values of some outputs' terms."""
        return {name: np.abs(sizes) for name, sizes in self._named(self._multiplied(ours)).items()}

    def _multiplied(self, ours: Outputs) -> Outputs:
        return ours | {n: _times(ours[n], f) for n, f in self.factors.items() if n in ours}

    def _named(self, ours: Outputs) -> Outputs:
        if self.outputs is None:
            return dict(ours)
        return {name: lazy_or_numpy(factor * ours[own]) for name, (own, factor) in self.outputs.items() if own in ours}


def _times(output: Array, factor: Any) -> Array:
    product = output * (factor if is_lazy(output) or not is_lazy(factor) else np.asarray(factor))
    return lazy_or_numpy(product, np.result_type(output.dtype, 1j) if product.dtype.kind == "c" else output.dtype)


Adapter: TypeAlias = Callable[..., Translation]
"""Takes the shapes of the inputs, and the other code's parameters by keyword."""


def _stated_parameters(adapter: Callable[..., Any]) -> dict[str, Parameter]:
    """An adapter writes `lambda_` for a code's `lambda`, which is a keyword of Python."""
    return {name.removesuffix("_"): parameter for name, parameter in parameters_of(adapter).items()}


def call_adapter(adapter: Callable[..., Any], shapes: Shapes, given: Mapping[str, Any]) -> Any:
    """Call an adapter with checked parameters. One that has `**rest` gets all others there, as they came."""
    parameters = _stated_parameters(adapter)
    passes_on = any(p.kind == p.VAR_KEYWORD for p in inspect.signature(adapter).parameters.values())
    own = {name.lower() for name in parameters}
    rest = {word: value for word, value in given.items() if passes_on and word.strip().lower() not in own}
    values = read_parameters(parameters, {w: v for w, v in given.items() if w not in rest}, shapes)
    return adapter(shapes, **dict(zip(parameters_of(adapter), values.values(), strict=True)), **rest)


_A = TypeVar("_A", bound=Adapter)
_Receivers: TypeAlias = Callable[..., Mapping[str, Callable[..., Any]]]
_RECEIVERS: dict[Callable[..., Any], _Receivers] = {}


def passes_rest_to(receivers: _Receivers) -> Callable[[_A], _A]:
    """Declare who reads an adapter's `**rest`, each under a condition, or always under "".

    `receivers` takes the arguments that `functools.partial` binds.
    """

    def declare(adapter: _A) -> _A:
        _RECEIVERS[adapter] = receivers
        return adapter

    return declare


def by_action(actions: Mapping[str, Callable[..., Any]]) -> _Receivers:
    """Name the receivers among which the parameter `action` chooses."""
    return lambda: {f"action={name}": action for name, action in actions.items()}


def adapter_parameters(adapter: Callable[..., Any], condition: str = "") -> Iterator[tuple[str, str, Parameter]]:
    """List all that an adapter takes: the condition under which it does, the name, and the parameter."""
    own = _stated_parameters(adapter)
    yield from ((condition, name, parameter) for name, parameter in own.items())
    function, bound = (adapter.func, adapter.args) if isinstance(adapter, functools.partial) else (adapter, ())
    for further, receiver in (_RECEIVERS[function](*bound) if function in _RECEIVERS else {}).items():
        yield from (found for found in adapter_parameters(receiver, further or condition) if found[1] not in own)


def check_ls(shapes: Shapes, ls: int | None) -> None:
    """Refuse a stated Ls that the last input does not have."""
    if ls is not None and shapes and shapes[-1][-7:-6] != (ls,):
        raise ParameterError(f"Ls is given as {ls}, but the fermion field has the shape {shapes[-1]}")
