"""Checking refqcd against other programs' gold data, across its backends and by its identities."""

from .compare import Comparison, compare
from .evaluate import evaluate
from .results import Report, Result
from .stored_arrays import CaseFolderError
from .validate import validate

__all__ = ["CaseFolderError", "Comparison", "Report", "Result", "compare", "evaluate", "validate"]
