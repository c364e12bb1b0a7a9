"""Dask's threads with bounded memory: results that wait, and persisted fields, lie in a `Scratch`."""

from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
import dask.local
import dask.threaded
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from ..arrays import Array
from ..context import thread_count
from ..scratch import Scratch, ScratchCache
from .chunks import new_name

_MOST_THREADS = 2
"""Each thread holds several slabs, so more of them would make the memory depend on the machine."""
_KEPT = "kept"


def scheduler_for(scratch: Scratch, progress: Callable[[int, int], None] | None) -> Callable[..., Any]:
    """Make the function that runs graphs. `progress` is told how many tasks of each are done, and of how many."""

    def after_task(_key: Any, _result: Any, _graph: Any, state: Any, _worker: Any) -> None:
        done = len(state["finished"])
        if progress:
            progress(done, done + sum(len(state[stage]) for stage in ("ready", "waiting", "running")))

    def run(graph: Any, keys: Any, **_: Any) -> Any:
        threads, callbacks = min(thread_count(), _MOST_THREADS), [(None, None, None, after_task, None)]
        options = {"cache": ScratchCache(scratch), "callbacks": callbacks}
        if threads == 1:
            return dask.local.get_sync(graph, keys, **options)
        return dask.threaded.get(graph, keys, num_workers=threads, **options)

    return run


def run_tasks(name: str, tasks: Sequence[Task], inputs: Sequence[Array]) -> list[Any]:
    """Compute tasks that read the chunks of some Dask arrays, and whose results are small."""
    graph = HighLevelGraph.from_collections(name, {task.key: task for task in tasks}, dependencies=inputs)
    keys = [task.key for task in tasks]
    scheduler = dask.base.get_scheduler() or dask.threaded.get
    return list(scheduler(graph.cull(set(keys)), keys))


def persist_in(scratch: Scratch, arrays: Sequence[Array]) -> list[Array]:
    """Compute Dask arrays together, and return ones that only load their chunks."""
    pending = {array.name: array for array in arrays if not array.name.startswith(f"{_KEPT}-")}
    name, keys = new_name("keep"), [key for array in pending.values() for key in flatten(array.__dask_keys__())]
    tasks = [Task((name, number), scratch.keep, TaskRef(key)) for number, key in enumerate(keys)]
    handles = dict(zip(keys, run_tasks(name, tasks, list(pending.values())) if tasks else (), strict=True))

    def loading(array: Array) -> Array:
        new = new_name(_KEPT)
        loads = [Task((new, *key[1:]), handles[key]) for key in flatten(array.__dask_keys__())]
        return da.Array({task.key: task for task in loads}, new, array.chunks, meta=array._meta)

    return [loading(array) if array.name in pending else array for array in arrays]
