"""Laws that hold whatever the implementation, and that need no second one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from refqcd_backends import Array, lattice_extents

from ..algebra.gamma import GAMMA, GAMMA5
from ..algebra.representations import represent
from ..gauge.fields import transform_spinor, unit_links
from ..lattice import shift
from ..lattice.fields import DIRECTIONS, gaussian_field
from ..lattice.kinds import CLOVER_TERM, ArrayKind
from ..lattice.parity import opposite
from .entry import Call, Identity
from .even_odd_forms import DIAGONAL, DIAGONAL_INVERSE, FORMS, FULL, OFF_DIAGONAL
from .roles import Role
from .time_boundaries import symmetry_of, within_boundaries

Sides = tuple[Any, ...]


def _is_linear(call: Call) -> bool:
    return not call.value(Role.ADDEND) and not call.value(Role.NORMAL)


def _other_dagger(call: Call) -> dict[str, Any]:
    return call.changes({Role.DAGGER: not call.value(Role.DAGGER)})


def _adjoint(call: Call) -> Sides:
    *links, psi = call.inputs
    chi = gaussian_field(psi.shape, 1, "double", "numpy")
    # The dagger leaves the factor in front alone.
    changes = _other_dagger(call) | call.changes({Role.FACTOR: np.conj(call.value(Role.FACTOR, 1))})
    if call.entry.reads_other_parity(call.params):
        changes |= call.changes({Role.PARITY: opposite(call.value(Role.PARITY))})
    terms = chi.conj() * call.run()["out"]
    return np.vdot(call.run([*links, chi], **changes)["out"], psi), terms.sum(), np.abs(terms).sum()


def _gamma5_hermiticity(call: Call) -> Sides:
    *fields, psi = call.inputs
    return GAMMA5 @ call.run([*fields, GAMMA5 @ psi])["out"], call.run(**_other_dagger(call))["out"]


def _reflected_gamma5_hermiticity(call: Call) -> Sides:
    links, psi = call.inputs
    reflected = call.run([links, GAMMA5 @ psi[::-1]])["out"]
    return GAMMA5 @ reflected[::-1], call.run(**_other_dagger(call))["out"]


def _transformed(g: Array, representation: str, field: Array, kind: ArrayKind, length: int) -> Array:
    g = represent(g, representation) if kind.is_represented or kind.is_fermion else g
    if kind.is_on_links:
        return np.stack([g @ field[mu] @ shift(g, mu, length).conj().mT for mu in DIRECTIONS])
    if kind == CLOVER_TERM:
        on_both_spins = np.kron(np.eye(2), g)
        return on_both_spins @ field @ on_both_spins.conj().mT
    return transform_spinor(g, field)


def gauge_covariance(**lengths: int) -> Identity:
    """A link that reaches n sites ahead transforms as g(x) V_μ(x) g(x + nμ̂)†. `lengths` gives n for the inputs and
    outputs that have more than 1.
    """

    def sides(call: Call) -> Sides:
        g = symmetry_of(call), call.entry.group.representation
        given = zip(call.inputs, call.input_kinds.items(), strict=True)
        got = call.run([_transformed(*g, field, kind, lengths.get(name, 1)) for field, (name, kind) in given])
        fields = {name: out for name, out in call.run().items() if call.output_kind(name).is_field}
        want = [_transformed(*g, out, call.output_kind(name), lengths.get(name, 1)) for name, out in fields.items()]
        return np.concatenate([got[name] for name in fields]), np.concatenate(want)

    return Identity("gauge covariance", sides)


def _unitarity(call: Call) -> Sides:
    links = call.run()["out"]
    unit = np.eye(links.shape[-1], dtype=complex)
    ones = np.concatenate([links @ links.conj().mT, np.linalg.det(links)[..., None, None] * unit])
    return ones, np.broadcast_to(unit, ones.shape)


def _unit_field(call: Call) -> Sides:
    unit = unit_links(lattice_extents(call.inputs[0]), colours=call.entry.group.colours)
    return call.run([unit])["out"], unit


def plane_wave(call: Call) -> tuple[Array, Array, Array]:
    """Return unit links, a plane wave exp(ip·x)χ that fits the boundary phases, and its momentum (x, y, z, t)."""
    links, psi = call.inputs
    extents = lattice_extents(links)
    momentum = (2 * np.pi * np.array([1, -1, 2, 3]) + np.angle(call.value(Role.BOUNDARY))) / extents
    phase = np.exp(1j * np.tensordot(momentum[::-1], np.indices(extents[::-1]), 1))
    return (
        unit_links(extents, colours=links.shape[-1]),
        phase[..., None, None] * psi[..., :1, :1, :1, :1, :, :],
        momentum,
    )


def free_hop(call: Call, weights: Sequence[float] = (1, 1, 1, 1)) -> tuple[Array, Array, Array]:
    """Return unit links, a plane wave, and D (or D†) applied to it, with a weight w for each direction.

    On exp(ip·x)χ the free hopping term is the matrix 2 Σ_μ w_μ (cos p_μ − iγ_μ sin p_μ).
    """
    links, wave, momentum = plane_wave(call)
    sines = np.sin(momentum) * weights * (-1 if call.value(Role.DAGGER) else 1)
    matrix = 2 * (np.cos(momentum) @ weights * np.eye(4) - 1j * np.tensordot(sines, GAMMA, 1))
    return links, wave, matrix @ wave


def has_plane_waves(call: Call) -> bool:
    """Plane waves need the whole lattice, and boundary phases of modulus 1."""
    whole = call.value(Role.PARITY) is None and call.value(Role.FORM, FULL) == FULL
    return whole and _is_linear(call) and np.allclose(np.abs(call.value(Role.BOUNDARY)), 1)


def _hop_plane_wave(call: Call) -> Sides:
    links, wave, hopped = free_hop(call)
    return call.run([links, wave], **call.changes({Role.FACTOR: 1.0}))["out"], hopped


def _is_bare_inverse(call: Call) -> bool:
    return DIAGONAL_INVERSE in (call.value(Role.FORM), call.value(Role.BLOCK)) and _is_linear(call)


def _inverse(call: Call) -> Sides:
    *links, psi = call.inputs
    whole = call.changes({Role.PARITY: None, Role.FACTOR: 1.0})
    forward = call.changes({Role.FORM: DIAGONAL, Role.BLOCK: DIAGONAL})
    return call.run([*links, call.run(**whole)["out"]], **whole, **forward)["out"], within_boundaries(call, psi)


def _is_asymmetric_schur_form(call: Call) -> bool:
    return FORMS[call.value(Role.FORM)].schur == "asymmetric" and _is_linear(call)


def _schur_complement(call: Call) -> Sides:
    """M maps (ψ, −A⁻¹Kψ) to (Sψ, 0)."""
    (*fields, psi), parity = call.inputs, call.value(Role.PARITY)

    def apply(form: str, onto: int | None, field: Array) -> Array:
        return call.run([*fields, field], **call.changes({Role.FORM: form, Role.PARITY: onto}))["out"]

    own = apply(DIAGONAL_INVERSE, parity, apply(DIAGONAL, parity, psi))
    other = apply(DIAGONAL_INVERSE, opposite(parity), apply(OFF_DIAGONAL, opposite(parity), psi))
    return call.run()["out"], apply(FULL, None, own - other)


def _symmetric_under_gamma5(call: Call) -> bool:
    return _is_linear(call) and FORMS[call.value(Role.FORM, FULL)].schur not in ("left", "right")


ADJOINT = Identity("adjoint", _adjoint, _is_linear)
GAMMA5_HERMITICITY = Identity("γ5-hermiticity", _gamma5_hermiticity, _symmetric_under_gamma5)
REFLECTED_GAMMA5_HERMITICITY = Identity("γ5R-hermiticity", _reflected_gamma5_hermiticity, _symmetric_under_gamma5)
GAUGE_COVARIANCE = gauge_covariance()
UNITARITY = Identity("unitarity", _unitarity)
UNIT_FIELD = Identity("unit field", _unit_field)
HOP_PLANE_WAVE = Identity("plane wave", _hop_plane_wave, has_plane_waves)
INVERSE = Identity("inverse", _inverse, _is_bare_inverse)
SCHUR_COMPLEMENT = Identity("Schur complement", _schur_complement, _is_asymmetric_schur_form)
OPERATOR_IDENTITIES = (ADJOINT, GAUGE_COVARIANCE, INVERSE, SCHUR_COMPLEMENT)
