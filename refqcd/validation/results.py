"""What a validation found, and its JSON form."""

import dataclasses
import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..files import write_text


@dataclass(frozen=True)
class Result:
    """The outcome of one comparison."""

    case: str
    family: str
    kernel: str
    backend: str
    precision: str
    against: str
    """The program whose gold was used, the backend that served as the reference, or "identity"."""
    status: Literal["pass", "fail", "skip"]
    error: float | None = None
    tolerance: float | None = None
    message: str = ""
    """Why it failed or was skipped."""
    note: str = ""
    """How it ran, if not as the backend's name suggests."""

    def to_json(self) -> dict[str, Any]:
        """JSON has no infinity, so the error of a NaN or a wrong shape is null."""
        finite = self.error is not None and math.isfinite(self.error)
        return {**dataclasses.asdict(self), "error": self.error if finite else None, "causes": []}


@dataclass(frozen=True)
class Report:
    """All results of a run."""

    results: tuple[Result, ...]

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.status == "fail"]

    @property
    def passed(self) -> bool:
        """Whether something was compared and nothing failed. A skip is not a pass."""
        return not self.failures and any(result.status == "pass" for result in self.results)

    def write_json(self, path: str | os.PathLike[str]) -> None:
        document = {"format": 1, "results": [result.to_json() for result in self.results]}
        write_text(Path(path), json.dumps(document, indent=1, ensure_ascii=False) + "\n")
