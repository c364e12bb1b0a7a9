"""The clover operator with the twist that QUDA uses for Hasenbusch's mass preconditioning."""

from collections.abc import Sequence
from typing import Any

from refqcd_backends import Array

from ..lattice.boundary import PERIODIC
from ..lattice.parity import EVEN
from ..operators.operator import IDENTITY, Operator, Scale
from ..parameters import real_number
from .clover_term import CloverTerm
from .even_odd import DiracOperator
from .hop import WilsonHop
from .site_term import SiteTerm
from .site_weights import ParityChoice


class HasenbuschTwist(DiracOperator):
    """M = AT − D/2, with A and D as in `Clover`. T is 1 + iμγ5C on the sites of `twisted_parity` and 1 on the others,
    where C = A/(4 + mass).

    `symmetric` gives C⁻¹M. With κ = 1/(2(4 + mass)), its asymmetric Schur form on the twisted sites, times 2κ, is then
    1 + iμγ5C − κ² C⁻¹D C⁻¹D. For a twist without the factor C, see `twisted_parity` of `TwistedClover`.
    """

    def __init__(
        self,
        links: Array,
        mass: float,
        mu: float,
        csw: float,
        *,
        twisted_parity: int = EVEN,
        symmetric: bool = False,
        boundary: Sequence[complex] = PERIODIC,
    ) -> None:
        self.hop, self._choice = WilsonHop(links, boundary=boundary), ParityChoice(links, twisted_parity)
        self._clover, self._symmetric = CloverTerm.from_links(links, mass, csw), symmetric
        self._centre = Scale(4 + real_number("mass", mass))
        self._slope = real_number("mu", mu) * self._centre.inverse().factor
        # With s = μ/(4 + mass), T = isγ5 (A − iγ5/s), which inverts as a twisted clover term does.
        self._twisted = self._clover.plus(mu=-1 / self._slope) if self._slope else None

    def diagonal(self, parity: int | None = None) -> Operator:
        twist = self._choice.on(parity, self._twist, _no_twist)
        return (self._centre if self._symmetric else self._clover.on(parity)) @ twist

    def diagonal_inverse(self, parity: int | None = None) -> Operator:
        twist = self._choice.on(parity, self._twist_inverse, _no_twist)
        return twist @ (self._centre.inverse() if self._symmetric else self._clover.inverse_on(parity))

    def off_diagonal(self, parity: int | None = None) -> Operator:
        hop = -0.5 * self.hop.onto(parity)
        return self._centre @ self._clover.inverse_on(parity) @ hop if self._symmetric else hop

    def _twist(self, parity: int | None) -> Operator:
        return SiteTerm(parity, 0.0, b=self._slope) @ self._twisted.on(parity) if self._twisted else IDENTITY

    def _twist_inverse(self, parity: int | None) -> Operator:
        if self._twisted is None:
            return IDENTITY
        return SiteTerm(parity, 0.0, b=-1 / self._slope) @ self._twisted.inverse_on(parity)

    def _pieces(self) -> Sequence[Any]:
        return (*super()._pieces(), self._clover, *filter(None, [self._twisted]))


def _no_twist(_: int | None) -> Operator:
    return IDENTITY
