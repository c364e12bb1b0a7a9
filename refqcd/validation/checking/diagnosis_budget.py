"""The time for diagnosing the failures of one function. One fault often fails many variants."""

from dataclasses import dataclass

from ..diagnosis import DIAGNOSIS_SECONDS

_FULL_DIAGNOSES, _BRIEF_SECONDS = 4, 5.0


@dataclass
class DiagnosisBudget:
    """After the first few failures the search is brief, and when `seconds_left` are spent it stops."""

    seconds_left: float = 120.0
    failures: int = 0

    @property
    def next_seconds(self) -> float:
        """The time for the next failure."""
        if self.seconds_left <= 0:
            return 0.0
        return DIAGNOSIS_SECONDS if self.failures < _FULL_DIAGNOSES else _BRIEF_SECONDS

    def spend(self, seconds: float) -> None:
        """Record a failure, and the time that it took."""
        self.failures += 1
        self.seconds_left -= seconds
