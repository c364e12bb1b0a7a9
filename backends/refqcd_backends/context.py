"""Context variables that tell a kernel its backend and its Dask block, and the number of threads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

_T = TypeVar("_T")


class Block(NamedTuple):
    """The place of a Dask chunk in its lattice. Tuples run over the axes t, z, y, x."""

    row_parity: int = 0
    """(t + z + y) mod 2 at the first site of the block, not counting its halo."""
    halo: tuple[int, ...] = (0, 0, 0, 0)
    """Sites of padding at both ends of each axis. An axis without any is periodic."""


FUSED: ContextVar[bool] = ContextVar("fused", default=False)
UNROLLED: ContextVar[bool] = ContextVar("unrolled", default=False)
"""Whether `stack_over` and `sum_over` are plain loops of Python even in a trace."""
BLOCK: ContextVar[Block | None] = ContextVar("block", default=None)


@contextmanager
def setting(variable: ContextVar[_T], value: _T) -> Iterator[None]:
    """Give a context variable a value for the length of a `with` block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def thread_count() -> int:
    """Return `$REFQCD_THREADS`, or else the number of cores that this process may use."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    setting = os.environ.get("REFQCD_THREADS", "").strip()
    return max(1, int(setting)) if setting.isdecimal() else usable
