"""Why and where someone else's result differs from the reference. docs/diagnosis.md describes the method."""

from .conclusion import diagnose

__all__ = ["diagnose"]
