"""Why and where someone else's result differs from the reference. docs/diagnosis.md describes the method."""

from ..comparison.user_output import UserOutput
from . import conclusion
from .findings import Diagnosis

DIAGNOSIS_SECONDS = 25.0


def diagnose(subject: UserOutput, tolerance: float, *, seconds: float = DIAGNOSIS_SECONDS) -> Diagnosis:
    """Explain and locate a difference. Work is counted, so any number of `seconds` but 0 gives the whole search."""
    return conclusion.diagnose(subject, tolerance, None if seconds else ())
