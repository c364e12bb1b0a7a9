"""Wilson fermions with a clover term, a twisted mass and anisotropy, of which the other actions keep a part."""

import functools
from collections.abc import Sequence
from typing import Any

from refqcd_backends import Array

from ..gauge.clover import field_strength
from ..lattice.boundary import PERIODIC, weight_links
from ..lattice.fields import check_links
from ..lattice.parity import check_parity
from ..operators.operator import Operator, Scale
from ..operators.prepared import PreparedField
from ..parameters import positive_number, real_number
from .clover_term import check_inverse, clover_blocks, inverse_blocks
from .even_odd import DiracOperator
from .hop import WilsonHop
from .site_term import SiteTerm


class TwistedClover(DiracOperator):
    """M = A + iμγ5 − D/2 for one flavour, with A, D and the anisotropy as in `Clover`.

    The inverse of the site term is (A − iμγ5)(A² + μ²)⁻¹. A clover coefficient or a μ of 0 costs nothing.
    Frezzotti, Grassi, Sint and Weisz, hep-lat/0101001.
    """

    hop: WilsonHop
    """D, with the weight nu/xi_0 in its spatial links."""

    def __init__(
        self,
        links: Array,
        mass: float,
        mu: float,
        csw: float,
        *,
        csw_temporal: float | None = None,
        xi_0: float = 1.0,
        nu: float = 1.0,
        boundary: Sequence[complex] = PERIODIC,
    ) -> None:
        check_links(links)
        xi_0, csw, mu = positive_number("xi_0", xi_0), real_number("csw", csw), real_number("mu", mu)
        csw_temporal = csw if csw_temporal is None else real_number("csw_temporal", csw_temporal)
        spatial = real_number("nu", nu) / xi_0
        weighted = links if spatial == 1 else weight_links(links, functools.partial(_hop_weight, spatial))
        self.hop = WilsonHop(weighted, boundary=boundary)
        self._centre, self._mu = real_number("mass", mass) + (1 + 3 * spatial), mu
        self._colours = links.shape[-1]
        self._blocks = self._inverse = self._inverse_twist = None
        if csw or csw_temporal:
            blocks = clover_blocks(field_strength(links, traceless=False), self._centre, csw / xi_0, csw_temporal)
            self._blocks = PreparedField(lambda: blocks)
            check = functools.partial(check_inverse, abs(self._centre) + abs(csw / xi_0) + abs(csw_temporal))
            self._inverse = PreparedField(lambda: inverse_blocks(blocks, mu, 1 + 0j), check)
            self._inverse_twist = PreparedField(lambda: inverse_blocks(blocks, mu, 1j), check) if mu else None

    def diagonal(self, parity: int | None = None) -> Operator:
        check_parity(parity)
        if self._blocks is None:
            return _twisted_factor(parity, complex(self._centre, self._mu))
        return SiteTerm(parity, 1.0, self._blocks, self._mu, None, self._colours)

    def diagonal_inverse(self, parity: int | None = None) -> Operator:
        check_parity(parity)
        if self._blocks is None:
            return _twisted_factor(parity, Scale(complex(self._centre, self._mu)).inverse().factor)
        return SiteTerm(parity, 1.0, self._inverse, -1.0 if self._mu else 0.0, self._inverse_twist, self._colours)

    def off_diagonal(self, parity: int | None = None) -> Operator:
        return -0.5 * self.hop.onto(parity)

    def _pieces(self) -> Sequence[Any]:
        return (*super()._pieces(), *filter(None, (self._inverse, self._inverse_twist)))


def _hop_weight(spatial: float, mu: int, _: Sequence[Any]) -> float:
    return 1.0 if mu == 3 else spatial


def _twisted_factor(parity: int | None, z: complex) -> Operator:
    """Re z + iγ5 Im z. Since (iγ5)² = −1, these multiply and invert as complex numbers do."""
    return SiteTerm(parity, z.real, None, z.imag) if z.imag else Scale(z.real)
