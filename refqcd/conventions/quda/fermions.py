"""QUDA's fermion kernels. Its operators are in the kappa normalisation, and its m5 is −M5."""

import functools
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from refqcd_backends import ParameterError

from ...dirac.fat_links import path_weights
from ...parameters import Complex, Flag, Kind, Parity, PerSlice, Real, Reals, find_name, one_of, positive_number
from ..normalisation import kappa_b, staggered_factors, wilson_in_kappa
from ..translation import Adapter, Shapes, Translation, by_action, call_adapter, passes_rest_to
from .laplacian import Dimensions

Name = Annotated[str, Kind("a name", str)]
_MATPC_TYPES = {
    "even_even": (0, "schur_left"),
    "odd_odd": (1, "schur_left"),
    "even_even_asymmetric": (0, "schur"),
    "odd_odd_asymmetric": (1, "schur"),
}
Matpc = Annotated[str | None, one_of(None, *_MATPC_TYPES)]
Reconstruct = Annotated[int, one_of(18, 13, 12, 9, 8)]
"""The reals in which the device stores a link. It changes no formula."""
_BLOCKS = {"DSLASH5_DWF": "hop", "DSLASH5_MOBIUS": "diagonal", "DSLASH5_MOBIUS_PRE": "numerator"}
_BLOCKS |= dict.fromkeys(["M5_INV_DWF", "M5_INV_MOBIUS", "M5_INV_ZMOBIUS"], "diagonal_inverse")


class Action(NamedTuple):
    """A catalogue kernel with the parameters of its action. Their `scale` gives QUDA's normalisation."""

    kernel: str
    params: dict[str, Any]


def _wilson(_: Shapes, *, kappa: Real) -> Action:
    mass, scale = wilson_in_kappa(kappa)
    return Action("wilson", {"mass": mass, "scale": scale})


def _anisotropic_wilson(shapes: Shapes, *, kappa: Real, anisotropy: Real = 1.0) -> Action:
    """The spatial links are divided by the anisotropy, and the site term stays 1."""
    wilson = _wilson(shapes, kappa=kappa)
    if positive_number("anisotropy", anisotropy) == 1:
        return wilson
    mass = wilson.params["mass"] + 3 * (1 - 1 / anisotropy)
    return Action("clover", wilson.params | {"mass": mass, "csw": 0.0, "xi_0": anisotropy})


def _laplace(_: Shapes, *, kappa: Real, laplace3D: Dimensions = 4) -> Action:
    return Action("laplace", {"kappa": kappa, "directions": tuple(range(laplace3D))})


def _shamir(_: Shapes, *, mass: Real, m5: Real) -> Action:
    return Action("shamir", {"mass": mass, "m5": -m5, "scale": 2 * kappa_b(-m5, 1)})


def _shamir5d(shapes: Shapes, *, mass: Real, m5: Real) -> Action:
    return _shamir(shapes, mass=mass, m5=m5)._replace(kernel="shamir_5d")


def _mobius(_: Shapes, *, mass: Real, m5: Real, b5: PerSlice, c5: PerSlice) -> Action:
    return Action("mobius", {"mass": mass, "m5": -m5, "b": b5, "c": c5, "scale": 2 * kappa_b(-m5, b5)})


def _eofa(
    shapes: Shapes,
    *,
    mass: Real,
    m5: Real,
    b5: Real,
    c5: Real,
    eofa_pm: Flag,
    eofa_shift: Real,
    mq1: Real,
    mq2: Real,
    mq3: Real,
) -> Action:
    term = {"shift": eofa_shift, "chirality": 1 if eofa_pm else -1, "mq1": mq1, "mq2": mq2, "mq3": mq3}
    return Action("eofa", _mobius(shapes, mass=mass, m5=m5, b5=b5, c5=c5).params | term)


def _clover(shapes: Shapes, *, kappa: Real, csw: Real) -> Action:
    return Action("clover", _wilson(shapes, kappa=kappa).params | {"csw": csw})


def _twisted_mass(shapes: Shapes, *, kappa: Real, mu: Real) -> Action:
    return Action("twisted_mass", _wilson(shapes, kappa=kappa).params | {"mu": mu})


def _twisted_clover(shapes: Shapes, *, kappa: Real, mu: Real, csw: Real) -> Action:
    return Action("twisted_clover", _wilson(shapes, kappa=kappa).params | {"mu": mu, "csw": csw})


def _twisted_mass_doublet(shapes: Shapes, *, kappa: Real, mu: Real, epsilon: Real) -> Action:
    return Action("twisted_mass_doublet", _twisted_mass(shapes, kappa=kappa, mu=mu).params | {"epsilon": epsilon})


def _twisted_clover_doublet(shapes: Shapes, *, kappa: Real, mu: Real, epsilon: Real, csw: Real) -> Action:
    one_flavour = _twisted_clover(shapes, kappa=kappa, mu=mu, csw=csw)
    return Action("twisted_clover_doublet", one_flavour.params | {"epsilon": epsilon})


def _hasenbusch_twist(shapes: Shapes, *, kappa: Real, mu: Real, csw: Real) -> Action:
    return _twisted_clover(shapes, kappa=kappa, mu=mu, csw=csw)._replace(kernel="hasenbusch_twist")


def _hasenbusch_form(params: dict[str, Any]) -> Translation:
    """Each form has a twist of its own. That of the whole operator is for QUDA's default, the symmetric even form."""
    mu, twisted = params["mu"], {"twisted_parity": params["parity"] or 0}
    if params["form"] == "schur":
        return Translation("even_twisted_clover", params | twisted | {"mu": mu / params["scale"]})
    if params["form"] == "full":
        return Translation("hasenbusch_twist", params | twisted | {"mu": mu / 4, "symmetric": False})
    return Translation("hasenbusch_twist", params | twisted | {"mu": mu / 2, "symmetric": True, "form": "schur"})


def _staggered(_: Shapes, *, mass: Real) -> Action:
    """QUDA's operator is 2·mass − D, with MILC's phases."""
    scale, hop_factor = staggered_factors("2m-D")
    return Action("staggered", {"mass": mass, "hop_factor": hop_factor, "scale": scale})


def _asqtad(shapes: Shapes, *, mass: Real, tadpole_coeff: Real = 1.0) -> Action:
    return Action("asqtad", _staggered(shapes, mass=mass).params | {"u0": tadpole_coeff})


def _hisq(shapes: Shapes, *, mass: Real) -> Action:
    return _staggered(shapes, mass=mass)._replace(kernel="hisq")


def _staggered_matpc(mass: float) -> dict[str, Any]:
    """4·mass² − DD, whatever `matpc` says of symmetry: the Schur form of 4·mass·M, which has none if mass is 0."""
    return {"form": "schur", "scale": 4 * mass} if mass else {"form": "off_diagonal", "normal": True}


ACTIONS: dict[str, Callable[..., Action]] = {
    "wilson": _anisotropic_wilson,
    "laplace": _laplace,
    "clover": _clover,
    "twisted_mass": _twisted_mass,
    "twisted_clover": _twisted_clover,
    "ndeg_twisted_mass": _twisted_mass_doublet,
    "ndeg_twisted_clover": _twisted_clover_doublet,
    "clover_hasenbusch_twist": _hasenbusch_twist,
    "staggered": _staggered,
    "asqtad": _asqtad,
    "hisq": _hisq,
    "eofa": _eofa,
    "shamir": _shamir,
    "shamir5d": _shamir5d,
    "mobius": _mobius,
    "zmobius": _mobius,
}


def _boundary(kernel: str, t_boundary: complex | None) -> tuple[complex, ...]:
    """Quarks are usually antiperiodic, so only the Laplacian may leave the boundary unsaid."""
    if t_boundary is None and kernel != "laplace":
        raise ParameterError("the parameter t_boundary is missing; it is a number or [re, im]")
    return (1, 1, 1, 1 if t_boundary is None else t_boundary)


@passes_rest_to(by_action(ACTIONS))
def _mat(
    shapes: Shapes,
    *,
    action: Name,
    t_boundary: Complex | None = None,
    matpc: Matpc = None,
    dagger: Flag = False,
    reconstruct: Reconstruct = 18,
    **rest: Any,
) -> Translation:
    kernel, params = call_adapter(ACTIONS[find_name("action", action, ACTIONS)], shapes, rest)
    parity, form = _MATPC_TYPES[matpc] if matpc else (None, "full")
    common = {"boundary": _boundary(kernel, t_boundary), "parity": parity, "form": form, "dagger": dagger}
    if matpc and kernel in ("staggered", "asqtad", "hisq"):
        common |= _staggered_matpc(params["mass"])
    return _hasenbusch_form(params | common) if kernel == "hasenbusch_twist" else Translation(kernel, params | common)


@passes_rest_to(lambda: {"": _mat})
def _matdagmat(shapes: Shapes, **rest: Any) -> Translation:
    mat = call_adapter(_mat, shapes, rest)
    if mat.params.get("normal"):
        raise ParameterError("matdagmat with matpc needs a staggered mass other than 0")
    return Translation(mat.kernel, {**mat.params, "normal": True})


def _xpay(a: complex | None, factor: float = 1.0) -> dict[str, Any]:
    """With `a`, the hop is DslashXpay."""
    return {"a": factor} if a is None else {"a": a * factor, "xpay": True}


def _wilson_dslash(_: Shapes, *, kappa: Real | None = None, anisotropy: Real = 1.0, a: Complex | None = None) -> Action:
    if positive_number("anisotropy", anisotropy) == 1:
        return Action("wilson_hop", _xpay(a))
    return Action("anisotropic_wilson_hop", {"xi_0": anisotropy, **_xpay(a)})


def _laplace_dslash(shapes: Shapes, *, kappa: Real | None = None, laplace3D: Dimensions = 4) -> Action:
    return Action("laplace", _laplace(shapes, kappa=-1.0, laplace3D=laplace3D).params | {"form": "off_diagonal"})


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


def _clover_dslash(_: Shapes, *, kappa: Real, csw: Real, a: Complex | None = None) -> Action:
    """A⁻¹D, where A is in the kappa normalisation."""
    mass, scale = wilson_in_kappa(kappa)
    return Action("clover_hop", {"mass": mass, "csw": csw, **_xpay(a, 1 / scale)})


def _twisted_clover_dslash(shapes: Shapes, *, kappa: Real, mu: Real, csw: Real, a: Complex | None = None) -> Action:
    return Action("twisted_clover_hop", _clover_dslash(shapes, kappa=kappa, csw=csw, a=a).params | {"mu": mu})


def _twisted_mass_dslash(shapes: Shapes, *, kappa: Real, mu: Real, a: Complex | None = None) -> Action:
    return _twisted_clover_dslash(shapes, kappa=kappa, mu=mu, csw=0.0, a=a)


def _clover_doublet_dslash(
    shapes: Shapes, *, kappa: Real, mu: Real, epsilon: Real, csw: Real, a: Complex | None = None
) -> Action:
    one_flavour = _twisted_clover_dslash(shapes, kappa=kappa, mu=mu, csw=csw, a=a)
    return Action("twisted_doublet_hop", one_flavour.params | {"epsilon": epsilon})


def _doublet_dslash(shapes: Shapes, *, kappa: Real, mu: Real, epsilon: Real, a: Complex | None = None) -> Action:
    return _clover_doublet_dslash(shapes, kappa=kappa, mu=mu, epsilon=epsilon, csw=0.0, a=a)


def _hasenbusch_dslash(
    shapes: Shapes, *, kappa: Real, csw: Real, mu: Real | None = None, a: Complex | None = None
) -> Action:
    """Its inverse is that of the untwisted term."""
    return _clover_dslash(shapes, kappa=kappa, csw=csw, a=a)


def _staggered_dslash(_: Shapes, *, mass: Real | None = None) -> Action:
    return Action("staggered_hop", {})


def _asqtad_dslash(_: Shapes, *, mass: Real | None = None, tadpole_coeff: Real = 1.0) -> Action:
    return Action("asqtad_hop", {"u0": tadpole_coeff})


def _hisq_dslash(_: Shapes, *, mass: Real | None = None) -> Action:
    return Action("hisq_hop", {})


HOPS: dict[str, Callable[..., Action]] = {
    "wilson": _wilson_dslash,
    "clover": _clover_dslash,
    "twisted_mass": _twisted_mass_dslash,
    "twisted_clover": _twisted_clover_dslash,
    "ndeg_twisted_mass": _doublet_dslash,
    "ndeg_twisted_clover": _clover_doublet_dslash,
    "clover_hasenbusch_twist": _hasenbusch_dslash,
    "laplace": _laplace_dslash,
    "staggered": _staggered_dslash,
    "asqtad": _asqtad_dslash,
    "hisq": _hisq_dslash,
    "shamir": _domain_wall_dslash,
    "shamir5d": _shamir5d_dslash,
}


@passes_rest_to(by_action(HOPS))
def _dslash(
    shapes: Shapes,
    *,
    action: Name,
    t_boundary: Complex | None = None,
    parity: Parity = None,
    dagger: Flag = False,
    matpc: Matpc = None,
    reconstruct: Reconstruct = 18,
    **rest: Any,
) -> Translation:
    """`matpc` matters only to the dagger of a twisted hop: D†A⁻† if it is symmetric, as by default, and else A⁻†D†."""
    kernel, params = call_adapter(HOPS[find_name("action for dslash", action, HOPS)], shapes, rest)
    if kernel in ("twisted_clover_hop", "twisted_doublet_hop"):
        params["inverse_first"] = dagger and _MATPC_TYPES[matpc or "even_even"][1] != "schur"
    return Translation(kernel, params | {"boundary": _boundary(kernel, t_boundary), "parity": parity, "dagger": dagger})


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
    factor = a if b5 is None or m5 is None else a * kappa_b(-m5, b5)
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
    scale = {"hop": 2.0, "numerator": 1.0}.get(block) or 2 * kappa_b(-m5, b5)
    params = {"block": block, "mass": mass, "m5": -m5, "b": b5, "c": c5, "scale": scale}
    params |= {"parity": parity, "dagger": dagger}
    if a == 0:
        return Translation("fifth_dimension", params, inputs=(0,) if len(shapes) == 2 else None)
    if block != "hop":
        raise ParameterError(f"a must be 0 for {type}: QUDA's form with x is known here for DSLASH5_DWF only")
    inputs = (0, 0) if len(shapes) == 1 else None
    return Translation("fifth_dimension", params | {"xpay": True, "a": a}, inputs=inputs)


def _hisq_links(
    kernel: str,
    _: Shapes,
    *,
    t_boundary: Complex,
    action: Annotated[str, one_of("hisq")] = "hisq",
    coeff_level1: Reals | None = None,
    coeff_level2: Reals | None = None,
) -> Translation:
    params: dict[str, Any] = {"boundary": (1, 1, 1, t_boundary)}
    if coeff_level1:
        params["first_level"] = _without_signs(coeff_level1)
    if coeff_level2 and kernel == "hisq_links":
        params["second_level"] = _without_signs(coeff_level2)
    return Translation(kernel, params)


def _without_signs(coefficients: tuple[float, ...]) -> tuple[float, ...]:
    """QUDA fattens links that carry the staggered signs, so each plaquette that a path encloses negates it."""
    weights = path_weights(coefficients)
    return tuple(weights._replace(three_staple=-weights.three_staple, seven_staple=-weights.seven_staple))


KERNELS: dict[str, Adapter] = {
    "hisq_level1": functools.partial(_hisq_links, "hisq_level1"),
    "hisq_links": functools.partial(_hisq_links, "hisq_links"),
    "domain_wall_4d": _domain_wall_4d,
    "dslash5": _dslash5,
    "dslash": _dslash,
    "mat": _mat,
    "matdagmat": _matdagmat,
}
