"""The mesons and the nucleon of `refqcd measure`."""

import csv
import json

import numpy as np
import pytest

from refqcd.dirac import Wilson
from refqcd.gauge import random_links
from refqcd.io import write_gauge
from refqcd.lattice import ANTIPERIODIC_TIME
from refqcd.measurements import meson_correlator, nucleon_correlator, point_source, propagator

EXTENTS = (4, 2, 2, 4)
LINKS = random_links(EXTENTS, seed=3, roughness=0.4)


@pytest.fixture
def measure(run_refqcd, tmp_path):
    def run(options, links=LINKS):
        write_gauge(tmp_path / "in", links, format="nersc", overwrite=True)
        files = "--json", tmp_path / "out.json", "--csv", tmp_path / "out.csv", "--overwrite"
        return run_refqcd("measure", tmp_path / "in", "--backend", "numpy", *files, *options.split())

    return run


def correlators(folder):
    report = json.loads((folder / "out.json").read_text())
    found = {
        (row["name"], *row["momentum"]): np.add(row["re"], np.multiply(1j, row["im"])) for row in report["hadrons"]
    }
    return found, [row["correlator"] for row in report["pion"]["results"]]


def test_mesons_and_the_nucleon_have_their_phases_counted_from_the_source(measure, tmp_path):
    options = "--action wilson --mass 4 --site 1,0,1,2 --mesons --nucleon --momentum 0,0,0 --momentum -1,0,0"
    result = measure(options)
    assert result.returncode == 0, result.stderr
    assert "nucleon_negative" in result.stdout
    found, pion = correlators(tmp_path)
    assert len(found) == 2 * 18
    np.testing.assert_allclose(found["meson_g5", 0, 0, 0], pion, rtol=1e-12)
    at_origin = Wilson(np.roll(LINKS, (-1, -1), (2, 4)), 4.0, boundary=ANTIPERIODIC_TIME)
    quark = propagator(at_origin, point_source(EXTENTS, (0, 0, 0, 2)))
    np.testing.assert_allclose(found["meson_gygt", 0, 0, 0], meson_correlator(quark, "gy gt"), rtol=1e-9)
    moving = nucleon_correlator(quark, momenta=[(-1, 0, 0)]).positive[0]
    np.testing.assert_allclose(found["nucleon_positive", -1, 0, 0], moving, rtol=1e-9)
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    imaginary = [float(row["value"]) for row in rows if row["quantity"] == "nucleon_positive_p-1_0_0_im"]
    assert imaginary == list(found["nucleon_positive", -1, 0, 0].imag)


@pytest.mark.parametrize(("action", "colours"), [("staggered", 3), ("wilson", 2)])
def test_the_pseudoscalar_among_the_mesons_is_the_pion(measure, tmp_path, action, colours):
    links = random_links(EXTENTS, seed=3, roughness=0.4, colours=colours)
    result = measure(f"--action {action} --mass 4 --site 1,1,0,1 --mesons", links)
    assert result.returncode == 0, result.stderr
    found, pion = correlators(tmp_path)
    np.testing.assert_allclose(found["meson_g5", 0, 0, 0], pion, rtol=1e-12)


@pytest.mark.parametrize(
    ("options", "colours", "message"),
    [
        ("--mesons", 3, "need --action"),
        ("--action wilson --mass 1 --momentum 1,0,0", 3, "needs --mesons or --nucleon"),
        ("--action wilson --mass 1 --mesons --momentum 1,0", 3, "three whole numbers"),
        ("--action staggered --mass 1 --nucleon", 3, "four spins"),
        ("--action twisted_mass --mass 1 --param mu=0.1 --nucleon", 3, "opposite twist"),
        ("--action wilson --mass 1 --nucleon", 2, "three colours"),
    ],
)
def test_a_hadron_that_cannot_be_measured_is_refused_before_any_work(measure, options, colours, message):
    result = measure(options, random_links(EXTENTS, seed=3, colours=colours))
    assert (result.returncode, result.stdout) == (2, "")
    assert message in " ".join(result.stderr.split())
