"""Fields that an operator derives from its links once."""

from collections.abc import Callable

import numpy as np

from refqcd_backends import Array, FieldCache, FieldError, checked, kernel, lattice_extents, namespace, shift

from ..algebra.colour import adjoint
from ..lattice.fields import DIRECTIONS, precision_of, with_precision
from ..lattice.parity import take_parity


class PreparedField:
    """A field on the whole lattice, kept for each parity and precision from the first time it is needed."""

    def __init__(self, make: Callable[[], Array], check: Callable[[Array], None] | None = None) -> None:
        """`check` may raise an error about the sites that are used. On Dask it does so when they are computed."""
        self._make, self._check = make, check
        self._kept = FieldCache()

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
            field = self._make() if parity is None else take_parity(self._make(), parity)
        return checked(self._check, field) if self._check else field


@kernel
def both_ways(links: Array, distance: int = 1) -> Array:
    """Return `[8, t, z, y, x, a, b]`: U_μ(x) for μ = 0…3, and then U_μ(x − distance·μ̂)†.

    With these a hop reads links at its own site only, so it needs neither their other parity nor their halo.
    """
    backward = [adjoint(shift(links[mu, ...], mu, -distance)) for mu in DIRECTIONS]
    return namespace(links).stack([*(links[mu, ...] for mu in DIRECTIONS), *backward])
