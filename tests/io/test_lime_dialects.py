"""The LIME files of Grid, tmLQCD, QDP++, MILC and CPS, and those that refqcd writes for Grid and QIO."""

import json
from importlib.resources import files
from xml.etree import ElementTree

import numpy as np
import pytest

import refqcd
from foreign_files import binary, grid_format, ildg_format, lime_records, record, scidac_file, scidac_record, xml
from real_files import gold_file
from refqcd import gauge
from refqcd.dirac import Wilson
from refqcd.io import (
    FileFormatError,
    VerificationError,
    inspect_gauge,
    read_fermion,
    read_gauge,
    write_fermion,
    write_gauge,
)
from refqcd.lattice import ANTIPERIODIC_TIME, random_spinor
from refqcd.measurements import point_source

EXTENTS = (4, 2, 6, 2)
LINKS = gauge.random_links(EXTENTS, seed=1, roughness=0.5)
SITES = np.moveaxis(LINKS, 0, 4)
PSI = random_spinor(EXTENTS, seed=2)


def gold_input(name):
    return np.load(files("refqcd_gold") / "inputs" / f"{name}.npy")


@pytest.mark.parametrize(
    ("name", "format", "tolerance", "stated"),
    [
        ("grid_ildg_double", "ildg", 0, {"plaquette", "link_trace", "norm2"}),
        ("grid_scidac_gauge_single", "scidac", 1e-7, {"norm2"}),
    ],
)
def test_grids_links(name, format, tolerance, stated):
    path = gold_file(f"grid/files/{name}.lime")
    np.testing.assert_allclose(read_gauge(path), gold_input("gauge"), 0, tolerance)
    info = inspect_gauge(path)
    assert (info.format, info.checksum, info.problems) == (format, "ok", ())
    assert {found.quantity for found in info.comparisons} == stated
    assert info.header_plaquette == (0.655846 if format == "ildg" else None)


@pytest.mark.parametrize(
    ("name", "number", "field"), [("fermion", None, "psi"), ("two_fermions", 0, "psi"), ("two_fermions", 1, "chi")]
)
def test_grids_vectors(name, number, field):
    read = read_fermion(gold_file(f"grid/files/grid_scidac_{name}_single.lime"), record=number, precision="single")
    np.testing.assert_array_equal(read, gold_input(field).astype(np.complex64))


def test_the_columns_of_grids_propagator_solve_the_dirac_equation():
    columns, links = read_fermion(gold_file("grid/files/grid_scidac_propagator_single.lime")), gold_input("gauge")
    sources = point_source((6, 4, 4, 4), (2, 1, 3, 1))
    np.testing.assert_allclose(Wilson(links, mass=0.1, boundary=ANTIPERIODIC_TIME)(columns), sources, 0, 1e-6)


def test_tmlqcds_links():
    info = inspect_gauge(gold_file("tmlqcd/conf_4x4x4x6_single.lime"))
    assert (info.checksum, info.header_plaquette, info.problems) == ("ok", 0.125404933366, ())
    assert info.plaquette == pytest.approx(0.125404933413671, abs=1e-14)


def test_tmlqcds_vector_although_its_record_has_lx_for_lz():
    dump = np.fromfile(gold_file("tmlqcd/small/inputs/psi.bin"), "<c16").reshape(8, 6, 2, 4, 4, 3)
    np.testing.assert_array_equal(read_fermion(gold_file("tmlqcd/small/psi.propagator.lime")), dump.swapaxes(1, 3))
    with pytest.raises(FileFormatError, match="read_fermion"):
        read_gauge(gold_file("tmlqcd/small/psi.propagator.lime"))


def test_tmlqcds_flavours_share_one_description(saved):
    described = xml("etmc-propagator-format", "etmcFormat", precision=64, flavours=2, lx=4, ly=2, lz=4, lt=2)
    path = saved(record("xlf-info", "plaquette = 0.5") + described + binary(PSI) + binary(2 * PSI))
    np.testing.assert_array_equal(read_fermion(path, record=1), 2 * PSI)


@pytest.mark.parametrize("backend_name", ["numpy", "dask"])
@pytest.mark.parametrize("datatype", ["Lattice", "QDP_D3_DiracPropagator"])
def test_a_propagator_comes_as_its_columns(saved, datatype, backend_name):
    stored = np.random.default_rng(1).normal(size=(*EXTENTS[::-1], 4, 4, 3, 3))
    path = saved(scidac_file(EXTENTS) + scidac_record(datatype, 3, 4, 144, 1) + binary(stored))
    columns = refqcd.to_numpy(read_fermion(path, backend=backend_name))
    for spin, colour in np.ndindex(4, 3):
        np.testing.assert_array_equal(columns[3 * spin + colour], stored[..., :, spin, :, colour])


def test_grids_fifth_dimension_becomes_the_first_axis(saved):
    psi = random_spinor(EXTENTS, seed=3, ls=3)
    described = grid_format((3, *EXTENTS)) + scidac_record("GRID_D_SpinVector4_ColourVector3", 3, 4, 12, 1)
    path = saved(described + binary(np.moveaxis(psi, 0, 4), "ildg-binary-data", site_axes=5))
    np.testing.assert_array_equal(read_fermion(path), psi)


def test_a_source_on_one_slice_does_not_hide_the_solution(saved):
    def vector(sites, recordtype):
        return scidac_record("USQCD_D3_DiracFermion", 3, 4, 12, 1, recordtype=recordtype) + binary(sites)

    path = saved(scidac_file(EXTENTS) + vector(PSI[:1], 2) + vector(PSI, 0))
    np.testing.assert_array_equal(read_fermion(path, record=1), PSI)
    with pytest.raises(FileFormatError, match="only a part of the lattice"):
        read_fermion(path, record=0)


def test_links_are_found_behind_another_ildg_field(saved):
    phases = ildg_format(EXTENTS, "u1phase") + binary(SITES[..., :2, 0, 0], "ildg-binary-data")
    path = saved(phases + ildg_format(EXTENTS) + binary(SITES, "ildg-binary-data"))
    np.testing.assert_array_equal(read_gauge(path), LINKS)


@pytest.mark.parametrize(
    ("declared", "name"),
    [
        (("Lattice", 6, 1, 36, 1), "not four at each site"),
        (("Lattice", 4, 1, 4, 4), "Dirac fermions or colour vectors"),
        (("Lattice", 3, 2, 36, 1), "unknown kind"),
        (("GRID_D_SpinMatrix4", 1, 4, 16, 1), "unknown kind.*SpinMatrix4"),
        (("GRID_D_ColourMatrix3", 3, 1, 9, 1), "not four at each site"),
        (("QDP_D3_ColorMatrix", 3, 0, 9, 8), "not four at each site"),
        (("GRID_D_LorentzVector4_ColourMatrix9", 9, 1, 81, 4), r"SU\(9\) links"),
    ],
)
def test_other_fields_are_named_and_not_read_as_links(saved, declared, name):
    data = binary(np.ones((*EXTENTS[::-1], declared[3] * declared[4])))
    with pytest.raises(FileFormatError, match=name):
        read_gauge(saved(scidac_file(EXTENTS) + scidac_record(*declared) + data), verify=False)


def test_a_further_file_of_a_scidac_volume_is_no_bare_record(saved):
    with pytest.raises(FileFormatError, match="several files"):
        read_gauge(saved(record("scidac-sitelist", bytes(384)) + binary(SITES)), extents=EXTENTS)


def usqcd_info(name="scidac-record-xml", **items):
    return xml(name, "usqcdInfo", **items)


TWO_ROW_SUM = int(np.ascontiguousarray(SITES[..., :2, :], np.complex64).view(np.uint32).sum(dtype=np.uint32))
PLAQUETTE, TRACE = float(gauge.plaquette(LINKS)), float(gauge.link_trace(LINKS))
STATEMENTS = {
    "Grid's plaquette": (lambda n: grid_format(EXTENTS, plaquette=f"{n:.6g}"), PLAQUETTE),
    "Grid's link trace": (lambda n: grid_format(EXTENTS, plaquette=0, link_trace=f"{n:.6g}"), TRACE),
    "Grid's norm": (lambda n: xml("FieldNormMetaData", "n", norm2=f"{n:.6g}"), 12 * 96),
    "tmLQCD's text": (lambda n: record("xlf-info", f"plaquette = {n:e}\n trajectory nr = 7"), PLAQUETTE),
    "tmLQCD's XML": (lambda n: xml("xlf-info", "xlf-info", plaquette=n), PLAQUETTE),
    "USQCD's plaquette": (lambda n: usqcd_info(plaq=n, linktr=""), PLAQUETTE),
    "USQCD's link trace": (lambda n: usqcd_info("scidac-file-xml", linktr=n), TRACE),
    "CPS's text": (lambda n: usqcd_info(info=f"DATATYPE = 4D_SU3_GAUGE\nLINK_TRACE = {n}\n"), TRACE),
    "MILC's spatial": (lambda n: usqcd_info(info=f"gauge.ssplaq = {3 * n:f}"), gauge.plaquette(LINKS, "spatial")),
    "MILC's temporal": (lambda n: usqcd_info(info=f"gauge.stplaq {3 * n:f}"), gauge.plaquette(LINKS, "temporal")),
    "MILC's checksum": (lambda n: usqcd_info(info=f"gauge.nersc_checksum = {n:.0f}"), TWO_ROW_SUM),
}


@pytest.mark.parametrize("name", STATEMENTS)
def test_what_a_record_states_is_shown_and_compared(saved, run_refqcd, tmp_path, name):
    state, value = STATEMENTS[name]
    for factor, verdict in ((1, "ok"), (0.999, "bad")):
        path = saved(state(factor * value) + ildg_format(EXTENTS) + binary(SITES, "ildg-binary-data"))
        result = run_refqcd("info", path, "--backend", "numpy", "--json", tmp_path / f"{verdict}.json")
        (found,) = json.loads((tmp_path / f"{verdict}.json").read_text())["comparisons"]
        assert (result.returncode, found["verdict"]) == (verdict == "bad", verdict)
        assert f"In {found['source']}: " in result.stdout
    with pytest.raises(VerificationError, match=found["source"]):
        read_gauge(path)


def test_milcs_fat_links_are_not_compared_with_the_thin_ones(saved):
    described = usqcd_info("scidac-file-xml", plaq=PLAQUETTE) + scidac_record("USQCD_D3_ColorMatrix", 3, 0, 9, 4)
    np.testing.assert_array_equal(read_gauge(saved(scidac_file(EXTENTS) + described + binary(2 * SITES))), 2 * LINKS)


GRID_NUMBERS = {
    "grid-format": "nd data_start link_trace plaquette checksum scidac_checksuma scidac_checksumb sequence_number",
    "scidac-record-xml": "dummy",
    "scidac-private-record-xml": "version recordtype colors spins typesize datacount",
}


@pytest.fixture(params=["links", "fermion"])
def written(request, tmp_path):
    """Return the records of a SciDAC file of ours, and the data that it must hold."""
    write, field, sites = (write_gauge, LINKS, SITES) if request.param == "links" else (write_fermion, PSI, PSI)
    write(tmp_path / "out.scidac", field)
    return list(lime_records((tmp_path / "out.scidac").read_bytes())), sites.astype(">c16").tobytes()


def test_grids_reader_finds_what_it_needs_in_its_order(written):
    """Grid only skips forward, aborts on a missing number, and parses every record up to the checksum."""
    records = iter(written[0])

    def skip_to(wanted):
        return next(content for name, content in records if name == wanted)

    roots = {name: ElementTree.fromstring(skip_to(name)) for name in GRID_NUMBERS}
    assert [root.tag for root in roots.values()] == ["FieldMetaData", "emptyUserRecord", "scidacRecord"]
    assert all(float(roots[name].findtext(tag)) >= 0 for name, tags in GRID_NUMBERS.items() for tag in tags.split())
    assert tuple(int(extent.text) for extent in roots["grid-format"].find("dimension")) == EXTENTS
    assert skip_to("ildg-binary-data") == written[1]
    assert ElementTree.fromstring(skip_to("scidac-checksum")).tag == "scidacChecksum"


def test_our_grid_record_has_the_members_of_grids_own(written):
    theirs = lime_records(gold_file("grid/files/grid_scidac_gauge_single.lime").read_bytes())
    ours, grids = (ElementTree.fromstring(dict(records)["grid-format"]) for records in (written[0], theirs))
    assert {member.tag for member in ours} == {member.tag for member in grids}


def test_qios_reader_finds_its_records_in_their_places(written):
    names = [name for name, _ in written[0]]
    assert names[:4] == ["scidac-private-file-xml", "scidac-file-xml", "scidac-private-record-xml", "scidac-record-xml"]
    assert names[-2:] == ["ildg-binary-data", "scidac-checksum"]


@pytest.mark.parametrize("datatype", ["QDP_D3_ColorMatrix", "Lattice"])
def test_qios_own_name_for_the_data_is_still_read(saved, datatype):
    info = inspect_gauge(saved(scidac_file(EXTENTS) + scidac_record(datatype, 3, 1, 9, 4) + binary(SITES)))
    assert (info.format, info.checksum, info.plaquette) == ("scidac", "ok", pytest.approx(PLAQUETTE, abs=1e-14))
