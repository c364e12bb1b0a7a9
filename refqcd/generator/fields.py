"""A field that is never stored, and gives its values at any sites."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from array_api_compat import array_namespace, is_cupy_array

from refqcd_backends import Array, ParameterError

from ..lattice import kinds
from ..lattice.kinds import DECLARABLE_KINDS, ArrayKind
from ..parameters import find_name, four_whole_numbers, real_number, whole_number
from .hashing import COMPONENTS_OF_SLOT, uniform_numbers
from .recipes import CLOVER_DIAGONAL, RECIPES

LARGEST_INDEX = 2**63 - 1
"""Bounds seeds, fields and volumes, since Fortran has no unsigned integers."""

_RECIPE_OF_KIND = {
    kinds.LINKS: "su3",
    kinds.GAUGE_TRANSFORMATION: "su3",
    kinds.PREPARED_LINKS: "prepared",
    kinds.PHASED_LINKS: "prepared",
    kinds.ALGEBRA_FIELD: "algebra",
    kinds.CLOVER_TERM: "clover",
}
_KINDS = {word: kind for word, kind in DECLARABLE_KINDS.items() if kind.is_field and kind != kinds.DENSITY}
_REALS_AT_ONCE = {"host": 1 << 16, "device": 1 << 25}
"""The hash makes ten passes, which on the host should stay in the cache."""


class GeneratedField:
    """Field number `field` of a seed, on a lattice of `extents` (x, y, z, t), as `refqcd_generator.h` makes it.

    `kind` is "links", "spinor", "spinor5", "staggered", "prepared_links", "clover", "algebra" or "site_matrices".
    With `clover_diagonal`, a clover term has that mean diagonal, and the symmetry that QUDA's compression needs.
    The values are double, with refqcd's axes. They are meant in the gamma basis and normalisation of the code that
    takes them, and links hold no boundary phase.
    """

    def __init__(
        self,
        kind: str | ArrayKind,
        extents: Sequence[int],
        *,
        seed: int,
        field: int,
        ls: int | None = None,
        right_hand_sides: int | None = None,
        clover_diagonal: float | None = None,
    ) -> None:
        self.kind = kind if isinstance(kind, ArrayKind) else _KINDS[find_name("kind of field", kind, _KINDS)]
        self.extents = four_whole_numbers("extents", extents, 1)
        self.seed = whole_number("seed", seed, 0, LARGEST_INDEX)
        self.field = whole_number("field", field, 0, LARGEST_INDEX)
        if math.prod(self.extents) > LARGEST_INDEX:
            raise ParameterError(f"the lattice {self.extents} has more sites than 63 bits can count")
        if self.kind.has_slices and ls is None:
            raise ParameterError("a field of the kind spinor5 needs ls")
        if right_hand_sides is not None and self.kind.holds not in ("fermions", "either"):
            raise ParameterError(f"only fermion fields have right-hand sides, not {self.kind.name}")
        if clover_diagonal is not None and self.kind != kinds.CLOVER_TERM:
            raise ParameterError(f"only a clover term has a clover_diagonal, not {self.kind.name}")
        several = () if right_hand_sides is None else (whole_number("right_hand_sides", right_hand_sides, 1),)
        self.shape = (*several, *self.kind.shape(self.extents, 1 if ls is None else whole_number("ls", ls, 1)))
        self.clover_diagonal = None if clover_diagonal is None else real_number("clover_diagonal", clover_diagonal)
        self.recipe = _RECIPE_OF_KIND.get(self.kind, "uniform") if clover_diagonal is None else "balanced_clover"

    @property
    def description(self) -> tuple[int | str | float, ...]:
        """What C and Fortran are told: the field's number, its recipe, its slots, their reals, and any diagonal."""
        diagonal = () if self.clover_diagonal is None else (self.clover_diagonal,)
        return self.field, self.recipe, math.prod(self.shape[:-6]), 2 * math.prod(self.shape[-2:]), *diagonal

    def at(self, x: Any, y: Any, z: Any, t: Any) -> Array:
        """Return the values `[..., sites, i, j]` at global coordinates, whose arrays broadcast to the shape `sites`.

        Coordinates beyond the lattice wrap around, without a phase. CuPy arrays give a CuPy array.
        """
        xp = next((array_namespace(own) for own in (x, y, z, t) if is_cupy_array(own)), np)
        sites = xp.zeros((), dtype=xp.int64)
        for name, given, extent in zip("tzyx", (t, z, y, x), self.extents[::-1], strict=True):
            coordinate = xp.asarray(given)
            if coordinate.dtype.kind not in "iu":
                raise ParameterError(f"the coordinate {name} must hold whole numbers, not {coordinate.dtype}")
            sites = sites * extent + coordinate.astype(xp.int64) % extent
        values = self._values(xp.reshape(sites, (-1,)).astype(xp.uint64))
        return xp.reshape(values, (*self.shape[:-6], *sites.shape, *self.shape[-2:]))

    def box(self, origin: Sequence[int] = (0, 0, 0, 0), extents: Sequence[int] | None = None) -> Array:
        """Return the values `[..., t, z, y, x, i, j]` on a box, which may wrap around. The default is the lattice."""
        starts = four_whole_numbers("origin", origin, -LARGEST_INDEX)
        lengths = self.extents if extents is None else four_whole_numbers("extents", extents, 1)
        ranges = [starts[mu] % self.extents[mu] + np.arange(lengths[mu]) for mu in range(4)]
        return self.at(*np.ix_(*ranges[::-1])[::-1])

    def _values(self, sites: Array) -> Array:
        xp, recipe = array_namespace(sites), RECIPES[self.recipe]
        slots, internal = math.prod(self.shape[:-6]), self.shape[-2:]
        own = xp.arange(recipe.reals or 2 * math.prod(internal), dtype=xp.uint64)
        components = own[:, None, None] + xp.arange(slots, dtype=xp.uint64)[:, None] * np.uint64(COMPONENTS_OF_SLOT)
        step = max(16, _REALS_AT_ONCE["device" if is_cupy_array(sites) else "host"] // components.size)
        values = xp.empty((slots, sites.size, *internal), dtype=xp.complex128)
        for first in range(0, sites.size, step):
            built = recipe.build(uniform_numbers(self.seed, self.field, sites[first : first + step], components))
            values[:, first : first + step] = xp.permute_dims(xp.reshape(built, (*internal, slots, -1)), (2, 3, 0, 1))
        if self.clover_diagonal is not None:
            values *= self.clover_diagonal / CLOVER_DIAGONAL
        return values
