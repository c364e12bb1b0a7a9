"""What differs between codes in the formulas themselves, and the change of variables that follows from it."""

import functools
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from refqcd_backends import Region, is_lazy, lattice_extents, map_slabs

from ..algebra.gamma import GAMMA, GAMMA5
from ..lattice.kinds import CLOVER_TERM, PROPAGATOR, SPIN_COLUMNS, ArrayKind
from ..parameters import Kind, one_of, real_number
from .arrangement import HostArray, Shape
from .boundaries import ANGLE_UNITS, EDGE, PLACEMENT, MovedAngles
from .parts import Parts, part

BASES: dict[str, HostArray] = {
    "degrand-rossi": np.eye(4),
    "chiral": GAMMA[1].real,
    "ukqcd": np.array([[0, -1, 0, -1], [1, 0, 1, 0], [0, -1, 0, 1], [1, 0, -1, 0]]) / np.sqrt(2),
    "dirac-pauli": np.array([[0, 1, 0, -1], [-1, 0, 1, 0], [0, 1, 0, 1], [-1, 0, -1, 0]]) / np.sqrt(2),
}
"""For each gamma basis, the orthogonal matrix S with ψ_DeGrand-Rossi = Sψ."""


def _factor(value: Any) -> float:
    if isinstance(value, bool) or not (number := real_number("a factor", value)):
        raise ValueError
    return int(number) if number.is_integer() else number


_SIGN = one_of(1, -1, **{"+1": 1})
_FACTOR = Kind("a real number other than 0", _factor)


@dataclass(frozen=True)
class Formulas(Parts):
    """The choices that decide what a kernel computes. The defaults are refqcd's own."""

    basis: str = part("degrand-rossi", one_of(*BASES, dr="degrand-rossi"), "The gamma basis")
    hop_sign: int = part(-1, _SIGN, "The sign of γ in the forward hop: 1 − γ or 1 + γ")
    hop_factor: str = part(
        "1", one_of("1", "-1/2", "kappa", **{"-0.5": "-1/2"}), "The factor that the bare Wilson hop carries"
    )
    normalisation: str = part(
        "mass",
        one_of("mass", "kappa"),
        "With `kappa`, Wilson-type operators are 2κM and take `kappa` for `mass`, and domain-wall operators and "
        "their diagonal blocks are divided by b(4 − M5) + 1",
    )
    m5_sign: int = part(1, _SIGN, "The sign of the parameter `m5` for a wall of positive height")
    twist_sign: int = part(1, _SIGN, "The sign of γ5 in a twisted mass and in γ5·M, beside γx γy γz γt")
    boundary: str = part(
        EDGE,
        PLACEMENT,
        "A boundary phase sits on the last link, as its L-th root on every link, or on the first",
    )
    staggered: str = part(
        "m+D/2", one_of("m+D/2", "2m+D", "2m-D"), "The staggered operator, in terms of its bare hop D"
    )
    staggered_phases: str = part(
        "milc", one_of("milc", "grid"), "The default of `phases`: time first as in MILC, or x first as in Grid"
    )
    angles: str = part(
        "none",
        one_of(*ANGLE_UNITS),
        "The unit of a further parameter `theta`: four angles of any size, which put exp(iθ/L) on every link",
    )
    link_boundary: str = part(
        EDGE,
        one_of(EDGE, "same"),
        "Whether links that a kernel builds hold the phases on the last link, or where `boundary` and `theta` put them",
    )
    hisq_projection: str = part("u3", one_of("u3", "su3"), "The default of `projection`, between HISQ's two levels")
    charge_sign: int = part(1, _SIGN, "ε_xyzt in the topological charge and its density")
    plaquette_factor: int = part(1, one_of(1, 3), "The plaquette and the rectangle of unit links, in SU(3)")
    polyakov_factor: int = part(1, one_of(1, 3), "The Polyakov loop of unit links, in SU(3)")
    beta_of: str = part(
        "action", one_of("action", "plaquette"), "Whether `beta` is β, or the plaquette's weight β(1 − 8c₁)"
    )
    action_terms: str = part(
        "1-loop",
        one_of("1-loop", "-loop", "loop"),
        "What the gauge action sums, where loop is Re tr/3. The force is always that of the first",
    )
    force_factor: float = part(1, _FACTOR, "A force, in units of the F with δS = −2 Σ tr(XF) under U → exp(X) U")
    momentum_factor: float = part(1, _FACTOR, "A momentum, in units of the P with dU/dτ = PU")


@dataclass(frozen=True, eq=False)
class Frame:
    """The unitary change of fermion fields that turns a code's operator into refqcd's. Links are left alone."""

    spin: HostArray | None = None
    angles: MovedAngles | None = None

    @classmethod
    def of(cls, formulas: Formulas, angles: MovedAngles | None = None) -> "Frame":
        """The opposite hop sign is γ → −γ, which is conjugation by γ5."""
        spin = BASES[formulas.basis] if formulas.hop_sign < 0 else GAMMA5.real @ BASES[formulas.basis]
        return cls(None if np.array_equal(spin, np.eye(4)) else spin, angles)

    def to_native(self, field: HostArray, kind: ArrayKind) -> HostArray:
        return self._changed(field, kind, self.spin, 1)

    def from_native(self, field: HostArray, kind: ArrayKind) -> HostArray:
        return self._changed(field, kind, None if self.spin is None else self.spin.T, -1)

    def _changed(self, field: HostArray, kind: ArrayKind, spin: HostArray | None, sign: int) -> HostArray:
        if kind.is_coarse:
            return field
        if is_lazy(field) and (kind == CLOVER_TERM or kind.is_fermion) and (spin is not None or self.angles):
            change = functools.partial(self._changed_slab, lattice_extents(field), kind, spin, sign)
            return cast("HostArray", map_slabs(change, field))
        if kind == CLOVER_TERM and spin is not None:
            return _clover_term_in_basis(field, spin)
        if kind.has_two_spins and spin is not None and field.shape[-2:] == (4, 4):  # Another shape is reported later.
            with np.errstate(invalid="ignore"):
                return cast("HostArray", (spin @ field @ spin.T).astype(field.dtype))
        if not kind.is_fermion:
            return field
        if spin is not None and kind.has_spin:
            with np.errstate(invalid="ignore"):  # Infinities in a user's output are reported later.
                field = spin.astype(field.real.dtype) @ field
            if kind in (PROPAGATOR, SPIN_COLUMNS):  # Its source has a spin too.
                field = np.tensordot(_of_columns(spin, kind, len(field)).astype(field.real.dtype), field, 1)
        if self.angles:
            field = _with_phases(field, self.angles.site_phases(lattice_extents(field)), sign)
        return field

    def _changed_slab(
        self, extents: Shape, kind: ArrayKind, spin: HostArray | None, sign: int, region: Region, part: HostArray
    ) -> HostArray:
        part = replace(self, angles=None)._changed(part, kind, spin, sign)
        return (
            _with_phases(part, self.angles.phases_in(region, extents), sign)
            if self.angles and kind.is_fermion
            else part
        )


def _of_columns(spin: HostArray, kind: ArrayKind, count: int) -> HostArray:
    """Return the change of a propagator's columns. Any beyond those of the four spins stay as they are."""
    own, change = np.kron(spin, np.eye(count // 4 if kind == PROPAGATOR else 1)), np.eye(count)
    change[: len(own), : len(own)] = own
    return change


def _with_phases(field: HostArray, phases: HostArray, sign: int) -> HostArray:
    return np.asarray(field * (phases if sign > 0 else phases.conj()).astype(field.dtype))


def _clover_term_in_basis(term: HostArray, spin: HostArray) -> HostArray:
    """Return the blocks of S A Sᵀ. Where γ5 is not diagonal that has none, and codes keep those of DeGrand-Rossi."""
    blocks = spin.reshape(2, 2, 2, 2).swapaxes(1, 2)
    pairs = np.argwhere(blocks.any(axis=(2, 3)))
    if len(pairs) > 2:
        return term
    colours = np.eye(term.shape[-1] // 2)
    changes = [(np.kron(blocks[new, old], colours).astype(term.real.dtype), old) for new, old in pairs]
    with np.errstate(invalid="ignore"):
        return np.stack([change @ term[old] @ change.T for change, old in changes])
