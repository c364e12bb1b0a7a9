"""Files written by MILC, Chroma, Grid and Gaugefields.jl."""

from importlib.resources import files

import numpy as np
import pytest

from real_files import real_file
from refqcd.io import FileFormatError, VerificationError, convert_gauge, inspect_gauge, read_gauge

SHORT, LONG = (4, 4, 4, 4), (4, 4, 4, 8)
# The means are from MILC's and Chroma's logs, and those of t_nersc.cfg from its header.
L4444, L4448 = (0.5948501589471508, 0.6467587374189634), (0.5690557243690109, 0.06921659006058552)
FILES = {
    "lat.sample.l4444": ("milc", SHORT, 32, "02352c05 d137321d", L4444),
    "lat.sample.l4444.ildg": ("ildg", SHORT, 32, "37affb9c 2fc07bbf", L4444),
    "lat.sample.l4444.scidac": ("scidac", SHORT, 32, "37affb9c 2fc07bbf", L4444),
    "lat.sample.l4448": ("milc", LONG, 32, "13f3b413 161f7dde", L4448),
    "lat.sample.l4448.foreign": ("ildg", LONG, 32, None, L4448),
    "lat.sample.l4448.gf": ("milc", LONG, 32, "092a1404 01416736", (0.5690557258542955, 0.7514661838292179)),
    "weak_field.lime": ("ildg", LONG, 64, "a2c41090 11193c39", (0.9948041322667, 0.379449348715193)),
    "t_nersc.cfg": ("nersc", SHORT, 32, "717938df", (0.0382422893, 0.4630322094)),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_its_published_numbers(name):
    format, extents, precision, checksum, means = FILES[name]
    info = inspect_gauge(real_file(name))
    assert (info.format, info.extents, info.precision, info.problems) == (format, extents, precision, ())
    assert (info.checksum, info.computed_checksum) == ("ok" if checksum else "absent", checksum)
    assert (info.plaquette, info.link_trace) == pytest.approx(means, rel=0, abs=1e-9 if format == "nersc" else 2e-15)


@pytest.mark.parametrize("rows", ["2row", "3x3"])
@pytest.mark.parametrize(("precision", "tolerance"), [("single", 2e-7), ("double", 2e-15)])
def test_grids_files_hold_the_gold_links(rows, precision, tolerance):
    links = np.load(files("refqcd_gold") / "inputs" / "gauge.npy")
    np.testing.assert_allclose(read_gauge(real_file(f"grid_nersc_{rows}_{precision}.cfg")), links, 0, tolerance)


@pytest.mark.parametrize(
    ("source", "options", "checksum"),
    [
        ("lat.sample.l4444", {"format": "ildg"}, "37affb9c 2fc07bbf"),
        ("lat.sample.l4444.ildg", {"format": "milc"}, "02352c05 d137321d"),
        ("lat.sample.l4448.foreign", {"format": "milc", "byte_order": "big"}, "13f3b413 161f7dde"),
        ("lat.sample.l4444", {"format": "nersc", "rows": 2}, "ffc4bb26"),
    ],
)
def test_conversion_gives_the_checksum_that_milc_gave(tmp_path, source, options, checksum):
    convert_gauge(real_file(source), tmp_path / "out", **options)
    assert inspect_gauge(tmp_path / "out").stored_checksum == checksum


def test_a_bad_checksum_is_refused_unless_overridden():
    path = real_file("lat.sample.5p7")
    info = inspect_gauge(path)
    assert (info.checksum, info.computed_checksum) == ("bad", "72d77a0a 19447b24")
    with pytest.raises(VerificationError, match="bad checksum"):
        read_gauge(path)
    # Its boundary links are SU(3) matrices times 0.906, and stay so.
    assert abs(np.linalg.det(read_gauge(path, verify=False)[:3, 0])) == pytest.approx(0.9063158**3, abs=1e-5)


def test_a_bare_su2_record_needs_its_extents():
    path = real_file("conf_00000100_4444nc2.ildg")
    with pytest.raises(FileFormatError, match=r"--extents.*256 sites of SU\(2\)"):
        read_gauge(path)
    info = inspect_gauge(path, extents=SHORT)
    assert (info.colours, info.precision, info.checksum) == (2, 64, "absent")
    assert info.unitarity_deviation < 1e-14
    assert info.plaquette == pytest.approx(0.6684748868359873, abs=1e-14)
