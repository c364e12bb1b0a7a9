"""UNFINISHED."""

from ..subject import Subject
from .findings import Cause, Diagnosis


def diagnose(subject: Subject, tolerance: float) -> Diagnosis:
    """UNFINISHED."""
    return Diagnosis((Cause("unexplained", "UNFINISHED", None),))
