"""The benchmark runs, checks before it times, and reports what other programs rely on. No time is asserted."""

import json

import pytest

from refqcd.benchmark import bench, machine, timing
from refqcd.benchmark.cases import CASES
from refqcd_backends.fused import launch

SMALL = ("--extents", "4x4x2x2", "--ls", "4", "--precision", "double")


@pytest.fixture(autouse=True)
def short_batches(monkeypatch):
    monkeypatch.setattr(machine, "_BATCHES", 1)
    monkeypatch.setattr(machine, "_BATCH_SECONDS", 1e-6)
    monkeypatch.setattr(machine, "_COPIED_BYTES", 1 << 16)


def test_every_case_is_checked_and_timed(run_refqcd, tmp_path):
    report, plot = tmp_path / "bench.json", tmp_path / "bench.png"
    run = run_refqcd("bench", "--backend", "numpy-fused", *SMALL, "--json", report, "--plot", plot)
    assert run.returncode == 0, run.stderr
    results = json.loads(report.read_text())["results"]
    assert [result["case"] for result in results] == [case.name for case in CASES]
    for result in results:
        assert (result["backend"], result["precision"], result["extents"]) == ("numpy-fused", "double", [4, 4, 2, 2])
        assert result["seconds"] > 0
        assert result["error"] <= 1e-13
        assert result["quda_ratio"] is None
    assert results[0]["ls"] == 4
    assert "Gflop/s" in run.stdout
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_it_runs_on_any_backend(backend):
    timings = bench(backends=[backend], only=["wilson_hop", "norm2"], extents=(4, 2, 4, 2), precision="double")
    assert [(t.case, t.backend) for t in timings] == [("wilson_hop", backend.name), ("norm2", backend.name)]
    assert all(t.seconds > 0 for t in timings)


def test_a_wrong_result_is_not_timed(run_refqcd, monkeypatch):
    run_code = launch.Launcher.__call__
    monkeypatch.setattr(timing, "time_calls", lambda *_: pytest.fail("it was timed"))
    monkeypatch.setattr(launch.Launcher, "__call__", lambda self, v: {"y": run_code(self, v)["y"] * (1 + 1e-9)})
    run = run_refqcd("bench", "--backend", "numpy-fused", "--only", "axpy", *SMALL)
    assert run.returncode == 1
    assert "differs from the eager result" in run.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--only", "nothing"), "nothing is selected"),
        (("--extents", "4x4x4x3"), "even extents"),
        (("--extents", "512x512x512x512"), "limit"),
        (("--precision", "half"), "double or single"),
        (("--backend", "fortran"), "unknown backend"),
    ],
)
def test_bad_requests(run_refqcd, arguments, words):
    run = run_refqcd("bench", *arguments)
    assert run.returncode == 2
    assert words in run.stderr
