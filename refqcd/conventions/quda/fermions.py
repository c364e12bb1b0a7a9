"""QUDA's fermion kernels. Its operators are in the kappa normalisation, and its m5 is −M5."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np

from refqcd_backends import ParameterError

from ..parameters import Complex, Flag, Kind, Parity, PerSlice, Real, find_name, one_of
from ..translation import Adapter, Shapes, Translation, call_adapter

Name = Annotated[str, Kind("a name", str)]
_SCHUR_FORMS = {
    "even_even": (0, "schur_left"),
    "odd_odd": (1, "schur_left"),
    "even_even_asymmetric": (0, "schur"),
    "odd_odd_asymmetric": (1, "schur"),
}
Matpc = Annotated[str | None, one_of(None, *_SCHUR_FORMS)]
_BLOCKS = {"DSLASH5_DWF": "hop", "DSLASH5_MOBIUS": "diagonal", "DSLASH5_MOBIUS_PRE": "numerator"}
_BLOCKS |= dict.fromkeys(["M5_INV_DWF", "M5_INV_MOBIUS", "M5_INV_ZMOBIUS"], "diagonal_inverse")


class Action(NamedTuple):
    """A catalogue kernel with the parameters of its action. Their `scale` gives QUDA's normalisation."""

    kernel: str
    params: dict[str, Any]


def kappa_b(m5: float, b5: Any) -> Any:
    """Return 1/(2(b5·(4 + m5) + 1)), for each slice if b5 depends on it."""
    denominator = 2 * (np.asarray(b5) * (4 + m5) + 1)
    if not denominator.all():
        raise ParameterError("QUDA's normalisation is infinite where b5·(4 + m5) = −1")
    return 1 / denominator


def mass_of(kappa: float) -> float:
    """Return the bare mass of the hopping parameter κ = 1/(2(4 + m))."""
    if kappa == 0:
        raise ParameterError("kappa must not be 0")
    return 1 / (2 * kappa) - 4


def _wilson(_: Shapes, *, kappa: Real) -> Action:
    return Action("wilson", {"mass": mass_of(kappa), "scale": 2 * kappa})


def _shamir(_: Shapes, *, mass: Real, m5: Real) -> Action:
    return Action("shamir", {"mass": mass, "m5": -m5, "scale": 2 * kappa_b(m5, 1)})


def _shamir5d(shapes: Shapes, *, mass: Real, m5: Real) -> Action:
    return _shamir(shapes, mass=mass, m5=m5)._replace(kernel="shamir_5d")


def _mobius(_: Shapes, *, mass: Real, m5: Real, b5: PerSlice, c5: PerSlice) -> Action:
    return Action("mobius", {"mass": mass, "m5": -m5, "b": b5, "c": c5, "scale": 2 * kappa_b(m5, b5)})


ACTIONS: dict[str, Callable[..., Action]] = {
    "wilson": _wilson,
    "shamir": _shamir,
    "shamir5d": _shamir5d,
    "mobius": _mobius,
    "zmobius": _mobius,
}


def _mat(
    shapes: Shapes, *, action: Name, t_boundary: Complex, matpc: Matpc = None, dagger: Flag = False, **rest: Any
) -> Translation:
    kernel, params = call_adapter(ACTIONS[find_name("action", action, ACTIONS)], shapes, rest)
    parity, form = _SCHUR_FORMS[matpc] if matpc else (None, "full")
    common = {"boundary": (1, 1, 1, t_boundary), "parity": parity, "form": form, "dagger": dagger}
    return Translation(kernel, params | common)


def _matdagmat(shapes: Shapes, **rest: Any) -> Translation:
    mat = call_adapter(_mat, shapes, rest)
    return Translation(mat.kernel, {**mat.params, "normal": True})


def _wilson_dslash(_: Shapes, *, kappa: Real | None = None) -> Action:
    return Action("wilson_hop", {})


def _domain_wall_dslash(
    _: Shapes,
    *,
    mass: Real | None = None,
    m5: Real | None = None,
    b5: PerSlice | None = None,
    c5: PerSlice | None = None,
) -> Action:
    return Action("domain_wall_hop", {})


def _shamir5d_dslash(_: Shapes, *, mass: Real, m5: Real = -1.8) -> Action:
    return Action("shamir_5d", {"mass": mass, "m5": -m5, "form": "off_diagonal", "scale": -2.0})


HOPS: dict[str, Callable[..., Action]] = {
    "wilson": _wilson_dslash,
    "shamir": _domain_wall_dslash,
    "shamir5d": _shamir5d_dslash,
}


def _dslash(
    shapes: Shapes, *, action: Name, t_boundary: Complex, parity: Parity = None, dagger: Flag = False, **rest: Any
) -> Translation:
    kernel, params = call_adapter(HOPS[find_name("action for dslash", action, HOPS)], shapes, rest)
    return Translation(kernel, params | {"boundary": (1, 1, 1, t_boundary), "parity": parity, "dagger": dagger})


def _domain_wall_4d(
    shapes: Shapes,
    *,
    t_boundary: Complex,
    action: Annotated[str, one_of("shamir", "mobius", "zmobius")] = "shamir",
    parity: Parity = None,
    dagger: Flag = False,
    a: Complex = 0.0,
    mass: Real | None = None,
    m5: Real | None = None,
    b5: PerSlice | None = None,
    c5: PerSlice | None = None,
) -> Translation:
    """Dψ if a is 0, whatever x is; else x + a·Dψ, with a·κb(s) in place of a if b5 is given."""
    params = {"boundary": (1, 1, 1, t_boundary), "parity": parity, "dagger": dagger}
    if a == 0:
        return Translation("domain_wall_hop", params, inputs=(0, 1) if len(shapes) == 3 else None)
    if b5 is not None and m5 is None:
        raise ParameterError("the parameter m5 is missing; with b5 it sets the factor of each slice")
    factor = a if b5 is None or m5 is None else a * kappa_b(m5, b5)
    return Translation("domain_wall_hop", params | {"xpay": True, "a": factor})


def _dslash5(
    shapes: Shapes,
    *,
    type: Annotated[str, one_of(*_BLOCKS)],
    mass: Real,
    m5: Real,
    action: Annotated[str, one_of("shamir", "mobius", "zmobius")] = "mobius",
    b5: PerSlice = 1.0,
    c5: PerSlice = 0.0,
    parity: Parity = None,
    dagger: Flag = False,
    a: Complex = 0.0,
) -> Translation:
    """QUDA's own dagger neither conjugates nor moves the coefficients. Here it is the true adjoint."""
    block = _BLOCKS[type]
    if type.endswith("DWF"):
        b5, c5 = 1.0, 0.0
    scale = {"hop": 2.0, "numerator": 1.0}.get(block) or 2 * kappa_b(m5, b5)
    params = {"block": block, "mass": mass, "m5": -m5, "b": b5, "c": c5, "scale": scale}
    params |= {"parity": parity, "dagger": dagger}
    if a == 0:
        return Translation("fifth_dimension", params, inputs=(0,) if len(shapes) == 2 else None)
    if block != "hop":
        raise ParameterError(f"a must be 0 for {type}: QUDA's form with x is known here for DSLASH5_DWF only")
    inputs = (0, 0) if len(shapes) == 1 else None
    return Translation("fifth_dimension", params | {"xpay": True, "a": a}, inputs=inputs)


KERNELS: dict[str, Adapter] = {
    "domain_wall_4d": _domain_wall_4d,
    "dslash5": _dslash5,
    "dslash": _dslash,
    "mat": _mat,
    "matdagmat": _matdagmat,
}
