"""What the catalogue knows of one kernel."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from refqcd_backends import Array, Backend, FieldError, get_backend, persist, to_numpy, use_backend

from ..conventions.translation import Outputs, Shapes
from ..lattice.fields import complex_type
from ..parameters import Parameter, find_name, metadata_of, parameters_of, read_parameters
from .inputs import InputKind, Lattice, seeded_input

_F = TypeVar("_F", bound=Callable[..., Any])
Params: TypeAlias = Mapping[str, Any]
Accuracy: TypeAlias = Literal["exact", "direct", "iterative"]


@dataclass(frozen=True)
class Call:
    """A kernel with its inputs and all its parameters. Identities vary it and run it again."""

    entry: Entry
    inputs: tuple[np.ndarray[Any, Any], ...]
    params: Params
    backend: Backend = field(default_factory=lambda: get_backend("numpy"))
    precision: str = "double"

    def run(self, inputs: Sequence[Array] | None = None, **changes: Any) -> Outputs:
        """Compute the outputs and bring them to the host, perhaps with other inputs or some other parameters."""
        dtype = complex_type(self.precision)
        with use_backend(self.backend) as backend:
            fields = [backend.asarray(np.asarray(x, dtype)) for x in (self.inputs if inputs is None else inputs)]
            settings = {"backend": backend, "precision": self.precision} if self.entry.makes_fields else {}
            returned = self.entry.function(*fields, **{**self.params, **changes}, **settings)
            return on_host(returned if isinstance(returned, dict) else {"out": returned})

    def magnitudes(self) -> Outputs:
        """For the outputs that are sums, return the sums of their terms' absolute values."""
        return on_host(self.entry.magnitudes(*self.inputs, **self.params)) if self.entry.magnitudes else {}


def on_host(outputs: Mapping[str, Any]) -> Outputs:
    """Compute outputs together. A tuple of reduced numbers becomes a real vector; complex ones take two places."""
    groups = [value if isinstance(value, tuple) else (value,) for value in outputs.values()]
    computed = map(to_numpy, persist(*itertools.chain(*groups)))
    results = {}
    for name, value in outputs.items():
        if isinstance(value, tuple):
            results[name] = np.concatenate([next(computed).reshape(1).view(np.float64) for _ in value])
        else:
            results[name] = next(computed)
    return results


@dataclass(frozen=True)
class Identity:
    """A law that a kernel obeys. `sides` returns two arrays that must agree, and perhaps a scale to judge by."""

    name: str
    sides: Callable[[Call], tuple[Any, ...]]
    applies: Callable[[Params], bool] = lambda _: True


@dataclass(frozen=True)
class Entry:
    """One kernel. `function` takes fields by position and parameters by keyword."""

    name: str
    family: str
    function: Callable[..., Any]
    formula: str
    inputs: Mapping[str, InputKind]
    parameters: Mapping[str, Parameter]
    example: Params = field(default_factory=dict)
    """Values that expose faults, for the required parameters and any others."""
    variants: Sequence[Params] = ({},)
    """Changes to the example. The first variant is the one that a quick run tries on every backend."""
    identities: Sequence[Identity] = ()
    accuracy: Accuracy = "direct"
    magnitudes: Callable[..., Mapping[str, Any]] | None = None
    """Takes what `function` does, and returns the scales of the outputs that are sums."""
    execution: Literal["kernels", "movement", "host"] = "kernels"
    """Data movement runs on every backend, but unfused. Host tables are the same for all, and reported once."""
    makes_fields: bool = False
    """Whether `function` also takes `backend` and `precision`, since no input brings them."""
    hopping: bool = False
    """Whether it is a bare hopping term, whose result has the parity opposite to its input's."""
    residual: Callable[[Call, np.ndarray[Any, Any]], float] | None = None
    """For a solve: the true relative residual of someone's solution."""
    long: bool = False
    """Whether a quick run leaves it out on the other backends, to save time."""
    lattice: Lattice = field(default_factory=Lattice)
    """Where `validate` draws its seeded inputs."""
    part_of: tuple[str, str] | None = None
    """A kernel with the same parameters, and a glob on those of its outputs that this one gives. They share gold."""

    def read(self, params: Params, shapes: Shapes = ()) -> dict[str, Any]:
        """Check parameters as a user gave them, and add the defaults."""
        return read_parameters(self.parameters, params, shapes)

    def variant_params(self, variant: Params) -> dict[str, Any]:
        """Return all parameters of a variant."""
        return self.read({**self.example, **variant})

    def inputs_for(self, params: Params) -> dict[str, InputKind]:
        """Name the inputs that the kernel takes with these parameters."""
        return {name: kind for name, kind in self.inputs.items() if not kind.only_if or params[kind.only_if]}

    def check_inputs(self, shapes: Shapes, params: Params) -> None:
        """Refuse too few inputs, too many, or ones of the wrong shape."""
        kinds = self.inputs_for(params)
        if len(shapes) != len(kinds):
            raise FieldError(
                f"with these parameters {self.name} takes {len(kinds)} inputs ({', '.join(kinds)}), not {len(shapes)}"
            )
        for (name, kind), shape in zip(kinds.items(), shapes, strict=True):
            kind.check(name, shape)

    def seeded_inputs(self, params: Params, lattice: Lattice, seed: int) -> tuple[np.ndarray[Any, Any], ...]:
        """Draw rough inputs, each different from the others."""
        kinds = self.inputs_for(params).values()
        return tuple(seeded_input(kind, lattice, 8 * seed + number) for number, kind in enumerate(kinds))


CATALOGUE: dict[str, Entry] = {}


def entry(family: str, **details: Any) -> Callable[[_F], _F]:
    """List a function in the catalogue. Its annotations give its inputs and parameters, its docstring its formula.

    `details` are the other fields of `Entry`.
    """

    def register(function: _F) -> _F:
        signature = inspect.signature(function).parameters
        inputs = {n: metadata_of(p, InputKind) for n, p in signature.items() if p.kind == p.POSITIONAL_OR_KEYWORD}
        makes_fields = any(p.kind == p.VAR_KEYWORD for p in signature.values())
        name, formula = function.__name__, formula_of(function)
        CATALOGUE[name] = Entry(
            name, family, function, formula, inputs, parameters_of(function), makes_fields=makes_fields, **details
        )
        return function

    return register


def formula_of(function: Callable[..., Any]) -> str:
    """Return a docstring as one line."""
    return " ".join((function.__doc__ or "").split())


def find_entry(name: str) -> Entry:
    """Look a kernel up, and suggest the likeliest if there is none of that name."""
    return CATALOGUE[find_name("kernel", name, CATALOGUE)]


def combinations(**choices: Sequence[Any]) -> list[dict[str, Any]]:
    """List every combination of some parameters' values."""
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]
