"""Writing and reading again, and the bytes in between against loops over sites."""

import getpass
import itertools
import socket
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import refqcd
from refqcd.gauge import link_trace, plaquette, random_links, stout
from refqcd.io import (
    FileFormatError,
    VerificationError,
    convert_gauge,
    inspect_gauge,
    read_fermion,
    read_gauge,
    slabs,
    write_fermion,
    write_gauge,
)
from refqcd.lattice import random_spinor

FORMATS = ["ildg", "scidac", "nersc", "milc", "openqcd", "npy"]
BOTH, ORDERS = ("single", "double"), ("big", "little")
VARIANTS = [
    *({"format": f, "precision": p} for f in ("ildg", "scidac") for p in BOTH),
    *({"format": "nersc", "precision": p, "byte_order": o, "rows": r} for p in BOTH for o in ORDERS for r in (2, 3)),
    *({"format": "npy", "precision": p, "byte_order": o} for p in BOTH for o in ORDERS),
    *({"format": "milc", "precision": "single", "byte_order": o} for o in ORDERS),
    {"format": "openqcd", "precision": "double"},
]
EXTENTS = (6, 2, 4, 8)
LINKS = random_links(EXTENTS, seed=1, roughness=0.5)


def assert_stored(read, links, options):
    rows, single = options.get("rows", 3), options.get("precision") == "single" or options["format"] == "milc"
    np.testing.assert_array_equal(read[..., :rows, :], links.astype("c8" if single else "c16")[..., :rows, :])
    np.testing.assert_allclose(read, links, rtol=0, atol=3e-7 if single else 1e-14)


@pytest.mark.parametrize("options", VARIANTS, ids=lambda options: "-".join(map(str, options.values())))
def test_every_variant_comes_back_and_is_recognised_by_content(tmp_path, options):
    path = tmp_path / "misleading.ildg"
    write_gauge(path, LINKS, **options)
    read, info = read_gauge(path), inspect_gauge(path)
    assert_stored(read, LINKS, options)
    assert (info.format, info.extents, info.problems) == (options["format"], EXTENTS, ())
    assert (info.precision == 32, info.rows) == (options["precision"] == "single", options.get("rows", 3))
    assert info.byte_order == options.get("byte_order", info.byte_order)
    assert (info.plaquette, info.link_trace) == pytest.approx(np.array([plaquette(read), link_trace(read)]), rel=1e-13)


@given(
    extents=st.tuples(*[st.integers(1, 5)] * 4),
    first=st.sampled_from(VARIANTS),
    second=st.sampled_from(FORMATS),
    slab=st.sampled_from([1, 7, 40, 10**6]),
)
def test_any_lattice_survives_any_slabs(tmp_path_factory, extents, first, second, slab):
    if "openqcd" in (first["format"], second):
        extents = tuple(extent + extent % 2 for extent in extents)
    links, folder = random_links(extents, seed=slab), tmp_path_factory.mktemp("trip")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slabs, "SITES_PER_SLAB", slab)
        write_gauge(folder / "a", links, **first)
        convert_gauge(folder / "a", folder / "b", format=second, precision=None if second == "milc" else "double")
        once, twice, info = read_gauge(folder / "a"), read_gauge(folder / "b"), inspect_gauge(folder / "b")
    assert_stored(once, links, first)
    assert_stored(twice, once, {"format": second})
    assert info.plaquette == pytest.approx(plaquette(twice), abs=1e-14)
    assert inspect_gauge(folder / "b").problems == ()


@pytest.mark.parametrize("format", ["nersc", "openqcd"])
def test_every_backend_writes_and_reads(tmp_path, backend, format):
    write_gauge(tmp_path / "a", backend.asarray(LINKS), format=format)
    np.testing.assert_array_equal(refqcd.to_numpy(read_gauge(tmp_path / "a", backend=backend)), LINKS)
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


@pytest.mark.parametrize("format", FORMATS)
def test_chunks_are_computed_once_and_read_lazily(tmp_path, format):
    dask = refqcd.get_backend("dask", chunks=((1, -1), 1, (3, -1), (5, -1)))
    calls = []

    def fill(region):
        calls.append(region)
        return LINKS[:, *region]

    write_gauge(tmp_path / "a", dask.generate(fill, LINKS.shape, complex), format=format)
    assert len(calls) == 16
    assert_stored(read_gauge(tmp_path / "a"), LINKS, {"format": format})
    lazy = read_gauge(tmp_path / "a", backend=dask)
    assert lazy.npartitions == 16
    assert_stored(lazy.compute(), LINKS, {"format": format})
    write_gauge(tmp_path / "a", LINKS.conj(), format=format, overwrite=True)
    with pytest.raises(FileFormatError, match="has changed"):
        lazy.compute()


def test_worker_processes_read_smear_and_write(tmp_path):
    from distributed import Client

    write_gauge(tmp_path / "in.openqcd", LINKS)
    cluster = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with Client(**cluster), refqcd.use_backend("dask", chunks=(None, None, 2, 4)) as dask:
        smeared, reports = stout(read_gauge(tmp_path / "in.openqcd", backend=dask), 0.1), []
        write_gauge(tmp_path / "out.nersc", smeared, progress=lambda done, total: reports.append(done / total))
    assert reports == [1 / 8, 2 / 8, 3 / 8, 4 / 8, 1]
    np.testing.assert_allclose(read_gauge(tmp_path / "out.nersc"), stout(LINKS, 0.1), rtol=0, atol=1e-14)


@pytest.mark.parametrize(("first", "second"), [("ildg", "openqcd"), ("openqcd", "nersc")])
def test_converting_holds_slabs_and_not_the_field(tmp_path, monkeypatch, first, second):
    links = np.tile(LINKS, (1, 8, 2, 2, 1, 1, 1))
    write_gauge(tmp_path / "a", links, format=first)
    monkeypatch.setattr(slabs, "SITES_PER_SLAB", 192)
    tracemalloc.start()
    try:
        convert_gauge(tmp_path / "a", tmp_path / "b", format=second)
        assert tracemalloc.get_traced_memory()[1] < links.nbytes / 2
    finally:
        tracemalloc.stop()


def test_openqcd_bytes_match_a_loop_over_odd_sites(tmp_path):
    lx, ly, lz, lt = EXTENTS
    expected = []
    for t, x, y, z in itertools.product(range(lt), range(lx), range(ly), range(lz)):
        if (t + x + y + z) % 2:
            for mu in (3, 0, 1, 2):
                behind = (t - (mu == 3), z - (mu == 2), y - (mu == 1), x - (mu == 0))
                expected += [LINKS[mu, t, z, y, x], LINKS[mu, *behind]]
    write_gauge(tmp_path / "a.openqcd", LINKS)
    content = (tmp_path / "a.openqcd").read_bytes()
    assert struct.unpack_from("<4id", content) == pytest.approx((lt, lx, ly, lz, 3 * plaquette(LINKS)), rel=1e-14)
    assert content[24:] == np.array(expected, "<c16").tobytes()


def folds(words):
    sums = [0, 0]
    for (i, word), (k, period) in itertools.product(enumerate(words), enumerate((29, 31))):
        sums[k] ^= (word << i % period | word >> 32 - i % period) & 0xFFFFFFFF
    return f"{sums[0]:08x} {sums[1]:08x}"


@pytest.mark.parametrize(
    ("options", "dtype", "checksum"),
    [
        ({"format": "ildg"}, ">c16", lambda sites: folds(zlib.crc32(site.tobytes()) for site in sites)),
        ({"format": "milc"}, "<c8", lambda sites: folds(sites.view("<u4").ravel().tolist())),
        ({"format": "nersc"}, ">c16", lambda sites: f"{sum(sites.view('>u4').ravel().tolist()) % 2**32:08x}"),
    ],
)
def test_payloads_and_checksums_match_their_definitions(tmp_path, options, dtype, checksum):
    sites = np.array([LINKS[:, *site].ravel() for site in np.ndindex(EXTENTS[::-1])], dtype)
    write_gauge(tmp_path / "a", LINKS, **options)
    assert sites.tobytes() in (tmp_path / "a").read_bytes()
    assert inspect_gauge(tmp_path / "a").stored_checksum == checksum(sites)


def test_numpy_agrees_on_npy_files(tmp_path):
    write_gauge(tmp_path / "ours.npy", LINKS)
    np.save(tmp_path / "fortran.npy", np.asfortranarray(LINKS))
    np.testing.assert_array_equal(np.load(tmp_path / "ours.npy"), LINKS)
    chunked = refqcd.get_backend("dask", chunks=(4, 1, 3, 5))
    np.testing.assert_array_equal(read_gauge(tmp_path / "fortran.npy", backend=chunked).compute(), LINKS)


def test_old_milc_files_are_read(tmp_path):
    header = struct.pack(">5i2f", 59354, *EXTENTS, 5.7, 0.1)
    (tmp_path / "a").write_bytes(header + np.moveaxis(LINKS, 0, 4).astype(">c8").tobytes())
    assert_stored(read_gauge(tmp_path / "a"), LINKS, {"format": "milc"})


@pytest.mark.parametrize("format", FORMATS)
def test_headers_name_neither_user_nor_host(tmp_path, monkeypatch, format):
    monkeypatch.setenv("USER", "private-user")
    monkeypatch.setenv("LOGNAME", "private-user")
    write_gauge(tmp_path / "a", LINKS, format=format)
    content = (tmp_path / "a").read_bytes()
    for private in (getpass.getuser(), str(tmp_path), socket.gethostname()):
        assert len(private) < 5 or private.encode() not in content


def test_links_that_are_not_unitary_are_kept(tmp_path):
    write_gauge(tmp_path / "fat.nersc", 1.5 * LINKS)
    np.testing.assert_array_equal(read_gauge(tmp_path / "fat.nersc"), 1.5 * LINKS)
    with pytest.raises(refqcd.FieldError, match="last row"):
        write_gauge(tmp_path / "lossy.nersc", 1.5 * LINKS, rows=2)
    assert not (tmp_path / "lossy.nersc").exists()


@pytest.mark.parametrize("precision", BOTH)
@pytest.mark.parametrize("shape", [{}, {"spins": 1}, {"ls": 3}, {"ls": 12, "spins": 1}], ids=str)
def test_fermion_fields_come_back(tmp_path, shape, precision):
    psi, dask = random_spinor((3, 2, 1, 4), seed=2, precision=precision, **shape), refqcd.get_backend("dask")
    write_fermion(tmp_path / "psi", dask.asarray(psi).rechunk(2))
    read = read_fermion(tmp_path / "psi", precision=precision)
    np.testing.assert_array_equal(read, psi, strict=True)
    with pytest.raises(FileFormatError, match="read_fermion"):
        read_gauge(tmp_path / "psi")


def test_fermion_records_are_chosen_and_verified_one_by_one(tmp_path):
    fields = [random_spinor(EXTENTS, seed=seed) for seed in (1, 2)]
    for number, psi in enumerate(fields):
        write_fermion(tmp_path / str(number), psi)
    content = bytearray((tmp_path / "0").read_bytes() + (tmp_path / "1").read_bytes())
    content[5000] ^= 1
    (tmp_path / "both").write_bytes(content)
    np.testing.assert_array_equal(read_fermion(tmp_path / "both", record=1), fields[1])
    with pytest.raises(VerificationError):
        read_fermion(tmp_path / "both", record=0)
    with pytest.raises(refqcd.ParameterError, match="holds 2 fermion fields"):
        read_fermion(tmp_path / "both")
