"""Fixtures for all tests."""

import gc
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

import refqcd
from refqcd_backends import BACKENDS
from sweeps import EXHAUSTIVE

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Uneven chunks along z and t, the second of which start at odd coordinates.
CHUNKS = (None, None, (3, -1), (1, -1))
# These hold the longest single tests. One that came last would leave the other worker idle.
FIRST = ("test_matrix.py", "test_case_folders.py", "test_cluster.py", "test_production_examples.py", "test_tutorial.py")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in FIRST)


def pytest_collection_finish():
    """Tracing makes millions of objects, and each search for cycles would walk all modules and tests again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(params=list(BACKENDS))
def backend(request):
    """Run a test inside `use_backend`, once for each backend. Those that cannot run are skipped with the reason."""
    try:
        chosen = refqcd.get_backend(request.param, chunks=CHUNKS)
    except refqcd.BackendUnavailableError as error:
        pytest.skip(str(error))
    with refqcd.use_backend(chosen):
        yield chosen


@pytest.fixture
def verdicts_only(monkeypatch):
    """Spare a test that reads no cause the search for one. An exhaustive run still makes it."""
    from refqcd.validation.checking import sampled_diagnosis, verdict
    from refqcd.validation.comparison.results import Cause
    from refqcd.validation.diagnosis.findings import Diagnosis

    for module in () if EXHAUSTIVE else (verdict, sampled_diagnosis):
        monkeypatch.setattr(module, "diagnose", lambda *_, **__: Diagnosis((Cause("unexplained", "", None),)))


@pytest.fixture
def run_refqcd(capsys, monkeypatch):
    """Run the command in this process, which spares its start-up. The result looks like `subprocess.run`'s."""

    def run(*arguments):
        from refqcd.cli import main

        monkeypatch.setattr(sys, "argv", ["refqcd", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(sys.argv, stop.value.code or 0, *capsys.readouterr())

    return run
