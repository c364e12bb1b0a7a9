"""`info`, `convert`, `smear`, `flow` and `measure`."""

import csv
import json
import sys

import numpy as np
import pytest

from refqcd import gauge
from refqcd.dirac import Mobius, Staggered, Wilson
from refqcd.io import inspect_gauge, read_gauge, write_gauge
from refqcd.lattice import ANTIPERIODIC_TIME
from refqcd.measurements import pion_correlator, point_source, propagator

EXTENTS = (2, 4, 2, 6)
LINKS = gauge.random_links(EXTENTS, seed=3, roughness=0.4)
EAGER = ("--backend", "numpy")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_gauge("in", LINKS, format="nersc")
    return tmp_path


@pytest.fixture
def report(folder):
    return lambda: json.loads((folder / "out.json").read_text(), parse_constant=pytest.fail)


@pytest.fixture
def table(folder):
    return lambda: list(csv.DictReader((folder / "out.csv").read_text().splitlines()))


@pytest.fixture
def flipped(folder):
    content = bytearray((folder / "in").read_bytes())
    content[-1] ^= 1
    (folder / "in").write_bytes(content)


def test_info(run_refqcd, report, table):
    assert run_refqcd("info", "in", "--json", "out.json", "--csv", "out.csv").returncode == 0
    expected = {"format": "nersc", "extents": list(EXTENTS), "precision": 64, "checksum": "ok"}
    assert report().items() >= expected.items()
    assert report()["plaquette"] == float(table()[0]["plaquette"]) == pytest.approx(gauge.plaquette(LINKS), rel=1e-14)
    assert report()["link_trace"] == pytest.approx(gauge.link_trace(LINKS), rel=1e-14)


def test_info_reports_a_bad_checksum_and_still_writes(run_refqcd, report, flipped):
    result = run_refqcd("info", "in", "--json", "out.json")
    assert (result.returncode, report()["checksum"]) == (1, "bad")
    assert "bad checksum" in result.stdout


def test_info_reports_a_bad_plaquette(run_refqcd, report, folder):
    (folder / "in").write_bytes((folder / "in").read_bytes().replace(b"PLAQUETTE =", b"PLAQUETTE = 0.5\nWAS ="))
    assert run_refqcd("info", "in", "--json", "out.json").returncode == 1
    assert (report()["checksum"], report()["header_plaquette"]) == ("ok", 0.5)


def test_info_reports_a_nan_in_valid_json(run_refqcd, report):
    links = LINKS.copy()
    links[1, 2, 1, 0, 1, 2, 2] = np.nan
    np.save("nan.npy", links)
    assert run_refqcd("info", "nan.npy", "--json", "out.json").returncode == 1
    assert report()["plaquette"] is None


@pytest.mark.parametrize("command", [("convert", "in", "out.ildg"), ("smear", "in", "out"), ("measure", "in")])
def test_a_bad_checksum_stops_the_work_unless_overridden(run_refqcd, folder, flipped, command):
    result = run_refqcd(*command, *EAGER)
    assert (result.returncode, [path.name for path in folder.iterdir()]) == (1, ["in"])
    assert "--no-verify" in result.stderr
    assert run_refqcd(*command, *EAGER, "--no-verify").returncode == 0


def test_convert(run_refqcd, report):
    options = ("--format", "NERSC", "--rows", 2, "--precision", "single", "--byte-order", "little")
    assert run_refqcd("convert", "in", "out", *options, "--json", "out.json").returncode == 0
    assert [report()[key] for key in ("rows", "precision", "byte_order")] == [2, 32, "little"]
    np.testing.assert_allclose(read_gauge("out"), LINKS, rtol=0, atol=3e-7)
    assert run_refqcd("convert", "in", "in", "--format", "ildg", "--overwrite").returncode == 0
    assert inspect_gauge("in").format == "ildg"
    np.testing.assert_array_equal(read_gauge("in"), LINKS)


@pytest.mark.parametrize(
    ("options", "smear"),
    [
        ("--rho 0.12 --steps 5 --backend dask", lambda u: gauge.stout(u, 0.12, steps=5)),
        ("--method over-improved --epsilon -0.5", lambda u: gauge.over_improved_stout(u, 0.06, -0.5)),
        ("--method ape-trace", lambda u: gauge.ape(u, 0.5, projection="trace")),
        ("--method APE --alpha 0.6 --directions x,z,t", lambda u: gauge.ape(u, 0.6, directions=(0, 2, 3))),
        ("--method hyp --alphas 0.7,0.5,0.2", lambda u: gauge.hyp(u, (0.7, 0.5, 0.2))),
        ("--method hyp --directions xyz", lambda u: gauge.hyp(u, (0.6, 0.3), directions=(0, 1, 2))),
    ],
)
def test_smear(run_refqcd, report, options, smear):
    assert run_refqcd("smear", "in", "out", *EAGER, *options.split(), "--json", "out.json").returncode == 0
    expected = smear(LINKS)
    np.testing.assert_allclose(read_gauge("out"), expected, rtol=0, atol=1e-13)
    plaquettes = [row["plaquette"] for row in report()["results"]]
    assert plaquettes == pytest.approx([float(gauge.plaquette(u)) for u in (LINKS, expected)], rel=1e-13)


def test_flow(run_refqcd, report, table, folder):
    options = "--action symanzik --time 0.15 --step 0.05 --every 2 --out out.npy --csv out.csv --plot out.png"
    assert "t0/a²  not found" in run_refqcd("flow", "in", *EAGER, *options.split(), "--json", "out.json").stdout
    flowed, last = gauge.symanzik_flow(LINKS, 0.05, steps=3), report()["results"][-1]
    np.testing.assert_array_equal(read_gauge("out.npy"), flowed)
    assert [row["time"] for row in table()] == ["0.0", "0.1", "0.15"]
    assert last["t2e"] == pytest.approx(0.15**2 * gauge.energy_density(flowed, traceless=True), rel=1e-13)
    assert last["topological_charge"] == pytest.approx(gauge.topological_charge(flowed, traceless=True), rel=1e-12)
    assert report()["t0"] is None
    assert (folder / "out.png").read_bytes().startswith(b"\x89PNG")


def test_flow_stops_once_it_has_both_scales(run_refqcd, report, folder):
    options = "--step 0.005 --reference 0.002 --json out.json --plot out.svg"
    assert run_refqcd("flow", "in", *EAGER, *options.split()).returncode == 0
    times, t2e = (np.array([row[key] for row in report()["results"]]) for key in ("time", "t2e"))
    assert times[-1] < report()["t0"] + 0.025
    assert np.interp(report()["t0"], times, t2e) == pytest.approx(0.002, rel=0.01)
    assert np.interp(report()["w0"] ** 2, times, times * np.gradient(t2e, times)) == pytest.approx(0.002, rel=0.02)


@pytest.mark.parametrize("backend", ["numpy", "dask"])
def test_measure_gauge_observables(run_refqcd, report, table, backend):
    assert run_refqcd("measure", "in", "--backend", backend, "--json", "out.json", "--csv", "out.csv").returncode == 0
    assert report()["polyakov_y_im"] == pytest.approx(gauge.polyakov_loop(LINKS, 1).imag, rel=1e-13)
    assert report()["rectangle"] == pytest.approx(gauge.rectangle(LINKS), rel=1e-13)
    assert all(float(row["value"]) == report()[row["quantity"]] for row in table())


@pytest.mark.parametrize(
    ("options", "dirac", "spins"),
    [
        ("wilson", Wilson(LINKS, 1.5, boundary=ANTIPERIODIC_TIME), 4),
        ("staggered --param boundary=1,-1,1,1", Staggered(LINKS, 1.5, boundary=(1, -1, 1, 1)), 1),
        (
            "mobius --ls 2 --param m5=0.2 --param b=0.8,0.9 --param c=0.3",
            Mobius(LINKS, 1.5, 0.2, ls=2, b=(0.8, 0.9), c=0.3, boundary=ANTIPERIODIC_TIME),
            4,
        ),
    ],
    ids=["wilson", "staggered", "mobius"],
)
def test_measure_a_pion(run_refqcd, report, folder, options, dirac, spins):
    common = "--mass 1.5 --site 1,0,1,2 --tolerance 1e-7 --json out.json --plot out.pdf --action"
    assert run_refqcd("measure", "in", *EAGER, *common.split(), *options.split()).returncode == 0
    expected = pion_correlator(propagator(dirac, point_source(EXTENTS, (1, 0, 1, 2), spins=spins), tolerance=1e-7))
    rows, distance = report()["pion"]["results"], 2 if spins == 1 else 1
    assert [row["correlator"] for row in rows] == pytest.approx(expected, rel=1e-6)
    ratio = (expected[5 - distance] + expected[distance - 1]) / (2 * expected[5])
    assert np.cosh(distance * rows[5]["effective_mass"]) == pytest.approx(ratio, rel=1e-6)
    assert (folder / "out.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("info missing", "does not exist"),
        ("info .", "is a folder"),
        ("info notes.csv", "unknown format"),
        ("info in --extents 4x4", "four whole numbers"),
        ("info in --json in", "never written over"),
        ("info in --backend quantum", "unknown backend"),
        ("convert in out.bin", "which format"),
        ("convert in notes.csv --format ildg", "--overwrite"),
        ("convert in out.ildg --json out.ildg", "two outputs"),
        ("smear in in", "--overwrite"),
        ("smear in out --alpha 0.5", "takes --rho"),
        ("smear in out --rho nan", "finite"),
        ("smear in out --method hyp --alphas 0.5", "3 alphas"),
        ("smear in out --directions xx", "--directions"),
        ("flow in --time 0.05", "whole number of steps"),
        ("flow in --step -1", "positive"),
        ("flow in --step 1e-320", "limit"),
        ("flow in --csv notes.csv", "--overwrite"),
        ("flow in --plot out.gif", ".png"),
        ("measure in --mass 0.1", "need --action"),
        ("measure in --action wilsen --mass 0.1", "Did you mean 'wilson'"),
        ("measure in --action wilson", "mass is missing"),
        ("measure in --action wilson --mass 0.1 --param mass=1", "twice"),
        ("measure in --action wilson --mass 0.1 --site 0,0,0,6", "outside"),
        ("measure in --action shamir --mass 0.1 --param m5=1.8", "needs --ls"),
    ],
)
def test_mistakes_are_named_and_change_nothing(run_refqcd, folder, command, message):
    (folder / "notes.csv").write_text("my notes")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run_refqcd(*command.split())
    assert result.returncode == 2
    assert message in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_missing_matplotlib_is_named_before_the_work(run_refqcd, monkeypatch, flipped):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    result = run_refqcd("flow", "in", "--plot", "out.png")
    assert result.returncode == 2
    assert "pip install matplotlib" in result.stderr
