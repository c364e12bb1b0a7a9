"""What differs between codes in the formulas themselves, and the change of variables that follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..algebra.gamma import GAMMA, GAMMA5
from ..lattice.boundary import PERIODIC
from ..lattice.kinds import PROPAGATOR, ArrayKind
from ..parameters import one_of
from .arrangement import HostArray
from .parts import Parts, part

BASES: dict[str, HostArray] = {
    "degrand-rossi": np.eye(4),
    "chiral": GAMMA[1].real,
    "ukqcd": np.array([[0, -1, 0, -1], [1, 0, 1, 0], [0, -1, 0, 1], [1, 0, -1, 0]]) / np.sqrt(2),
    "dirac-pauli": np.array([[0, 1, 0, -1], [-1, 0, 1, 0], [0, 1, 0, 1], [-1, 0, -1, 0]]) / np.sqrt(2),
}
"""For each gamma basis, the orthogonal matrix S with ψ_DeGrand-Rossi = Sψ."""

_SIGN = one_of(1, -1, **{"+1": 1})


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
    twist_sign: int = part(1, _SIGN, "The sign of γ5 in a twisted mass, beside γx γy γz γt")
    boundary: str = part(
        "edge",
        one_of("edge", "spread"),
        "Whether a boundary phase sits on the last link, or its L-th root on every link",
    )
    staggered: str = part(
        "m+D/2", one_of("m+D/2", "2m+D", "2m-D"), "The staggered operator, in terms of its bare hop D"
    )
    staggered_phases: str = part(
        "milc", one_of("milc", "grid"), "The default of `phases`: time first as in MILC, or x first as in Grid"
    )


@dataclass(frozen=True, eq=False)
class Frame:
    """The unitary change of fermion fields that turns a code's operator into refqcd's. Links are left alone."""

    spin: HostArray | None = None
    angles: Sequence[float] = (0, 0, 0, 0)
    """The boundary angles that the code spreads over all links, for x, y, z and t."""

    @classmethod
    def of(cls, formulas: Formulas, boundary: Sequence[complex] = PERIODIC) -> "Frame":
        """The opposite hop sign is γ → −γ, which is conjugation by γ5."""
        spin = BASES[formulas.basis] if formulas.hop_sign < 0 else GAMMA5.real @ BASES[formulas.basis]
        # Adding zero turns −1 − 0i into −1 + 0i, whose angle is +π.
        angles = np.angle(np.asarray(boundary) + 0j) * (formulas.boundary == "spread")
        return cls(None if np.array_equal(spin, np.eye(4)) else spin, tuple(angles))

    def to_native(self, field: HostArray, kind: ArrayKind) -> HostArray:
        return self._changed(field, kind, self.spin, 1)

    def from_native(self, field: HostArray, kind: ArrayKind) -> HostArray:
        return self._changed(field, kind, None if self.spin is None else self.spin.T, -1)

    def _changed(self, field: HostArray, kind: ArrayKind, spin: HostArray | None, sign: int) -> HostArray:
        if not kind.is_fermion:
            return field
        if spin is not None and kind.has_spin:
            with np.errstate(invalid="ignore"):  # Infinities in a user's output are reported later.
                field = spin.astype(field.real.dtype) @ field
            if kind == PROPAGATOR:  # Its source has a spin too.
                field = np.tensordot(np.kron(spin, np.eye(3)), field, 1)
        if any(self.angles):
            extents = field.shape[-6:-2]
            angle = np.tensordot(np.divide(self.angles[::-1], extents), np.indices(extents), 1)
            field = field * np.exp(sign * 1j * angle).astype(field.dtype)[..., None, None]
        return field
