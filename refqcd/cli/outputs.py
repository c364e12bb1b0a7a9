"""Numbers for the terminal, for JSON and for CSV."""

import csv
import io
import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from rich import box
from rich.table import Table

from refqcd_backends import Array, persist, to_numpy

from ..files import write_text
from .common import console, output_option

Row: TypeAlias = Mapping[str, Any]
CsvOption = Annotated[Path | None, output_option("--csv", "Write the results as CSV.")]


def computed(values: Mapping[str, Array]) -> dict[str, Any]:
    """Bring small arrays to the host as Python's numbers. Lazy ones are computed together."""
    return {name: to_numpy(value).tolist() for name, value in zip(values, persist(*values.values()), strict=True)}


def _finite(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(value, Mapping):
        return {key: _finite(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_json(path: Path | None, document: Row) -> None:
    """Write a document, if it was asked for."""
    if path:
        write_text(path, json.dumps(_finite(document), indent=1) + "\n")


def write_csv(path: Path | None, rows: Sequence[Row]) -> None:
    """Write rows under a line of their keys, if they were asked for."""
    if path:
        write_text(path, _csv_line(rows[0]) + "".join(_csv_line(row[key] for key in rows[0]) for row in rows))


def append_csv(path: Path | None, row: Row) -> None:
    """Add a row to what `write_csv` wrote. It is in the file on return."""
    if path:
        with path.open("a", encoding="utf-8") as file:
            file.write(_csv_line(row.values()))


def _csv_line(cells: Iterable[Any]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue()


def _cell(value: Any, digits: int) -> str:
    return "" if value is None else f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def print_warning(message: str) -> None:
    """Say on standard error what the user should know about a result."""
    print(f"refqcd: warning: {message}", file=sys.stderr)


def print_pairs(pairs: Row) -> None:
    """Print a name and a value on each line, with all the digits that rounding leaves alone."""
    width = max(map(len, pairs))
    for name, value in pairs.items():
        console().print(f"{name:{width}}  {_cell(value, 14)}", soft_wrap=True)


def print_line(cells: Iterable[Any], digits: int) -> None:
    """Print one line of a table at once. The columns have room for any number of so many digits."""
    print("".join(f"{_cell(value, digits):{digits + 8}}" for value in cells).rstrip(), flush=True)


def print_table(rows: Sequence[Row], digits: int) -> None:
    """Print rows under their keys."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in rows[0]:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*(_cell(value, digits) for value in row.values()))
    console().print("", table, "", sep="\n")
