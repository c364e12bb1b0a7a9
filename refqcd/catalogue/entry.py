"""What a kernel declares about itself, and a call of it."""

from __future__ import annotations

import fnmatch
import inspect
import itertools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from refqcd_backends import (
    BACKENDS,
    Array,
    Backend,
    FieldError,
    bounded_memory,
    get_backend,
    in_slabs,
    is_lazy,
    lazy_or_numpy,
    persist,
    settle,
    to_numpy,
    use_backend,
    with_host_slabs,
)

from ..conventions.normalisation import Normalisation, Quantity
from ..conventions.registry import find_kernel_name
from ..conventions.translation import Outputs, Shapes
from ..dynamics.membership import membership_assumed
from ..lattice.fields import complex_type
from ..lattice.groups import Group
from ..lattice.kinds import ANY_FIELD, KINDS_BY_WORD, LINKS, NUMBERS, ArrayKind, default_kind
from ..parameters import Parameter, metadata_of, parameters_of, read_parameters
from .conditions import Conditions
from .even_odd_forms import FORMS, FULL, OFF_DIAGONAL, parity_conflict
from .glossary import Term
from .inputs import ROUGH, Lattice, seeded_input, seeded_operand
from .path_formulas import PathFormula
from .right_hand_sides import check_takes_several, has_several, shapes_of_one, stacked
from .roles import SHARED_ROLES, Role, Setting
from .supported_groups import Groups

_F = TypeVar("_F", bound=Callable[..., Any])
Params: TypeAlias = Mapping[str, Any]
Accuracy: TypeAlias = Literal["exact", "direct", "iterative"]
Terms: TypeAlias = Mapping[str, Any]
"""For each output that is a sum, its terms along a last axis. A tuple of numbers has a tuple of such arrays."""


class Stages(NamedTuple):
    """What a kernel is composed of. Each stage adds its rounding errors to those before."""

    per_step: int | None = 1
    """The stages of one step or one hop. A solve has no fixed number."""
    hop: str | None = None
    """The kernel that codes have in place of an operator's block K, if they do not have K itself."""
    numerator: str | None = None
    """The kernel that applies the factor b + cL before that hop."""
    are_own_forms: bool = True
    """Whether a form's stages are the kernel's other forms. They are not if something follows the operator."""
    operator: str | None = None
    """The operator with the same parameters whose blocks a kernel is a product of, if it is not one itself."""


class Reach(NamedTuple):
    """How far from a site the inputs lie that its result depends on, in sites along any one direction."""

    per_step: int | None
    """The reach of one step or one hop. A solve, a line or a copy has no bound."""
    links_beyond: int = 0
    """How much farther than that the links are read, by a clover term or by fattening."""


class BuiltBy(NamedTuple):
    """How a prepared input is made of links: by these kernels in turn, with their plain parameters."""

    kernels: tuple[str, ...]
    output: str = "out"
    """Which of the last kernel's outputs it is."""


ONE_STAGE, SOLVE_STAGES = Stages(), Stages(None, are_own_forms=False)
SITE_LOCAL, NEIGHBOURS, UNBOUNDED = Reach(0), Reach(1), Reach(None)

_RHS_SEEDS = 1 << 20
"""Keeps the seeds of right-hand sides apart from those that users choose."""
_ROLES_OF_NORMALISATION = {
    Normalisation.NONE: (),
    Normalisation.WILSON_HOP: (Role.FACTOR,),
    Normalisation.WILSON_OPERATOR: (Role.MASS, Role.SCALE),
    Normalisation.DOMAIN_WALL: (Role.WALL_HEIGHT, Role.SCALE),
    Normalisation.STAGGERED: (Role.SCALE, Role.HOP_FACTOR),
}


@dataclass(frozen=True)
class Call:
    """A kernel with its inputs and all its parameters. Identities vary it and run it again."""

    entry: Entry
    inputs: tuple[np.ndarray[Any, Any], ...]
    params: Params
    backend: Backend = field(default_factory=lambda: get_backend("numpy"))
    precision: str = "double"
    right_hand_sides: int = 0
    """If not 0, the fermion fields and all outputs have a first axis of this length."""

    def separately(self, inputs: Sequence[Array] | None = None) -> list[Call]:
        """Return the call of each right-hand side, perhaps on other inputs."""
        both = list(
            zip(self.inputs if inputs is None else inputs, self.entry.inputs_for(self.params).values(), strict=True)
        )
        own = (tuple(x[n] if has_several(kind) else x for x, kind in both) for n in range(self.right_hand_sides))
        return [replace(self, inputs=fields, right_hand_sides=0) for fields in own] or [self]

    def run(self, inputs: Sequence[Array] | None = None, **changes: Any) -> Outputs:
        """Compute the outputs and bring them to the host, perhaps with other inputs or some other parameters.

        Lazy inputs are gone through slab by slab, and the fields that come of them are lazy too.
        """
        if self.right_hand_sides:
            return stacked([call.run(**changes) for call in self.separately(inputs)])
        dtype, inputs = complex_type(self.precision), self.inputs if inputs is None else inputs
        streams = any(map(is_lazy, inputs))
        with (
            use_backend(in_slabs(self.backend) if streams else self.backend) as backend,
            bounded_memory(needed=streams),
        ):
            fields = [backend.asarray(lazy_or_numpy(x, dtype)) for x in inputs]
            settings = {"backend": backend, "precision": self.precision} if self.entry.makes_fields else {}
            returned = self.entry.function(*fields, **{**self.params, **changes}, **settings)
            return on_host(returned if isinstance(returned, dict) else {"out": returned}, stay_lazy=streams)

    def terms(self) -> Terms:
        """Return the terms of the outputs that are sums."""
        with membership_assumed():
            return self.entry.terms(*self.inputs, **self.params) if self.entry.terms else {}

    def magnitudes(self) -> Outputs:
        """For the outputs that are sums, return the sums of their terms' absolute values."""
        return magnitudes_of(self.terms())

    def value(self, role: Role, default: Any = None) -> Any:
        """Return the value of the parameter that has this role."""
        return self.entry.value(self.params, role, default)

    def changes(self, values: Mapping[Role, Any]) -> dict[str, Any]:
        """Name new values for the parameters with these roles, as `run` takes them."""
        return self.entry.named(values)

    @property
    def input_kinds(self) -> dict[str, ArrayKind]:
        """The name and the kind of each input."""
        return self.entry.kinds_of_inputs(self.params, [x.shape for x in self.inputs], self.right_hand_sides)

    def output_kind(self, output: str) -> ArrayKind:
        return self.entry.kind_of_output(output, self.params, [x.shape for x in self.inputs], self.right_hand_sides)


def on_host(outputs: Mapping[str, Any], *, stay_lazy: bool = False) -> Outputs:
    """Compute outputs together. A tuple of reduced numbers becomes a real vector; complex ones take two places.

    With `stay_lazy`, fields and densities are persisted, but not put together.
    """
    groups = [value if isinstance(value, tuple) else (value,) for value in outputs.values()]
    kept = persist(*itertools.chain(*groups))
    computed = (with_host_slabs(out) if stay_lazy and is_lazy(out) and out.ndim >= 4 else to_numpy(out) for out in kept)
    results = {}
    for name, value in outputs.items():
        if isinstance(value, tuple):
            results[name] = np.concatenate([next(computed).reshape(1).view(np.float64) for _ in value])
        else:
            results[name] = next(computed)
    return results


def magnitudes_of(terms: Terms) -> Outputs:
    """Add the absolute values of each sum's terms. Both places of a complex number get the same."""
    return {
        name: np.repeat(settle(*(np.abs(part).sum() for part in own)), [1 + (part.dtype.kind == "c") for part in own])
        if isinstance(own, tuple)
        else np.asarray(np.abs(own).sum(axis=-1))
        for name, own in terms.items()
    }


@dataclass(frozen=True)
class Identity:
    """A law that a kernel obeys. `sides` returns two arrays that must agree, and perhaps a scale to judge by."""

    name: str
    sides: Callable[[Call], tuple[Any, ...]]
    applies: Callable[[Call], bool] = lambda _: True
    """Says whether it holds with a call's parameters. That call has no inputs yet."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Entry:
    """One kernel. `function` takes fields by position and parameters by keyword."""

    name: str
    family: str
    function: Callable[..., Any]
    formula: str
    inputs: Mapping[str, ArrayKind]
    """With a parameter in the role ADDEND, the last input is taken only when that is set."""
    outputs: Mapping[str, ArrayKind]
    """The kind of each output, by its name or by a glob. A function that returns one array names it `out`."""
    parameters: Mapping[str, Parameter]
    settings: Mapping[str, Setting]
    """Each parameter's role and values."""
    normalisation: Normalisation
    stages: Stages
    reach: Reach
    uses: Sequence[Term | str] = ()
    """The terms of the glossary, and the other kernels, that its formula relies on."""
    paths: PathFormula | None = None
    flips_parity: bool | None = None
    """With a parameter in the role PARITY: whether the result has the parity opposite to the input's. A form or an
    offset may flip it besides.
    """
    parity_counts_s: bool = False
    quantities: Mapping[str, Quantity] = field(default_factory=dict)
    """Names the inputs and outputs to which conventions give a sign or a factor of their own."""
    axes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For a table of numbers, what its axes count. The diagnosis knows gamma, momentum and slice."""
    built_by: Mapping[str, BuiltBy] = field(default_factory=dict)
    """For each prepared input, how it is built when a user brings a configuration."""
    defaults_to: Mapping[str, str] = field(default_factory=dict)
    """For each number that may be left unset, the parameter whose value it then has."""
    identities: Sequence[Identity] = ()
    accuracy: Accuracy = "direct"
    terms: Callable[..., Terms] | None = None
    """Takes what `function` does, as NumPy arrays, and returns the terms of the outputs that are sums."""
    cancels: Callable[[Params], Mapping[str, float]] | None = None
    """Gives the size of the terms that cancel in a field on any inputs. No disturbance of the inputs shows these."""
    plant: Callable[[Sequence[np.ndarray[Any, Any]], int], None] | None = None
    """Takes copies of the seeded inputs and the seed, and sets the elements that a rare branch needs."""
    conflict: Callable[[Params, Lattice], str] | None = None
    """Says why some values do not go together. The text is empty if they do."""
    execution: Literal["kernels", "movement", "host"] = "kernels"
    """Data movement runs on every backend, but unfused. Host tables are the same for all, and reported once."""
    makes_fields: bool = False
    """Whether `function` also takes `backend` and `precision`, since no input brings them."""
    inverts: str | None = None
    """For a solve: the kernel that turns its output back into its last input."""
    conditions: Conditions[Call] | None = None
    """For a result that is not unique: what it must meet, in place of agreeing with the reference's."""
    long: bool = False
    """Whether a quick run leaves it out on the other backends, to save time."""
    lattice: Lattice = field(default_factory=Lattice)
    """Where `validate` draws its seeded inputs."""
    exported_extents: tuple[int, ...] | None = None
    """The default of `export`, if that lattice is too small or too symmetric to show a user's mixed-up directions."""
    groups: Groups = Groups.SU3
    """The groups that it is defined for. `catalogue/groups.py` makes its entry for each of them."""
    represents_links: bool = False
    """Whether `function` and `terms` take the keyword `representation`, as a force must. Others get R(U) for U."""
    part_of: tuple[str, str] | None = None
    """A kernel with the same parameters, and a glob on those of its outputs that this one gives. They share gold."""
    has_wilson_hops: bool = True
    """Whether each γ_μ that stands beside a link is that of a Wilson hop, whose sign a convention may reverse."""
    takes_any_links: bool = False
    """Whether it gives a force also on links outside the group, as it did in release 0.1."""
    is_users: bool = False
    """Whether it is a user's own reference, which nothing in refqcd confirms."""

    def __post_init__(self) -> None:
        if problems := self._omissions():
            raise TypeError(f"the catalogue's entry {self.name} {'; and it '.join(problems)}")

    def _omissions(self) -> list[str]:
        roles = Counter(setting.role for setting in self.settings.values())
        lacking = [role.name for role in _ROLES_OF_NORMALISATION[self.normalisation] if role not in roles]
        checks = {
            "declares no output": not self.outputs,
            "gives no role to {}": [name for name in self.parameters if name not in self.settings],
            "has no parameter {}": [name for name in self.settings if name not in self.parameters],
            "has no input or output {}": [n for n in self.quantities if n not in {*self.inputs, *self.outputs}],
            "has no output {} for its conditions": [
                name for name in (self.conditions.outputs if self.conditions else ()) if name not in self.outputs
            ],
            "has no input {} to build": [name for name in self.built_by if name not in self.inputs],
            "gives no value to {}": [name for name, setting in self.settings.items() if not setting.values],
            "gives the role {} twice": [r.name for r, count in roles.items() if count > 1 and r not in SHARED_ROLES],
            "does not say what {} is when unset": [
                name
                for name, parameter in self.parameters.items()
                if parameter.kind.continuous and parameter.default is None and name not in self.defaults_to
            ],
            "lacks the role {}, which its normalisation needs": lacking,
            "must declare flips_parity if, and only if, it has a parity": (Role.PARITY in roles)
            == (self.flips_parity is None),
        }
        return [
            text.format(", ".join(found)) if isinstance(found, list) else text
            for text, found in checks.items()
            if found
        ]

    def name_of(self, role: Role) -> str | None:
        """Name the parameter that has this role, if one does."""
        return next((name for name, setting in self.settings.items() if setting.role is role), None)

    def value(self, params: Params, role: Role, default: Any = None) -> Any:
        """Return the value of the parameter that has this role."""
        name = self.name_of(role)
        return default if name is None else params.get(name, default)

    def named(self, values: Mapping[Role, Any]) -> dict[str, Any]:
        """Give values the names of the parameters that have their roles. Roles that none has are left out."""
        return {name: value for role, value in values.items() if (name := self.name_of(role))}

    def read(self, params: Params, shapes: Shapes = ()) -> dict[str, Any]:
        """Check parameters as a user gave them, and add the defaults."""
        return read_parameters(self.parameters, params, self.shapes_with_slices(shapes))

    def shapes_with_slices(self, shapes: Shapes) -> Shapes:
        """Pick the shapes of those inputs that tell Ls."""
        return [shape for kind, shape in zip(self.inputs.values(), shapes, strict=False) if kind.has_slices]

    def why_invalid(self, params: Params, lattice: Lattice) -> str:
        """Say why these values do not go together, or not with the lattice. The text is empty if they do."""
        form = self.value(params, Role.FORM)
        reason = parity_conflict(form, self.value(params, Role.PARITY)) if form else ""
        return reason or (self.conflict(params, lattice) if self.conflict else "")

    @property
    def group(self) -> Group:
        """The group of its fields."""
        return self.lattice.group

    @property
    def takes_links(self) -> bool:
        return LINKS in self.inputs.values()

    @property
    def addend(self) -> str | None:
        """The input that is taken only on request."""
        return list(self.inputs)[-1] if self.name_of(Role.ADDEND) else None

    def inputs_for(self, params: Params) -> dict[str, ArrayKind]:
        """Name the inputs that the kernel takes with these parameters, with their declared kinds."""
        chosen = KINDS_BY_WORD[self.value(params, Role.FIELD_KIND, "any")]
        unused = None if self.value(params, Role.ADDEND) else self.addend
        return {name: chosen if kind == ANY_FIELD else kind for name, kind in self.inputs.items() if name != unused}

    def kinds_of_inputs(self, params: Params, shapes: Shapes, right_hand_sides: int = 0) -> dict[str, ArrayKind]:
        """As `inputs_for`, with the default kind for those that may have any."""
        declared, kinds = self.inputs_for(params), {}
        for name, shape in zip(declared, shapes_of_one(declared.values(), shapes, right_hand_sides), strict=True):
            kind = default_kind(shape) if declared[name] == ANY_FIELD else declared[name]
            kinds[name] = kind.with_right_hand_sides() if right_hand_sides and has_several(declared[name]) else kind
        return kinds

    def kind_of_output(self, output: str, params: Params, shapes: Shapes, right_hand_sides: int = 0) -> ArrayKind:
        """Return the kind of an output."""
        kind = next((kind for glob, kind in self.outputs.items() if fnmatch.fnmatchcase(output, glob)), None)
        if kind is None:
            raise TypeError(f"the catalogue's entry {self.name} declares no kind for its output {output}")
        if kind != ANY_FIELD:
            return kind.with_right_hand_sides() if right_hand_sides and has_several(kind) else kind
        inputs = self.kinds_of_inputs(params, shapes, right_hand_sides)
        return next(own for name, own in inputs.items() if self.inputs[name] == kind)

    def check_inputs(self, shapes: Shapes, params: Params, right_hand_sides: int = 0) -> None:
        """Refuse too few inputs, too many, or ones of the wrong shape."""
        kinds = self.inputs_for(params)
        if len(shapes) != len(kinds):
            raise FieldError(
                f"with these parameters {self.name} takes {len(kinds)} inputs ({', '.join(kinds)}), not {len(shapes)}"
            )
        if right_hand_sides:
            check_takes_several(self.name, kinds, self.outputs)
        shapes = shapes_of_one(kinds.values(), shapes, right_hand_sides)
        for (name, kind), shape in zip(kinds.items(), shapes, strict=True):
            kind.check(name, shape, self.group)

    def reads_other_parity(self, params: Params) -> bool:
        """Say whether the result comes from the sites of the other parity."""
        is_hop = self.value(params, Role.FORM) == OFF_DIAGONAL and not self.value(params, Role.NORMAL)
        return bool(self.flips_parity or is_hop or sum(self.value(params, Role.OFFSET, ())) % 2)

    def steps(self, params: Params) -> int:
        """Count the steps or hops that follow one another."""
        hops = FORMS[self.value(params, Role.FORM, FULL)].hops * (2 if self.value(params, Role.NORMAL) else 1)
        return hops * max(1, int(self.value(params, Role.STEPS, 1)))

    def field_reach(self, params: Params) -> int | None:
        """Return the reach with these parameters, without `links_beyond`."""
        return None if self.reach.per_step is None else self.reach.per_step * self.steps(params)

    def seeded_inputs(
        self,
        params: Params,
        lattice: Lattice,
        seed: int,
        links: str = ROUGH,
        right_hand_sides: int = 0,
        holder: Backend = BACKENDS["numpy"],
    ) -> tuple[np.ndarray[Any, Any], ...]:
        """Draw inputs that all differ. `links` is one of `LINK_TYPES`. The `holder` does not change their values."""
        kinds, lattice = self.inputs_for(params).values(), lattice._replace(group=self.group)
        if right_hand_sides:
            draws = [
                self.seeded_inputs(params, lattice, seed + _RHS_SEEDS * n, links, 0, holder)
                for n in range(right_hand_sides)
            ]
            return tuple(
                np.stack(own) if has_several(kind) else own[0] for kind, *own in zip(kinds, *draws, strict=True)
            )
        if NUMBERS in self.outputs.values() and len(kinds) > 1 and not self.takes_links:
            fields = [seeded_operand(kind, lattice, 8 * seed, number, holder) for number, kind in enumerate(kinds)]
        else:
            fields = [
                seeded_input(kind, lattice, 8 * seed + number, links if kind == LINKS else ROUGH, holder)
                for number, kind in enumerate(kinds)
            ]
        if self.plant:
            self.plant(fields := [field.copy() for field in fields], seed)
        return tuple(fields)


CATALOGUE: dict[str, Entry] = {}


def entry(family: str, **declarations: Any) -> Callable[[_F], _F]:
    """List a function in the catalogue. Its annotations give its inputs and parameters, its docstring its formula.

    `declarations` are the other fields of `Entry`.
    """

    def register(function: _F) -> _F:
        signature = inspect.signature(function).parameters
        CATALOGUE[function.__name__] = Entry(
            name=function.__name__,
            family=family,
            function=function,
            formula=formula_of(function),
            inputs={n: _declared_kind(function, p) for n, p in signature.items() if p.kind == p.POSITIONAL_OR_KEYWORD},
            parameters=parameters_of(function),
            makes_fields=any(p.kind == p.VAR_KEYWORD for p in signature.values()),
            **declarations,
        )
        return function

    return register


def _declared_kind(function: Callable[..., Any], parameter: inspect.Parameter) -> ArrayKind:
    try:
        kind: ArrayKind = metadata_of(parameter, ArrayKind)
    except StopIteration:
        raise TypeError(f"the catalogue's entry {function.__name__} gives no kind to {parameter.name}") from None
    return kind


def formula_of(function: Callable[..., Any]) -> str:
    """Return a docstring as one line."""
    return " ".join((function.__doc__ or "").split())


def find_entry(name: str) -> Entry:
    """Look a kernel up, and suggest the likeliest if there is none of that name."""
    return CATALOGUE[find_kernel_name(name, CATALOGUE)]
