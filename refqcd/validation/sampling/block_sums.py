"""Weighted sums of a field over blocks of the lattice. Together they cover every site."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from refqcd_backends import Backend

from ...conventions.arrangement import HostArray, Shape, as_reals
from ...conventions.translation import Outputs
from ...generator.hashing import uniform_numbers
from .windowed_kernel import WindowedKernel
from .windows import Sites, site_numbers, sites_of_box

WEIGHTS_FIELD = 1000
"""The generator's field number of the sites' weights. Those of a site's reals have the next."""
MOST_BLOCKS = 1 << 20
_WINDOW_BYTES = 1 << 26
_MEAN_SQUARE_OF_WEIGHT = 7 / 3
"""Sizes are uniform between 1 and 2, so that no number is weighted away, and equal errors do not cancel."""


@dataclass(frozen=True)
class BlockSums:
    """The sums Σ a(site) b(k) out[site][k] over blocks of the extents `block`, where k counts a site's reals."""

    lattice: Shape
    block: Shape
    seed: int

    @classmethod
    def finest(cls, lattice: Shape, ranks: Shape, seed: int) -> "BlockSums":
        """Choose small blocks that divide each rank's sites, since the rounding of fewer terms hides less."""
        choices = [_divisors(extent // count) for extent, count in zip(lattice, ranks, strict=True)]
        few = (b for b in itertools.product(*choices) if math.prod(lattice) <= MOST_BLOCKS * math.prod(b))
        return cls(lattice, min(few, key=lambda block: (math.prod(block), max(block))), seed)

    @property
    def counts(self) -> Shape:
        """The number of blocks along x, y, z and t."""
        return tuple(extent // length for extent, length in zip(self.lattice, self.block, strict=True))

    def origins(self) -> Sites:
        """List the first site of each block, in the order of the sums."""
        return sites_of_box(self.counts, (0, 0, 0, 0), self.counts) * self.block

    def of(
        self, kernel: WindowedKernel, backend: Backend, progress: Callable[[int, int], None] | None = None
    ) -> tuple[Outputs, dict[str, float]]:
        """Run the reference on all the lattice, a box at a time. Return each field's sums, and its largest element.

        `progress` is told how many boxes are done, and of how many, if there are several.
        """
        sums = {name: np.zeros(math.prod(self.counts)) for name in kernel.sampled_outputs}
        largest, tiles = dict.fromkeys(sums, 0.0), _tiles(kernel)
        for done, (first, lengths) in enumerate(tiles, start=1):
            sites = sites_of_box(self.lattice, first, lengths)
            window = kernel.around(first, lengths)
            for name, field in kernel.fields_of(kernel.reference(window, backend), window).items():
                self.add(sums[name], values := window.pick(field, sites), sites)
                largest[name] = max(largest[name], float(np.abs(values).max()))
            if progress and len(tiles) > 1:
                progress(done, len(tiles))
        return sums, largest

    def add(self, sums: HostArray, values: HostArray, sites: Sites) -> None:
        """Add a field's values `[site, ...]` to the sums of their blocks."""
        reals = as_reals(values).reshape(len(sites), -1)
        of_sites = self._weights(WEIGHTS_FIELD, site_numbers(sites, self.lattice), np.zeros(1))
        of_reals = self._weights(WEIGHTS_FIELD + 1, np.zeros(1), np.arange(reals.shape[1]))
        np.add.at(sums, site_numbers(sites // self.block, self.counts), of_sites * (reals @ of_reals))

    def _weights(self, field: int, sites: HostArray, components: HostArray) -> HostArray:
        uniform = uniform_numbers(self.seed, field, sites.astype(np.uint64), components.astype(np.uint64))
        return np.asarray(np.where(uniform < 0, uniform - 1, uniform + 1))

    def bound(self, tolerance: float, reals_of_site: int) -> float:
        """Return how far a right sum may be off, given how far each number may. Both are relative to the field's scale.

        The signs of the weights are random, so the errors add as squares. A right kernel's typical error is less than
        a sixth of its tolerance, which leaves six standard deviations. Adding the terms one by one loses the rest.
        """
        terms = math.prod(self.block) * reals_of_site
        return tolerance * _MEAN_SQUARE_OF_WEIGHT * math.sqrt(terms) + float(np.finfo(float).eps) * terms


def _divisors(number: int) -> list[int]:
    small = [n for n in range(1, math.isqrt(number) + 1) if number % n == 0]
    return sorted({*small, *(number // n for n in small)})


def _tiles(kernel: WindowedKernel) -> list[tuple[Shape, Shape]]:
    """Cut the lattice into boxes whose windows are of a moderate size. Return each one's first site and extents."""
    lattice, lengths = kernel.lattice, list(kernel.lattice)
    least = [max(2, 2 * margin) for margin in kernel.margins]  # Shorter boxes would save little, and cost much.
    while kernel.bytes_on(kernel.around(kernel.corner, lengths)) > _WINDOW_BYTES:
        if not (long := [mu for mu in range(4) if lengths[mu] > least[mu]]):
            break
        mu = max(long, key=lambda mu: (lengths[mu], mu))
        lengths[mu] = max(least[mu], lengths[mu] * 3 // 8 * 2)
    firsts = itertools.product(*map(range, [0] * 4, lattice, lengths))
    # Boxes that start where the corner cluster does need no slices to be added for the sake of parity.
    return [
        (tuple(np.add(first, kernel.corner).tolist()), tuple(np.minimum(lengths, np.subtract(lattice, first)).tolist()))
        for first in firsts
    ]
