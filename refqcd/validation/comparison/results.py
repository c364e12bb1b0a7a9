"""What a validation or a check found, and its JSON form."""

import json
import math
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...files import write_text
from ..diagnosis.findings import Cause


@dataclass(frozen=True)
class Result:
    """The outcome of one comparison. It is true if it passed, and `str` gives an account of it."""

    case: str
    family: str
    kernel: str
    backend: str
    precision: str
    against: str
    """The program whose gold was used, the backend that served as the reference, "identity" or "refqcd"."""
    status: Literal["pass", "fail", "skip"]
    error: float | None = None
    tolerance: float | None = None
    message: str = ""
    """Why it failed or was skipped."""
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

    def __bool__(self) -> bool:
        return self.status == "pass"

    def __str__(self) -> str:
        lines = [*self.details(), *(f"warning: {warning}" for warning in self.warnings)]
        return "\n  ".join([f"{self.status.upper()} {self.headline()}", *lines])

    def headline(self) -> str:
        """Name the comparison, and give its error and its tolerance."""
        setting = f"({self.precision})"
        if self.against != "refqcd":
            setting = f"on {self.backend} {setting} against {self.against}"
        if self.error is None or self.tolerance is None or not math.isfinite(self.error):
            return f"{self.case} {setting}"
        return f"{self.case} {setting}: error {self.error:.1e} {'≤' if self else '>'} tolerance {self.tolerance:.2g}"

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
class Report:
    """All results of a run. It is true if it passed, and `str` gives an account of its failures."""

    results: tuple[Result, ...]
    gold_sources: Mapping[str, list[str]] | None = None
    """For `validate`: the programs that each kernel's gold comes from. A kernel that is not listed has none."""
    folder: Path | None = None
    """For `check`: the case folder."""

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.status == "fail"]

    @property
    def passed(self) -> bool:
        """Whether something was compared and nothing failed. A skip is not a pass."""
        return not self.failures and any(self.results)

    @property
    def warnings(self) -> dict[str, list[str]]:
        """Each warning once, with the cases that it concerns."""
        cases: dict[str, dict[str, None]] = {}
        for result in self.results:
            for warning in result.warnings:
                cases.setdefault(warning, {})[result.case] = None
        return {warning: list(names) for warning, names in cases.items()}

    @property
    def without_gold(self) -> list[str]:
        """The kernels of a validation that no other program's output confirms."""
        kernels = dict.fromkeys(result.kernel for result in self.results)
        return [] if self.gold_sources is None else [name for name in kernels if not self.gold_sources.get(name)]

    def summary(self) -> str:
        """Count the results."""
        counts = Counter(result.status for result in self.results)
        return f"{counts['pass']} passed, {counts['fail']} failed, {counts['skip']} skipped"

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        failures = ["\n  ".join([f"FAIL {result.headline()}", *result.details()]) for result in self.failures]
        return "\n".join([*failures, *(f"warning: {warning}" for warning in self.warnings), self.summary()])

    def write_json(self, path: str | os.PathLike[str]) -> None:
        """Write the results for programs to read."""
        results = [result.to_json() for result in self.results]
        document: dict[str, Any] = {"format": 1, "results": results}
        if self.gold_sources is not None:
            document["without_gold"] = self.without_gold
            for result in results:
                result["gold"] = self.gold_sources.get(result["kernel"], [])
        write_text(Path(path), json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n")

    def write_junit(self, path: str | os.PathLike[str]) -> None:
        """Write the results as JUnit XML, with a test suite for each family."""
        from ..reports.junit import junit_xml

        write_text(Path(path), junit_xml(self))

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained page, with the matrix of results and a map of each failure's error."""
        from ..reports.page import html_page

        write_text(Path(path), html_page(self))
