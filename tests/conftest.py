"""Fixtures for all tests."""

import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

import refqcd
from refqcd_backends import BACKENDS

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Uneven chunks along z and t, the second of which start at odd coordinates.
CHUNKS = (None, None, (3, -1), (1, -1))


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
