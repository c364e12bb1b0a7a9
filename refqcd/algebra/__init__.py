"""Site-local algebra: colour matrices, gamma matrices, and element-wise updates with reductions."""

from .blas import abs_squared, axpby, axpy, conj_times, dot, max_abs, norm, norm2, scale, xpay
from .colour import adjoint, exp_su3, trace, traceless_antihermitian
from .elementwise import Max, Sum, elementwise
from .exponential import exp_su
from .gamma import GAMMA, GAMMA5, spin_multiply
from .polar import project_su
from .representations import generators, represent

__all__ = [
    "GAMMA",
    "GAMMA5",
    "Max",
    "Sum",
    "abs_squared",
    "adjoint",
    "axpby",
    "axpy",
    "conj_times",
    "dot",
    "elementwise",
    "exp_su",
    "exp_su3",
    "generators",
    "max_abs",
    "norm",
    "norm2",
    "project_su",
    "represent",
    "scale",
    "spin_multiply",
    "trace",
    "traceless_antihermitian",
    "xpay",
]
