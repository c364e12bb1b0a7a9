"""Explaining the failures of a case folder: stages before their operator, and overrides as the commands take them."""

import json
import math
import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...catalogue.convention_kernel import ConventionKernel
from ...conventions.encodings.fixed_point import FIXED16
from ...conventions.named import Convention, split_parts
from ..comparison.results import Result
from ..comparison.user_output import Statement, UserOutput
from ..folders.cases import Case
from .diagnosis_budget import DiagnosisBudget
from .verdict import bare_verdict

_SEARCHES_OF_A_KERNEL = 8


def override_flags(override: Mapping[str, Any]) -> list[str]:
    """Write parts of a convention as the words of a command."""
    texts = {name: own if isinstance(own, str) else json.dumps(own, default=str) for name, own in override.items()}
    return [word for name, text in texts.items() for word in ("--override", f"{name}={text}")]


class FolderDiagnosis:
    """Remembers the failures of each kernel. `override` is what the user has changed already."""

    def __init__(self, cases: Sequence[Case], override: Mapping[str, Any]) -> None:
        self._cases, self._override = cases, override
        self._budgets: dict[str, DiagnosisBudget] = defaultdict(
            lambda: DiagnosisBudget(_SEARCHES_OF_A_KERNEL, math.inf, is_one_function=False)
        )

    def explained(
        self,
        failure: Result,
        output: UserOutput,
        case: Case,
        kernel: ConventionKernel,
        read: Callable[[Case], UserOutput],
    ) -> Result:
        """Give a failure its causes. `read` gives the output of the case as it is stated otherwise."""

        def override_that_passes(part: str, value: Any, of_inputs: bool) -> str:
            if of_inputs and not split_parts({part: value})[0]:
                return f"the inputs of `refqcd export {shlex.join(override_flags({part: value}))}`"
            passes = bare_verdict(read(_restated(case, {part: value})))
            return shlex.join(override_flags({**self._override, part: value})) if passes else ""

        layout = case.storage.outputs
        if not any(".rank" in path.name for path in case.output_files()):  # The ranks' parts have been gathered.
            layout = replace(layout, ranks=(1, 1, 1, 1))
        # Fixed point keeps its norms apart, so a guess at another order moves floating-point numbers instead.
        layout, inputs = (
            own.with_type("float32") if own.type == FIXED16 else own for own in (layout, case.storage.inputs)
        )
        convention = Convention(case.convention, case.formulas, layout)
        statement = Statement(
            convention, inputs, kernel, lambda parts: _restated(case, parts).resolve(), override_that_passes
        )
        failed = {name: origin for budget in self._budgets.values() for name, origin in budget.origins.items()}
        stages = sorted((one for one in self._cases if one.stage_of == case.name), key=lambda one: one.stage)
        stage = next((failed[one.name] for one in stages if one.name in failed), None)
        return self._budgets[kernel.entry.name].explained(failure, replace(output, statement=statement), stage=stage)


def _restated(case: Case, parts: Mapping[str, Any]) -> Case:
    formulas, layout = split_parts(parts)
    return replace(case, formulas=case.formulas.overridden(formulas), storage=case.storage.with_outputs(layout))
