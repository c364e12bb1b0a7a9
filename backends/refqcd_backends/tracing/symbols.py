"""The entries of the rows of `stack_over` and `sum_over`, as the traced source sees them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .axes import Index
from .opaque import RefusesOperators


class Symbol(RefusesOperators):
    """An integer that differs from row to row, so that the source must not ask for its value."""

    refusal = (
        "a symbol of stack_over or sum_over has no value while its kernel is traced. It can only be the direction "
        "or the steps of shift, the first index of an argument, or an entry in the rows of another such loop"
    )

    def __init__(self, index: Index) -> None:
        self.index = index


def as_symbol(index: Index | int) -> Symbol | int:
    """Hide an index from the source. One that is the same in all rows is an ordinary integer."""
    return Symbol(index) if isinstance(index, Index) else index


def as_index(entry: Symbol | int) -> Index | int:
    """Return the table behind a symbol, or the integer."""
    return entry.index if isinstance(entry, Symbol) else int(entry)


def is_index(entry: object) -> bool:
    """Tell integers and symbols from all other values, truth values included."""
    return isinstance(entry, Symbol | int | np.integer) and not isinstance(entry, bool)


def can_be_looped(rows: Sequence[Any]) -> bool:
    """Say whether all rows are nested alike, and differ in nothing but integers."""
    first = rows[0]
    if all(map(is_index, rows)):
        return True
    if type(first) in (tuple, list) and all(type(row) is type(first) and len(row) == len(first) for row in rows):
        return all(map(can_be_looped, zip(*rows, strict=True)))
    return all(row is first for row in rows)


def symbolic_row(rows: Sequence[Any], tabulate: Callable[[list[Index | int]], Index | int]) -> Any:
    """Return one row that stands for all, given rows that `can_be_looped` and a way to tabulate a column."""
    first = rows[0]
    if is_index(first):
        return as_symbol(tabulate(list(map(as_index, rows))))
    if type(first) in (tuple, list):
        return type(first)(symbolic_row(column, tabulate) for column in zip(*rows, strict=True))
    return first


def has_symbols(row: Any) -> bool:
    """Say whether a row, or a list of rows, holds a symbol of an enclosing loop."""
    return any(map(has_symbols, row)) if isinstance(row, tuple | list) else isinstance(row, Symbol)
