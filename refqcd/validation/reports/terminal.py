"""Reports for the terminal."""

import textwrap
from collections import defaultdict

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..comparison.results import Findings, Result, some_of
from .matrix import Cell, Row, digits, kernel_rows, row_of

_MOST_FAILURES = 20
_MOST_ROWS = 40
_STYLES = {"pass": "green", "fail": "bold red", "error": "bold red", "skip": "yellow", "": ""}


def print_matrix(report: Findings, console: Console) -> None:
    """Print the report of `validate`: kernels against backends, and then why anything failed or was skipped."""
    backends = list(dict.fromkeys(result.backend for result in report.results if result.status != "skip"))
    rows = kernel_rows(report)
    precisions = sorted({result.precision for result in report.results})
    tables = [(_matrix(rows, backends, None), "/".join(precisions))]
    needed = console.measure(tables[0][0], options=console.options.update(width=2 * console.width)).maximum
    if needed > console.width:
        tables = [(_matrix(rows, backends, precision), precision) for precision in precisions]
    for table, precision in tables:
        console.print(table)
        console.print(f"Digits of agreement at worst, in {precision} precision; = is exact.", style="dim")
    programs = dict.fromkeys(program for row in rows for program in row.gold)
    if programs:
        console.print("Gold: " + ", ".join(f"{_letter(program)} {program}" for program in programs), style="dim")
    for note in dict.fromkeys(result.note for result in report.results if result.note):
        noted = dict.fromkeys(row_of(result.kernel) for result in report.results if result.note == note)
        console.print(Text(f"* {note}: {', '.join(noted)}", "dim"))
    _print_findings(report, console)


def _letter(program: str) -> str:
    """HILA has the H."""
    return "R" if program == "hirep" else program[0].upper()


def _table(*headers: str) -> Table:
    return Table(*headers, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=0)


def _matrix(rows: list[Row], backends: list[str], precision: str | None) -> Table:
    table = _table("kernel", "gold")
    table.columns[0].overflow, table.columns[1].no_wrap = "fold", True
    for backend in backends:
        table.add_column(backend.replace("-", "\n"), justify="right", no_wrap=True)
    for row in rows:
        cells = [row.cell(backend, precision) for backend in backends]
        if any(cell.status for cell in cells):
            gold = Text("".join(map(_letter, row.gold))) or Text("none", "yellow")
            table.add_row(row.name, gold, *map(_text, cells))
    return table


def _text(cell: Cell) -> Text:
    return Text(cell.text, _STYLES[cell.status])


def print_check(report: Findings, console: Console) -> None:
    """Print the report of `check`: a row for each case, or for each family if there are many, then the diagnoses."""
    compared = [result for result in report.results if result.status in ("pass", "fail")]
    by_case = len(compared) <= _MOST_ROWS
    groups: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in compared:
        family = ": ".join(filter(None, (result.folder, result.family or result.kernel)))
        groups[result.label if by_case else family, result.precision].append(result)
    table = _table("case" if by_case else "family")
    table.columns[0].overflow = "fold"
    for header in ("precision", "digits", "error", "tolerance", "result"):
        table.add_column(f" {header}", justify="right", no_wrap=True)
    for (name, precision), results in groups.items():
        worst = max(results, key=lambda result: (result.status == "fail", result.error or 0))
        failures = sum(result.status == "fail" for result in results)
        counted = f"{failures} of {len(results)} FAIL" if failures else f"{len(results)} pass"
        verdict = counted if len(results) > 1 else worst.status.replace("fail", "FAIL")
        numbers = [f"{number:.1e}" for number in (worst.error, worst.tolerance)]
        table.add_row(Text(name), precision, digits(results), *numbers, Text(verdict, _STYLES[worst.status]))
    console.print(table)
    for result in report.results:
        if result and result.true_residual is not None:
            console.print(Text(f"{result.label}: true residual {result.true_residual:.1e}", "dim"))
    _print_findings(report, console)


def _print_findings(report: Findings, console: Console) -> None:
    _print_skips(report, console)
    reasons = report.reasons
    for reason in reasons[:_MOST_FAILURES]:
        console.print(Text.assemble("\n", ("FAIL ", "bold red"), reason.first.headline()))
        for line in (*reason.first.details(), *reason.extent()):
            wrapped = textwrap.fill(line, console.width, initial_indent="  ", subsequent_indent="    ")
            # A command must survive being copied.
            text = f"  {line}" if line.startswith(("replay", "cause [convention]")) else wrapped
            console.print(Text(text, "bold" if line.startswith("cause") else ""), soft_wrap=True)
    if len(reasons) > _MOST_FAILURES:
        console.print(f"... and {len(reasons) - _MOST_FAILURES} more; --json and --html list them all.")
    if report.failures:
        console.print()
    for warning, cases in report.warnings.items():
        console.print(Text.assemble(("warning: ", "yellow"), warning, (f" ({some_of(cases)})", "dim")))
    for line in report.limits():
        console.print(Text(line, "yellow"))
    if report.errors:
        console.print(Text(f"ERROR, not judged: {some_of([result.label for result in report.errors])}", "bold red"))
    console.print(report.summary())


def _print_skips(report: Findings, console: Console) -> None:
    for reason, names in report.skips.items():
        which = some_of(names) if report.gold_sources is None else f"on {', '.join(names)}"
        console.print(Text.assemble(("skip ", "yellow"), f"{which}: {reason}"))
