"""Grid's fermion kernels. Its normalisation is refqcd's, except that its hopping term is −D/2."""

import functools
from collections.abc import Callable
from typing import Any

from refqcd_backends import ParameterError

from ...dirac.fifth_dimension import zmobius_coefficients
from ...lattice.boundary import PERIODIC
from ...parameters import Boundary, Complexes, Count, Parity, PerSlice, Real, positive_number
from ..translation import Adapter, Shapes, Translation, call_adapter, check_ls, passes_rest_to


def _dhop(kernel: str, shapes: Shapes, *, boundary_phases: Boundary = PERIODIC, Ls: Count | None = None) -> Translation:
    check_ls(shapes, Ls)
    return Translation(kernel, {"a": -0.5, "boundary": boundary_phases})


def _wilson(_: Shapes, *, mass: Real) -> Translation:
    return Translation("wilson", {"mass": mass})


def _dwf(shapes: Shapes, *, mass: Real, M5: Real, Ls: Count | None = None) -> Translation:
    check_ls(shapes, Ls)
    return Translation("shamir", {"mass": mass, "m5": M5})


def _mobius(shapes: Shapes, *, mass: Real, M5: Real, b: PerSlice, c: PerSlice, Ls: Count | None = None) -> Translation:
    check_ls(shapes, Ls)
    return Translation("mobius", {"mass": mass, "m5": M5, "b": b, "c": c})


def _zmobius(
    shapes: Shapes, *, mass: Real, M5: Real, b: Real, c: Real, omega: Complexes, Ls: Count | None = None
) -> Translation:
    b_s, c_s = zmobius_coefficients(omega, b, c)
    return _mobius(shapes, mass=mass, M5=M5, b=tuple(b_s), c=tuple(c_s), Ls=Ls)


def _clover(_: Shapes, *, mass: Real, csw: Real) -> Translation:
    return Translation("clover", {"mass": mass, "csw": csw})


def _exp_clover(_: Shapes, *, mass: Real, csw: Real) -> Translation:
    return Translation("exponential_clover", {"mass": mass, "csw": csw})


def _exp_clover_m(_: Shapes, *, mass: Real, csw: Real, boundary_phases: Boundary = PERIODIC) -> Translation:
    """It has the output of `MooeeInv` too."""
    return Translation("exponential_clover_and_inverse", {"mass": mass, "csw": csw, "boundary": boundary_phases})


def _twisted_mass(_: Shapes, *, mass: Real, mu: Real) -> Translation:
    return Translation("twisted_mass", {"mass": mass, "mu": mu})


def _staggered_naive(_: Shapes, *, mass: Real, c1: Real = 1.0, u0: Real = 1.0) -> Translation:
    return Translation("staggered", {"mass": mass, "phases": "grid", "hop_factor": c1 / positive_number("u0", u0)})


ACTIONS: dict[str, Callable[..., Translation]] = {
    "wilson": _wilson,
    "clover": _clover,
    "exp_clover": _exp_clover,
    "twisted_mass": _twisted_mass,
    "staggered_naive": _staggered_naive,
    "dwf": _dwf,
    "mobius": _mobius,
    "zmobius": _zmobius,
}
_OPERATORS: dict[str, dict[str, Any]] = {
    "m": {},
    "mdag": {"dagger": True},
    "mooee": {"form": "diagonal"},
    "mooee_inv": {"form": "diagonal_inverse"},
    "meooe": {"form": "off_diagonal"},
    "schur_diag_mooee": {"form": "schur"},
    "schur_diag_mooee_normal": {"form": "schur", "normal": True},
    "schur_diag_one": {"form": "schur_left"},
    "schur_diag_two": {"form": "schur_right"},
}


@passes_rest_to(lambda action, _operator: {"": ACTIONS[action]})
def _operator(
    action: str,
    operator: str,
    shapes: Shapes,
    *,
    boundary_phases: Boundary = PERIODIC,
    parity_in: Parity = None,
    parity_out: Parity = None,
    **rest: Any,
) -> Translation:
    flips = operator == "meooe"
    if parity_in is not None:
        implied = parity_in ^ flips
        if parity_out not in (None, implied):
            raise ParameterError(f"{operator} {'flips' if flips else 'keeps'} the parity, and parity_out does not")
        parity_out = implied
    chosen = call_adapter(ACTIONS[action], shapes, rest)
    params = {**chosen.params, **_OPERATORS[operator], "boundary": boundary_phases, "parity": parity_out}
    return Translation(chosen.kernel, params)


KERNELS: dict[str, Adapter] = {
    "gamma_matrices": lambda _: Translation("gamma_matrices"),
    "wilson_dhop": functools.partial(_dhop, "wilson_hop"),
    "dwf_dhop": functools.partial(_dhop, "domain_wall_hop"),
    **{
        f"{action}_{operator}": functools.partial(_operator, action, operator)
        for action in ACTIONS
        for operator in _OPERATORS
    },
    "exp_clover_m": _exp_clover_m,
}
