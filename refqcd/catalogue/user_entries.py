"""A user's own reference as an entry. docs/checking.md describes what it declares."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from refqcd_backends import ParameterError

from .. import parameters as kinds_of_value
from ..conventions.normalisation import Normalisation, Quantity
from ..lattice.kinds import DECLARABLE_KINDS, DENSITY, ArrayKind
from ..parameters import Kind, Parameter, find_name, kind_of, one_of, read_parameter, whole_number
from . import CATALOGUE, Entry, find_entry
from .entry import Reach, Stages, formula_of
from .options import ADDEND, BOUNDARY, DAGGER, HOP_OPTIONS, PARITY, SCALE, WILSON_MASS
from .roles import Role, Setting
from .supported_groups import Groups
from .user_references import held_to_declarations

_F = TypeVar("_F", bound=Callable[..., Any])
_T = TypeVar("_T")
_NAME = re.compile(r"\w[\w.]{0,99}", re.ASCII)
_REGISTERED: dict[Callable[..., Any], str] = {}


_ROLES = {
    "mass": (WILSON_MASS["mass"], kinds_of_value.Real),
    "twist": (Role.TWIST(0.35, -0.2), kinds_of_value.Real),
    "wall_height": (Role.WALL_HEIGHT(1.4, -0.6), kinds_of_value.Real),
    "beta": (Role.BETA(5.7, -2.3), kinds_of_value.Real),
    "rectangle_weight": (Role.RECTANGLE_WEIGHT(-0.331, 0.05), kinds_of_value.Real),
    "scale": (SCALE["scale"], kinds_of_value.Complex),
    "factor": (HOP_OPTIONS["a"], kinds_of_value.Complex),
    "boundary": (BOUNDARY["boundary"], kinds_of_value.Boundary),
    "parity": (PARITY["parity"], kinds_of_value.Parity),
    "dagger": (DAGGER["dagger"], kinds_of_value.Flag),
    "xpay": (ADDEND["xpay"], kinds_of_value.Flag),
}
"""The roles that users can give, each with the values that are tried unless they list others."""


def user_entry(
    function: Callable[..., Any],
    *,
    name: str | None = None,
    like: str | None = None,
    inputs: str | Sequence[str] | None = None,
    outputs: str | Mapping[str, str] | None = None,
    roles: Mapping[str, str] | None = None,
    values: Mapping[str, Sequence[Any]] | None = None,
    flips_parity: bool | None = None,
    wilson_hops: bool | None = None,
    normalisation: str | None = None,
    quantities: Mapping[str, str] | None = None,
    stages: int | None = None,
    reach: int | None = None,
) -> Entry:
    """Make an entry of a reference that takes NumPy arrays with native axes. `like` lends what is not stated."""
    model = None if like is None else find_entry(like)
    name = name or getattr(function, "__name__", "").strip("<>") or "reference"
    if not _NAME.fullmatch(name):
        raise ParameterError(f"{name!r} cannot name a kernel; give a `name` of letters, digits, _ and .")
    if model is None and (inputs is None or outputs is None):
        raise ParameterError(
            f'say what the reference {name} takes and gives, as in inputs=["links", "spinor"], outputs="spinor", or '
            f'name a kernel that takes and gives the same, as in like="wilson". The kinds are '
            + ", ".join(DECLARABLE_KINDS)
        )
    fields, keywords = _split_signature(function, name, inputs, model)
    outputs = {"out": outputs} if isinstance(outputs, str) else outputs
    gives = model.outputs if model and outputs is None else {key: _kind(word) for key, word in (outputs or {}).items()}
    roles, values = _by_parameter(roles or {}, keywords), _by_parameter(values or {}, keywords)
    declared = {key: _declared(own, roles.get(key), values.get(key), model) for key, own in keywords.items()}
    settings = {key: setting for key, (_, setting) in declared.items()}
    if flips_parity is None and model and Role.PARITY in (setting.role for setting in settings.values()):
        flips_parity = model.flips_parity
    lent = model.quantities if model and outputs is None else {}
    stated = {
        key: Quantity[find_name("quantity", word, Quantity.__members__)] for key, word in (quantities or {}).items()
    }
    per_step = 1 if stages is None else whole_number("stages", stages, 1)
    try:
        return Entry(
            name=name,
            family="own",
            function=held_to_declarations(function, name, list(fields.values()), gives),
            formula=formula_of(function) or f"Your own reference {name}.",
            inputs=fields,
            outputs=gives,
            parameters={key: parameter for key, (parameter, _) in declared.items()},
            settings=settings,
            defaults_to={key: own for key, own in model.defaults_to.items() if key in keywords} if model else {},
            flips_parity=flips_parity,
            normalisation=Normalisation[find_name("normalisation", normalisation or "none", Normalisation.__members__)],
            quantities={**lent, **stated},
            stages=model.stages._replace(hop=None, numerator=None, operator=None)
            if model and stages is None
            else Stages(per_step),
            reach=model.reach if model and reach is None else Reach(reach and whole_number("reach", reach)),
            execution="host",
            has_wilson_hops=bool(model and model.has_wilson_hops) if wilson_hops is None else wilson_hops,
            built_by={key: own for key, own in model.built_by.items() if key in fields} if model else {},
            groups=Groups.FUNDAMENTAL,
            is_users=True,
        )
    except TypeError as error:
        raise ParameterError(str(error).replace("the catalogue's entry", "the reference")) from None


def _by_parameter(given: Mapping[str, _T], parameters: Collection[str]) -> dict[str, _T]:
    return {find_name("parameter", word, parameters): value for word, value in given.items()}


def _kind(word: str) -> ArrayKind:
    return DECLARABLE_KINDS[find_name("kind", word, DECLARABLE_KINDS)]


def _split_signature(
    function: Callable[..., Any], name: str, inputs: str | Sequence[str] | None, model: Entry | None
) -> tuple[dict[str, ArrayKind], dict[str, inspect.Parameter]]:
    """The first arguments are the inputs, and all others are parameters."""
    arguments = [
        p for p in inspect.signature(function).parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    by_position = [p.name for p in arguments if p.kind != p.KEYWORD_ONLY]
    if model and inputs is None:
        kinds = list(model.inputs.values())
        # A reference without the addend may take its parameters by position too.
        has_addend = model.addend is None or str(model.name_of(Role.ADDEND)) in (p.name for p in arguments)
        kinds = kinds if has_addend else kinds[:-1]
    else:
        kinds = list(map(_kind, [inputs] if isinstance(inputs, str) else inputs or ()))
    if not kinds or not all(kind.is_field and kind != DENSITY for kind in kinds):
        raise ParameterError(f"the inputs of the reference {name} must be fields of fermions or of matrices")
    if len(kinds) > len(by_position):
        raise ParameterError(f"the reference {name} must take its {len(kinds)} inputs by position")
    return dict(zip(by_position, kinds, strict=False)), {p.name: p for p in arguments[len(kinds) :]}


def _declared(
    argument: inspect.Parameter, role: str | None, values: Sequence[Any] | None, model: Entry | None
) -> tuple[Parameter, Setting]:
    """A parameter without a role means nothing to any convention, and is only varied."""
    name, default = argument.name, argument.default
    if values is not None and (not isinstance(values, list | tuple | range) or not values):
        raise ParameterError(f"`values` needs a list of values for {name}, not {values!r}")
    if role is not None:
        setting, annotated = _ROLES[find_name("role", role, _ROLES)]
        kind = kind_of(annotated)
    elif model and name in model.parameters:
        setting, kind = model.settings[name], model.parameters[name].kind
    elif values or default is not argument.empty:
        own = list(values or ([default, not default] if isinstance(default, bool) else [default]))
        kind = _kind_for([*own, *([] if default is argument.empty else [default])])
        setting = (Role.COUPLING if kind.continuous else Role.OPTION)(*own)
    else:
        raise ParameterError(f"the reference's parameter {name} needs `values` to try, as in {{{name!r}: [0.3, -0.7]}}")
    parameters = {name: Parameter(kind, default)}
    read = [read_parameter(parameters, name, value)[1] for value in values or setting.values]
    return parameters[name], setting.role(*read)


def _kind_for(values: Sequence[Any]) -> Kind:
    """Numbers may be any others of their type, so that users can set them and the diagnosis can fit them."""
    types = {np.asarray(value).dtype.kind for value in values}
    ranks = {np.ndim(value) for value in values}
    if types <= set("ifc") and ranks in ({0}, {1}):
        scalar, several = {
            "i": (kinds_of_value.Integer, kinds_of_value.Integers),
            "f": (kinds_of_value.Real, kinds_of_value.Reals),
            "c": (kinds_of_value.Complex, kinds_of_value.Complexes),
        }[max(types, key="ifc".index)]
        return kind_of(several if ranks == {1} else scalar)
    if not all(value is None or isinstance(value, str | int | float) for value in values):
        raise ParameterError(f"a parameter's values are numbers, lists of numbers, words or flags, not {values!r}")
    return kind_of(kinds_of_value.Flag) if types == {"b"} else one_of(*dict.fromkeys(values))


def register_kernel(**declarations: Any) -> Callable[[_F], _F]:
    """List your own reference in the catalogue, under its name, for `export`, `evaluate`, `check` and `check_kernel`.

    The function takes NumPy arrays with native axes by position, and then its parameters. It declares:

    - `inputs` and `outputs`: their kinds, as in `["links", "spinor"]` and `"spinor"` or `{"q": "numbers"}`.
    - `roles`: what parameters mean, as in `{"m": "mass", "phases": "boundary"}`. Conventions act on these alone.
    - `values`: those to try, the plain one first, as in `{"r": [0.8, -1.3]}`. A role brings its own.
    - `quantities`: what inputs and outputs are, as in `{"out": "charge"}`, where conventions give them a factor.
    - `like`: a kernel of the catalogue, which lends its kinds, and its roles and values to parameters of the same name.
    - `wilson_hops`: whether a convention whose forward hop has 1 + γ reverses the reference's γ_μ.
    - `flips_parity`, if it has a parity; `name`, `normalisation`, `stages` and `reach`.
    """

    def register(function: _F) -> _F:
        entry = user_entry(function, **declarations)
        if any(name.lower() == entry.name.lower() and not own.is_users for name, own in CATALOGUE.items()):
            raise ParameterError(f"the catalogue has a kernel {entry.name} already; give yours another `name`")
        CATALOGUE[entry.name], _REGISTERED[function] = entry, entry.name
        return function

    return register


def entry_for(kernel: str | Callable[..., Any], declarations: Mapping[str, Any]) -> Entry:
    """Return the entry of a kernel's name, of a registered reference, or of any other with its `declarations`."""
    if not callable(kernel):
        if declarations:
            raise ParameterError(f"{min(declarations)} is for a reference of your own, and not for {kernel}")
        return find_entry(kernel)
    if not declarations and _REGISTERED.get(kernel) in CATALOGUE:
        return CATALOGUE[_REGISTERED[kernel]]
    return user_entry(kernel, **declarations)


DECLARATIONS = tuple(inspect.signature(user_entry).parameters)[1:]
