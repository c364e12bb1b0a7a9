"""Wilson fermions with a clover term, a twisted mass and anisotropy, of which the other actions keep a part."""

import functools
from collections.abc import Sequence
from typing import Any

from refqcd_backends import Array, FieldError, lattice_extents

from ..lattice.boundary import PERIODIC, apply_boundary, weight_links
from ..lattice.fields import check_links
from ..lattice.parity import check_parity
from ..operators.operator import Operator, Scale
from ..parameters import real_number
from .clover_term import CloverTerm, spatial_weight, wilson_centre
from .even_odd import DiracOperator
from .hop import WilsonHop
from .site_term import SiteTerm


def wilson_links(links: Array, *, xi_0: float = 1.0, nu: float = 1.0, boundary: Sequence[complex] = PERIODIC) -> Array:
    """Multiply the spatial links by nu/xi_0, and those that cross a face by its boundary phase."""
    check_links(links)
    spatial = spatial_weight(xi_0, nu)
    weighted = links if spatial == 1 else weight_links(links, functools.partial(_hop_weight, spatial))
    return apply_boundary(weighted, boundary)


class _TwistedConstant:
    """Re z + iγ5 Im z, in place of a `CloverTerm`. Since (iγ5)² = −1, it inverts as the complex number z does."""

    def __init__(self, z: complex) -> None:
        self._z = z

    def on(self, parity: int | None) -> Operator:
        check_parity(parity)
        return SiteTerm(parity, self._z.real, None, self._z.imag) if self._z.imag else Scale(self._z.real)

    def inverse_on(self, parity: int | None) -> Operator:
        return _TwistedConstant(Scale(self._z).inverse().factor).on(parity)

    def persist(self) -> None:
        """It has no fields."""


class _SiteTermAndHop(DiracOperator):
    """M = A − κD, for a site term A that commutes with γ5."""

    hop: WilsonHop
    """D, with the boundary phases and any anisotropy in its links."""

    def __init__(self, term: CloverTerm | _TwistedConstant, hop: WilsonHop, kappa: float) -> None:
        self._term, self.hop, self._kappa = term, hop, kappa

    def diagonal(self, parity: int | None = None) -> Operator:
        return self._term.on(parity)

    def diagonal_inverse(self, parity: int | None = None) -> Operator:
        return self._term.inverse_on(parity)

    def off_diagonal(self, parity: int | None = None) -> Operator:
        return -self._kappa * self.hop.onto(parity)

    def _pieces(self) -> Sequence[Any]:
        return (*super()._pieces(), self._term)


class PreparedClover(_SiteTermAndHop):
    """M = A + iμγ5 − κD, where A is given as the blocks of a `CloverTerm`, and D is the `WilsonHop` of `links`.

    The links already hold the boundary phases and any anisotropy, as `wilson_links` returns them.
    """

    def __init__(self, links: Array, blocks: Array, *, kappa: float = 0.5, mu: float = 0.0) -> None:
        super().__init__(CloverTerm.of(blocks, mu), WilsonHop(links), real_number("kappa", kappa))
        if (ours := lattice_extents(blocks)) != lattice_extents(links):
            raise FieldError(f"the clover term has the extents {ours}, but the links have {lattice_extents(links)}")


class TwistedClover(_SiteTermAndHop):
    """M = A + iμγ5 − D/2 for one flavour, with A, D and the anisotropy as in `Clover`.

    The inverse of the site term is (A − iμγ5)(A² + μ²)⁻¹. A clover coefficient or a μ of 0 costs nothing.
    Frezzotti, Grassi, Sint and Weisz, hep-lat/0101001.
    """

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
        hop = WilsonHop(wilson_links(links, xi_0=xi_0, nu=nu, boundary=boundary))
        term: CloverTerm | _TwistedConstant
        if real_number("csw", csw) or (csw_temporal is not None and real_number("csw_temporal", csw_temporal)):
            term = CloverTerm.from_links(links, mass, csw, mu=mu, csw_temporal=csw_temporal, xi_0=xi_0, nu=nu)
        else:
            term = _TwistedConstant(complex(wilson_centre(mass, xi_0, nu), real_number("mu", mu)))
        super().__init__(term, hop, 0.5)


def _hop_weight(spatial: float, mu: int, _: Sequence[Any]) -> float:
    return 1.0 if mu == 3 else spatial
