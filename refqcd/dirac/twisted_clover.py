"""Wilson fermions with a clover term, a twisted mass and anisotropy, of which the other actions keep a part."""

import functools
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from refqcd_backends import Array, FieldError, lattice_extents

from ..lattice.boundary import PERIODIC, apply_boundary, by_slice, weight_links
from ..lattice.fields import check_links
from ..lattice.parity import check_parity
from ..lattice.time_boundary import TimeBoundary, weight_slices
from ..operators.operator import Operator, Scale
from ..operators.prepared import PreparedField
from ..parameters import real_number
from .clover_term import CloverTerm, spatial_weight, wilson_centre
from .even_odd import DiracOperator
from .hop import WilsonHop
from .site_term import SiteTerm
from .site_weights import ParityChoice, SiteWeights


def wilson_links(links: Array, *, xi_0: float = 1.0, nu: float = 1.0, boundary: Sequence[complex] = PERIODIC) -> Array:
    """Multiply the spatial links by nu/xi_0, and those that cross a face by its boundary phase."""
    check_links(links, may_be_real=True)
    spatial = spatial_weight(xi_0, nu)
    weighted = links if spatial == 1 else weight_links(links, functools.partial(_hop_weight, spatial))
    return apply_boundary(weighted, boundary)


class _Term(Protocol):
    """A site term and its inverse, on the sites of a parity."""

    def on(self, parity: int | None) -> Operator: ...

    def inverse_on(self, parity: int | None) -> Operator: ...

    def persist(self) -> None: ...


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

    def plus(self) -> "_TwistedConstant":
        """Return the term without its twist."""
        return _TwistedConstant(self._z.real)


class _TwistedOnOneParity:
    def __init__(self, twisted: _Term, plain: _Term, choice: ParityChoice) -> None:
        self._twisted, self._plain, self._choice = twisted, plain, choice

    def on(self, parity: int | None) -> Operator:
        return self._choice.on(parity, self._twisted.on, self._plain.on)

    def inverse_on(self, parity: int | None) -> Operator:
        return self._choice.on(parity, self._twisted.inverse_on, self._plain.inverse_on)

    def persist(self) -> None:
        self._twisted.persist()
        self._plain.persist()


class SiteTermAndHop(DiracOperator):
    """M = A − κD, for a site term A that commutes with γ5."""

    hop: WilsonHop
    """D, with the boundary phases and any anisotropy in its links."""

    def __init__(self, term: _Term, hop: WilsonHop, kappa: float, interior: PreparedField | None = None) -> None:
        """`interior` is 1 on the sites that the operator acts on, if not all. The hop must not leave them."""
        self._term, self.hop, self._kappa, self._interior = term, hop, kappa, interior

    def support(self, parity: int | None = None) -> Operator:
        return super().support(parity) if self._interior is None else SiteWeights(self._interior, parity)

    def diagonal(self, parity: int | None = None) -> Operator:
        return self.support(parity) @ self._term.on(parity)

    def diagonal_inverse(self, parity: int | None = None) -> Operator:
        return self.support(parity) @ self._term.inverse_on(parity)

    def off_diagonal(self, parity: int | None = None) -> Operator:
        return -self._kappa * self.hop.onto(parity)

    def _pieces(self) -> Sequence[Any]:
        return (*super()._pieces(), self._term)


class PreparedClover(SiteTermAndHop):
    """M = A + iμγ5 − κD, where A is given as the blocks of a `CloverTerm`, and D is the `WilsonHop` of `links`.

    The links already hold the boundary phases and any anisotropy, as `wilson_links` returns them.
    """

    def __init__(self, links: Array, blocks: Array, *, kappa: float = 0.5, mu: float = 0.0) -> None:
        super().__init__(CloverTerm.of(blocks, mu), WilsonHop(links), real_number("kappa", kappa))
        if (ours := lattice_extents(blocks)) != lattice_extents(links):
            raise FieldError(f"the clover term has the extents {ours}, but the links have {lattice_extents(links)}")


class TwistedClover(SiteTermAndHop):
    """M = A + iμγ5 − D/2 for one flavour, with A, D and the anisotropy as in `Clover`.

    The inverse of the site term is (A − iμγ5)(A² + μ²)⁻¹. A clover coefficient or a μ of 0 costs nothing.
    Frezzotti, Grassi, Sint and Weisz, hep-lat/0101001.

    With a `twisted_parity`, only those sites have the twist: in openQCD the even ones, and in QUDA's asymmetric
    Hasenbusch twist those of the Schur form.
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
        exponential: bool = False,
        twisted_parity: int | None = None,
        time_boundary: TimeBoundary | None = None,
    ) -> None:
        weighted, interior = wilson_links(links, xi_0=xi_0, nu=nu), None
        weights = np.array([spatial_weight(xi_0, nu)] * 3 + [1.0])
        has_clover = real_number("csw", csw) or (csw_temporal is not None and real_number("csw_temporal", csw_temporal))
        twisted: CloverTerm | _TwistedConstant
        if has_clover or time_boundary:
            twisted = CloverTerm.from_links(
                links,
                mass,
                csw,
                mu=mu,
                csw_temporal=csw_temporal,
                xi_0=xi_0,
                nu=nu,
                exponential=exponential,
                time_boundary=time_boundary,
            )
        else:
            twisted = _TwistedConstant(complex(wilson_centre(mass, xi_0, nu), real_number("mu", mu)))
        term: _Term = twisted
        if twisted_parity is not None:
            term = _TwistedOnOneParity(twisted, twisted.plus(), ParityChoice(links, twisted_parity))
        if time_boundary:
            inside = time_boundary.interior(links)
            kept = np.array([inside, inside, inside, inside & np.roll(inside, -1)])
            weighted, weights = weight_slices(weighted, kept), weights[:, None] * kept
            interior = PreparedField(functools.partial(by_slice, links, inside[:, None, None]))
        super().__init__(term, WilsonHop(weighted, boundary=boundary, held_weights=weights), 0.5, interior)


def _hop_weight(spatial: float, mu: int, _: Sequence[Any]) -> float:
    return 1.0 if mu == 3 else spatial
