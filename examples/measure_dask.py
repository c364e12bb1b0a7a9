"""The Dask measurements of docs/speed.md: `python examples/measure_dask.py speed`, `flat` or `large`."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask
import numpy as np
import psutil
from distributed import Client, LocalCluster

import refqcd
from refqcd.dirac import Mobius, Wilson
from refqcd.gauge import flow_steps, random_links, stout
from refqcd.io import read_gauge, write_gauge
from refqcd.lattice import EVEN, random_spinor
from refqcd.solvers import cg_iterations


@contextmanager
def two_workers(memory_limit: str = "auto") -> Iterator[Client]:
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        dask.config.set({"distributed.scheduler.work-stealing": False}),
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=memory_limit, **local) as cluster,
        Client(cluster) as client,
    ):
        yield client


def stout_step(backend: refqcd.Backend) -> Callable[[], Any]:
    (links,) = refqcd.persist(random_links((24,) * 4, seed=0, backend=backend))
    return lambda: refqcd.persist(stout(links, 0.1))


def cg_iteration(backend: refqcd.Backend) -> Callable[[], Any]:
    mobius = Mobius(random_links((24,) * 4, seed=0, backend=backend), 0.01, 1.8, ls=16, b=1.5, c=0.5)
    source = random_spinor((12, 24, 24, 24), seed=1, ls=16, backend=backend)
    return cg_iterations(mobius.schur(EVEN, "left").normal, source).__next__


def speed(rounds: int = 5) -> None:
    """Time the two backends in turns, so that both meet the same noise."""
    for prepare in (stout_step, cg_iteration):
        work, seconds = {}, {"numpy-fused": [], "dask-fused": []}
        for _ in range(rounds):
            for name in seconds:
                with refqcd.use_backend(name) as backend:
                    if name not in work:
                        work[name] = prepare(backend)
                    work[name]()  # Refills the pool of buffers, which the other backend has just used.
                    start = time.perf_counter()
                    work[name]()
                    seconds[name].append(time.perf_counter() - start)
        whole, blocked = map(min, seconds.values())
        print(f"{prepare.__name__}: numpy-fused {whole:.3f} s, dask-fused {blocked:.3f} s, ratio {blocked / whole:.2f}")


def flat() -> None:
    """Follow the cost of an iteration. CPU time, unlike the clock's, does not depend on what else is running."""
    extents = (8, 8, 8, 8)
    with two_workers() as client, refqcd.use_backend("dask-fused", chunks=(None, None, None, 4)) as backend:
        processes = [psutil.Process(), *map(psutil.Process, client.run(lambda: psutil.Process().pid).values())]
        links = random_links(extents, seed=0, roughness=0.6, backend=backend)
        # So far beyond the critical mass, CG is still at work after 1,000 iterations.
        solver = cg_iterations(Wilson(links, -2.0).normal, random_spinor(extents, seed=1, backend=backend))
        for name, steps in (("CG", solver), ("flow", flow_steps(links, 0.01))):
            done = 0
            for first in (10, 100, 1000):
                for _ in range(first - done):
                    next(steps)
                start, tasks, done = sum(sum(p.cpu_times()[:2]) for p in processes), 0, first + 40
                for _ in range(first, done):
                    next(steps)
                    tasks = max(tasks, len(client.cluster.scheduler.tasks))
                cost = (sum(sum(p.cpu_times()[:2]) for p in processes) - start) / (done - first)
                memory = [p.memory_info().rss >> 20 for p in processes]
                print(f"{name} from {first}: {cost * 1e3:.0f} ms of CPU each, {tasks} tasks, {memory} MiB", flush=True)


def large() -> None:
    """Read, smear and write 2.1 GB of links with two workers of 500 MB, and compare with one machine's result."""
    with tempfile.TemporaryDirectory() as folder:
        rough, smooth = Path(folder, "rough.lime"), Path(folder, "smooth.lime")
        write_gauge(rough, random_links((36, 36, 36, 80), seed=0, backend="dask-fused"))
        with two_workers("500MB") as client, refqcd.use_backend("dask-fused") as backend:
            workers, start = set(client.nthreads()), time.perf_counter()
            links = read_gauge(rough, backend=backend)
            write_gauge(smooth, stout(links, 0.1))
            print(f"{links.nbytes / 1e9:.2f} GB in {links.npartitions} chunks: {time.perf_counter() - start:.0f} s")
            print(f"workers lost: {len(workers - set(client.nthreads()))}")
        with refqcd.use_backend("numpy-fused") as backend:
            want = stout(read_gauge(rough, backend=backend), 0.1)
            print(f"largest difference: {np.abs(read_gauge(smooth, backend=backend) - want).max():.1e}")


if __name__ == "__main__":
    measurements = {function.__name__: function for function in (speed, flat, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=measurements)
    measurements[parser.parse_args().measurement]()
