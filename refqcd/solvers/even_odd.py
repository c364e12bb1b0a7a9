"""Solving a Dirac equation on the sites of one parity."""

import functools
from typing import Unpack

from refqcd_backends import Array, ParameterError

from ..algebra.blas import axpy, norm2, scale
from ..dirac.even_odd import DiracOperator
from ..lattice.parity import EVEN, ODD, join_parities, take_parity
from ..operators.operator import IDENTITY
from .krylov import Breakdown, keep_links, settled
from .methods import METHODS, Recurrence, solve_by
from .refinement import Counter, Options, Settings, refine
from .solution import Solution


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
    the residual are those of Mx = b.
    """
    if not isinstance(dirac, DiracOperator):
        raise ParameterError("solve needs a DiracOperator; cg, cgnr and bicgstab take any operator")
    if method is None:
        method = "cg" if dirac.has_positive_schur_form and parity is not None and form != "asymmetric" else "cgnr"
    if method not in METHODS:
        raise ParameterError(f"the method must be one of {', '.join(METHODS)}, not {method!r}")
    counter = Counter(Settings(**options))
    if parity is None:
        return solve_by(METHODS[method], dirac, source, counter)
    return refine(dirac, source, functools.partial(_correction, dirac, METHODS[method], parity, form), counter)


def _correction(
    dirac: DiracOperator, recurrence: Recurrence, parity: int, form: str, r: Array, counter: Counter, target: float
) -> Array:
    schur, other, five = dirac.schur(parity, form), 1 - parity, dirac.five_dimensional_parity
    take = functools.partial(take_parity, r, five_dimensional=five)
    inverse, other_inverse = dirac.diagonal_inverse(parity), dirac.diagonal_inverse(other)
    keep_links(schur, take(parity))
    reduced = (-dirac.off_diagonal(parity) @ other_inverse).add_to(take(parity), take(other))
    try:
        reduced, size2 = settled(reduced, norm2(reduced))
        if form == "left" and size2:  # Its residual is that of M times A⁻¹.
            reduced = inverse(reduced)
            target *= (settled(norm2(reduced))[0] / size2) ** 0.5
    except Breakdown as breakdown:
        counter.failure = str(breakdown)
        return None
    own = counter.run(recurrence(schur, reduced), target) if size2 else scale(0.0, reduced)
    if own is None:
        return None
    own = (inverse if form == "right" else IDENTITY)(own)
    rest = other_inverse(axpy(-1.0, dirac.off_diagonal(other)(own), take(other)))
    return join_parities(*((own, rest) if parity == EVEN else (rest, own)), five_dimensional=five)
