"""The non-degenerate doublet of twisted-mass fermions."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import numpy as np

from refqcd_backends import Array, FieldError, ParameterError

from ..lattice.boundary import PERIODIC
from ..lattice.parity import check_parity
from ..operators.operator import Operator
from ..operators.passes import Pass
from ..parameters import real_number
from .clover_term import CloverTerm
from .fifth_dimension import SliceMatrix
from .hop import WilsonHop
from .twisted_clover import SiteTermAndHop

_TAU1, _TAU3 = np.array([[0, 1], [1, 0]]), np.diag([1, -1])
_SINGULAR = 1e-15


class TwistedDoublet(SiteTermAndHop):
    """M = A + iμγ5τ3 − ετ1 − D/2 on `[..., 2, t, z, y, x, 4, colour]`, with A and D as in `Clover`.

    The Pauli matrices τ act on the flavour, and τ3 is +1 for the first. The site term has an inverse wherever
    A² + μ² − ε² has. Frezzotti and Rossi, hep-lat/0311008.
    """

    def __init__(
        self,
        links: Array,
        mass: float,
        mu: float,
        epsilon: float,
        csw: float = 0.0,
        *,
        boundary: Sequence[complex] = PERIODIC,
    ) -> None:
        hop = WilsonHop(links, boundary=boundary)
        mu, epsilon = real_number("mu", mu), real_number("epsilon", epsilon)
        term: _WithClover | _WithoutClover
        if real_number("csw", csw):
            term = _WithClover(CloverTerm.from_links(links, mass, csw), mu, epsilon)
        else:
            term = _WithoutClover(4 + real_number("mass", mass), mu, epsilon)
        super().__init__(term, hop, 0.5)


class _FlavourMatrix(SliceMatrix):
    """A 2×2 matrix in flavour for each chirality."""

    def _last_pass(self, x: Array | None, psi: Array) -> Pass:
        if tuple(getattr(psi, "shape", ()))[-7:-6] != (2,):
            raise FieldError(f"a doublet has the axes [..., 2, t, z, y, x, 4, colour], not {np.shape(psi)}")
        return super()._last_pass(x, psi)


def _mass_term(centre: float, mu: float, epsilon: float) -> Operator:
    """Return centre + iμγ5τ3 − ετ1."""
    return _FlavourMatrix(np.stack([centre * np.eye(2) + 1j * sign * mu * _TAU3 - epsilon * _TAU1 for sign in (1, -1)]))


class _WithoutClover:
    """A + X, where A is a number and X = iμγ5τ3 − ετ1. Since X² = ε² − μ², its inverse is (A − X)/(A² + μ² − ε²)."""

    def __init__(self, centre: float, mu: float, epsilon: float) -> None:
        self._centre, self._mu, self._epsilon = centre, mu, epsilon

    def on(self, parity: int | None) -> Operator:
        check_parity(parity)
        return _mass_term(self._centre, self._mu, self._epsilon)

    def inverse_on(self, parity: int | None) -> Operator:
        check_parity(parity)
        determinant = self._centre**2 + self._mu**2 - self._epsilon**2
        if abs(determinant) <= _SINGULAR * self._epsilon**2:
            raise ParameterError("the doublet's site term has no inverse, since (4 + mass)² + mu² = epsilon²")
        return (1 / determinant) * _mass_term(self._centre, -self._mu, -self._epsilon)

    def persist(self) -> None:
        """It has no fields."""


class _WithClover:
    """The same for a clover term A. With X² = v², the two factors of A² − v² are inverted one by one, which does not
    square the condition number.
    """

    def __init__(self, term: CloverTerm, mu: float, epsilon: float) -> None:
        self._term, self._mixing, self._square = term, _mass_term(0.0, mu, epsilon), epsilon**2 - mu**2

    def on(self, parity: int | None) -> Operator:
        return self._mixing + self._term.on(parity)

    def inverse_on(self, parity: int | None) -> Operator:
        first, second = (factor.inverse_on(parity) for factor in self._factors)
        return (-self._mixing + self._term.on(parity)) @ first @ second.dagger

    @functools.cached_property
    def _factors(self) -> tuple[CloverTerm, CloverTerm]:
        """A + v and the adjoint of A − v. For an imaginary v, a twist takes its place, and the two are the same."""
        size = math.sqrt(abs(self._square))
        if self._square > 0:
            return self._term.plus(size), self._term.plus(-size)
        return (self._term.plus(mu=size),) * 2

    def persist(self) -> None:
        for term in {self._term, *self._factors}:
            term.persist()
