"""The format number of an exported folder."""

from collections.abc import Sequence
from dataclasses import replace

from refqcd_backends import FieldError, ParameterError

from ...conventions.format_1 import uncorrected
from ...conventions.layout import Layout
from ..folders.manifest import FORMAT
from .instructions import Exported


def format_of(cases: Sequence[Exported], layout: Layout) -> int:
    """Return 1, unless a correction of the convention changes what some case asks for, or how it is stored."""
    try:
        return 1 if all(_is_as_in_format_1(case, layout) for case in cases) else FORMAT
    except (FieldError, ParameterError):  # Without the corrections, the other parts cannot even hold the case.
        return FORMAT


def _is_as_in_format_1(case: Exported, layout: Layout) -> bool:
    then = uncorrected(replace(case.requested.convention, layout=layout))
    return (
        (layout.rank_count == 1 or layout.rank_order == then.layout.rank_order)
        and all(replace(one, layout=then.layout).members == one.members for one in (*case.inputs, *case.outputs))
        and case.kernel.computes_same_as(replace(case.requested, convention=then).resolve())
    )
