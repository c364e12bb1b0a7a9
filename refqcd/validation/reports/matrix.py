"""Results sorted into rows and cells."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ..comparison.results import Findings, Result


def row_of(kernel: str) -> str:
    """Routines such as `blas.axpy` share one row."""
    group, dot, _ = kernel.partition(".")
    return f"{group}.*" if dot else group


def digits(results: Sequence[Result]) -> str:
    """Give the digits of agreement of the worst result in each precision, or "=" where there is no difference."""
    errors: dict[str, list[float]] = defaultdict(list)
    for result in results:
        if result.error is not None:
            errors[result.precision].append(result.error)
    worst = (max(errors[precision]) for precision in sorted(errors))
    return "/".join("=" if error == 0 else str(int(-math.log10(min(error, 1)))) for error in worst)


@dataclass(frozen=True)
class Cell:
    """Some results, summed up by the worst."""

    results: Sequence[Result]

    @property
    def status(self) -> str:
        statuses = {result.status for result in self.results}
        return next((status for status in ("fail", "error", "pass", "skip") if status in statuses), "")

    @property
    def text(self) -> str:
        if self.status != "pass":
            return self.status.replace("fail", "FAIL")
        return digits(self.results) + ("*" if any(result.note for result in self.results) else "")


@dataclass(frozen=True)
class Row:
    """The results of one kernel, or of one group of routines."""

    name: str
    gold: list[str]
    results: list[Result]

    def cell(self, backend: str | None, precision: str | None) -> Cell:
        """Choose the results of one backend and one precision. None chooses all."""
        return Cell([r for r in self.results if backend in (None, r.backend) and precision in (None, r.precision)])


def kernel_rows(report: Findings) -> list[Row]:
    """Sort results by folder and kernel. Routines share a row only if the same programs confirm them."""
    rows: dict[tuple[str, tuple[str, ...]], list[Result]] = defaultdict(list)
    for result in report.results:
        name = ": ".join(filter(None, (result.folder, row_of(result.kernel))))
        rows[name, tuple((report.gold_sources or {}).get(result.kernel, ()))].append(result)
    return [Row(name, list(gold), results) for (name, gold), results in rows.items()]
