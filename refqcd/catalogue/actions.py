"""Dirac operators in the catalogue. Listing one lists all its even-odd forms, and its solve."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar

import numpy as np

from refqcd_backends import Array, ParameterError, lattice_extents

from ..algebra.blas import axpy
from ..dirac.even_odd import DiracOperator
from ..lattice.kinds import LINKS, ArrayKind
from ..lattice.parity import ODD, embed_parity, opposite, take_parity
from ..operators.operator import IDENTITY, Operator
from ..parameters import Flag, Parameter, Parity, PerSlice, one_of, parameters_of
from ..solvers import solve
from ..solvers.methods import METHODS
from .entry import CATALOGUE, SOLVE_STAGES, UNBOUNDED, Call, Entry, Identity, Params, formula_of
from .even_odd_forms import FORMS, FULL, OFF_DIAGONAL, Form, parity_conflict
from .groups import sibling
from .inputs import Lattice
from .options import DAGGER, PARITY, SCALE
from .roles import Role, Setting
from .time_boundaries import within_boundaries

_F = TypeVar("_F", bound=Callable[..., DiracOperator])

_FORM_OPTIONS = {"form": Role.FORM(*FORMS), **PARITY, **DAGGER, "normal": Role.NORMAL(False, True), **SCALE}
SOLVE_LATTICE = Lattice((4, 2, 4, 6), ls=4)
"""The operators are checked on their own, on a larger lattice. For their solves, a small one saves time."""
HEAVY_QUARKS = {Role.MASS: (1.0, 0.7, -0.45), Role.WALL_HEIGHT: (0.2, -0.4)}
"""The values that solves are tried with. They converge quickly."""


def apply_on_parity(
    operator: Operator, psi: Array, x: Array | None, parity: int | None, *, flips: bool, five: bool = False
) -> Array:
    """Apply x + Oψ to whole fields. `parity` is the result's, and an operator that `flips` reads the other."""
    if parity is None:
        return operator(psi) if x is None else operator.add_to(x, psi)
    half = take_parity(psi, parity ^ flips, five_dimensional=five)
    result = operator(half) if x is None else operator.add_to(take_parity(x, parity, five_dimensional=five), half)
    return embed_parity(result, parity, five_dimensional=five)


def scaled(dirac: DiracOperator, scale: Any) -> DiracOperator:
    """Return scale·M, at no cost if the scale is 1."""
    return dirac.scaled(scale) if np.any(np.not_equal(scale, 1)) else dirac


def apply_form(
    dirac: DiracOperator,
    psi: Array,
    *,
    form: Form = FULL,
    parity: Parity = None,
    dagger: Flag = False,
    normal: Flag = False,
    scale: PerSlice = 1.0,
) -> Array:
    """Apply one form O of scale·M: O, or O† with `dagger`. With `normal`, O†O, or OO† with `dagger`."""
    operator = form_of(scaled(dirac, scale), form, parity, dagger, normal)
    flips = form == OFF_DIAGONAL and not normal
    return apply_on_parity(operator, psi, None, parity, flips=flips, five=dirac.five_dimensional_parity)


def form_of(dirac: DiracOperator, form: str, parity: int | None, dagger: bool, normal: bool) -> Operator:
    """Return the operator that `apply_form` applies."""
    if conflict := parity_conflict(form, parity):
        raise ParameterError(conflict)
    schur = FORMS[form].schur
    operator: Operator
    if form == OFF_DIAGONAL:  # Its adjoint, and the right factor of its normal form, lead to the other parity.
        operator = dirac.off_diagonal(opposite(parity) if dagger != normal else parity)
    elif schur and parity is not None:
        operator = dirac.schur(parity, schur)
    else:
        operator = dirac if form == FULL else getattr(dirac, form)(parity)
    operator = operator.dagger if dagger else operator
    return operator.normal if normal else operator


def parity_to_solve_on(field: Array) -> int | None:
    """Choose the odd sites, if the lattice can be split by parity."""
    return None if any(extent % 2 for extent in lattice_extents(field)) else ODD


def solve_system(
    dirac: DiracOperator,
    psi: Array,
    parity: int | None,
    *,
    dagger: Flag = False,
    scale: PerSlice = 1.0,
    method: Annotated[str | None, one_of(None, *METHODS)] = None,
) -> Array:
    """Solve scale·M x = ψ, or its adjoint with `dagger`, by iterating on the sites of `parity`."""
    has_halves = not (dirac.five_dimensional_parity and psi.shape[0] % 2)
    dirac = scaled(dirac, scale)
    return solve(dirac.dagger if dagger else dirac, psi, method=method, parity=parity if has_halves else None).x


@dataclass(frozen=True)
class Action:
    """A Dirac operator by name, for whatever works with any of them: forms, solves and measurements."""

    name: str
    field: ArrayKind
    make: Callable[..., DiracOperator]
    has_propagator: bool
    """Whether it has a physical quark propagator, from which correlators can be made."""

    @property
    def parameters(self) -> dict[str, Parameter]:
        return parameters_of(self.make)

    def operator(self, links: Array, ls: int | None, params: Params) -> DiracOperator:
        """Build the operator from those of `params` that are its own. Four-dimensional ones ignore `ls`."""
        return self.built([links], ls, params)

    def built(self, fields: Sequence[Array], ls: int | None, params: Params) -> DiracOperator:
        """As `operator`, from all the fields that it is made of."""
        own = {name: params[name] for name in self.parameters if name in params}
        return self.make(*fields, ls, **own) if self.field.has_slices else self.make(*fields, **own)

    def apply(self, *inputs: Array, **params: Any) -> Array:
        """Apply the form that `params` choose to the last input."""
        *fields, psi = inputs
        dirac = self.built(fields, psi.shape[0], params)
        return apply_form(dirac, psi, **{name: params[name] for name in parameters_of(apply_form)})

    def solve(self, *inputs: Array, **params: Any) -> Array:
        """Solve the system that `params` choose, whose source is the last input."""
        *fields, psi = inputs
        options = {name: params[name] for name in parameters_of(solve_system)}
        return solve_system(self.built(fields, psi.shape[0], params), psi, parity_to_solve_on(psi), **options)


ACTIONS: dict[str, Action] = {}
"""The operators that are made of a configuration's links."""
PREPARED_ACTIONS: dict[str, Action] = {}


def action(
    family: str,
    field: ArrayKind,
    *,
    settings: Mapping[str, Setting],
    prepared: Mapping[str, ArrayKind] | None = None,
    has_propagator: bool = True,
    methods: tuple[str, ...] = (),
    **declarations: Any,
) -> Callable[[_F], _F]:
    """List a Dirac operator in the catalogue: NAME for all its forms, and NAME_solve.

    The function takes the links, or the `prepared` fields, then Ls if `field` has a fifth dimension, and its
    parameters by keyword. Its docstring gives the formula. `declarations` are the other fields of `Entry`. An operator
    that names further `methods` has its solve checked with each, and on every backend even in a quick run.
    """

    def register(make: _F) -> _F:
        name = make.__name__
        listed = Action(name, field, make, has_propagator)
        operator = Entry(
            name=name,
            family=family,
            function=listed.apply,
            formula=formula_of(make),
            inputs={**(prepared or {"links": LINKS}), "psi": field},
            outputs={"out": field},
            parameters=listed.parameters | parameters_of(apply_form),
            settings={**settings, **_FORM_OPTIONS},
            flips_parity=False,
            **declarations,
        )
        (PREPARED_ACTIONS if prepared else ACTIONS)[name] = listed
        CATALOGUE[name] = operator
        CATALOGUE[f"{name}_solve"] = _solve_entry(listed, operator, settings, methods)
        return make

    return register


def _solve_entry(listed: Action, operator: Entry, settings: Mapping[str, Setting], methods: tuple[str, ...]) -> Entry:
    heavy = {name: role(*HEAVY_QUARKS.get(role, values)) for name, (role, values) in settings.items()}
    return Entry(
        name=f"{listed.name}_solve",
        family="solve",
        function=listed.solve,
        formula=f"The solution x of scale·M x = ψ, or of its adjoint with `dagger`, for the M of {listed.name}.",
        inputs=operator.inputs,
        built_by=operator.built_by,
        outputs=operator.outputs,
        parameters=listed.parameters | parameters_of(solve_system),
        settings={**heavy, **DAGGER, **SCALE, "method": Role.METHOD(None, *methods)},
        defaults_to=operator.defaults_to,
        normalisation=operator.normalisation,
        stages=SOLVE_STAGES,
        reach=UNBOUNDED,
        identities=[RESIDUAL],
        accuracy="iterative",
        inverts=listed.name,
        uses=[listed.name],
        long=not methods,
        lattice=SOLVE_LATTICE,
        groups=operator.groups,
    )


def _on_parity(call: Call, field: Array) -> Array:
    parity, five = call.value(Role.PARITY), call.entry.parity_counts_s
    return apply_on_parity(IDENTITY, field, None, parity, flips=False, five=five)


def system_of(call: Call, output: str) -> Call:
    """Return the solve that has this one output of a solve, and whose last input is what its equation must give."""
    if (shifts := call.value(Role.SHIFTS)) is None:
        has_boundaries = call.value(Role.TIME_BOUNDARY)
        return (
            replace(call, inputs=(*call.inputs[:-1], within_boundaries(call, call.inputs[-1])))
            if has_boundaries
            else call
        )
    one = call.changes({Role.SHIFTS: (shifts[solution_names(shifts).index(output)],)})
    return replace(call, inputs=(*call.inputs[:-1], _on_parity(call, call.inputs[-1])), params={**call.params, **one})


def solution_names(shifts: Sequence[float]) -> list[str]:
    """Name the outputs of a multishift solve."""
    return [f"x{number}" for number in range(len(shifts))]


def operator_of_solve(call: Call, solution: np.ndarray[Any, Any]) -> Call:
    """Return the call that applies a solve's operator to its only solution, and that should give the source."""
    operator = sibling(call.entry, str(call.entry.inverts))
    params = {name: call.params.get(name, parameter.default) for name, parameter in operator.parameters.items()}
    if shifts := call.value(Role.SHIFTS):
        params |= operator.named({Role.NORMAL: True} | ({} if call.value(Role.FORM) else {Role.PARITY: None}))
        operator = replace(operator, function=functools.partial(_shifted, operator.function, *shifts))
        solution = _on_parity(call, solution)
    return replace(call, entry=operator, inputs=(*call.inputs[:-1], solution), params=params)


def _shifted(apply: Callable[..., Array], shift: float, /, *inputs: Array, **params: Any) -> Array:
    return axpy(shift, inputs[-1], apply(*inputs, **params))


def _solves_its_equations(call: Call) -> tuple[Array, Array]:
    systems = [(system_of(call, name), solution) for name, solution in call.run().items()]
    applied = [operator_of_solve(*both).run()["out"] for both in systems]
    return np.concatenate(applied), np.concatenate([system.inputs[-1] for system, _ in systems])


RESIDUAL = Identity("residual", _solves_its_equations)
