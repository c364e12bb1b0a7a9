"""The forms in which every Dirac operator is checked, written once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np

from refqcd_backends import Array, ParameterError

from ..dirac.even_odd import DiracOperator
from ..lattice.parity import embed_parity, opposite, take_parity
from ..operators.operator import Operator
from ..parameters import Flag, Parameter, Parity, PerSlice, one_of, parameters_of
from .entry import CATALOGUE, Entry, combinations, formula_of
from .inputs import LINKS, InputKind

_F = TypeVar("_F", bound=Callable[..., DiracOperator])

SCHUR_FORMS = {"schur": "asymmetric", "schur_left": "left", "schur_right": "right"}
BLOCKS = ("diagonal", "diagonal_inverse", "off_diagonal")
Form: TypeAlias = Annotated[str, one_of("full", *BLOCKS, *SCHUR_FORMS)]

TWISTED = (complex(np.exp(0.7j)), 1.0, 0.0, -1.0)
"""A boundary with a complex phase, a periodic face, an open one and an antiperiodic one."""

OPERATOR_VARIANTS = [
    *combinations(form=["schur_left", "schur", "schur_right", *BLOCKS], parity=[1, 0], dagger=[False, True]),
    *combinations(form=["full"], dagger=[False, True], boundary=[(1, 1, 1, -1), TWISTED]),
    {"form": "schur_left", "parity": 0, "normal": True},
]
FEW_FORMS: list[dict[str, Any]] = [
    {"form": "schur_left", "parity": 1},
    {"form": "schur", "parity": 0},
    {"form": "schur_right", "parity": 0, "dagger": True},
    {"form": "off_diagonal", "parity": 1, "dagger": True},
    {"form": "full", "dagger": True},
    {"form": "full", "boundary": TWISTED},
]
"""Variants for operators that are slow to prepare, or that share most of their blocks with another."""


def apply_on_parity(
    operator: Operator, psi: Array, x: Array | None, parity: int | None, *, flips: bool, five: bool = False
) -> Array:
    """Apply x + Oψ to whole fields. `parity` is the result's, and an operator that `flips` reads the other."""
    if parity is None:
        return operator(psi) if x is None else operator.add_to(x, psi)
    half = take_parity(psi, parity ^ flips, five_dimensional=five)
    result = operator(half) if x is None else operator.add_to(take_parity(x, parity, five_dimensional=five), half)
    return embed_parity(result, parity, five_dimensional=five)


def apply_form(
    dirac: DiracOperator,
    psi: Array,
    *,
    form: Form = "full",
    parity: Parity = None,
    dagger: Flag = False,
    normal: Flag = False,
    scale: PerSlice = 1.0,
) -> Array:
    """Apply one form O of scale·M: O, or O† with `dagger`. With `normal`, O†O, or OO† with `dagger`."""
    if (form == "full" and parity is not None) or (form in SCHUR_FORMS and parity is None):
        raise ParameterError(f"the form {form} {'needs a' if parity is None else 'takes no'} parity")
    if np.any(np.not_equal(scale, 1)):
        dirac = dirac.scaled(scale)
    operator: Operator
    if form == "off_diagonal":  # Its adjoint, and the right factor of its normal form, lead to the other parity.
        operator = dirac.off_diagonal(opposite(parity) if dagger != normal else parity)
    elif form in SCHUR_FORMS and parity is not None:
        operator = dirac.schur(parity, SCHUR_FORMS[form])
    else:
        operator = dirac if form == "full" else getattr(dirac, form)(parity)
    operator = operator.dagger if dagger else operator
    flips, five = form == "off_diagonal" and not normal, dirac.five_dimensional_parity
    return apply_on_parity(operator.normal if normal else operator, psi, None, parity, flips=flips, five=five)


@dataclass(frozen=True)
class Action:
    """A Dirac operator by name, for whatever works with any of them: forms, solves and measurements."""

    name: str
    family: str
    field: InputKind
    example: Mapping[str, Any]
    make: Callable[..., DiracOperator]

    @property
    def parameters(self) -> dict[str, Parameter]:
        return parameters_of(self.make)

    def operator(self, links: Array, ls: int | None, params: Mapping[str, Any]) -> DiracOperator:
        """Build the operator from those of `params` that are its own. Four-dimensional ones ignore `ls`."""
        own = {name: params[name] for name in self.parameters if name in params}
        return self.make(links, ls, **own) if self.field.leading else self.make(links, **own)

    def apply(self, links: Array, psi: Array, **params: Any) -> Array:
        """Apply the form that `params` choose."""
        dirac = self.operator(links, psi.shape[0] if self.field.leading else None, params)
        return apply_form(dirac, psi, **{name: params[name] for name in parameters_of(apply_form)})


ACTIONS: dict[str, Action] = {}


def action(family: str, field: InputKind, *, example: Mapping[str, Any], **details: Any) -> Callable[[_F], _F]:
    """List a Dirac operator in the catalogue, with all its forms.

    The function takes the links, then Ls if `field` has a fifth dimension, and its parameters by keyword. Its
    docstring gives the formula. `details` are the other fields of `Entry`.
    """

    def register(make: _F) -> _F:
        name = make.__name__
        ACTIONS[name] = listed = Action(name, family, field, example, make)
        parameters = listed.parameters | parameters_of(apply_form)
        inputs = {"links": LINKS, "psi": field}
        settings = {"variants": OPERATOR_VARIANTS, **details}
        CATALOGUE[name] = Entry(name, family, listed.apply, formula_of(make), inputs, parameters, example, **settings)
        return make

    return register
