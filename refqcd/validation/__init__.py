"""Checking other codes against refqcd, and refqcd against gold data, across its backends and by its identities."""

from .check_folder import check_folder
from .compare import Comparison, compare
from .evaluate import evaluate
from .export import export, export_cases
from .results import Report, Result
from .stored_arrays import CaseFolderError
from .trials import check_kernel
from .two_arrays import compare_arrays
from .validate import validate

__all__ = [
    "CaseFolderError",
    "Comparison",
    "Report",
    "Result",
    "check_folder",
    "check_kernel",
    "compare",
    "compare_arrays",
    "evaluate",
    "export",
    "export_cases",
    "validate",
]
