"""Laws that hold whatever the implementation, and that need no second one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from refqcd_backends import Array, lattice_extents

from ..algebra.gamma import GAMMA, GAMMA5
from ..gauge.fields import random_gauge_transformation, transform_links, transform_spinor, unit_links
from ..lattice.fields import gaussian_field
from ..lattice.parity import opposite
from .entry import Call, Identity, Params
from .inputs import LINKS

Sides = tuple[Any, ...]


def _flips(call: Call) -> bool:
    return call.entry.hopping or call.params.get("form") == "off_diagonal"


def _is_linear(params: Params) -> bool:
    return not params.get("xpay") and not params.get("normal")


def _adjoint(call: Call) -> Sides:
    *links, psi = call.inputs
    chi = gaussian_field(psi.shape, 1, "double", "numpy")
    changes: dict[str, Any] = {"dagger": not call.params["dagger"]}
    if _flips(call):
        changes["parity"] = opposite(call.params["parity"])
    if "a" in call.params:  # `dagger` leaves the factor in front alone.
        changes["a"] = np.conj(call.params["a"])
    terms = chi.conj() * call.run()["out"]
    return np.vdot(call.run([*links, chi], **changes)["out"], psi), terms.sum(), np.abs(terms).sum()


def _gamma5_hermiticity(call: Call) -> Sides:
    links, psi = call.inputs
    return GAMMA5 @ call.run([links, GAMMA5 @ psi])["out"], call.run(dagger=not call.params["dagger"])["out"]


def _reflected_gamma5_hermiticity(call: Call) -> Sides:
    links, psi = call.inputs
    reflected = call.run([links, GAMMA5 @ psi[::-1]])["out"]
    return GAMMA5 @ reflected[::-1], call.run(dagger=not call.params["dagger"])["out"]


def _transformed(g: Array, field: Array) -> Array:
    is_links = field.shape[:-6] == LINKS.leading and field.shape[-2:] == LINKS.internal
    return transform_links(g, field) if is_links else transform_spinor(g, field)


def _gauge_covariance(call: Call) -> Sides:
    g = random_gauge_transformation(lattice_extents(call.inputs[0]), seed=2)
    return call.run([_transformed(g, field) for field in call.inputs])["out"], _transformed(g, call.run()["out"])


def _unitarity(call: Call) -> Sides:
    links = call.run()["out"]
    ones = np.concatenate([links @ links.conj().mT, np.linalg.det(links)[..., None, None] * np.eye(3)])
    return ones, np.broadcast_to(np.eye(3, dtype=complex), ones.shape)


def _unit_field(call: Call) -> Sides:
    unit = unit_links(lattice_extents(call.inputs[0]))
    return call.run([unit])["out"], unit


def plane_wave(call: Call) -> tuple[Array, Array, Array]:
    """Return unit links, a plane wave exp(ip·x)χ that fits the boundary phases, and its momentum (x, y, z, t)."""
    links, psi = call.inputs
    extents = lattice_extents(links)
    momentum = (2 * np.pi * np.array([1, -1, 2, 3]) + np.angle(call.params["boundary"])) / extents
    phase = np.exp(1j * np.tensordot(momentum[::-1], np.indices(extents[::-1]), 1))
    return unit_links(extents), phase[..., None, None] * psi[..., :1, :1, :1, :1, :, :], momentum


def free_hop(call: Call, weights: Sequence[float] = (1, 1, 1, 1)) -> tuple[Array, Array, Array]:
    """Return unit links, a plane wave, and D (or D†) applied to it, with a weight w for each direction.

    On exp(ip·x)χ the free hopping term is the matrix 2 Σ_μ w_μ (cos p_μ − iγ_μ sin p_μ).
    """
    links, wave, momentum = plane_wave(call)
    sines = np.sin(momentum) * weights * (-1 if call.params["dagger"] else 1)
    matrix = 2 * (np.cos(momentum) @ weights * np.eye(4) - 1j * np.tensordot(sines, GAMMA, 1))
    return links, wave, matrix @ wave


def has_plane_waves(params: Params) -> bool:
    """Plane waves need the whole lattice, and boundary phases of modulus 1."""
    whole = params.get("parity") is None and params.get("form", "full") == "full"
    return whole and _is_linear(params) and np.allclose(np.abs(params["boundary"]), 1)


def _hop_plane_wave(call: Call) -> Sides:
    links, wave, hopped = free_hop(call)
    return call.run([links, wave], a=1.0)["out"], hopped


def _is_bare_inverse(params: Params) -> bool:
    return "diagonal_inverse" in (params.get("form"), params.get("block")) and _is_linear(params)


def _inverse(call: Call) -> Sides:
    *links, psi = call.inputs
    key = "form" if "form" in call.params else "block"
    whole = {"parity": None}
    return call.run([*links, call.run(**whole)["out"]], **whole, **{key: "diagonal"})["out"], psi


def _schur_complement(call: Call) -> Sides:
    """M maps (ψ, −A⁻¹Kψ) to (Sψ, 0)."""
    links = call.inputs[0]
    other = opposite(call.params["parity"])
    hopped = call.run(form="off_diagonal", parity=other)["out"]
    own = call.run([links, call.run(form="diagonal")["out"]], form="diagonal_inverse")["out"]
    completed = own - call.run([links, hopped], form="diagonal_inverse", parity=other)["out"]
    return call.run()["out"], call.run([links, completed], form="full", parity=None)["out"]


def _symmetric_under_gamma5(params: Params) -> bool:
    return _is_linear(params) and params.get("form") not in ("schur_left", "schur_right")


ADJOINT = Identity("adjoint", _adjoint, _is_linear)
GAMMA5_HERMITICITY = Identity("γ5-hermiticity", _gamma5_hermiticity, _symmetric_under_gamma5)
REFLECTED_GAMMA5_HERMITICITY = Identity("γ5R-hermiticity", _reflected_gamma5_hermiticity, _symmetric_under_gamma5)
GAUGE_COVARIANCE = Identity("gauge covariance", _gauge_covariance)
UNITARITY = Identity("unitarity", _unitarity)
UNIT_FIELD = Identity("unit field", _unit_field)
HOP_PLANE_WAVE = Identity("plane wave", _hop_plane_wave, has_plane_waves)
INVERSE = Identity("inverse", _inverse, _is_bare_inverse)
SCHUR_COMPLEMENT = Identity("Schur complement", _schur_complement, lambda p: p["form"] == "schur" and _is_linear(p))
OPERATOR_IDENTITIES = (ADJOINT, GAUGE_COVARIANCE, INVERSE, SCHUR_COMPLEMENT)
