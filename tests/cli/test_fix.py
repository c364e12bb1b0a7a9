"""`refqcd fix`, and all gauge commands on files with other numbers of colours."""

import json
from pathlib import Path

import numpy as np
import pytest

from refqcd import gauge
from refqcd.dirac import Wilson
from refqcd.io import inspect_gauge, read_gauge, write_gauge
from refqcd.lattice import ANTIPERIODIC_TIME, TimeBoundary
from refqcd.measurements import pion_correlator, point_source, propagator

EXTENTS = (2, 4, 2, 4)
LINKS = gauge.random_links(EXTENTS, seed=3, roughness=0.4)
EAGER = ("--backend", "numpy")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_gauge("in", LINKS, format="nersc")
    return tmp_path


def report():
    return json.loads(Path("out.json").read_text())


def test_fix(run_refqcd):
    run = run_refqcd("fix", "in", "out", "--gauge", "coulomb", "--transform", "g.npy", "--json", "out.json", *EAGER)
    assert run.returncode == 0
    assert "fixing" in run.stderr
    fixed, (before, after) = read_gauge("out"), report()["results"]
    np.testing.assert_allclose(gauge.transform_links(np.load("g.npy"), LINKS), fixed, 0, 1e-13)
    assert after["theta"] == gauge.gauge_condition(fixed, (0, 1, 2)).max() <= 1e-12 < before["theta"]
    assert after["plaquette"] == pytest.approx(before["plaquette"], rel=1e-13)


def test_a_gauge_that_rounding_spoils_gets_a_warning(run_refqcd):
    run = run_refqcd("fix", "in", "out.milc", "--method", "fourier", "--tolerance", "1e-20", *EAGER)
    assert run.returncode == 0
    assert "warning: rounding the links" in run.stderr


def test_an_open_boundary_is_kept_and_an_sf_one_refused(run_refqcd):
    for ends in ("open", "SF"):
        write_gauge(f"{ends}.nersc", TimeBoundary(ends).imposed(LINKS))
    assert run_refqcd("fix", "open.nersc", "out", "--tolerance", "1e-6", *EAGER).returncode == 0
    assert inspect_gauge("out").boundaries == "open in t"
    assert "whose fixed links" in run_refqcd("fix", "SF.nersc", "other", *EAGER).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("out", "--max-steps", 3, "--transform", "g.npy"), "did not converge: after 3 steps"),
        (("in",), "--overwrite"),
        (("out", "--transform", "in", "--overwrite"), "for --transform and for another file"),
        (("out", "--gauge", "coulmb"), "Did you mean 'coulomb'"),
        (("out", "--alpha", 0.1), "takes omega"),
        (("out", "--tolerance", 2), "between 0 and 1"),
        (("out", "--colours", 2), "holds SU(3) links"),
    ],
)
def test_a_failure_writes_nothing(run_refqcd, folder, options, message):
    run = run_refqcd("fix", "in", *options, *EAGER)
    assert (run.returncode, [path.name for path in folder.iterdir()]) == (2, ["in"])
    assert message in run.stderr


@pytest.mark.parametrize(("colours", "format"), [(2, "hirep"), (4, "nersc")])
def test_every_command_takes_other_colours(run_refqcd, colours, format):
    links = gauge.random_links(EXTENTS, seed=3, roughness=0.3, colours=colours)
    write_gauge("su", links, format=format)
    assert f"SU({colours})" in run_refqcd("info", "su", *EAGER).stdout
    commands = {
        ("smear", "su", "out"): gauge.stout(links, 0.1),
        ("flow", "su", "--time", 0.02, "--out", "out"): gauge.wilson_flow(links, 0.02),
        ("fix", "su", "out", "--method", "fourier"): gauge.fix_gauge(links, method="fourier").links,
    }
    for command, want in commands.items():
        assert run_refqcd(*command, "--overwrite", *EAGER).returncode == 0
        np.testing.assert_allclose(read_gauge("out"), want, 0, 1e-13)
    assert run_refqcd("measure", "su", "--action", "wilson", "--mass", 2, "--json", "out.json", *EAGER).returncode == 0
    assert report()["plaquette"] == pytest.approx(gauge.plaquette(links), rel=1e-13)
    quark = propagator(Wilson(links, 2, boundary=ANTIPERIODIC_TIME), point_source(EXTENTS, colours=colours))
    assert report()["pion"]["results"][0]["correlator"] == pytest.approx(pion_correlator(quark)[0], rel=1e-8)
    assert "cannot hold" in run_refqcd("smear", "su", "out.milc", *EAGER).stderr
