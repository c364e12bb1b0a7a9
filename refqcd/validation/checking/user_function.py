"""Checking a Python function over the variants of a kernel."""

import inspect
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from refqcd_backends import Array, Backend, ParameterError, get_backend

from ...catalogue import find_entry
from ...catalogue.convention_kernel import resolve_kernel
from ...catalogue.entry import Params
from ...catalogue.inputs import ROUGH, Lattice
from ...catalogue.roles import Role
from ...catalogue.variants import Variant, is_same, named_variant
from ...conventions.named import Convention, get_convention
from ...conventions.registry import CATALOGUE_PREFIX
from ...lattice.fields import field_shape
from ...parameters import find_name
from ..comparison.precisions import PRECISIONS
from ..comparison.reference import Reference, quickest_host_backend
from ..comparison.results import Result, Status
from ..comparison.tolerances import check_tolerance
from ..comparison.user_output import UserOutput
from ..folders.gold import kernels_without_gold
from ..folders.user_configuration import UserConfiguration, inputs_with
from ..reports.report import Report
from .coverage import untried_values
from .diagnosis_budget import DiagnosisBudget
from .function_arrays import arguments_for, outputs_from
from .function_variants import Selection, VariantPlan, plan_variants
from .repeatability import verdict_on_two_calls
from .verdict import CannotJudgeError, right_outputs

_LIBRARIES = ("numpy", "cupy", "jax", "torch", "strict")


class Outcome(NamedTuple):
    """A result, with the parameters that the function was called with, if it was."""

    result: Result
    params: Params | None = None


@dataclass(frozen=True, eq=False)
class FunctionCheck:
    """One variant of a kernel in one precision, ready for a function."""

    plan: VariantPlan
    variant: Variant
    precision: str
    convention: Convention
    library: Backend
    seed: int
    configuration: UserConfiguration | None
    tolerance: float | None
    budget: DiagnosisBudget
    """All checks of one plan share it."""

    @property
    def label(self) -> str:
        """Name it for a test runner, whose own brackets and spaces have a meaning."""
        kernel = self.plan.entry.name
        changes = self.variant.name.removeprefix(kernel).replace("[", "").replace("]", "").replace(" ", ",")
        return "-".join(filter(None, (kernel, changes, self.precision)))

    def relabelled(self, text: str) -> "FunctionCheck | None":
        """Return the check whose `label` stands in a text, even if its variant is not among the default ones."""
        kernel = self.plan.entry.name
        match = re.search(rf"{re.escape(kernel)}-(.+?)-({'|'.join(PRECISIONS)})\b", text)
        if match is None:
            return None
        changes = re.sub(r"\(.*?\)", lambda values: values[0].replace(",", " "), match[1])
        variant = self.plan.variant_called(f"{kernel}[{changes}]")
        return None if variant is None else replace(self, variant=variant, precision=match[2])

    def run(self, function: Callable[..., Any]) -> list[Outcome]:
        """Call the function and judge what it returns.

        A variant that it cannot take is skipped. What it can take of that variant is then checked as a variant of
        its own, unless another check does so already.
        """
        signature, plan = _signature(function), self.plan
        takes_all = any(parameter.kind == parameter.VAR_KEYWORD for parameter in signature.parameters.values())
        keywords = [name for name in plan.parameters if takes_all or name in signature.parameters]
        fixed = self._fixed_by(signature, keywords)
        params = {**self.variant.params, **fixed}
        lacking = [
            name for name in fixed if self._is_varied(name) and not is_same(fixed[name], self.variant.params[name])
        ]
        if not lacking:
            return [self._checked(function, self.variant, params, keywords)]
        flag = plan.entry.name_of(Role.ADDEND)
        words = " or ".join(repr(name) for name in lacking if name != flag)
        reasons = [f"has no keyword {words}"] if words else []
        reasons += [f"does not take the field {plan.entry.addend}"] * (flag in lacking)
        reason = f"the function {', and '.join(reasons)}"
        if plan.asked.intersection(lacking):
            return [self._without_verdict(self.variant, "error", f"this variant was asked for, but {reason}")]
        outcomes = [self._without_verdict(self.variant, "skip", reason)]
        if (rest := self._rest_to_check(fixed)) is not None:
            outcomes.append(self._checked(function, rest, {**rest.params, **fixed}, keywords))
        return outcomes

    def _is_varied(self, name: str) -> bool:
        return name in self.plan.asked or not is_same(self.variant.params[name], self.plan.plain[name])

    def _fixed_by(self, signature: inspect.Signature, keywords: Sequence[str]) -> Params:
        """Return the parameters that the function cannot be given, with the values that it must then have."""
        plan, flag = self.plan, self.plan.entry.name_of(Role.ADDEND)
        fixed = {}
        for name, parameter in plan.parameters.items():
            if name in keywords or name in plan.stated or name == flag:  # One more field shows that the flag is set.
                continue
            if parameter.required:
                raise ParameterError(
                    f"the function must take the keyword {name}, or `params` must state the value that it uses"
                )
            fixed[name] = parameter.default
        if flag and _binding_error(signature, list(plan.entry.inputs), keywords):
            fixed[flag] = False
        fields = list(plan.entry.inputs_for({**self.variant.params, **fixed}))
        if error := _binding_error(signature, fields, keywords):
            raise ParameterError(
                f"{plan.entry.name} passes the fields {', '.join(fields) or 'none'} by position, and any of "
                f"{', '.join(plan.parameters) or 'no parameters'} by keyword, which the function cannot take: {error}"
            )
        if flag and flag in fixed and plan.stated.get(flag):
            raise ParameterError(f"`params` sets {flag}, but the function does not take the field {plan.entry.addend}")
        return fixed

    def _rest_to_check(self, fixed: Params) -> Variant | None:
        """Return this variant without the changes in `fixed`, if it is the first to come down to that."""
        plan, parity = self.plan, self.plan.entry.name_of(Role.PARITY)

        def rest_of(variant: Variant) -> Variant:
            params = {**variant.params, **{name: plan.plain[name] for name in fixed}}
            if parity and parity not in {*plan.asked, *plan.stated} and plan.entry.why_invalid(params, plan.lattice):
                params[parity] = plan.plain[parity]
            return named_variant(plan.entry, params, plan.plain, variant.links)

        rest = rest_of(self.variant)
        params = {**rest.params, **fixed}
        if plan.entry.why_invalid(params, plan.lattice) or not plan.allows(params):
            return None
        first = next((variant for variant in plan.variants if rest_of(variant).name == rest.name), self.variant)
        return rest if first is self.variant and all(one.name != rest.name for one in plan.variants) else None

    def _checked(
        self, function: Callable[..., Any], variant: Variant, params: Params, keywords: Sequence[str]
    ) -> Outcome:
        entry, layout = self.plan.entry, self.convention.layout
        seeded = inputs_with(self.configuration, entry, params, self.plan.lattice, self.seed, variant.links)
        # The reference starts from the same rounded numbers as the function.
        fields = [field.astype(np.complex128 if self.precision == "double" else np.complex64) for field in seeded]
        shapes, word = [field.shape for field in fields], CATALOGUE_PREFIX + entry.name

        def reference_for(values: Params) -> Reference:
            kernel = resolve_kernel(self.convention, word, values, shapes)
            return Reference(kernel.call(fields, quickest_host_backend(entry)))

        kernel, reference = resolve_kernel(self.convention, word, params, shapes), reference_for(params)

        def call() -> UserOutput:
            arguments = [self.library.place(array) for array in arguments_for(fields, layout, kernel)]
            try:
                returned = function(*arguments, **{name: params[name] for name in keywords})
            except Exception as error:
                error.add_note(f"refqcd was checking {variant.name} in {self.precision} precision")
                raise
            got = outputs_from(returned, right_outputs(reference), layout, kernel)
            settings = (reference, reference_for, self.precision, self.tolerance)
            return UserOutput(variant.name, entry.family, got, params, *settings)

        try:
            result = self._verdict(call(), call())
        except NotImplementedError as error:
            return self._without_verdict(variant, "skip", str(error) or "the function raised NotImplementedError")
        except CannotJudgeError as error:
            return self._without_verdict(variant, "error", str(error))
        # Smooth and free links are blind to much by design, and come beside rough ones.
        beside_rough = variant.links != ROUGH and self.plan.variants[0].links == ROUGH
        return Outcome(replace(result, warnings=()) if beside_rough else result, params)

    def _verdict(self, first: UserOutput, second: UserOutput) -> Result:
        started = time.monotonic()
        result = verdict_on_two_calls(first, second, diagnosis_seconds=self.budget.next_seconds)
        if result.status == "fail":
            self.budget.spend(time.monotonic() - started)
        if result or result.causes:
            return result
        hint = f"Too many variants failed to diagnose all; check this one alone with variants={result.case!r}."
        return replace(result, observations=(result.message, hint))

    def _without_verdict(self, variant: Variant, status: Status, reason: str) -> Outcome:
        entry = self.plan.entry
        setting = (entry.family, entry.name, "numpy", self.precision, "refqcd")
        return Outcome(Result(variant.name, *setting, status, message=reason))

    def refusals(self) -> Iterator[Result]:
        """Report the combinations that were asked for and do not exist."""
        return (self._without_verdict(variant, "skip", reason).result for variant, reason in self.plan.refused)


def _signature(function: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:  # Compiled functions may have none.
        return inspect.signature(lambda *fields, **params: None)
    except TypeError:
        raise ParameterError(f"give the function to check, not {type(function).__name__}") from None


def _binding_error(signature: inspect.Signature, fields: Sequence[str], keywords: Sequence[str]) -> str:
    try:
        signature.bind(*fields, **dict.fromkeys(keywords))
    except TypeError as error:
        return str(error)
    return ""


def plan_function_checks(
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
) -> list[FunctionCheck]:
    """List what `check_kernel` tries, without computing anything."""
    entry = find_entry(kernel)
    convention = get_convention(convention) if half is None else get_convention(convention, half=half)
    if convention.layout.rank_count > 1:
        raise ParameterError("a function gets whole fields; check the parts of several ranks with `refqcd check`")
    check_tolerance(tolerance)
    backend = get_backend(find_name("library", library, _LIBRARIES))
    precisions = [precisions] if isinstance(precisions, str) else precisions
    precisions = list(dict.fromkeys(find_name("precision", precision, PRECISIONS) for precision in precisions))
    configuration = None if gauge is None else UserConfiguration.of(gauge)
    if configuration and (extents is not None or not entry.takes_links):
        raise ParameterError("`gauge` needs a kernel that takes links, and it brings its own `extents`")
    lattice = Lattice(Lattice().extents if extents is None else tuple(extents), ls)
    field_shape(lattice.extents, (ls,), ())
    plan = plan_variants(entry, convention.formulas, lattice, variants, params or {}, seeded_links=gauge is None)
    if not plan.variants or not precisions:
        reasons = "".join(dict.fromkeys(f"; {reason}" for _, reason in plan.refused if reason))
        raise ParameterError(
            f"no variant of {entry.name} is selected by variants={variants!r} and {precisions=}{reasons}"
        )
    settings = (convention, backend, seed, configuration, tolerance, DiagnosisBudget())
    return [FunctionCheck(plan, variant, precision, *settings) for variant in plan.variants for precision in precisions]


def check_kernel(function: Callable[..., Any], kernel: str, **options: Any) -> Report:
    """Check a function on the variants of a kernel of the catalogue, and explain each difference.

    It is called twice for each, as `function(*fields, **parameters)`, with fields of its own and with those
    parameters that its signature names. It returns the output, or a dictionary of outputs. The options are:

    - `convention`: a name, or the result of `get_convention`. `half` says whether single-parity fields hold their
      own sites only.
    - `library`: that of the arrays, "numpy", "cupy", "jax" or "torch".
    - `precisions`: by default "double" and "single".
    - `variants`: the values to combine, as in `{"parity": [0, 1], "xpay": False}`; or a predicate on the parameters;
      or a name.
    - `params`: values that hold in all variants.
    - `extents` (x, y, z, t), `ls` and `seed` of the inputs; `gauge`, a file or an array to use as the links.
    - `tolerance`: replaces the one that follows from the precision and the kernel.
    """
    checks = plan_function_checks(kernel, **options)
    outcomes = [outcome for check in checks for outcome in check.run(function)]
    plan, tried = checks[0].plan, [params for _, params in outcomes if params is not None]
    return Report(
        (*(result for result, _ in outcomes), *checks[0].refusals()),
        unchecked=tuple(untried_values(plan.entry, plan.values, tried)),
        kernels_without_gold=kernels_without_gold([plan.entry.name]),
    )
