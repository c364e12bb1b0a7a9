"""Iterative solvers, for any operator on any backend."""

from .even_odd import solve
from .inverse import Inverse
from .krylov import cg_iterations
from .methods import bicgstab, cg, cgnr
from .multishift import multishift_cg
from .solution import ConvergenceError, Solution, true_residual

__all__ = [
    "ConvergenceError",
    "Inverse",
    "Solution",
    "bicgstab",
    "cg",
    "cg_iterations",
    "cgnr",
    "multishift_cg",
    "solve",
    "true_residual",
]
