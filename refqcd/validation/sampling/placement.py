"""Choosing the sites to sample: small clusters where faults live, and then random ones."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from refqcd_backends import Backend

from .offsets import Crossing, crossings, pair_of, user_arrays
from .residuals import sites_read
from .windowed_kernel import WindowedKernel
from .windows import WIDEST_CLUSTER, Box, Sites, each_once, site_numbers, sites_of_box

_MOST_CLUSTERS = 256
_WORK = 5 << 24
"""The bytes of inputs on all windows of a case, times its stages. That takes a few seconds on NumPy."""
_SAMPLE_BYTES = 12 << 20
_SMALL = (2, 2, 2, 2)
_STENCIL_SHARE = 0.3
"""About so much of a window lies within the hops of its centres."""


class Samples(NamedTuple):
    """The sites that the user's code writes, and those that are judged. They differ for a solve only."""

    sites: Sites
    centres: Sites


def choose_samples(kernel: WindowedKernel, backend: Backend, share: float = 1.0) -> Samples:
    """Choose sites by the seed. `share` is the part of the usual time and space that this case may take."""
    lattice, count = kernel.lattice, int(share * _affordable_clusters(kernel))
    generator = np.random.default_rng(kernel.seed)
    if math.prod(lattice) <= count * math.prod(_SMALL):
        firsts = itertools.product(*(range(0, extent, WIDEST_CLUSTER) for extent in lattice))
        clusters = [Box(np.add(first, kernel.corner).tolist(), [WIDEST_CLUSTER] * 4) for first in firsts]
    else:
        beside = (box for crossing in crossings(user_arrays(kernel)) for box in _beside(kernel, crossing))
        clusters = [*_ends(kernel), *beside, next(_random(kernel, generator))]
        kinds = (_faces(kernel, generator), _rank_corners(kernel, generator), _random(kernel, generator))
        further = (one for turn in itertools.zip_longest(*kinds) for one in turn if one is not None)
        clusters += itertools.islice(further, max(0, count - len(clusters) // 2))
    centres = _stored(kernel, each_once([sites_of_box(lattice, *cluster) for cluster in clusters], lattice))
    if not kernel.entry.inverts:
        return Samples(centres, centres)
    return Samples(each_once(list(sites_read(kernel, centres, backend)), lattice), centres)


def sampled_crossings(kernel: WindowedKernel, centres: Sites) -> dict[str, bool]:
    """Say of each place where an offset outgrows 32 bits whether it has samples. An edited manifest moves them."""
    lattice, listed = kernel.lattice, site_numbers(centres, kernel.lattice)

    def has_samples(box: Box) -> bool:
        return bool(np.isin(site_numbers(_stored(kernel, sites_of_box(lattice, *box)), lattice), listed).all())

    return {
        str(crossing): all(map(has_samples, [*_ends(kernel), *_beside(kernel, crossing)]))
        for crossing in crossings(user_arrays(kernel))
    }


def _affordable_clusters(kernel: WindowedKernel) -> int:
    window, applied = kernel.around(kernel.corner, _SMALL), kernel.applied
    runs = len(kernel.outputs) if kernel.entry.inverts else 1
    stages = (applied.entry.stages.per_step or 1) * applied.entry.steps(applied.params) * runs
    sites = _STENCIL_SHARE * window.volume if kernel.entry.inverts else math.prod(_SMALL)
    written = 8 * sites * sum(output.reals_of_site for output in kernel.sampled_outputs.values())
    return int(min(_MOST_CLUSTERS, _WORK / (kernel.bytes_on(window) * stages), _SAMPLE_BYTES / written))


def _stored(kernel: WindowedKernel, sites: Sites) -> Sites:
    """Leave out the parity that half fields do not hold."""
    own, outputs = kernel.kernel, kernel.sampled_outputs.values()
    is_half = kernel.convention.layout.half and all(output.kind.is_fermion for output in outputs)
    if own.parity is None or own.five_dimensional or not is_half:
        return sites
    return np.asarray(sites[sites.sum(axis=1) % 2 == own.parity])


def _holding(kernel: WindowedKernel, first: Sequence[int], lengths: Sequence[int] = (1, 1, 1, 1)) -> Box:
    """Widen a box to two slices in each direction, on the side that its window serves anyway."""
    steps = np.subtract(first, kernel.corner) % 2 * np.equal(lengths, 1)
    return Box((first - steps).tolist(), _SMALL)


def _rank_block(kernel: WindowedKernel) -> Sites:
    return np.asarray(np.floor_divide(kernel.lattice, kernel.convention.layout.ranks))


def _ends(kernel: WindowedKernel) -> Iterator[Box]:
    """Yield all corners of the lattice, its last sites, those of the first rank, and the corner that follows them."""
    pair = pair_of(kernel.convention.layout, kernel.lattice)
    yield Box(kernel.corner, [WIDEST_CLUSTER] * 4)
    for end in dict.fromkeys((kernel.lattice, tuple(_rank_block(kernel).tolist()))):
        yield _holding(kernel, np.subtract(end, pair).tolist(), pair)
    yield Box((_rank_block(kernel) - 1).tolist(), _SMALL)


def _beside(kernel: WindowedKernel, crossing: Crossing) -> Iterator[Box]:
    """Yield both sides of a place where an offset outgrows 32 bits, on the first and on the last rank."""
    layout = crossing.array.arrangement.layout
    last = np.subtract(kernel.lattice, np.floor_divide(kernel.lattice, layout.ranks)).tolist()
    for origin, side in itertools.product(dict.fromkeys([(0, 0, 0, 0), tuple(last)]), crossing.sides()):
        yield _holding(kernel, np.add(side, origin).tolist(), pair_of(layout, kernel.lattice))


def _faces(kernel: WindowedKernel, generator: np.random.Generator) -> Iterator[Box]:
    """Straddle each face of the lattice, then each between ranks, at a random place."""
    ranks, block = kernel.convention.layout.ranks, _rank_block(kernel)
    for place, mu in itertools.product(range(max(ranks)), range(4)):
        if place < ranks[mu]:
            first = list(next(_random(kernel, generator)).first)
            first[mu] = place * int(block[mu]) - 1
            yield Box(first, _SMALL)


def _rank_corners(kernel: WindowedKernel, generator: np.random.Generator) -> Iterator[Box]:
    """Straddle the corners at which ranks meet. Every second one in each direction comes first, and meets them all."""
    ranks = kernel.convention.layout.ranks
    places = generator.permutation(sites_of_box(ranks, (0, 0, 0, 0), ranks))
    is_later = ((places % 2 == 0) & (places < np.subtract(ranks, 1))).any(axis=1)
    for place in places[np.argsort(is_later, stable=True)]:
        yield Box((place * _rank_block(kernel) - 1).tolist(), _SMALL)


def _random(kernel: WindowedKernel, generator: np.random.Generator) -> Iterator[Box]:
    while True:
        yield _holding(kernel, generator.integers(kernel.lattice).tolist())
