"""The place of the fit to terms, which finds nothing yet."""

from ..explanations import Explanation
from ..problem import Problem


def fit_terms(_problem: Problem) -> list[Explanation]:
    """Return the terms of the formula in which an output differs."""
    return []
