"""Dirac operators, with their blocks, adjoints and Schur forms."""

from .even_odd import DiracOperator
from .fifth_dimension import FifthDimension, zmobius_coefficients
from .hop import WilsonHop
from .mobius import Mobius, Shamir, Shamir5d
from .operators import Operator
from .wilson import Wilson

__all__ = [
    "DiracOperator",
    "FifthDimension",
    "Mobius",
    "Operator",
    "Shamir",
    "Shamir5d",
    "Wilson",
    "WilsonHop",
    "zmobius_coefficients",
]
