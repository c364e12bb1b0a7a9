"""A report as a compact table for the terminal."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .results import Report, Result

_MOST_FAILURES = 20


def row_of(result: Result) -> str:
    """Routines such as `blas.axpy` share one row."""
    group, dot, _ = result.kernel.partition(".")
    return f"{group}.*" if dot else group


def digits(results: Sequence[Result]) -> str:
    """Give the digits of agreement of the worst result in each precision, or "=" where there is no difference."""
    worst = {}
    for precision in dict.fromkeys(sorted(result.precision for result in results)):
        errors = [r.error for r in results if r.precision == precision and r.error is not None]
        worst[precision] = max(errors, default=math.nan)
    return "/".join("=" if error == 0 else str(int(-math.log10(error))) for error in worst.values() if error >= 0)


def _cell(results: Sequence[Result]) -> Text:
    statuses = {result.status for result in results}
    if "fail" in statuses:
        return Text("FAIL", "bold red")
    if "pass" not in statuses:
        return Text("skip" if statuses else "", "yellow")
    return Text(digits(results) + ("*" if any(result.note for result in results) else ""), "green")


def print_matrix(report: Report, console: Console, gold_sources: dict[str, list[str]]) -> None:
    """Print kernels against backends, and then why anything failed or was skipped."""
    cells: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in report.results:
        cells[row_of(result)][result.backend].append(result)
    backends = list(dict.fromkeys(result.backend for result in report.results if result.status != "skip"))
    table = Table("kernel", "gold", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    table.columns[0].no_wrap = table.columns[1].no_wrap = True
    for backend in backends:
        table.add_column(backend.replace("-", "\n"), justify="right", no_wrap=True)
    for row, by_backend in cells.items():
        kernels = {result.kernel for results in by_backend.values() for result in results}
        programs = dict.fromkeys(program for kernel in sorted(kernels) for program in gold_sources.get(kernel, ()))
        table.add_row(row, " ".join(programs) or "none", *(_cell(by_backend[backend]) for backend in backends))
    console.print(table)
    console.print("Digits of agreement at worst, in double/single precision; = is exact.", style="dim")
    for note in dict.fromkeys(result.note for result in report.results if result.note):
        rows = dict.fromkeys(row_of(result) for result in report.results if result.note == note)
        console.print(Text(f"* {note}: {', '.join(rows)}", "dim"))
    _print_skips(report, console)
    for result in report.failures[:_MOST_FAILURES]:
        where = f"{result.case} on {result.backend} ({result.precision}) against {result.against}"
        size = f"error {result.error:.1e} > {result.tolerance:g}; " if math.isfinite(result.error or 0) else ""
        console.print(Text.assemble(("FAIL ", "bold red"), f"{where}: {size}{result.message}"))
    if len(report.failures) > _MOST_FAILURES:
        console.print(f"... and {len(report.failures) - _MOST_FAILURES} more; --json lists them all.")
    console.print(summary(report))


def _print_skips(report: Report, console: Console) -> None:
    backends: dict[str, dict[str, None]] = defaultdict(dict)
    for result in report.results:
        if result.status == "skip":
            backends[result.message][result.backend] = None
    for reason, names in backends.items():
        console.print(Text.assemble(("skip ", "yellow"), f"on {', '.join(names)}: {reason}"))


def summary(report: Report) -> str:
    """Count the results."""
    counts = Counter(result.status for result in report.results)
    return f"{counts['pass']} passed, {counts['fail']} failed, {counts['skip']} skipped"
