"""Fields that an operator derives from its links once."""

from collections.abc import Callable

import numpy as np

from refqcd_backends import Array, FieldCache, FieldError, checked, kernel, lattice_extents, namespace, shift
from refqcd_backends.differentiation import recorded, value_of, varies

from ..algebra.blas import axpy
from ..algebra.colour import adjoint
from ..lattice.fields import DIRECTIONS, precision_of, with_precision
from ..lattice.parity import EVEN, ODD, embed_parity, join_parities, take_parity


class PreparedField:
    """A field on the whole lattice, kept for each parity and precision from the first time it is needed."""

    def __init__(self, make: Callable[[], Array], check: Callable[[Array], None] | None = None) -> None:
        """`check` may raise an error about the sites that are used. On Dask it does so when they are computed."""
        self._make, self._check = make, check
        self._kept = FieldCache()
        self._taped: Array | None = None

    def on(self, parity: int | None, psi: Array) -> Array:
        """Return the sites of `parity`, in the precision of the field `psi`, whose extents they must have."""
        precision = precision_of(psi)
        field = self._kept.get((parity, precision), lambda: with_precision(self._sites(parity), precision))
        if field.shape[-6:-2] != psi.shape[-6:-2]:
            sites = "the whole lattice" if parity is None else "one parity, which halves x"
            raise FieldError(
                f"this operator acts on {sites}: it needs extents {lattice_extents(field)} (x, y, z, t), "
                f"and the field has {lattice_extents(psi)}"
            )
        return field

    def whole(self) -> Array:
        """Return all sites, in the precision in which they are made."""
        return self._sites(None)

    def persist(self) -> None:
        """Compute and keep what has been prepared so far, if it is lazy."""
        self._kept.persist()

    def _sites(self, parity: int | None) -> Array:
        with np.errstate(all="ignore" if self._check else None):  # The check names the cause, and NumPy does not.
            field = self._make() if parity is None else self._half(parity)
        return checked(self._check, field) if self._check else field

    def _half(self, parity: int) -> Array:
        """On the tape both halves come from one record, to which each hands a list with its parity and its gradient."""
        if self._taped is None:
            if not varies(whole := self._make()):
                return take_parity(whole, parity)
            self._taped = recorded(value_of(whole), (whole, _of_halves))
        return recorded(take_parity(value_of(self._taped), parity), (self._taped, lambda half: [(parity, half)]))


def _of_halves(gradients: list[tuple[int, Array]]) -> Array:
    """Join the gradients of the parities. One that is used in two precisions has two."""
    halves: dict[int, Array] = {}
    for parity, half in gradients:
        halves[parity] = axpy(1.0, half, halves[parity]) if parity in halves else half
    return join_parities(halves[EVEN], halves[ODD]) if len(halves) == 2 else embed_parity(halves[parity], parity)


@kernel
def both_ways(links: Array, distance: int = 1) -> Array:
    """Return `[8, t, z, y, x, a, b]`: U_μ(x) for μ = 0…3, and then U_μ(x − distance·μ̂)†.

    With these a hop reads links at its own site only, so it needs neither their other parity nor their halo.
    """
    backward = [adjoint(shift(links[mu, ...], mu, -distance)) for mu in DIRECTIONS]
    return namespace(links).stack([*(links[mu, ...] for mu in DIRECTIONS), *backward])
