"""The catalogue as release 0.1 exported it, for programs that were written against that. refqcd does not use it."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from .. import catalogue
from ..catalogue.entry import SOLVE_STAGES, UNBOUNDED, Accuracy, Call, Identity, Params, Stages, magnitudes_of
from ..catalogue.inputs import Lattice
from ..catalogue.roles import Role
from ..catalogue.variants import is_same, variants_to_validate
from ..conventions.normalisation import Normalisation
from ..conventions.translation import Shapes
from ..lattice.kinds import ANY_FIELD, ArrayKind
from ..parameters import Parameter
from .comparison.reference import Reference

__all__ = ["CATALOGUE", "Entry", "find_entry"]

_SHARED = (
    *("name", "family", "function", "formula", "inputs", "parameters", "identities", "accuracy"),
    *("execution", "makes_fields", "long", "lattice", "part_of"),
)


@dataclass(frozen=True)
class Entry:
    """A view of a `refqcd.catalogue.Entry`. One that is made by hand declares no meaning, and so conventions leave
    its parameters alone.
    """

    name: str
    family: str
    function: Callable[..., Any]
    formula: str
    inputs: Mapping[str, ArrayKind]
    parameters: Mapping[str, Parameter]
    example: Params = field(default_factory=dict)
    variants: Sequence[Params] = ({},)
    identities: Sequence[Identity] = ()
    accuracy: Accuracy = "direct"
    magnitudes: Callable[..., Mapping[str, Any]] | None = None
    execution: Literal["kernels", "movement", "host"] = "kernels"
    makes_fields: bool = False
    hopping: bool = False
    residual: Callable[[Call, np.ndarray[Any, Any]], float] | None = None
    long: bool = False
    lattice: Lattice = field(default_factory=Lattice)
    part_of: tuple[str, str] | None = None
    _viewed: catalogue.Entry | None = field(default=None, repr=False, compare=False)

    def _declared(self) -> catalogue.Entry:
        shared = {name: getattr(self, name) for name in _SHARED}
        if self._viewed is not None:
            return replace(self._viewed, **shared)
        rows = [{**self.example, **variant} for variant in self.variants]
        values = {name: [row.get(name, own.default) for row in rows] for name, own in self.parameters.items()}
        return catalogue.Entry(
            outputs={"*": next(reversed(list(self.inputs.values())), ANY_FIELD)},
            settings={name: Role.OPTION(*dict.fromkeys(own)) for name, own in values.items()},
            defaults_to={name: name for name in self.parameters},
            normalisation=Normalisation.NONE,
            stages=SOLVE_STAGES if self.accuracy == "iterative" else Stages(),
            reach=UNBOUNDED,
            **shared,
        )

    def read(self, params: Params, shapes: Shapes = ()) -> dict[str, Any]:
        return self._declared().read(params, shapes)

    def variant_params(self, variant: Params) -> dict[str, Any]:
        return self.read({**self.example, **variant})

    def inputs_for(self, params: Params) -> dict[str, ArrayKind]:
        return self._declared().inputs_for(params)

    def check_inputs(self, shapes: Shapes, params: Params) -> None:
        self._declared().check_inputs(shapes, params)

    def seeded_inputs(self, params: Params, lattice: Lattice, seed: int) -> tuple[np.ndarray[Any, Any], ...]:
        return self._declared().seeded_inputs(params, lattice, seed)


def _view(entry: catalogue.Entry) -> Entry:
    rows = [variant.params for variant in variants_to_validate(entry) if variant.links == "rough"]
    terms = entry.terms
    return Entry(
        example=rows[0],
        variants=[{name: value for name, value in row.items() if not is_same(value, rows[0][name])} for row in rows],
        magnitudes=terms and (lambda *fields, **params: magnitudes_of(terms(*fields, **params))),
        hopping=bool(entry.flips_parity),
        residual=(lambda call, solution: Reference(call).residual(solution)) if entry.inverts else None,
        _viewed=entry,
        **{name: getattr(entry, name) for name in _SHARED},
    )


class _Views(MutableMapping[str, Entry]):
    def __getitem__(self, name: str) -> Entry:
        return _view(catalogue.CATALOGUE[name])

    def __setitem__(self, name: str, entry: Entry) -> None:
        catalogue.CATALOGUE[name] = entry._declared()

    def __delitem__(self, name: str) -> None:
        del catalogue.CATALOGUE[name]

    def __iter__(self) -> Iterator[str]:
        return iter(catalogue.CATALOGUE)

    def __len__(self) -> int:
        return len(catalogue.CATALOGUE)


CATALOGUE = _Views()


def find_entry(name: str) -> Entry:
    """Look a kernel up, and suggest the likeliest if there is none of that name."""
    return _view(catalogue.find_entry(name))
