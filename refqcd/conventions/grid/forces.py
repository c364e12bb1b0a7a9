"""Grid's fermion forces, and its forces through stout smearing."""

import functools
from typing import Any

from ...gauge import IWASAKI_C1
from ...lattice.boundary import PERIODIC
from ...parameters import Boundary, Count, Real
from ..translation import Adapter, Shapes, Translation, call_adapter, passes_rest_to
from .fermions import ACTIONS

_OF_MDERIV = {"action": ("action", -2.0), "force": ("force", -2.0)}
"""Its action is −2 Re χ†Mψ."""


def _of_action(action: str, suffix: str, shapes: Shapes, phases: Boundary, rest: Any, **own: Any) -> Translation:
    chosen = call_adapter(ACTIONS[action], shapes, rest)
    return Translation(f"{chosen.kernel}_{suffix}", {**chosen.params, "boundary": phases, **own})


@passes_rest_to(lambda action, _suffix: {"": ACTIONS[action]})
def _mderiv(
    action: str, suffix: str, shapes: Shapes, *, boundary_phases: Boundary = PERIODIC, **rest: Any
) -> Translation:
    """One call of `MDeriv` is a derivative only where the site term holds no links."""
    own = _of_action(action, suffix, shapes, boundary_phases, rest)
    unprojected = {"mderiv": ("derivative", 1.0)} if suffix == "derivative" else {}
    return Translation(own.kernel, own.params, outputs=unprojected | _OF_MDERIV)


@passes_rest_to(lambda action: {"": ACTIONS[action]})
def _two_flavour(action: str, shapes: Shapes, *, boundary_phases: Boundary = PERIODIC, **rest: Any) -> Translation:
    return _of_action(action, "two_flavour", shapes, boundary_phases, rest)


@passes_rest_to(lambda: {"": ACTIONS["clover"]})
def _stout_clover(
    shapes: Shapes, *, rho: Real, stout_steps: Count = 1, boundary_phases: Boundary = PERIODIC, **rest: Any
) -> Translation:
    return _of_action("clover", "two_flavour", shapes, boundary_phases, rest, rho=rho, stout_steps=stout_steps)


@passes_rest_to(lambda: {"": ACTIONS["mobius"]})
def _ratio(shapes: Shapes, *, mass_numerator: Real, boundary_phases: Boundary = PERIODIC, **rest: Any) -> Translation:
    return _of_action("mobius", "even_odd_ratio", shapes, boundary_phases, rest, mass_numerator=mass_numerator)


def _stout_iwasaki(_: Shapes, *, beta: Real, rho: Real, c1: Real = IWASAKI_C1, stout_steps: Count = 1) -> Translation:
    return Translation("stout_gauge_action", {"beta": beta, "c1": c1, "rho": rho, "steps": stout_steps})


KERNELS: dict[str, Adapter] = {
    "wilson_mderiv": functools.partial(_mderiv, "wilson", "derivative"),
    "clover_mderiv": functools.partial(_mderiv, "clover", "force"),
    "mobius_mderiv": functools.partial(_mderiv, "mobius", "derivative"),
    "mobius_two_flavour": functools.partial(_two_flavour, "mobius"),
    "mobius_two_flavour_eo_ratio": _ratio,
    "stout_clover_two_flavour": _stout_clover,
    "stout_gauge_action_iwasaki": _stout_iwasaki,
}
