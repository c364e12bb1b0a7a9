"""Results from the regression outputs of MILC and Chroma, on those programs' own gauge files.

`pytest tests/io/test_published_results.py -s` prints the differences that docs/validation.md shows.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import refqcd
from real_files import real_file
from refqcd import gauge
from refqcd.algebra import norm2
from refqcd.dirac import Asqtad, Clover, GaussianSmearing, Hisq
from refqcd.io import read_gauge
from refqcd.lattice import ANTIPERIODIC_TIME
from refqcd.measurements import pion_correlator, point_source, propagator

PUBLISHED = json.loads(Path(__file__).with_name("published_results.json").read_text())
EXTENTS = (4, 4, 4, 8)
ANISOTROPY = {"xi_0": 2.464, "nu": 0.95, "boundary": ANTIPERIODIC_TIME}
SINGLE_PRECISION_SOLVE = 1e-6


@pytest.fixture(autouse=True)
def fused():
    with refqcd.use_backend("numpy-fused"):
        yield


def links_of(name):
    return read_gauge(real_file(name), backend="numpy-fused")


def compare(name, computed, *, relative=0.0, absolute=0.0, printed_digits=15):
    """Allow for the rounding of the last printed digit, and for the stated error of the other program."""
    published, computed = np.array(PUBLISHED[name]["values"]), np.array(computed, float)
    assert computed.shape == published.shape
    difference = np.abs(computed - published)
    print(f"\n{name}: relative {np.max(difference / abs(published)):.1e}, absolute {difference.max():.1e}")
    print(computed.tolist())
    rounding = 0.5 * 10.0 ** (np.floor(np.log10(abs(published))) + 1 - printed_digits)
    np.testing.assert_array_less(difference, rounding + absolute + relative * abs(published))


def chroma_source(links, spins=4):
    return GaussianSmearing(links, 2.0, 5)(point_source(EXTENTS, spins=spins, backend="numpy-fused"))


def pion(dirac, sources):
    return pion_correlator(propagator(dirac, sources, tolerance=1e-11))


@pytest.mark.parametrize(
    ("name", "c1", "steps"), [("milc_wilson_flow", 0.0, 9), ("milc_symanzik_flow", gauge.SYMANZIK_C1, 10)]
)
def test_milc_flow(name, c1, steps):
    rows = [
        [
            gauge.energy_density(links, "temporal", traceless=True),
            gauge.energy_density(links, "spatial", traceless=True),
            gauge.topological_charge(links, traceless=True),
        ]
        for _, links in gauge.flow_steps(links_of("lat.sample.l4448"), 0.1, steps=steps, c1=c1)
    ]
    # The stored links are in single precision, and MILC reunitarises them. Q cancels, so its error is absolute.
    compare(name, rows, printed_digits=6, relative=2e-7, absolute=np.array([0, 0, 5e-8]))


def reunitarised(links):
    """Gram-Schmidt on the rows, which MILC applies to every file that it reads."""
    first, second = links[..., 0, :], links[..., 1, :]
    first = first / np.linalg.norm(first, axis=-1, keepdims=True)
    second = second - first * np.vecdot(first, second)[..., None]
    second = second / np.linalg.norm(second, axis=-1, keepdims=True)
    return np.stack([first, second, np.cross(first, second).conj()], axis=-2)


def test_milc_hisq_pion():
    links, sources = reunitarised(links_of("lat.sample.l4448.gf")), point_source(EXTENTS, spins=1)
    # MILC's operator is twice ours, and its input file multiplies the correlator by 0.000244141.
    correlators = [0.000244141 / 4 * pion(Hisq(links, mass), sources) for mass in (0.05, 0.02)]
    compare("milc_hisq_pion", correlators, printed_digits=7, relative=2e-7)


def test_chroma_plaquettes_and_polyakov_loops():
    links = links_of("weak_field.lime")
    planes = [gauge.plaquette(links, plane) for plane in ("xy", "xz", "yz", "xt", "yt", "zt")]
    loops = [complex(gauge.polyakov_loop(links, mu)) for mu in range(4)]
    compare("chroma_plaquettes_polyakov", [*planes, *np.array(loops).view(float)], absolute=2e-15)


def test_chroma_gaussian_source():
    compare("chroma_gaussian_source", [norm2(chroma_source(links_of("weak_field.lime")))], relative=2e-15)


def test_chroma_wilson_pion():
    links = links_of("weak_field.lime")
    dirac = Clover(links, 1 / (2 * 0.135) - 4, 0.0, **ANISOTROPY)
    compare("chroma_wilson_pion", pion(dirac, chroma_source(links)), relative=SINGLE_PRECISION_SOLVE)


def test_chroma_stout_clover_pion():
    links = links_of("weak_field.lime")
    smeared = gauge.stout(links, 0.22, steps=2, directions=(0, 1, 2))
    dirac = Clover(smeared, 1 / (2 * 0.115) - 4, 0.91, csw_temporal=1.07, **ANISOTROPY)
    # Chroma stopped at a residual of 1e-8.
    compare("chroma_stout_clover_pion", pion(dirac, chroma_source(links)), relative=2e-9)


def test_chroma_asqtad_pion():
    links = links_of("weak_field.lime")
    dirac = Asqtad(links, 0.1, u0=0.95, phases="chroma", boundary=ANTIPERIODIC_TIME)
    # Chroma's operator is twice ours.
    compare("chroma_asqtad_pion", pion(dirac, chroma_source(links, spins=1)) / 4, relative=SINGLE_PRECISION_SOLVE)
