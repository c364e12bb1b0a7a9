"""Checking a Python callable over the variants of a kernel."""

import inspect
import os
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import Array, Backend, ParameterError, get_backend

from ...catalogue import Entry, find_entry
from ...catalogue.convention_kernel import bind, restate, stated_parameters
from ...catalogue.entry import Params
from ...catalogue.inputs import LINKS, Lattice
from ...conventions.arrangement import HostArray
from ...conventions.named import Convention, get_convention
from ...conventions.registry import CATALOGUE_PREFIX
from ...lattice.fields import field_shape
from ...parameters import Parameter, PerSlice, find_name, read_parameters
from ..comparison.results import Report, Result
from ..comparison.tolerances import PRECISIONS
from ..comparison.user_output import Reference, Subject
from ..selftest.plan import variant_name
from .function_arrays import handed_over, taken_back
from .user_configuration import Gauge, inputs_with
from .verdict import check_tolerance, judge

Selection: TypeAlias = Mapping[str, Any] | Callable[[Params], bool] | str | None
_LIBRARIES = ("numpy", "cupy", "jax", "torch", "strict")
_PER_SLICE = typing.get_args(PerSlice)[1]


@dataclass(frozen=True, eq=False)
class Trial:
    """One variant of a kernel in one precision. Parameters are as the convention states them."""

    entry: Entry
    convention: Convention
    params: Params
    changes: Params
    """The parameters in which this variant differs from the plain kernel."""
    stated: Params
    """The parameters that the user has fixed. A function need not take them."""
    precision: str
    library: Backend
    lattice: Lattice
    seed: int
    gauge: Gauge | None
    tolerance: float | None

    @property
    def name(self) -> str:
        return variant_name(self.entry, self.changes)

    @property
    def label(self) -> str:
        """Name it for a test runner, whose own brackets and spaces have a meaning."""
        changes = self.name.removeprefix(self.entry.name).strip("[]").replace(" ", ",")
        return "-".join(filter(None, (self.entry.name, changes, self.precision)))

    def run(self, function: Callable[..., Any]) -> Result:
        """Call the function and judge what it returns. A variant that it cannot take is skipped."""
        parameters = stated_parameters(self.entry, self.convention.formulas)
        signature = _signature(function)
        taken = _taken(signature, parameters)
        flags = {kind.only_if for kind in self.entry.inputs.values()}  # One more field shows that they are set.
        params = dict(self.params)
        for name in parameters.keys() - {*taken, *self.stated, *flags}:
            if parameters[name].required:
                raise ParameterError(
                    f"the function must take the keyword {name}, or `params` must state the value that it uses"
                )
            params[name] = parameters[name].default
        if lacking := [name for name in self.changes if not _same(params[name], self.params[name])]:
            return self._skipped(f"the function has no keyword {' or '.join(map(repr, lacking))}")
        kinds = self.entry.inputs_for(params)
        try:
            signature.bind(*kinds, **dict.fromkeys(taken))
        except TypeError as error:
            if extra := [name for name, kind in kinds.items() if kind.only_if]:
                return self._skipped(f"the function does not take the field {', '.join(extra)}")
            raise ParameterError(
                f"{self.entry.name} passes the fields {', '.join(kinds) or 'none'} by position, and any of "
                f"{', '.join(parameters) or 'no parameters'} by keyword, which the function cannot take: {error}"
            ) from None
        return self._judged(function, params, taken)

    def _judged(self, function: Callable[..., Any], params: Params, taken: Sequence[str]) -> Result:
        fields, layout = self._fields(params), self.convention.layout
        shapes, kernel = [field.shape for field in fields], CATALOGUE_PREFIX + self.entry.name
        binding = bind(self.convention, kernel, params, shapes)
        call = binding.call(binding.native_inputs(fields), get_backend("numpy"))

        def reference(changed: Params) -> Reference:
            if changed is params:
                return call, dict
            other = bind(self.convention, kernel, changed, shapes)
            return other.call(other.native_inputs(fields), call.backend), dict

        want = call.run()
        arguments = [self.library.place(array) for array in handed_over(fields, layout, binding)]
        try:
            returned = function(*arguments, **{name: params[name] for name in taken})
        except NotImplementedError as error:
            return self._skipped(str(error) or "the function raised NotImplementedError")
        except Exception as error:
            error.add_note(f"refqcd was checking {self.name} in {self.precision} precision")
            raise
        got = taken_back(returned, want, layout, binding)
        return judge(Subject(self.name, self.entry.family, got, params, reference, self.precision, self.tolerance))

    def _fields(self, params: Params) -> list[HostArray]:
        """The reference starts from the same rounded numbers as the function."""
        dtype = np.complex128 if self.precision == "double" else np.complex64
        return [field.astype(dtype) for field in inputs_with(self.gauge, self.entry, params, self.lattice, self.seed)]

    def _skipped(self, reason: str) -> Result:
        entry = self.entry
        return Result(self.name, entry.family, entry.name, "numpy", self.precision, "refqcd", "skip", message=reason)


def _signature(function: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:  # Compiled functions may have none.
        return inspect.signature(lambda *fields, **params: None)
    except TypeError:
        raise ParameterError(f"give the function to check, not {type(function).__name__}") from None


def _taken(signature: inspect.Signature, parameters: Mapping[str, Parameter]) -> list[str]:
    takes_all = any(parameter.kind == parameter.VAR_KEYWORD for parameter in signature.parameters.values())
    return [name for name in parameters if takes_all or name in signature.parameters]


def _same(first: Any, second: Any) -> bool:
    return bool(np.array_equal(first, second))


def plan_trials(
    kernel: str,
    *,
    convention: str | Convention = "refqcd",
    half: bool | None = None,
    library: str = "numpy",
    precisions: str | Sequence[str] = ("double", "single"),
    variants: Selection = None,
    params: Params | None = None,
    extents: Sequence[int] | None = None,
    ls: int = Lattice().ls,
    gauge: str | os.PathLike[str] | Array = None,
    seed: int = 0,
    tolerance: float | None = None,
) -> list[Trial]:
    """List what `check_kernel` tries, without computing anything."""
    entry = find_entry(kernel)
    convention = get_convention(convention) if half is None else get_convention(convention, half=half)
    if convention.layout.rank_count > 1:
        raise ParameterError("a function gets whole fields; check the parts of several ranks with `refqcd check`")
    check_tolerance(tolerance)
    backend = get_backend(find_name("library", library, _LIBRARIES))
    precisions = [precisions] if isinstance(precisions, str) else precisions
    precisions = [find_name("precision", precision, PRECISIONS) for precision in precisions]
    own_gauge = None if gauge is None else Gauge.of(gauge)
    if own_gauge and (extents is not None or LINKS not in entry.inputs.values()):
        raise ParameterError("`gauge` needs a kernel that takes links, and it brings its own `extents`")
    lattice = Lattice(Lattice().extents if extents is None else tuple(extents), ls)
    field_shape(lattice.extents, (ls,), ())
    parameters = stated_parameters(entry, convention.formulas)
    stated = dict(_read(parameters, name, value) for name, value in (params or {}).items())
    plain, *listed = (_restated(entry, variant, convention, ls) for variant in ({}, *_variants_of(entry)))
    trials = {}
    for own in _with_stated(listed, stated, parameters):
        changes = {name: value for name, value in own.items() if name not in stated and not _same(value, plain[name])}
        name = variant_name(entry, changes)
        for precision in precisions if _is_selected(variants, name, own, parameters) else ():
            settings = (precision, backend, lattice, seed, own_gauge, tolerance)
            trials[name, precision] = Trial(entry, convention, own, changes, stated, *settings)
    if not trials:
        raise ParameterError(f"no variant of {entry.name} is selected by variants={variants!r} and {precisions=}")
    return list(trials.values())


def _read(parameters: Mapping[str, Parameter], word: str, value: Any) -> tuple[str, Any]:
    name = find_name("parameter", word, parameters)
    return name, read_parameters({name: parameters[name]}, {name: value})[name]


def _variants_of(entry: Entry) -> list[Params]:
    """Many hops exist for one parity only, and their boundaries need trying too."""
    whole = [
        variant for variant in entry.variants if entry.hopping and "boundary" in variant and "parity" not in variant
    ]
    return [*entry.variants, *({**variant, "parity": number % 2} for number, variant in enumerate(whole))]


def _restated(entry: Entry, variant: Params, convention: Convention, ls: int) -> Params:
    """Give all parameters of a variant, with the coefficients for each slice repeated or cut to this Ls."""
    parameters = stated_parameters(entry, convention.formulas)
    params = {name: parameter.default for name, parameter in parameters.items()}
    for name, value in restate(entry, {**entry.example, **variant}, convention.formulas).items():
        per_slice = parameters[name].kind is _PER_SLICE and np.ndim(value)
        params[name] = _read(parameters, name, tuple(np.resize(value, ls).tolist()) if per_slice else value)[1]
    return params


def _with_stated(listed: list[Params], stated: Params, parameters: Mapping[str, Parameter]) -> Iterator[Params]:
    """A choice, such as a parity, keeps the variants that have it, since it may not suit the others."""
    for name, value in stated.items():
        if parameters[name].kind.choices:
            listed = [params for params in listed if params[name] == value] or listed
    return ({**params, **stated} for params in listed)


def _is_selected(variants: Selection, name: str, params: Params, parameters: Mapping[str, Parameter]) -> bool:
    if variants is None or isinstance(variants, str):
        return variants in (None, name)
    if callable(variants):
        return bool(variants(params))
    if not isinstance(variants, Mapping):
        raise ParameterError(f"`variants` is a dictionary, a function or the name of one variant, not {variants!r}")
    for word, wanted in variants.items():
        several = parameters[find_name("parameter", word, parameters)].kind.choices and np.ndim(wanted)
        allowed = [_read(parameters, word, value) for value in (wanted if several else [wanted])]
        if not any(_same(params[key], value) for key, value in allowed):
            return False
    return True


def check_kernel(function: Callable[..., Any], kernel: str, **options: Any) -> Report:
    """Check a function on every variant of a kernel of the catalogue, and explain each difference.

    It is called as `function(*fields, **parameters)`, with those parameters that its signature names, and returns
    the output, or a dictionary of outputs. Variants that need other parameters are skipped. The options are:

    - `convention`: a name, or the result of `get_convention`. `half` says whether single-parity fields hold their
      own sites only.
    - `library`: that of the arrays, "numpy", "cupy", "jax" or "torch".
    - `precisions`: by default "double" and "single".
    - `variants`: keeps some, as in `{"parity": [0, 1], "xpay": False}`; or a predicate on the parameters; or a name.
    - `params`: values that hold in all variants.
    - `extents` (x, y, z, t), `ls` and `seed` of the inputs; `gauge`, a file or an array to use as the links.
    - `tolerance`: replaces the one that follows from the precision and the kernel.
    """
    return Report(tuple(trial.run(function) for trial in plan_trials(kernel, **options)))
