"""Timing the public operators, beside QUDA's stored times."""

from .timing import Timing, bench

__all__ = ["Timing", "bench"]
