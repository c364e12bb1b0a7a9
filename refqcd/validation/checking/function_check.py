"""One variant for a Python function: finding what it can take of it, and judging what it returns."""

import functools
import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from refqcd_backends import Backend, ParameterError

from ...catalogue.entry import Params
from ...catalogue.groups import GROUP_KEYWORDS
from ...catalogue.inputs import ROUGH
from ...catalogue.roles import LATER_THAN_RELEASE, Role
from ...catalogue.variants import Variant, is_same, named_variant
from ...conventions.named import Convention
from ..comparison.precisions import PRECISIONS
from ..comparison.results import Result, Status
from ..folders.user_configuration import UserConfiguration, inputs_with
from .diagnosis_budget import DiagnosisBudget
from .function_call import FunctionCall
from .function_stages import stage_changes
from .function_variants import VariantPlan
from .output_buffers import OUT
from .repeatability import verdict_on_two_calls
from .verdict import CannotJudgeError, reference_name

_SECOND_SEED = 100_003
"""Sets the inputs of the second call apart. It is odd, since some planted elements alternate with the seed."""


class Outcome(NamedTuple):
    """A result, with the parameters that the function was called with, if it was."""

    result: Result
    params: Params | None = None
    links: str = ROUGH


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
    right_hand_sides: int
    budget: DiagnosisBudget
    """All checks of one plan share it."""

    @property
    def label(self) -> str:
        """Name it for a test runner, whose own brackets and spaces have a meaning."""
        kernel = self.plan.entry.name
        changes = self.variant.name.removeprefix(kernel).replace("[", "").replace("]", "").replace(" ", ",")
        return "-".join(filter(None, (kernel, changes, self.precision)))

    def with_label_in(self, text: str) -> "FunctionCheck | None":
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
        keywords = [
            name for name in plan.parameters if name in signature.parameters or (takes_all and self._suits_any(name))
        ]
        keywords += [OUT] * (OUT in signature.parameters and OUT not in {*plan.parameters, *plan.entry.inputs})
        keywords += sorted((GROUP_KEYWORDS & signature.parameters) - plan.parameters.keys())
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
        if (reduced := self._reduced_variant(fixed)) is not None:
            outcomes.append(self._checked(function, reduced, {**reduced.params, **fixed}, keywords))
        return outcomes

    def _suits_any(self, name: str) -> bool:
        """Say whether a function that takes any keyword is given this one."""
        entry = self.plan.entry
        if name not in entry.settings or entry.settings[name].role not in LATER_THAN_RELEASE:
            return True
        return not self.variant.params[name] == self.plan.parameters[name].default == entry.parameters[name].default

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
        if flag and _binding_error(
            signature, list(plan.entry.inputs_for({**self.variant.params, flag: True})), keywords
        ):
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

    def _reduced_variant(self, fixed: Params) -> Variant | None:
        """Return this variant without the options that the function lacks, unless another check covers that."""
        plan, parity = self.plan, self.plan.entry.name_of(Role.PARITY)

        def reduce(variant: Variant) -> Variant:
            params = {**variant.params, **{name: plan.plain[name] for name in fixed}}
            if parity and parity not in {*plan.asked, *plan.stated} and plan.entry.why_invalid(params, plan.lattice):
                params[parity] = plan.plain[parity]
            return named_variant(plan.entry, params, plan.plain, variant.links, plan.values)

        reduced = reduce(self.variant)
        params = {**reduced.params, **fixed}
        if plan.entry.why_invalid(params, plan.lattice) or not plan.allows(params):
            return None
        first = next((variant for variant in plan.variants if reduce(variant).name == reduced.name), self.variant)
        return reduced if first is self.variant and all(one.name != reduced.name for one in plan.variants) else None

    def _checked(
        self, function: Callable[..., Any], variant: Variant, params: Params, keywords: Sequence[str]
    ) -> Outcome:
        entry, count = self.plan.entry, self.right_hand_sides

        plan = self.plan
        defaulted = [
            name
            for name, parameter in plan.parameters.items()
            if name not in {*keywords, *plan.stated}
            and not parameter.required
            and is_same(params[name], parameter.default)
        ]

        def call(seed: int) -> FunctionCall:
            seeded = inputs_with(self.configuration, entry, params, plan.lattice, seed, variant.links, count)
            settings = (self.convention, self.library, self.precision, self.tolerance, count, defaulted)
            return FunctionCall(function, keywords, variant.name, entry, params, seeded, *settings)

        changed = [name for name in plan.plain if not is_same(variant.params[name], plan.plain[name])]
        stages = functools.partial(self._check_stages, function, variant, params, keywords)
        explain = functools.partial(self.budget.explained, changed=changed, check_stages=stages)
        try:
            result = verdict_on_two_calls(call(self.seed), call(self.seed + _SECOND_SEED), explain)
        except NotImplementedError as error:
            return self._without_verdict(variant, "skip", str(error) or "the function raised NotImplementedError")
        except CannotJudgeError as error:
            return self._without_verdict(variant, "error", str(error))
        # Smooth and free links are blind to much by design, which the variants on rough links make up for.
        warnings_are_needless = variant.links != ROUGH and self.plan.variants[0].links == ROUGH
        return Outcome(replace(result, warnings=()) if warnings_are_needless else result, params, variant.links)

    def _check_stages(
        self, function: Callable[..., Any], variant: Variant, params: Params, keywords: Sequence[str]
    ) -> None:
        """Check the stages that the function gives, until one fails, which the budget then knows."""
        plan = self.plan
        for changes in stage_changes(plan.entry, params):
            own = {**params, **changes}
            differing = [name for name in changes if not is_same(own[name], params[name])]
            is_given = all(name in keywords and name not in plan.stated for name in differing)
            if not is_given or not plan.allows(own) or plan.entry.why_invalid(own, plan.lattice):
                continue
            stage = named_variant(plan.entry, {**variant.params, **changes}, plan.plain, variant.links, plan.values)
            try:
                result = self._checked(function, stage, own, keywords).result
            except Exception:  # Nobody asked for this variant, so the function may refuse it in any way.
                continue
            if result.status == "fail":
                is_planned = any(all(is_same(one.params[n], own[n]) for n in differing) for one in plan.variants)
                if not is_planned and result.causes[0].id in ("unexplained", "schur-form"):
                    self.budget.forget(result)  # The function may not have been meant to give it.
                return

    def _without_verdict(self, variant: Variant, status: Status, reason: str) -> Outcome:
        entry = self.plan.entry
        setting = (entry.family, entry.name, "numpy", self.precision, reference_name(entry))
        return Outcome(Result(variant.name, *setting, status, message=reason))

    def shortfalls(self, outcomes: Sequence[Outcome]) -> list[Result]:
        """Report it if skips leave out the kernel itself, or something that was asked for."""
        compared = [(outcome.params, outcome.links) for outcome in outcomes if outcome.params is not None]
        is_told = not compared or any(outcome.result.status == "error" for outcome in outcomes)
        unmet = [] if is_told else self.plan.unmet_demands(compared)
        return [self._without_verdict(self.variant, "error", text).result for text in unmet]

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
