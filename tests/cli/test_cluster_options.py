"""--scheduler, --workers and --chunks."""

import socket
import time

import numpy as np
import pytest
import typer

from refqcd import ParameterError
from refqcd.cli import app
from refqcd.cli import cluster as options
from refqcd.gauge import random_links, stout
from refqcd.io import read_gauge, write_gauge


def test_every_command_with_a_backend_has_the_options():
    commands = typer.main.get_command(app).commands.values()
    names = [{parameter.name for parameter in command.params} for command in commands]
    assert sum("backend" in own for own in names) >= 8
    assert all({"scheduler", "workers", "chunks"} <= own for own in names if "backend" in own)


@pytest.mark.parametrize(
    ("text", "chunks"),
    [
        ("8,8,4,2", (8, 8, 4, 2)),
        (" 8X8x4x2 ", (8, 8, 4, 2)),
        ("T = 6, z=12", (None, None, 12, 6)),
        ("x=4", (4, None, None, None)),
    ],
)
def test_chunks_are_read_as_typed(text, chunks):
    assert options.parse_chunks(text) == chunks


@pytest.mark.parametrize("text", ["", "4", "4,4,4", "4,4,4,0", "t=2,t=3", "s=2", "t=-1"])
def test_bad_chunks_are_refused(text):
    with pytest.raises(ParameterError, match="--chunks takes"):
        options.parse_chunks(text)


@pytest.mark.parametrize("listens", [False, True])
def test_an_unreachable_scheduler_is_an_error_within_seconds(run_refqcd, monkeypatch, listens):
    monkeypatch.setattr(options, "_SECONDS_TO_CONNECT", 0.5)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        start = time.monotonic()
        result = run_refqcd("validate", "--scheduler", f"tcp://127.0.0.1:{port.getsockname()[1]}")
    assert (result.returncode, time.monotonic() - start < 10) == (2, True)
    assert "no Dask scheduler answers" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--backend", "numpy", "--workers", 2], "give --backend dask-fused"),
        (["--workers", 2, "--scheduler", "x"], "either"),
    ],
)
def test_options_that_contradict_each_other_are_refused(run_refqcd, arguments, message):
    result = run_refqcd("validate", *arguments)
    assert result.returncode == 2
    assert message in result.stderr


def test_a_file_is_smeared_by_the_workers_of_a_running_scheduler(run_refqcd, tmp_path):
    links = random_links((4, 4, 4, 4), seed=0)
    write_gauge(tmp_path / "in.lime", links)
    with options.cluster(workers=1) as client:
        address = client.scheduler.address
        result = run_refqcd(
            "smear", tmp_path / "in.lime", tmp_path / "out.lime", "--scheduler", address, "--chunks", "z=3,t=1"
        )
        assert result.returncode == 0, result.stderr
        assert any("halo" in name for name in client.cluster.scheduler.task_prefixes)  # So the lattice was cut.
    np.testing.assert_allclose(read_gauge(tmp_path / "out.lime"), stout(links, 0.1), rtol=0, atol=1e-13)
