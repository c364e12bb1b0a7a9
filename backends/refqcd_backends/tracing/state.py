"""The trace in progress."""

from collections.abc import Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from ..errors import TraceError
from .axes import Axis, LatticeAxis


@dataclass
class Trace:
    """The state of one attempt to trace a kernel."""

    namespace: ModuleType
    """The array functions that the source gets as `xp`."""
    unrolled: set[Hashable]
    """The origins of the axes that earlier attempts found cannot be loops."""
    lattice: tuple[Axis, ...] = field(default_factory=lambda: tuple(map(LatticeAxis, "tzyx")))
    nodes: dict[Hashable, Any] = field(default_factory=dict)
    """Every expression so far, by its operation and its operands."""
    stacks: int = 0
    in_sum: bool = False
    body: Axis | None = None
    """The innermost loop of `stack_over` or `sum_over` whose body is being traced."""


TRACE: ContextVar[Trace | None] = ContextVar("trace", default=None)


def current_trace() -> Trace:
    """Return the trace in progress."""
    trace = TRACE.get()
    if trace is None:
        raise TraceError("a traced array was used after its kernel had returned")
    return trace
