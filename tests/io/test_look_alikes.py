"""Sound files that resemble one of our formats are read, or refused by name."""

import re
import struct

import numpy as np
import pytest

from foreign_files import nersc, openqcd, openqcd_links, scidac_sums
from real_files import gold_file
from refqcd import gauge
from refqcd.io import FileFormatError, VerificationError, convert_gauge, inspect_gauge, read_gauge, write_gauge

EXTENTS = X, Y, Z, T = (6, 2, 4, 4)
V = X * Y * Z * T
LINKS = gauge.random_links(EXTENTS, seed=1, roughness=0.5)
SITES = np.moveaxis(LINKS, 0, 4)
PLAQUETTE = float(gauge.plaquette(LINKS))


def like_a_configuration(extents):
    """Make smooth links in a random gauge."""
    smooth = gauge.random_links(extents, seed=2, roughness=0.3)
    return gauge.transform_links(gauge.random_gauge_transformation(extents, seed=3), smooth)


@pytest.mark.parametrize("verify", [True, False])
@pytest.mark.parametrize("scale", [1, 3], ids=["unitary", "fat"])
@pytest.mark.parametrize(
    ("label", "dtype"),
    [("IEEE32", ">c8"), ("IEEE32", "<c8"), ("IEEE64", ">c16"), ("IEEE64", "<c16"), (None, ">c8"), (None, "<c8")],
)
def test_a_bare_label_is_either_byte_order(saved, label, dtype, scale, verify):
    path = saved(nersc(scale * LINKS, dtype, FLOATING_POINT=label))
    np.testing.assert_array_equal(read_gauge(path, verify=verify), (scale * LINKS).astype(dtype))


@pytest.mark.parametrize("dtype", [">c8", "<c8"])
def test_the_checksum_tells_the_byte_order_where_the_numbers_do_not(saved, dtype):
    links = 4 * gauge.unit_links(EXTENTS)
    np.testing.assert_array_equal(read_gauge(saved(nersc(links, dtype, FLOATING_POINT="IEEE32")), verify=False), links)


@pytest.mark.parametrize("dtype", [">c8", "<c8"])
def test_a_bare_label_with_a_bad_checksum_is_not_scrambled(saved, dtype):
    path = saved(nersc(LINKS, dtype, rows=2, FLOATING_POINT="IEEE32", CHECKSUM="1"))
    assert inspect_gauge(path).checksum == "bad"
    np.testing.assert_allclose(read_gauge(path, verify=False), LINKS, 0, 1e-6)


def test_little_endian_single_precision_has_the_label_that_grid_knows(tmp_path):
    write_gauge(tmp_path / "a.nersc", LINKS, precision="single", byte_order="little")
    assert b"\nFLOATING_POINT = IEEE32\n" in (tmp_path / "a.nersc").read_bytes()


def test_qdps_three_rows_under_the_name_of_two(saved):
    np.testing.assert_array_equal(read_gauge(saved(nersc(LINKS, DATATYPE="4D_SU3_GAUGE"))), LINKS)
    with pytest.raises(FileFormatError, match="too long"):
        read_gauge(saved(nersc(LINKS, rows=2, DIMENSION_1=4)), verify=False)


def test_scidac_checksums_in_a_nersc_header_are_compared(saved):
    suma, sumb = scidac_sums(np.ascontiguousarray(SITES, ">c16").reshape(V, -1))
    assert not inspect_gauge(saved(nersc(LINKS, SCIDAC_CHECKSUMA=f"{suma:x}", SCIDAC_CHECKSUMB=f"{sumb:x}"))).problems
    with pytest.raises(VerificationError, match="bad SciDAC checksum"):
        read_gauge(saved(nersc(LINKS, SCIDAC_CHECKSUMA=f"{suma:x}", SCIDAC_CHECKSUMB="1")))


def milc(sites, dtype):
    return struct.pack(">5i64s3i", 20103, *EXTENTS, b"", 0, 0, 0) + sites.astype(dtype).tobytes()


@pytest.mark.parametrize("dtype", [">c8", ">c16"])
def test_chromas_milc_files_have_no_checksum_and_either_precision(saved, dtype):
    path = saved(milc(SITES, dtype))
    np.testing.assert_array_equal(read_gauge(path), LINKS.astype(dtype))
    assert inspect_gauge(path).checksum == "absent"


def test_milcs_info_file_counts_if_it_names_the_checksums(tmp_path):
    path, info = tmp_path / "lat.milc", tmp_path / "lat.milc.info"
    write_gauge(path, LINKS)
    info.write_text(f'checksums = "{inspect_gauge(path).stored_checksum}"\ngauge.ssplaq = 1.5\n')
    with pytest.raises(VerificationError, match=r"the \.info file states 0\.5"):
        read_gauge(path)
    info.write_text('checksums = "1 2"\ngauge.ssplaq = 1.5\n')
    assert inspect_gauge(path).comparisons == ()


def test_openqcds_own_export(saved):
    header, data = (
        gold_file(f"openqcd/large/{name}").read_bytes() for name in ("export_header.bin", "inputs/links.bin")
    )
    info = inspect_gauge(saved(header + data))
    assert (info.extents, info.boundaries, info.problems) == ((6, 4, 10, 8), "periodic", ())


@pytest.mark.parametrize("verify", [True, False])
@pytest.mark.parametrize("links", [LINKS, like_a_configuration((8, 6, 4, 4))], ids=["rough", "smooth"])
def test_pyquda_lists_the_extents_backwards(saved, tmp_path, links, verify):
    path = saved(struct.pack("<4id", *links.shape[1:5], 3 * gauge.plaquette(links)) + openqcd_links(links))
    convert_gauge(path, tmp_path / "out.npy", verify=verify)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), links)


def test_a_plaquette_normalised_to_one_in_openqcds_layout(saved):
    info = inspect_gauge(saved(openqcd(LINKS, PLAQUETTE)))
    assert (info.header_plaquette, info.boundaries, info.problems) == (PLAQUETTE, "periodic", ())


def noise(size):
    return np.random.default_rng(1).normal(size=size // 8).tobytes()


def with_header(layout, *numbers, size):
    return struct.pack(layout, *numbers) + noise(size)


REFUSED = [
    (openqcd(LINKS, 3 * PLAQUETTE) + noise(8 + 32 * V), r"openQ\*D configuration with a U\(1\) field"),
    (with_header("<4id", T, X, Y, Z, 0.9, size=32 * V), r"U\(1\) field alone"),
    (with_header("<4id", T, X, Y, Z, 5e3, size=256 * V), "momentum field"),
    (with_header("<4id", T, X, Y, Z, 5e3, size=192 * V), "spinor field"),
    (with_header("<5id", T, X, Y, Z, 1, 5e3 / 3, size=96 * V), "spinor field"),
    (with_header("<4id", T, X, Y, Z, 2.4, size=1024 * V), r"SU\(4\) links in openQCD's layout"),
    (with_header(">4id", T, X, Y, Z, 1.8, size=576 * V), "big-endian"),
    (with_header("<12id", 2 * T, X, Y, Z, T, X, Y, Z, T, 0, 0, 0, 1.8, size=576 * V), "block"),
    (with_header("<17id", 2, 2, 2, 2, T, X, Y, Z, *[1] * 9, 1.8, size=576 * V), "local format"),
    (with_header("<16i840xd", 1, 1, 1, 1, T, X, Y, Z, *[1] * 8, 1.8, size=576 * V), "local format"),
    (with_header(">5id", 9, T, X, Y, Z, 0.6, size=64 * 81 * V), "9 colours in HiRep's format"),
    (with_header(">5id", 4, T, X, Y, Z, 0.6, size=512 * V), r"Sp\(4\) links in HiRep's format"),
    (with_header("<5id", 2, T, X, Y, Z, 0.6, size=256 * V), "2 colours in HiRep's format"),
    (with_header("<6id", 2, 2, T, X, Y, Z, 5e3, size=128 * V), "spinor field in HiRep's format"),
    (milc(np.broadcast_to(np.eye(9), (V, 4, 9, 9)), ">c8"), r"SU\(9\) links"),
    (with_header(">i", 0x71626434, size=800), "Fermilab"),
    (b'20103\n"Mon Jan  1"\n4 4 4 4\n', "MILC's ASCII"),
    (with_header("<IHHQ128s", 0x456789AB, 1, 0, 8, b"ildg-format", size=8), "little-endian headers"),
    (nersc(LINKS, DATATYPE="4D_SU3_GAUGE_SMALL"), "NERSC file of 4D_SU3_GAUGE_SMALL"),
    (nersc(LINKS, DATATYPE="RANLUX48", FLOATING_POINT="UINT64"), "NERSC file of RANLUX48"),
    (nersc(LINKS, BOUNDARY_1="GPARITY") + noise(576 * V), "G-parity"),
]


@pytest.mark.parametrize(("content", "name"), REFUSED, ids=[name for _, name in REFUSED])
def test_a_relative_is_refused_by_name(saved, content, name):
    with pytest.raises(FileFormatError, match=name) as refusal:
        read_gauge(saved(content), verify=False)
    assert not re.search("damaged|truncated|too long|wrong", str(refusal.value))


def test_a_configuration_cut_to_the_size_of_a_relative_is_truncated(saved):
    with pytest.raises(FileFormatError, match="truncated"):
        read_gauge(saved(openqcd(LINKS, 3 * PLAQUETTE)[: 24 + 192 * V]))


@pytest.mark.parametrize("time_first", [False, True])
def test_an_array_with_the_direction_after_the_site_is_refused(tmp_path, time_first):
    links = like_a_configuration((6, 6, 6, 4))
    sites = np.roll(links, 1, 0).transpose(1, 4, 3, 2, 0, 5, 6) if time_first else np.moveaxis(links, 0, 4)
    np.save(tmp_path / "a.npy", np.ascontiguousarray(sites))
    with pytest.raises(FileFormatError, match="direction is the fifth axis"):
        read_gauge(tmp_path / "a.npy", verify=False)
