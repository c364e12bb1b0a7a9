"""Multishift solves, for the operators that rational approximations are used with."""

import functools
from dataclasses import replace
from typing import Annotated, Any

from refqcd_backends import Array

from ...conventions.normalisation import Normalisation
from ...dirac import DiracOperator, Operator
from ...lattice.parity import embed_parity, take_parity
from ...parameters import Flag, Parity, PerSlice, Reals, one_of, parameters_of
from ...solvers import multishift_cg
from ..actions import ACTIONS, PREPARED_ACTIONS, Action, form_of, scaled, solution_names
from ..entry import CATALOGUE, Entry, formula_of
from ..even_odd_forms import DIAGONAL, FULL, OFF_DIAGONAL, WHOLE_FORMS
from ..options import DAGGER, PARITY, SCALE
from ..roles import Role
from . import clover_term, domain_wall, staggered  # noqa: F401  Importing them lists their operators.

_OPERATORS = (
    *("wilson", "clover", "twisted_clover", "prepared_clover", "mobius"),
    *("staggered", "asqtad", "hisq", "improved_staggered"),
)
_OPTIONS = {
    "shifts": Role.SHIFTS((0.05, 0.6, 3.0), (1.3, 0.2, 40.0, 0.02)),
    "form": Role.FORM(*WHOLE_FORMS),
    **PARITY,
    **DAGGER,
    **SCALE,
}
"""The second list is unsorted and wide, so that the least shift is not the first, and one converges much earlier."""


def _solutions(operator: Operator, psi: Array, shifts: Reals, parity: int | None, five: bool) -> dict[str, Array]:
    source = psi if parity is None else take_parity(psi, parity, five_dimensional=five)
    solutions = [solution.x for solution in multishift_cg(operator, source, shifts)]
    whole = [x if parity is None else embed_parity(x, parity, five_dimensional=five) for x in solutions]
    return dict(zip(solution_names(shifts), whole, strict=True))


def _of_a_form(
    dirac: DiracOperator,
    psi: Array,
    *,
    shifts: Reals,
    form: Annotated[str, one_of(*WHOLE_FORMS)] = FULL,
    parity: Parity = None,
    dagger: Flag = False,
    scale: PerSlice = 1.0,
) -> dict[str, Array]:
    """The solutions x0, x1, … of (O†O + σ) x = ψ for each σ of `shifts`, where O is the `form` of scale·M, or its
    adjoint with `dagger`,
    """
    operator = form_of(scaled(dirac, scale), form, parity, dagger, normal=True)
    return _solutions(operator, psi, shifts, parity, dirac.five_dimensional_parity)


def _of_staggered(
    dirac: DiracOperator, psi: Array, *, shifts: Reals, parity: Parity = None, scale: PerSlice = 1.0
) -> dict[str, Array]:
    """The solutions x0, x1, … of (O†O + σ) x = ψ for each σ of `shifts`, on the sites of `parity`, where O is scale·M,
    so that O†O = scale²(mass² − hop_factor² D²/4),
    """
    diagonal, hops = (form_of(scaled(dirac, scale), form, parity, False, True) for form in (DIAGONAL, OFF_DIAGONAL))
    return _solutions(diagonal + hops, psi, shifts, parity, five=False)


def _solve(listed: Action, system: Any, /, *inputs: Array, **params: Any) -> dict[str, Array]:
    *fields, psi = inputs
    options = {name: params[name] for name in parameters_of(system)}
    solutions: dict[str, Array] = system(listed.built(fields, psi.shape[0], params), psi, **options)
    return solutions


def _multishift_entry(listed: Action) -> Entry:
    operator, solve = CATALOGUE[listed.name], CATALOGUE[f"{listed.name}_solve"]
    system = _of_staggered if operator.normalisation is Normalisation.STAGGERED else _of_a_form
    parameters = listed.parameters | parameters_of(system)
    return replace(
        solve,
        name=f"{listed.name}_multishift",
        function=functools.partial(_solve, listed, system),
        formula=f"{formula_of(system)} for the M of {listed.name}.",
        outputs={"x*": listed.field},
        parameters=parameters,
        settings={name: (solve.settings if name in listed.parameters else _OPTIONS)[name] for name in parameters},
        flips_parity=False,
        parity_counts_s=operator.parity_counts_s,
        long=True,
    )


for _name in _OPERATORS:
    CATALOGUE[f"{_name}_multishift"] = _multishift_entry((ACTIONS | PREPARED_ACTIONS)[_name])
