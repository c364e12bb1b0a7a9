"""Solving a Dirac equation on the sites of one parity."""

import functools
from typing import Unpack

from refqcd_backends import Array, ParameterError

from ..algebra.blas import axpy, scale
from ..dirac.even_odd import SCHUR_FORMS, DiracOperator
from ..lattice.parity import EVEN, ODD, join_parities, take_parity
from ..parameters import find_name
from .methods import METHODS, Recurrence, iterate, solve_by
from .refinement import Counter, Options, Settings, refine
from .solution import Solution
from .vectors import Breakdown, Vector, VectorMap, prepared_for, squared_norm


def solve(
    dirac: DiracOperator,
    source: Array,
    *,
    method: str | None = None,
    parity: int | None = ODD,
    form: str = "right",
    **options: Unpack[Options],
) -> Solution:
    """Solve Mx = b on the whole lattice, by iterating with the Schur `form` on the sites of `parity`.

    With M = A + K and p, q the two parities, S x_p = b_p − K A⁻¹ b_q and then x_q = A⁻¹(b_q − K x_p).
    `parity=None` iterates with M itself, which also works for odd extents and where A has no inverse.

    `method` is "cg", "cgnr" or "bicgstab". The default is CG where the Schur form is positive, as it is for
    staggered fermions, and else CG on its normal equations. The options are those of `cg`; the tolerance and
    the residual are those of Mx = b. What b holds on an open or SF boundary is ignored. `deflation` takes modes of
    what is iterated on: by default `dirac.schur(ODD, "right").normal`, or that Schur form itself if it is positive.
    """
    if not isinstance(dirac, DiracOperator):
        raise ParameterError("solve needs a DiracOperator; cg, cgnr and bicgstab take any operator")
    if parity is not None:
        form = find_name("Schur form", form, SCHUR_FORMS)
    if method is None:
        method = "cg" if dirac.has_positive_schur_form and parity is not None and form != "asymmetric" else "cgnr"
    recurrence = METHODS[find_name("method", method, METHODS)]
    counter, source = Counter(Settings(**options)), dirac.support()(source)
    if parity is None:
        return solve_by(recurrence, dirac, source, counter)
    return refine(dirac, source, functools.partial(_correction, dirac, recurrence, parity, form), counter)


def _correction(
    dirac: DiracOperator, recurrence: Recurrence, parity: int, form: str, r: Array, counter: Counter, target: float
) -> Array:
    """Solve Md = r through the Schur form. Return None if no step was made."""
    half = functools.partial(take_parity, r, five_dimensional=dirac.five_dimensional_parity)
    schur, inverse = prepared_for(half(parity), dirac.schur(parity, form)), dirac.diagonal_inverse(parity)
    reduced = Vector(_schur_source(dirac, parity, half(parity), half(1 - parity)))
    try:
        size2 = squared_norm(reduced)
        if form == "left" and size2:  # Its residual is that of M times A⁻¹.
            reduced = VectorMap(inverse, reduced)(reduced)
            target *= (squared_norm(reduced) / size2) ** 0.5
    except Breakdown as breakdown:
        counter.failure = str(breakdown)
        return None
    y = iterate(recurrence, schur, reduced.array, counter, target) if size2 else scale(0.0, reduced.array)
    if y is None:
        return None
    return _whole_solution(dirac, parity, inverse(y) if form == "right" else y, half(1 - parity))


def _schur_source(dirac: DiracOperator, p: int, b_p: Array, b_q: Array) -> Array:
    """Return b_p − K A⁻¹ b_q."""
    return (-dirac.off_diagonal(p) @ dirac.diagonal_inverse(1 - p)).add_to(b_p, b_q)


def _whole_solution(dirac: DiracOperator, p: int, x_p: Array, b_q: Array) -> Array:
    """Join x_p and x_q = A⁻¹(b_q − K x_p)."""
    x_q = dirac.diagonal_inverse(1 - p)(axpy(-1.0, dirac.off_diagonal(1 - p)(x_p), b_q))
    return join_parities(*((x_p, x_q) if p == EVEN else (x_q, x_p)), five_dimensional=dirac.five_dimensional_parity)
