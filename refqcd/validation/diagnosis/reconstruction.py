"""A solution that is right on one parity: the Schur system was solved, and the other parity was rebuilt wrongly."""

import itertools
from collections.abc import Iterator

import numpy as np

from ...catalogue.actions import operator_of_solve
from ...catalogue.even_odd_forms import DIAGONAL, DIAGONAL_INVERSE, OFF_DIAGONAL
from ...catalogue.roles import Role
from .explanations import Explanation, Part
from .fields import Change, Values, halves_exchanged, site_parity
from .problem import Problem
from .terms.regression import drawn
from .terms.weights import sum_of

_ROWS = 256
_PARITIES = ("even", "odd")


def wrong_reconstruction(problem: Problem) -> Iterator[Explanation]:
    """Fit the wrong parity q to one or two terms like those of x_q = A⁻¹ b_q − A⁻¹ K x_p."""
    call = problem.call
    if not call.entry.inverts or call.value(Role.SHIFTS) or not problem.finite.all():
        return
    operator = operator_of_solve(call, problem.got)
    odd = np.broadcast_to(site_parity(problem.got, five_dimensional=operator.entry.parity_counts_s), problem.got.shape)
    parities = np.unique(odd[problem.wrong])
    if len(parities) != 1 or any(n % 2 for n in odd.shape[-6:-2]) or not operator.value(Role.FORM):
        return
    own, q, p = odd == parities[0], _PARITIES[parities[0]], _PARITIES[1 - parities[0]]

    def block(form: str, field: Values) -> Values:
        return operator.run([*operator.inputs[:-1], field], **operator.changes({Role.FORM: form}))["out"]

    source, solved = call.inputs[-1], np.where(own, 0, problem.got)
    sources = {f"b_{q}": source, f"b_{p}": halves_exchanged(source)}
    sources |= {f"K x_{p}": block(OFF_DIAGONAL, solved), f"x_{p}": halves_exchanged(solved)}
    site_terms: dict[str, Change] = {
        "A⁻¹ ": lambda x: block(DIAGONAL_INVERSE, x),
        "": lambda x: x,
        "A ": lambda x: block(DIAGONAL, x),
        f"A_{p}⁻¹ ": lambda x: halves_exchanged(block(DIAGONAL_INVERSE, halves_exchanged(x))),
    }
    terms = {left + right: apply(x)[own] for left, apply in site_terms.items() for right, x in sources.items()}
    got = problem.got[own]
    rows = drawn(np.arange(got.size), _ROWS)
    for names in (*itertools.combinations(terms, 1), *itertools.combinations(terms, 2)):
        weights = np.linalg.lstsq(np.stack([terms[name][rows] for name in names], axis=1), got[rows])[0]
        left = float(np.abs(weights @ [terms[name] for name in names] - got).max() / np.max(problem.scale))
        if left <= min(problem.tolerance, problem.error / 10) and got.any():
            text = (
                f"the {p} sites are right, and the {q} ones are reconstructed as "
                f"{sum_of(zip(weights, names, strict=True), max(left, 1e-12))}, where A⁻¹ b_{q} − A⁻¹ K x_{p} belongs "
                "(b is the source, A the operator's site term, and K its hopping term)"
            )
            yield Explanation((Part("term", text, about="reconstruction"),), left)
            return
