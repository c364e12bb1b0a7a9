"""Why and where someone else's result differs from the reference. docs/diagnosis.md describes the method."""

from .conclusion import DIAGNOSIS_SECONDS, diagnose

__all__ = ["DIAGNOSIS_SECONDS", "diagnose"]
