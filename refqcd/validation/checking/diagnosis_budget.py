"""The searches that one run may make, and what they have found. One fault often fails many variants."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...catalogue.entry import Call
from ...catalogue.even_odd_forms import FORMS, FULL
from ...catalogue.roles import Role
from ...catalogue.variants import is_same
from ..comparison.results import Cause, Result
from ..comparison.user_output import UserOutput
from ..diagnosis.findings import Lead
from .verdict import diagnosed

_MERELY_LOCATING = ("halo", "non-finite")
_LARGEST_GROWTH = 1e3
"""An error that is so much larger than a simpler variant's has another reason too."""


class Known(NamedTuple):
    """A failure with causes of its own."""

    result: Result
    call: Call
    """Its kernel and its parameters, without the inputs."""
    changed: Collection[str]
    """The parameters in which it differs from the plain kernel."""
    leads: frozenset[Lead]


@dataclass
class DiagnosisBudget:
    """Explains the failures of one kernel. Known explanations are tried first, and composed forms are not searched."""

    searches_left: int = 4
    confirming_left: float = 4.0
    """The work for trying known explanations, in units of one search."""
    is_one_function: bool = True
    """Variants of one function run the same code, so a simpler one's fault is theirs. Cases in a folder may not."""
    known: list[Known] = field(default_factory=list)
    origins: dict[str, Known] = field(default_factory=dict)
    """For each failure so far, by its case, the one that has its causes."""

    def explained(
        self,
        failure: Result,
        output: UserOutput,
        changed: Collection[str] = (),
        *,
        stage: Known | None = None,
        check_stages: Callable[[], object] | None = None,
    ) -> Result:
        """Give a failure its causes. `stage` is its failing stage, and `check_stages` may make one known."""
        call = output.reference.call
        for one in self.known:
            if (one.result.case, one.result.precision) == (failure.case, failure.precision):
                return one.result  # It was checked before, as a stage.
        origin = stage or self._simpler(failure, call)
        if origin is None and check_stages and self.searches_left:
            check_stages()
            origin = self._simpler(failure, call)
        may_search = self.searches_left and not stage and not (origin and self.is_one_function)
        candidates = [origin] if origin and not may_search and origin.leads else self.known
        leads = frozenset().union(*(one.leads for one in candidates if self.confirming_left > 0))
        result = failure
        if leads or not may_search:
            result, diagnosis = diagnosed(failure, output, leads)
            self.confirming_left -= diagnosis.effort
            first = result.causes[0].id if result.causes else None
            if first and first not in _MERELY_LOCATING:
                source = next((one for one in candidates if one.leads & diagnosis.leads), None)
                return self._noted(result, call, changed, diagnosis.leads, source, is_stage=source is origin)
            if origin and not may_search and first == origin.result.causes[0].id:
                return self._noted(result, call, changed, frozenset(), origin, is_stage=True)
        # A known explanation that was tried here and failed is taken over only by what is composed of its kernel.
        is_refuted = origin and origin.leads and leads and not stage and not _is_stage(origin.call, call)
        if origin and not may_search and not is_refuted:
            self.origins[failure.case] = origin
            return _taken_over(result, origin, is_stage=bool(stage) or _is_stage(origin.call, call))
        if not self.searches_left:
            text = "Too many variants failed to search all; check this one alone."
            return replace(result, causes=result.causes or (Cause("unexplained", text, None),))
        self.searches_left -= 1
        result, diagnosis = diagnosed(failure, output)
        return self._noted(result, call, changed, diagnosis.leads, None, is_stage=False)

    def forget(self, result: Result) -> None:
        """Let no other failure take over this one's causes."""
        self.known = [one for one in self.known if one.result.case != result.case]

    def _noted(
        self,
        result: Result,
        call: Call,
        changed: Collection[str],
        leads: frozenset[Lead],
        source: Known | None,
        *,
        is_stage: bool,
    ) -> Result:
        if source:
            stage = source.result.case if is_stage and _is_stage(source.call, call) else ""
            result = replace(result, reason=source.result.reason_text, failing_stage=stage)
        self.origins[result.case] = Known(result, replace(call, inputs=()), changed, leads)
        self.known.append(self.origins[result.case])
        return result

    def _simpler(self, failure: Result, call: Call) -> Known | None:
        """Return a known failure whose fault this call runs into too, and a stage of it if there is one."""
        simpler = [
            one
            for one in self.known
            if one.result.precision in (failure.precision, "double")
            and (failure.error or 0) <= _LARGEST_GROWTH * (one.result.error or 0)
            and _is_contained(one, call)
        ]
        return max(simpler, key=lambda one: _is_stage(one.call, call), default=None)


def _blocks(call: Call) -> set[str]:
    form = call.value(Role.FORM, FULL)
    return {block for term in FORMS[form].terms for block in term} or {form}


def _is_stage(simple: Call, call: Call) -> bool:
    """Say whether a call applies a simpler one of its kernel more than once, or between others."""
    is_block = bool(FORMS[call.value(Role.FORM, FULL)].schur) and not FORMS[simple.value(Role.FORM, FULL)].schur
    return is_block or simple.entry.steps(simple.params) < call.entry.steps(call.params)


def _is_contained(known: Known, call: Call) -> bool:
    simple, entry = known.call, call.entry
    free = [Role.FORM, Role.STEPS, *[Role.DAGGER] * bool(call.value(Role.NORMAL))]
    free += [Role.PARITY] * (simple.value(Role.FORM) != call.value(Role.FORM) or _is_stage(simple, call))
    same = {*known.changed, entry.name_of(Role.BLOCK)} & call.params.keys() - set(map(entry.name_of, free))
    is_shorter = simple.value(Role.STEPS, 1) <= call.value(Role.STEPS, 1)
    is_inside = is_shorter and _blocks(simple) <= _blocks(call) | ({"diagonal"} if len(_blocks(call)) > 1 else set())
    return is_inside and all(is_same(simple.params[name], call.params[name]) for name in same if name)


def _taken_over(result: Result, origin: Known, *, is_stage: bool) -> Result:
    source = f"{'its stage ' * is_stage}{origin.result.case}"
    causes = tuple(
        Cause(cause.id, f"No known cause fits {source}, so this output was not searched.", None)
        if cause.id == "unexplained"
        else Cause(cause.id, f"{cause.text} This is taken over from {source}, and not confirmed on this output.", None)
        for cause in origin.result.causes
    )
    stage = origin.result.case if is_stage else ""
    return replace(result, causes=causes, reason=origin.result.reason_text, failing_stage=stage)
