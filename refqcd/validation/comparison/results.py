"""What a validation or a check found."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

_MOST_NAMES, _MOST_SKIP_REASONS, _MOST_VARIANTS = 3, 5, 8
OWN_REFERENCE, BASELINE = "own reference", "baseline"
Status: TypeAlias = Literal["pass", "fail", "skip", "error"]
"""An error is a case that should have been judged and could not be."""


@dataclass(frozen=True)
class Cause:
    """An explanation, and the relative difference that is left once it is taken into account."""

    id: str
    text: str
    residual: float | None


@dataclass(frozen=True)
class Result:
    """The outcome of one comparison. It is true if it passed, and `str` describes it."""

    case: str
    family: str
    kernel: str
    backend: str
    precision: str
    against: str
    """The program whose gold was used, the backend that served as the reference, "identity", "refqcd",
    "own reference" or "baseline".
    """
    status: Status
    error: float | None = None
    tolerance: float | None = None
    message: str = ""
    """Why it failed, was skipped or could not be judged."""
    note: str = ""
    """How it ran, if not as the backend's name suggests."""
    causes: tuple[Cause, ...] = ()
    """Every explanation that removes the difference, best first; or the one cause "unexplained"."""
    observations: tuple[str, ...] = ()
    """Sentences that say where the error lies."""
    where: Mapping[str, Any] = field(default_factory=dict)
    """The same for programs, as plain JSON values."""
    error_map: np.ndarray[Any, Any] | None = field(default=None, compare=False, repr=False)
    """The largest relative error at each site of a failed field, `[t, z, y, x]`."""
    warnings: tuple[str, ...] = ()
    """Which faults these inputs and parameters would hide."""
    failing_stage: str = ""
    """For a composed operator whose stages were checked too: the first that failed."""
    true_residual: float | None = None
    """For a solve: |b − Mx|/|b| of the solution under test."""
    replay: str = ""
    """A line that repeats this comparison alone."""
    folder: str = ""
    """In a report of several case folders: that of this case."""
    coverage: Mapping[str, Any] | None = None
    """For a sampled case: how much of the lattice was judged, as plain JSON values. The key "text" says it in words."""
    reason: str = ""
    """If it failed for the same reason as another result: the text of that one's first cause."""

    @property
    def reason_text(self) -> str:
        """The text by which failures with one reason are grouped. It is empty if there is no cause."""
        return self.reason or (self.causes[0].text if self.causes else "")

    @property
    def label(self) -> str:
        """The name that tells this case from the others of its report."""
        return f"{self.folder}: {self.case}" if self.folder else self.case

    def __bool__(self) -> bool:
        return self.status == "pass"

    def __str__(self) -> str:
        lines = [*self.details(), *(f"warning: {warning}" for warning in self.warnings)]
        return "\n  ".join([f"{self.status.upper()} {self.headline()}", *lines])

    def headline(self) -> str:
        """Name the comparison, and give its error and its tolerance."""
        setting = f"({self.precision})" if self.precision else ""
        if self.against in (OWN_REFERENCE, BASELINE):
            setting = f"{setting} against {self.against}".lstrip()
        elif self.against != "refqcd":
            setting = f"on {self.backend} {setting} against {self.against}"
        if self.error is None or self.tolerance is None or not math.isfinite(self.error):
            return f"{self.label} {setting}".rstrip()
        return f"{self.label} {setting}: error {self.error:.1e} {'≤' if self else '>'} tolerance {self.tolerance:.2g}"

    def details(self) -> list[str]:
        """Say why and where it failed, a line for each finding."""
        lines = [f"first failing stage: {self.failing_stage}"] if self.failing_stage else []
        for cause in self.causes:
            left = "" if cause.residual is None else f" (residual {cause.residual:.1e})"
            lines.append(f"cause [{cause.id}]: {cause.text}{left}")
        lines += [f"where: {observation}" for observation in self.observations]
        if self.message and not self.observations and self.message not in (cause.text for cause in self.causes):
            lines.append(self.message)
        if self.true_residual is not None:
            lines.append(f"true residual of this solution: {self.true_residual:.1e}")
        return [*lines, f"replay: {self.replay}"] if self.replay and not self else lines

    def to_json(self) -> dict[str, Any]:
        """JSON has no infinity, so the error of a NaN or a wrong shape is null."""
        causes = [{"id": cause.id, "text": cause.text, "residual": cause.residual} for cause in self.causes]
        values = {**vars(self), "causes": causes}
        return {name: _plain(value) for name, value in values.items() if name != "error_map"}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True)
class Reason:
    """Failures that have one cause, and the results of their kernels that it does not touch."""

    first: Result
    others: tuple[Result, ...] = ()
    untouched: tuple[Result, ...] = ()

    def extent(self, most: int | None = _MOST_VARIANTS) -> list[str]:
        """Say which other results fail for this reason, and which pass, with so many names of each."""
        lines = []
        if self.others:
            taken = sum(all(cause.residual is None for cause in other.causes) for other in self.others)
            is_doubtful = taken and self.first.causes[0].residual is not None
            doubt = f", {taken} of them not confirmed" if is_doubtful else ""
            lines.append(f"same reason in {len(self.others)} more{doubt}: {_variants(self.others, most)}")
        if self.untouched and self.others:
            lines.append(f"not touched, {len(self.untouched)} pass: {_variants(self.untouched, most)}")
        return lines


def _variants(results: Sequence[Result], most: int | None) -> str:
    names = list(dict.fromkeys(result.label for result in results))
    precisions = ", ".join(dict.fromkeys(result.precision for result in results))
    rest = f" and {len(names) - most} more" if most and len(names) > most else ""
    return f"{', '.join(names[:most])}{rest} ({precisions})"


@dataclass(frozen=True)
class Findings:
    """All results of a run, and what they add up to."""

    results: tuple[Result, ...]
    gold_sources: Mapping[str, list[str]] | None = None
    """For `validate`: the programs that each kernel's gold comes from. A kernel that is not listed has none."""
    folder: Path | None = None
    """For `check`: the case folder, if there is only one."""
    unchecked: tuple[str, ...] = ()
    """What was left out besides the skipped results: outputs that were not written, and values that were not tried."""
    kernels_without_gold: tuple[str, ...] = ()
    """For a check of someone's code: those of its kernels that no other program's output confirms."""

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.status == "fail"]

    @property
    def reasons(self) -> list[Reason]:
        """The failures, grouped by their cause. One that has its own leads the group."""
        groups: dict[Any, list[Result]] = {}
        for number, result in enumerate(self.failures):
            groups.setdefault((result.folder, result.reason_text or number), []).append(result)
        reasons = []
        for group in groups.values():
            first, *others = sorted(group, key=lambda result: bool(result.reason))
            kernels = {(result.folder, result.kernel) for result in group}
            untouched = (result for result in self.results if result and (result.folder, result.kernel) in kernels)
            reasons.append(Reason(first, tuple(others), tuple(untouched)))
        return reasons

    @property
    def errors(self) -> list[Result]:
        """The cases that could not be judged."""
        return [result for result in self.results if result.status == "error"]

    @property
    def passed(self) -> bool:
        """Whether something was compared, nothing failed, and all could be judged. A skip is not a pass."""
        return not self.failures and not self.errors and any(self.results)

    @property
    def skips(self) -> dict[str, list[str]]:
        """Each reason for a skip once, with the cases that it concerns, or in a validation the backends."""
        names: dict[str, dict[str, None]] = {}
        for result in self.results:
            if result.status == "skip":
                name = result.label if self.gold_sources is None else result.backend
                names.setdefault(result.message, {})[name] = None
        return {reason: list(own) for reason, own in names.items()}

    @property
    def warnings(self) -> dict[str, list[str]]:
        """Each warning once, with the cases that it concerns."""
        cases: dict[str, dict[str, None]] = {}
        for result in self.results:
            for warning in result.warnings:
                cases.setdefault(warning, {})[result.label] = None
        return {warning: list(names) for warning, names in cases.items()}

    @property
    def without_gold(self) -> list[str]:
        """The kernels that no other program's output confirms."""
        if self.gold_sources is None:
            return list(self.kernels_without_gold)
        kernels = dict.fromkeys(result.kernel for result in self.results)
        return [name for name in kernels if not self.gold_sources.get(name)]

    def limits(self) -> list[str]:
        """Say what a pass does not cover, apart from the skipped results."""
        sampled: dict[str, list[str]] = {}
        for result in self.results:
            if result.coverage:
                sampled.setdefault(result.coverage["text"], []).append(result.label)
        lines = [f"coverage of {some_of(names)}: {text}" for text, names in sampled.items()]
        lines += [f"unchecked: {sentence}" for sentence in self.unchecked]
        if self.without_gold:
            lines.append(f"No outside gold, only identities and backends: {', '.join(self.without_gold)}")
        return lines

    def summary(self) -> str:
        """Count the results."""
        counts = Counter(result.status for result in self.results)
        errors = f", {counts['error']} could not be judged" if counts["error"] else ""
        return f"{counts['pass']} passed, {counts['fail']} failed, {counts['skip']} skipped{errors}"

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        lines = [
            "\n  ".join([f"{one.first.status.upper()} {one.first.headline()}", *one.first.details(), *one.extent()])
            for one in (*self.reasons, *map(Reason, self.errors))
        ]
        skips = list(self.skips.items())
        lines += [f"skip {some_of(names)}: {reason}" for reason, names in skips[:_MOST_SKIP_REASONS]]
        lines += [f"skip: {len(skips) - _MOST_SKIP_REASONS} more reasons"] * (len(skips) > _MOST_SKIP_REASONS)
        return "\n".join(
            [*lines, *(f"warning: {warning}" for warning in self.warnings), *self.limits(), self.summary()]
        )


def some_of(names: list[str]) -> str:
    """List a few names, or give the first of many."""
    return ", ".join(names) if len(names) <= _MOST_NAMES else f"{names[0]} and {len(names) - 1} more"
