"""The tasks of one kernel call: for each chunk, one for the kernel and one for each neighbour that gives halo."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from ..arguments import is_coefficient_array
from ..arrays import FIELD_RANK, LATTICE, Array, Region, interior, is_field, namespace, to_numpy
from ..context import BLOCK, FUSED, Block, setting
from ..errors import FieldError
from ..fused.launch import run_fused
from ..memory import lanes_of, with_lanes
from ..placement import runs_fused
from ..source import KernelSource
from ..tracing.program import FieldResult, map_leaves
from .chunks import Cuts, chunk_key, field_chunks, lazy_array, new_name, recut, regions
from .cluster import chunk_task
from .halo import Span, cut_out, halo_depths, pad, pieces


@dataclass(frozen=True)
class _BlockCall:
    """A kernel call on one block. Its fields arrive as their chunks and pieces of halo, in a row."""

    kernel: KernelSource
    values: tuple[Any, ...]
    names: tuple[str, ...]
    targets: dict[int, list[tuple[Span, ...]]]
    block: Block
    fused: bool

    @chunk_task
    def __call__(self, *parts: Array) -> Any:
        # Eager code also computes in the halo, where what it finds may be meaningless.
        with setting(BLOCK, self.block), setting(FUSED, False), np.errstate(all="ignore"):
            values = self._arguments(flatten(parts))
            if self.fused:
                returned = run_fused(self.kernel, values, self.names)
            else:
                returned = map_leaves(self._trimmed, self.kernel.run_eagerly(values, self.names))
        results: list[Array] = []
        map_leaves(results.append, returned)
        return results[0] if len(results) == 1 else tuple(results)

    def _arguments(self, parts: Iterator[Array]) -> list[Any]:
        values, halo = list(self.values), self.block.halo
        for number, targets in self.targets.items():
            own = [next(parts) for _ in targets]
            if not self.fused:
                values[number] = pad(own, targets, halo, clear=True)
            else:  # Compiled code reads nothing that it does not need, and writes the interior alone.
                values[number] = own[0] if len(own) == 1 else interior(pad(own, targets, halo, clear=False), halo)
        return values

    def _trimmed(self, result: Array) -> Array:
        return interior(result, self.block.halo) if is_field(result) else result


def _row_parity(region: Region) -> int:
    return int(sum(span.start for span in region[:3]) % 2)


def _common_cuts(fields: Sequence[Array]) -> Cuts:
    """Take the cuts of the largest field, which would be the most costly to cut again."""
    if len({type(field._meta) for field in fields}) > 1:
        raise FieldError("some of these Dask fields have their chunks on the GPU, and some on the host")
    return tuple(max(fields, key=lambda field: field.nbytes).chunks[LATTICE])


def run_blocked(kernel: KernelSource, values: Sequence[Any], names: tuple[str, ...]) -> Any:
    """Return a kernel's results as lazy arrays."""
    # Copies, since the caller may change a coefficient before the graph is computed.
    values = [to_numpy(value).copy() if is_coefficient_array(value) else value for value in values]
    program = kernel.program(values, names)
    cuts = _common_cuts([value for value in values if is_field(value)])
    fields = {number: recut(value, cuts) for number, value in enumerate(values) if is_field(value)}
    first = next(iter(fields.values()))
    program.check_lattice(first.shape[LATTICE])
    others = tuple(None if number in fields else value for number, value in enumerate(values))
    halo = halo_depths(cuts, frozenset().union(*program.reach.values()))
    name, edge_name, fused = new_name(kernel.name), new_name("halo"), runs_fused(first)
    only = program.fields[0] if len(program.results) == len(program.fields) == 1 else None
    tasks: list[Task] = []
    keys = {}
    for place, region in regions(cuts):
        targets, parts = {}, []
        for number, field in fields.items():
            own, *around = pieces(cuts, place, halo, program.reach.get(number, frozenset()))
            targets[number] = [piece.target for piece in (own, *around)]
            parts.append(TaskRef(chunk_key(field.name, field.ndim, place)))
            for chunk, group in itertools.groupby(around, lambda piece: piece.chunk):
                key, cut = (edge_name, len(tasks), *chunk, 0, 0), functools.partial(cut_out, [p.source for p in group])
                tasks.append(Task(key, cut, TaskRef(chunk_key(field.name, field.ndim, chunk))))
                parts.append(TaskRef(key))
        call = _BlockCall(kernel, others, names, targets, Block(_row_parity(region), halo), fused)
        keys[place] = chunk_key(name, len(only.shape) + 4 if only else FIELD_RANK, place)
        tasks.append(Task(keys[place], call, *parts))
    inputs, lattice = list(fields.values()), first.shape[LATTICE]
    if only:
        chunks = field_chunks(only.shape_on(lattice), cuts)
        return program.assemble([lazy_array(name, tasks, inputs, chunks, only.dtype, first._meta)])
    calls = HighLevelGraph.from_collections(name, {task.key: task for task in tasks}, dependencies=inputs)
    results = []
    for number, result in enumerate(program.results):
        own_name = new_name(f"{kernel.name}-result")
        pick = operator.itemgetter(number)
        if isinstance(result, FieldResult):
            chunks = field_chunks(result.shape_on(lattice), cuts)
            own_tasks = [Task(chunk_key(own_name, len(chunks), p), pick, TaskRef(k)) for p, k in keys.items()]
        else:
            chunks = ()
            # A number is picked from the other results where they are, so that they do not travel with it.
            parts = [TaskRef(k) for k in keys.values()] if len(program.results) == 1 else []
            own_tasks = [Task((f"part-{own_name}", *k[1:]), pick, TaskRef(k)) for k in keys.values() if not parts]
            fold = functools.partial(_fold, result.operation)
            own_tasks.append(Task((own_name,), fold, *parts, *(TaskRef(task.key) for task in own_tasks)))
        layers = {**calls.layers, own_name: {task.key: task for task in own_tasks}}
        graph = HighLevelGraph(layers, {**calls.dependencies, own_name: {name}})
        meta = np.empty_like(first._meta, result.dtype, shape=(0,) * len(chunks))
        results.append(da.Array(graph, own_name, chunks, meta=meta))
    return program.assemble(results)


@chunk_task
def _fold(operation: str, *parts: Array) -> Array:
    """Combine the chunks' reductions in a fixed order, so that every run gives the same digits."""
    xp = namespace(parts[0])
    return xp.asarray(getattr(xp, operation)(xp.stack(parts)))


def map_chunks(
    function: Callable[..., Array], fields: Sequence[Array], box: Sequence[int], becomes: Sequence[int]
) -> Array:
    """The Dask side of `map_boxes`. The extents of the boxes run t, z, y, x here."""
    # Each cut moves back to the start of the box that it goes through.
    boxes = [np.diff(np.unique(np.cumsum([0, *own]) // n)) for own, n in zip(_common_cuts(fields), box, strict=True)]
    cuts, new_cuts = (
        tuple(tuple((own * n).tolist()) for own, n in zip(boxes, extents, strict=True)) for extents in (box, becomes)
    )
    fields = [recut(field, cuts) for field in fields]
    first, name, fused = fields[0], new_name("rearrange"), runs_fused(fields[0])
    tasks = [
        Task(
            chunk_key(name, first.ndim, place),
            functools.partial(_on_chunk, function, Block(_row_parity(region)), fused),
            *(TaskRef(chunk_key(field.name, field.ndim, place)) for field in fields),
        )
        for place, region in regions(cuts)
    ]
    return lazy_array(name, tasks, fields, field_chunks(first.shape, new_cuts), first.dtype, first._meta)


@chunk_task
def _on_chunk(function: Callable[..., Array], block: Block, fused: bool, *chunks: Array) -> Array:
    with setting(BLOCK, block), setting(FUSED, False):
        result = function(*chunks)
    return with_lanes(result, lanes_of(chunks[0])) if fused else result
