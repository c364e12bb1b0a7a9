"""`flow`, `smear` and `measure` on files with open and SF boundaries."""

import json

import numpy as np
import pytest

from bounded_lattices import PHI, PHI_PRIME, unfolded
from foreign_files import openqcd
from real_files import real_file
from refqcd import gauge, get_backend
from refqcd.dirac import Clover
from refqcd.io import inspect_gauge, read_gauge
from refqcd.lattice import TimeBoundary
from refqcd.measurements import pion_correlator, point_source, propagator
from refqcd.validation.folders.cases import read_cases
from refqcd.validation.folders.gold import packaged_gold

EXTENTS = (4, 2, 4, 6)
OPEN, SF = TimeBoundary(), TimeBoundary("sf", phi=PHI, phi_prime=PHI_PRIME)
ANGLES = ("--phi-prime", ",".join(map(str, PHI_PRIME)))


def saved(folder, links, boundary):
    """Write a file as openQCD does."""
    longer = unfolded(links, boundary)
    stated = 3 * float(gauge.plaquette(longer)) * longer.shape[1] / links.shape[1]
    (path := folder / "in.openqcd").write_bytes(openqcd(longer[:, : links.shape[1]], stated))
    return path


@pytest.fixture
def report(run_refqcd, tmp_path):
    def run(*words, backend="numpy"):
        result = run_refqcd(*words, "--backend", backend, "--json", tmp_path / "out.json", "--overwrite")
        assert result.returncode == 0, result.stderr
        return json.loads((tmp_path / "out.json").read_text())

    return run


@pytest.fixture
def sf_file(tmp_path):
    return saved(tmp_path, gauge.random_links(EXTENTS, seed=1, roughness=0.3), SF)


def gold(name):
    """Return the links and the outputs of one of openQCD's cases."""
    (case,) = (case for case in read_cases(packaged_gold() / "openqcd") if case.name == name)
    return case.read_inputs(kernel := case.resolve())[0][0], case.native_outputs(
        kernel, case.compute(get_backend("numpy"))
    )


@pytest.mark.parametrize("backend", ["numpy", "dask"])
def test_an_open_file_flows_as_in_openqcd(report, tmp_path, backend):
    links, want = gold("flow_open")
    path, out = saved(tmp_path, links, OPEN), tmp_path / "out.openqcd"
    found = report("flow", path, "--step", 0.03, "--time", 0.06, "--margin", 2, "--out", out, backend=backend)
    np.testing.assert_allclose(read_gauge(out), want["out"], atol=1e-13)
    assert (found["time_boundary"], found["central_slices"]) == ("open", [2, 3])
    central = gauge.field_strength(want["out"], traceless=True)[:, 2:4]
    assert found["results"][-1]["t2e_central"] == pytest.approx(0.06**2 * 54 * np.mean(np.abs(central) ** 2))


def test_an_open_file_is_measured_as_in_openqcd(report, tmp_path):
    links, energy = gold("energy_open")
    found, charge = report("measure", saved(tmp_path, links, OPEN)), gold("charge_open")[1]
    assert found["energy"] == pytest.approx(energy["out"], rel=1e-13)
    assert found["topological_charge"] == pytest.approx(-charge["out"], rel=1e-12)
    slices = [row["topological_charge"] for row in found["slices"]]
    np.testing.assert_allclose(slices, -charge["density"].sum(axis=(1, 2, 3)), atol=1e-14)


def test_unit_links_between_open_boundaries_have_means_of_1(report, tmp_path):
    found = report("measure", saved(tmp_path, gauge.unit_links(EXTENTS), OPEN))
    assert [found[name] for name in ("plaquette", "rectangle", "link_trace")] == pytest.approx([1, 1, 1], abs=1e-15)


@pytest.mark.parametrize("boundary", [OPEN, SF], ids=["open", "sf"])
@pytest.mark.parametrize(
    ("method", "smear"),
    [
        ("stout", lambda links: gauge.stout(links, 0.1)),
        ("over-improved", lambda links: gauge.over_improved_stout(links, 0.06, -0.25)),
        ("ape", lambda links: gauge.ape(links, 0.5)),
        ("hyp", lambda links: gauge.hyp(links, (0.75, 0.6, 0.3))),
    ],
)
def test_smearing_uses_the_paths_within_the_boundaries(report, tmp_path, boundary, method, smear):
    want = gauge.random_links(EXTENTS, seed=1, roughness=0.3)
    path, out = saved(tmp_path, want, boundary), tmp_path / "out.openqcd"
    found = report("smear", path, out, "--method", method, "--steps", 2, *ANGLES * boundary.ends_with_sf)
    for _ in range(2):
        want = smear(unfolded(want, boundary))[:, : EXTENTS[3]]
    np.testing.assert_allclose(read_gauge(out), unfolded(want, boundary)[:, : EXTENTS[3]], atol=1e-13)
    assert inspect_gauge(out).boundaries == inspect_gauge(path).boundaries
    # With SF this also compares the new header's plaquette with the angles.
    assert report("measure", out, *ANGLES * boundary.ends_with_sf)["plaquette"] == found["results"][1]["plaquette"]


def test_an_sf_flow_continues_from_its_checkpoint(report, run_refqcd, sf_file, tmp_path):
    words = ("flow", sf_file, "--checkpoint", tmp_path / "saved", *ANGLES)
    report(*words, "--time", 0.02)
    found = report(*words, "--time", 0.04, "--out", tmp_path / "out.nersc")
    want = gauge.wilson_flow(read_gauge(sf_file), 0.02, steps=2, time_boundary=SF)
    np.testing.assert_allclose(read_gauge(tmp_path / "out.nersc"), want, atol=1e-14)
    assert found["phi"] == pytest.approx(PHI)
    assert "another flow: its margin" in run_refqcd(*words, "--time", 0.06, "--margin", 2).stderr


def test_the_pion_has_the_boundary_terms(report, tmp_path):
    path = saved(tmp_path, gauge.random_links((2, 2, 2, 6), seed=1, roughness=0.3), OPEN)
    found = report("measure", path, "--action", "clover", "--mass", 2, "--param", "csw=1.2", "--param", "cf=1.3")
    dirac = Clover(read_gauge(path), 2, 1.2, time_boundary=TimeBoundary(cf=1.3))
    want = pion_correlator(propagator(dirac, point_source((2, 2, 2, 6), (0, 0, 0, 1))))
    assert (want[0], want[-1]) == (0, 0)
    np.testing.assert_allclose([row["correlator"] for row in found["pion"]["results"]], want, rtol=1e-9)


def test_milcs_sf_sample_is_measured(report):
    found = report("measure", real_file("lat.sample.5p7"), "--no-verify", "--phi-prime", "-2.618,1.0472")
    assert found["phi"] == pytest.approx([-np.pi / 6, 0, np.pi / 6], abs=1e-5)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("measure", "--phi-prime", "-2,0.6"), "away from what the header states"),
        (("measure", "--phi-prime", "1,2,3"), "whose sum is 0"),
        (("measure", *ANGLES, "--action", "hisq", "--mass", 1), "no formulas for open and SF boundaries"),
        (("measure", *ANGLES, "--action", "wilson", "--mass", 1, "--site", "0,0,0,0"), "lies on a boundary"),
        (("flow", *ANGLES, "--margin", 4), "leaves no slice"),
    ],
)
def test_what_does_not_fit_the_boundary_is_refused(run_refqcd, sf_file, words, message):
    result = run_refqcd(words[0], sf_file, *words[1:], "--backend", "numpy")
    assert (result.returncode, message in " ".join(result.stderr.split())) == (2, True), result.stderr


@pytest.mark.parametrize("option", [ANGLES, ("--margin", 1)])
def test_periodic_links_take_no_boundary_options(run_refqcd, tmp_path, option):
    np.save(tmp_path / "a.npy", gauge.unit_links(EXTENTS))
    result = run_refqcd("flow", tmp_path / "a.npy", *option, "--backend", "numpy")
    assert (result.returncode, f"{option[0]} is for" in result.stderr) == (2, True)


def test_an_open_boundary_in_space_is_refused(run_refqcd, tmp_path):
    links = gauge.random_links(EXTENTS, seed=1)
    links[2, :, -1] = 0
    np.save(tmp_path / "a.npy", links)
    result = run_refqcd("measure", tmp_path / "a.npy", "--backend", "numpy")
    assert (result.returncode, "open in z" in " ".join(result.stderr.split())) == (2, True)
