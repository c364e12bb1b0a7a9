"""Iterative solvers and an eigensolver, for any operator on any backend."""

from .eigenpairs import Eigenpairs
from .even_odd import solve
from .inverse import Inverse
from .krylov import cg_iterations
from .lanczos import lowest_eigenpairs
from .methods import bicgstab, cg, cgnr
from .multishift import multishift_cg
from .solution import ConvergenceError, Solution, true_residual

__all__ = [
    "ConvergenceError",
    "Eigenpairs",
    "Inverse",
    "Solution",
    "bicgstab",
    "cg",
    "cg_iterations",
    "cgnr",
    "lowest_eigenpairs",
    "multishift_cg",
    "solve",
    "true_residual",
]
