"""Numbers for the terminal, for JSON and for CSV."""

import csv
import io
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from rich import box
from rich.table import Table

from refqcd_backends import Array, RefqcdError, persist, to_numpy

from ..files import write_text
from ..io import FileFormatError
from ..io.registry import recognise
from ..io.writing import refuse_to_overwrite
from .common import console, output_option

Row: TypeAlias = Mapping[str, Any]
CsvOption = Annotated[Path | None, output_option("--csv", "Write the results as CSV.")]


def check_outputs(*reports: Path | None, overwrite: bool, links: Path | None = None) -> None:
    """Refuse, before the work, reports that would replace a gauge file or one another, or any file unasked."""
    taken = [links.resolve()] if links else []
    for path in filter(None, reports):
        if path.resolve() in taken:
            raise RefqcdError(f"{path} is named for two outputs")
        if _holds_a_field(path):
            raise RefqcdError(f"{path} holds a field, and a report is never written over one")
        refuse_to_overwrite(path, overwrite)
        taken.append(path.resolve())


def _holds_a_field(path: Path) -> bool:
    try:
        recognise(path)
    except FileFormatError:
        return False
    return True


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
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write_text(path, text.getvalue())


def _cell(value: Any, digits: int) -> str:
    return "" if value is None else f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def print_pairs(pairs: Row) -> None:
    """Print a name and a value on each line, with all the digits that rounding leaves alone."""
    width = max(map(len, pairs))
    for name, value in pairs.items():
        console().print(f"{name:{width}}  {_cell(value, 14)}", soft_wrap=True)


def print_table(rows: Sequence[Row], digits: int) -> None:
    """Print rows under their keys."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in rows[0]:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*(_cell(value, digits) for value in row.values()))
    console().print("", table, "", sep="\n")
