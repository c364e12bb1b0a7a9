"""How a kernel's iterations are dealt to a GPU's threads. docs/speed.md gives the measurements behind these rules."""

import itertools
import math
from collections import defaultdict
from typing import NamedTuple

from ..tracing.axes import Index
from ..tracing.exchange import SHARED_BYTES
from .loop_nest import AddressBase, Digit, LoopNest

_WHOLE = 1 << 30
_THREADS = 128
_SLAB_BYTES = 5_400_000
"""A stencil sweeps a slab of rows along t. Three time slices of it should stay in the L2 cache."""
_FETCHING_LANES = range(8, 33)
"""Fewer would have too many sites in a block to hold their links, and more would leave many of its threads idle."""


class ThreadLayout(NamedTuple):
    """The order of the iterations, and what a block of threads holds."""

    digits: list[Digit]
    threads: int
    blocks_per_core: int
    """Blocks that must fit on one multiprocessor. More of them leave fewer registers to a thread."""
    iterations_per_block: int
    """How many threads work. Where the lanes of a site share memory, a block holds whole sites."""
    fetched: dict[AddressBase, range]
    """The elements that all lanes of a site read, and that they first bring into shared memory, each lane a few."""
    reducing_blocks_per_core: int = 4
    """A kernel that reduces has only so many blocks, each of which loops over its share of the sites."""

    def blocks(self, loop_nest: LoopNest, cores: int) -> int:
        """Return the size of the grid on a GPU with so many multiprocessors."""
        blocks = math.ceil(loop_nest.iterations / self.iterations_per_block)
        return min(blocks, cores * self.reducing_blocks_per_core) if loop_nest.program.reductions else blocks


def choose_thread_layout(loop_nest: LoopNest) -> ThreadLayout:
    """Pick the order of the sites, the size of a block and the register limit."""
    if not loop_nest.is_stencil:
        return _site_local_layout(loop_nest)
    return _layout_along_lanes(loop_nest) if loop_nest.loop_named("lanes") else _layout_along_x(loop_nest)


def _site_local_layout(loop_nest: LoopNest) -> ThreadLayout:
    program = loop_nest.program
    if program.exchange_loop:
        return _layout(loop_nest, (), _THREADS, 4)
    if program.reductions and len(program.nodes) < 100:
        return _layout(loop_nest, (), 512, 1)
    # A thread that makes only a few numbers needs few registers, and many such threads hide the latency.
    few = sum(len(field.stores) for field in program.fields) in range(1, 5)
    return _layout(loop_nest, (), _THREADS, 8 if few else 1)


def _layout_along_x(loop_nest: LoopNest) -> ThreadLayout:
    program = loop_nest.program
    # Long paths read each link many times, and more of those reads meet within a larger block.
    threads = 256 if len(program.loads) > 160 and loop_nest.loop_named("other") else _THREADS
    # A loop over plain staples fits into 168 registers, which makes room for a third block.
    has_short_loop = len(program.loads) <= 64 and any(node.op == "sum" for node in program.nodes)
    y, z = _slab(loop_nest, 1)
    sweep = (("x", _WHOLE), ("other", _WHOLE), ("y", y), ("z", z), ("t", _WHOLE))
    return _layout(loop_nest, sweep, threads, 3 if has_short_loop and not program.reductions else 1)


def _layout_along_lanes(loop_nest: LoopNest) -> ThreadLayout:
    # With s on the lanes a block holds few sites. Those of a small tile share many of their neighbours.
    tile = (("lanes", _WHOLE), ("x", 4), ("y", 2), ("z", 2))
    y, z = _slab(loop_nest, 2)
    sweep = (*tile, ("x", _WHOLE), ("y", y), ("z", z), ("t", _WHOLE))
    fetched = _fetched_together(loop_nest)
    # Links that wait in shared memory need no registers while they travel, which makes room for a third block.
    resident = 4 if loop_nest.program.is_single_precision else 3 if fetched else 2
    # A block that had to wait for its turn would find its neighbours gone from the cache.
    return _layout(loop_nest, sweep, _THREADS, resident, fetched)._replace(reducing_blocks_per_core=resident)


def _layout(
    loop_nest: LoopNest,
    tiles: tuple[tuple[str, int], ...],
    threads: int,
    blocks_per_core: int,
    fetched: dict[AddressBase, range] | None = None,
) -> ThreadLayout:
    """`tiles` holds loops by name with the length of their tile, the fastest first."""
    digits = loop_nest.digits([(loop, size) for name, size in tiles for loop in loop_nest.loop_named(name)])
    working, lanes = threads, loop_nest.extents[loop_nest.lanes]
    if site_bytes := _shared_bytes(loop_nest, fetched or {}):
        working = min(threads // lanes, SHARED_BYTES // site_bytes) * lanes
    return ThreadLayout(digits, threads, blocks_per_core, working, fetched or {})


def _shared_bytes(loop_nest: LoopNest, fetched: dict[AddressBase, range]) -> int:
    """Return the shared memory of one site. Rows are padded to an odd length, so that their banks differ."""
    sent = (loop_nest.extents[loop_nest.lanes] | 1) * loop_nest.program.sent_bytes
    return sent + sum((len(row) | 1) * loop_nest.dtypes[base.operand].itemsize for base, row in fetched.items())


def _fetched_together(loop_nest: LoopNest) -> dict[AddressBase, range]:
    """Find the evenly spaced elements of fields that are the same for all lanes, as many as fit beside an exchange.

    Loaded where they are used, a site's links would cost one wait for main memory in each direction.
    """
    lanes = loop_nest.extents[loop_nest.lanes]
    if lanes not in _FETCHING_LANES:
        return {}
    elements: dict[AddressBase, set[int]] = defaultdict(set)
    for base, element in map(loop_nest.locate, loop_nest.program.loads):
        varies = any(term.loop is loop_nest.lanes or isinstance(term.offset, Index) for term in base.terms)
        if not (varies or base.lookups or base.operand in loop_nest.coefficient_orders):
            elements[base].add(element)
    fetched: dict[AddressBase, range] = {}
    for base, read in elements.items():
        if len(read) >= lanes:
            row = range(min(read), max(read) + 1, (max(read) - min(read)) // (len(read) - 1))
            fits = _THREADS // lanes * _shared_bytes(loop_nest, fetched | {base: row}) <= SHARED_BYTES
            if fits and set(row) == read:
                fetched[base] = row
    return fetched


def _slab(loop_nest: LoopNest, tile: int) -> tuple[int, int]:
    """Return the slab's extents along y and z, in tiles. Its surface is read twice, so that is kept small."""
    program = loop_nest.program
    row_bytes = max(abs(loop_nest.strides[n][-4]) * loop_nest.dtypes[n].itemsize for n in program.reach)
    extents = [loop_nest.extents[axis] for axis in program.lattice[2:0:-1]]
    tiles = [tile if extent % tile == 0 else 1 for extent in extents]

    def cost(slab: tuple[int, ...]) -> tuple[int, float]:
        surface = sum(1 / size for size, extent in zip(slab, extents, strict=True) if size < extent)
        # Even rows that overflow the cache gain by a slab of four by four.
        return max(0, math.prod(slab) - max(16, _SLAB_BYTES // max(1, row_bytes))), surface

    sizes = [
        [n for n in range(extent, 0, -step) if extent % n == 0] for extent, step in zip(extents, tiles, strict=True)
    ]
    y, z = min(itertools.product(*sizes), key=cost)
    return y // tiles[0], z // tiles[1]
