"""A large case on one of its windows, as an ordinary case that can be diagnosed."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from refqcd_backends import Backend

from ...catalogue.convention_kernel import ConventionKernel
from ...conventions.named import Convention
from ...conventions.translation import Outputs
from ..comparison.reference import Reference
from ..comparison.user_output import Statement, UserOutput
from ..folders.cases import Case
from ..sampling.windowed_kernel import WindowedKernel
from ..sampling.windows import Window


def output_on_window(
    case: Case,
    kernel: WindowedKernel,
    backend: Backend,
    precision: str,
    override_that_passes: Callable[[str, Any, bool], str],
    window: Window,
    got: Outputs,
) -> UserOutput:
    """State the case on a window, of which the user gave `got`. See `Statement` for `override_that_passes`."""
    fields, own = kernel.inputs(window), kernel.on(window)

    def reference_for(params: Mapping[str, Any]) -> Reference:
        changed = replace(kernel.on(window, params), frame=own.frame)
        return Reference(changed.call(fields, backend), changed.translation)

    def kernel_with(parts: Mapping[str, Any]) -> ConventionKernel:
        restated = replace(kernel.convention, formulas=case.formulas.overridden(parts))
        return replace(kernel, convention=restated).on(window)

    convention = Convention(case.convention, case.formulas)  # A window has refqcd's axes in any layout.
    statement = Statement(convention, convention.layout, own, kernel_with, override_that_passes)
    reference = reference_for(case.params)
    output = UserOutput(case.name, case.family, got, case.params, reference, reference_for, precision, case.tolerance)
    return replace(output, statement=statement)
