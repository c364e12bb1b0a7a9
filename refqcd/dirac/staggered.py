"""Staggered fermions on `[..., t, z, y, x, 1, colour]`."""

from collections.abc import Sequence

from refqcd_backends import Array

from ..lattice.boundary import PERIODIC
from ..operators.operator import Operator, Scale
from ..parameters import real_number
from .even_odd import DiracOperator
from .staggered_hop import StaggeredHop
from .staggered_phases import with_staggered_phases


class ImprovedStaggered(DiracOperator):
    """M = mass + hop_factor·D/2, where D is the `StaggeredHop` of ready-made fat and long links.

    MILC's and Chroma's 2m + D is `scaled(2)` of this. QUDA's 2m − D also has a `hop_factor` of −1.
    """

    has_positive_schur_form = True

    def __init__(self, fat: Array, long: Array | None, mass: float, *, hop_factor: float = 1.0) -> None:
        self.hop = StaggeredHop(fat, long)
        self._site_term = Scale(real_number("mass", mass))
        self._hop_factor = real_number("hop_factor", hop_factor)

    def diagonal(self, parity: int | None = None) -> Operator:
        return self._site_term

    def diagonal_inverse(self, parity: int | None = None) -> Operator:
        return self._site_term.inverse()

    def off_diagonal(self, parity: int | None = None) -> Operator:
        return (0.5 * self._hop_factor) * self.hop.onto(parity)


class Staggered(ImprovedStaggered):
    """The naive operator, (Mψ)(x) = mass·ψ(x) + ½ Σ_μ η_μ(x) [U_μ(x) ψ(x + μ̂) − U_μ(x − μ̂)† ψ(x − μ̂)].

    `phases` chooses η; see `with_staggered_phases`. Kogut and Susskind, Phys. Rev. D11 (1975) 395.
    """

    def __init__(
        self,
        links: Array,
        mass: float,
        *,
        phases: str = "milc",
        hop_factor: float = 1.0,
        boundary: Sequence[complex] = PERIODIC,
    ) -> None:
        super().__init__(with_staggered_phases(links, phases, boundary=boundary), None, mass, hop_factor=hop_factor)
