"""The Wilson hopping term."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refqcd_backends import Array, ParameterError, constant, kernel, lattice_extents, namespace, shift

from ..algebra.gamma import half_spin_factors
from ..lattice.boundary import PERIODIC, apply_boundary, boundary_weights
from ..lattice.fields import DIRECTIONS, check_spinor
from ..lattice.parity import check_parity, opposite
from ..operators.merging import Hop, factor_product
from ..operators.operator import KernelOperator, Operator, check_addend, check_slices, scaled_and_added
from ..operators.passes import Pass
from .hop_links import HopLinks, whole_links


def hop(links: Array, psi: Array, parity: int | None, dagger: bool) -> Array:
    """(Dψ)(x) = Σ_μ (1 − γ_μ) U_μ(x) ψ(x + μ̂) + (1 + γ_μ) U_μ(x − μ̂)† ψ(x − μ̂); D† has γ → −γ.

    `links` is `both_ways` of U on the result's sites, and `psi` is `[..., t, z, y, x, 4, colour]`. Wilson,
    in New Phenomena in Subnuclear Physics (1977).
    """
    xp = namespace(psi)  # Its product takes real links in every library, which `@` does not.
    result: Any = 0
    for mu in DIRECTIONS:
        for link, step in ((links[mu, ...], 1), (links[4 + mu, ...], -1)):
            rebuild, project = half_spin_factors(mu, step if dagger else -step)
            half = shift(constant(project, psi) @ psi, mu, step, parity=parity)
            result = result + constant(rebuild, psi) @ xp.matmul(half, link.mT)
    return result


@kernel
def _wilson_hop(
    links: Array, factors: Any, weighted: Any, psi: Array, a: Any, x: Array | None, parity: int | None, dagger: bool
) -> Array:
    return scaled_and_added(a, hop(whole_links(links, factors, weighted), psi, parity, dagger), x)


@dataclass(frozen=True, eq=False)
class HopBlock(KernelOperator, Hop):
    """a(s)·D or a(s)·D†, onto the sites of one parity or onto all."""

    absorbs_slice_factors = True

    links: HopLinks
    colours: int
    parity: int | None = None
    is_daggered: bool = False
    factor: Any = 1.0

    def _last_pass(self, x: Array | None, psi: Array) -> Pass:
        check_spinor(psi, colours=self.colours)
        if x is not None:
            check_addend(x, psi)
        if isinstance(self.factor, np.ndarray):
            check_slices(len(self.factor), psi)
        links = self.links.stored(self.parity, psi)
        # A complex factor costs next to nothing, and halves the number of kernels to compile.
        return Pass(_wilson_hop, (*links, psi, self.factor + 0j, x, self.parity, self.is_daggered))

    def _adjoint(self) -> Operator:
        flipped = not self.is_daggered
        return replace(self, parity=opposite(self.parity), is_daggered=flipped, factor=self.factor.conjugate())

    def times(self, factor: Any) -> HopBlock:
        return replace(self, factor=factor_product(self.factor, factor))

    def colour_count(self) -> int:
        return self.colours

    def _pieces(self) -> Sequence[Any]:
        return (self.links,)


class WilsonHop:
    """The hopping term D of `hop` on one gauge field, with no factor −1/2 or κ.

    It acts on every slice of a fifth dimension at once. With `D = WilsonHop(links)`:

        D.onto()(psi)                            # on the whole lattice
        D.onto(EVEN)(psi_odd)                    # D_eo
        D.onto(EVEN, dagger=True)(psi_odd)       # (D†)_eo, which is D.onto(ODD).dagger
        (a * D.onto(EVEN)).add_to(x, psi_odd)    # x + a(s)·Dψ in one pass

    `held_weights` names real factors that the links already hold, such as an anisotropy: for each direction a number,
    or one for each time slice. It changes no result, but lets multiples of SU(3) links be kept as two rows.
    """

    def __init__(
        self, links: Array, *, boundary: Sequence[complex] = PERIODIC, held_weights: ArrayLike = (1, 1, 1, 1)
    ) -> None:
        phased = apply_boundary(links, boundary)
        extents = lattice_extents(links)
        if np.shape(held_weights) not in ((4,), (4, extents[3])):
            raise ParameterError(f"held_weights has the shape (4,) or (4, {extents[3]}), not {np.shape(held_weights)}")
        phases, held = boundary_weights(extents, boundary), np.reshape(np.array(held_weights, float), (4, -1, 1, 1, 1))
        self._whole = HopBlock(HopLinks(phased, [phases[mu] * held[mu] for mu in DIRECTIONS]), links.shape[-1])

    def onto(self, parity: int | None = None, *, dagger: bool = False) -> Operator:
        """Return the part of D, or of D†, whose result has `parity`."""
        check_parity(parity)
        return replace(self._whole, parity=parity, is_daggered=bool(dagger))

    def links_for(self, psi: Array) -> Array:
        """Return `both_ways` of the links with their boundary phases, in the precision of a field on all sites."""
        return self._whole.links.on(None, psi)
