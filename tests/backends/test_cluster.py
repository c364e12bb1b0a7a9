"""The Dask backends on two worker processes, on loopback."""

import gc
import ipaddress
import os
import signal

import numpy as np
import psutil
import pytest

import refqcd
from refqcd.algebra import norm2
from refqcd.catalogue import CATALOGUE
from refqcd.cli.cluster import cluster
from refqcd.dirac import Wilson, WilsonHop
from refqcd.gauge import random_links, stout
from refqcd.lattice import random_spinor, shift
from refqcd.solvers import cg
from refqcd.validation.comparison.difference import compare
from refqcd.validation.folders.gold import gold_cases, packaged_gold
from refqcd.validation.selftest.plan import checks_of
from refqcd.validation.selftest.self_checks import GoldCheck
from refqcd_backends import BACKENDS, repeat
from refqcd_backends.blocked import checkpoints
from refqcd_backends.memory import fast_strides
from sweeps import EXHAUSTIVE

EXTENTS = (4, 4, 4, 4)
HALVES = (None, None, None, 2)


@pytest.fixture(scope="module")
def running():
    with cluster(workers=2) as client:
        yield client


@pytest.fixture
def client(running, monkeypatch, tmp_path):
    """The cluster, with both its workers, and with checkpoints every few steps."""
    monkeypatch.setenv("REFQCD_CHECKPOINTS", str(tmp_path))
    monkeypatch.setattr(checkpoints, "LONGEST_HISTORY", 5)
    running.wait_for_workers(2, timeout=300)  # On a starved machine, a killed worker may never come back.
    return running


def kill_a_worker(client):
    os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)


def test_everything_listens_on_loopback(client):
    processes = [psutil.Process(pid) for pid in (os.getpid(), *client.run(os.getpid).values())]
    hosts = [c.laddr.ip for process in processes for c in process.net_connections() if c.status == "LISTEN"]
    assert hosts
    assert all(ipaddress.ip_address(host).is_loopback for host in hosts)


@pytest.mark.parametrize("name", ["dask", "dask-fused", "dask-cupy"])
def test_gold_passes_on_a_cluster(name, request):
    """A sample, except on the GPU or in an exhaustive run. Every check cuts the lattice along z and t."""
    try:
        refqcd.get_backend(name)
    except refqcd.BackendUnavailableError as error:
        pytest.skip(str(error))
    request.getfixturevalue("running")
    everything = BACKENDS[name].library == "cupy" or EXHAUSTIVE
    sample = ("stout_4d_1step", "wilson_m_phases", "blas_axpynorm", "plaquette")
    results = [
        check.run()
        for kernel, cases in gold_cases(packaged_gold()).items()
        for check in checks_of(CATALOGUE[kernel], cases, name, whole=True)
        if isinstance(check, GoldCheck) and check.precision == "double" and (everything or check.name in sample)
    ]
    print(f"{len(results)} gold checks, with errors up to {max(result.error for result in results):.1e}")
    assert len(results) >= len(sample)
    assert [result for result in results if result.status != "pass"] == []


def test_a_deep_halo_crosses_workers_and_chunks_keep_their_memory_order(client):
    psi = random_spinor(EXTENTS, seed=0, ls=2)
    with refqcd.use_backend("dask-fused", chunks=(None, None, None, 1)) as backend:
        (moved,) = refqcd.persist(shift(backend.asarray(psi, lanes="leading"), 3, 3))
    np.testing.assert_array_equal(moved.compute(), np.roll(psi, -3, axis=1))
    chunk = client.gather(client.futures_of(moved)[0])
    dense = tuple(16 * step for step in fast_strides(chunk.shape, "leading"))
    assert [got for got, n in zip(chunk.strides, chunk.shape, strict=True) if n > 1] == [
        want for want, n in zip(dense, chunk.shape, strict=True) if n > 1
    ]


def test_only_the_spinors_halos_travel(client):
    def keys_received():
        logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
        return [
            (entry["start"], key, size) for log in logs.values() for entry in log for key, size in entry["keys"].items()
        ]

    with refqcd.use_backend("dask-fused", chunks=(None, None, 2, 2)) as backend:
        hop = WilsonHop(backend.asarray(random_links(EXTENTS, seed=0))).onto()
        (psi,) = refqcd.persist(hop(random_spinor(EXTENTS, seed=1, backend=backend)))
        before = set(keys_received())
        for _ in range(3):
            (psi,) = refqcd.persist(hop(psi))
    travelled = set(keys_received()) - before
    assert {key[0].partition("-")[0] for _, key, _ in travelled} == {"halo"}
    assert len(travelled) == 3 * 4  # Each of four chunks has one neighbour on the other worker.


def test_the_scheduler_forgets_a_long_loop(client, tmp_path):
    psi, known = random_spinor(EXTENTS, seed=0), []

    def step(field):
        known.append(len(client.cluster.scheduler.tasks))
        return shift(field, 2)

    with refqcd.use_backend("dask", chunks=HALVES) as backend:
        result = repeat(step, backend.asarray(psi), 101)
    np.testing.assert_array_equal(result.compute(), np.roll(psi, -101, axis=1))
    assert max(known[50:]) <= 1.5 * max(known[:30])
    assert len(result.dask) < 20
    assert len(list(tmp_path.iterdir())) == 1
    del result
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_a_worker_that_is_killed_during_a_solve_changes_no_bit(client):
    def solved(progress):
        with refqcd.use_backend("dask-fused", chunks=HALVES) as backend:
            dirac = Wilson(backend.asarray(random_links(EXTENTS, seed=0)), 4.0)
            source = random_spinor(EXTENTS, seed=1, backend=backend)
            return cg(dirac.normal, source, tolerance=1e-4, progress=progress)

    calm = solved(None)
    want = calm.x.compute()
    disturbed = solved(lambda iterations, _: iterations == 5 and kill_a_worker(client))
    assert disturbed.iterations == calm.iterations > 5
    np.testing.assert_array_equal(disturbed.x.compute(), want)


def test_a_worker_that_is_killed_during_smearing_changes_no_bit(client):
    with refqcd.use_backend("dask-fused", chunks=HALVES) as backend:
        half_way = stout(random_links(EXTENTS, seed=0, backend=backend), 0.1, steps=6)
        want = stout(half_way, 0.1, steps=6).compute()
        kill_a_worker(client)
        np.testing.assert_array_equal(stout(half_way, 0.1, steps=6).compute(), want)


def test_a_comparison_is_reduced_on_the_workers(client, monkeypatch):
    want = random_spinor(EXTENTS, seed=0)
    wrong, broken = want.copy(), want.copy()
    wrong[3, 2, 1, 0, 1, 2] += 0.5
    broken[2, 0, 1, 3, 0, 0] = np.nan
    backend, gather, sizes = refqcd.get_backend("dask", chunks=HALVES), client.gather, [0]

    def watched(*futures, **options):
        sizes.append(np.asarray(values := gather(*futures, **options)).nbytes)
        return values

    monkeypatch.setattr(client, "gather", watched)
    for got in (want, wrong, broken):
        there, here = compare(backend.asarray(got), want, 1e-13), compare(got, want, 1e-13)
        assert there == here
        np.testing.assert_array_equal(there.error_map, here.error_map)
    assert 0 < max(sizes) <= 8 * 4**4


def test_a_workers_error_reaches_the_caller(client):
    def unreadable(_):
        raise refqcd.FieldError("the file has gone")

    field = refqcd.get_backend("dask", chunks=HALVES).generate(unreadable, (*EXTENTS, 4, 3), complex)
    with pytest.raises(refqcd.FieldError, match="the file has gone"):
        refqcd.persist(norm2(field))
