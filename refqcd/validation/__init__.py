"""Checking other codes against refqcd, and refqcd against gold data, across its backends and by its identities."""

from ..catalogue.user_entries import register_kernel
from .checking.baselines import compare_folders
from .checking.user_arrays import compare_arrays
from .checking.user_folder import check_folder
from .checking.user_force import check_force
from .checking.user_function import check_kernel
from .checking.user_integrator import check_integrator
from .comparison.difference import Comparison, compare
from .comparison.results import Result
from .exporting.selection import export, export_cases
from .folders.evaluation import evaluate
from .folders.stored_arrays import CaseFolderError
from .reports.report import Report
from .selftest.running import validate

__all__ = [
    "CaseFolderError",
    "Comparison",
    "Report",
    "Result",
    "check_folder",
    "check_force",
    "check_integrator",
    "check_kernel",
    "compare",
    "compare_arrays",
    "compare_folders",
    "evaluate",
    "export",
    "export_cases",
    "register_kernel",
    "validate",
]
