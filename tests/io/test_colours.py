"""Files of SU(N) links: what they state or imply, what must be asked for, and which formats hold them."""

import struct

import numpy as np
import pytest

import refqcd
from foreign_files import binary, ildg_format, nersc, scidac_file, scidac_record
from refqcd.gauge import plaquette
from refqcd.io import FileFormatError, VerificationError, convert_gauge, inspect_gauge, read_gauge, slabs, write_gauge

EXTENTS = X, Y, Z, T = (3, 2, 4, 5)


def su(n, extents=EXTENTS):
    gaussian = np.random.default_rng(n).normal(size=(4, *extents[::-1], n, 2 * n)).view(complex)
    unitary = np.linalg.qr(gaussian).Q
    return unitary / np.linalg.det(unitary)[..., None, None] ** (1 / n)


def sites(links):
    return np.moveaxis(links, 0, 4)


@pytest.mark.parametrize("n", [2, 4, 5, 8])
@pytest.mark.parametrize("format", ["ildg", "scidac", "nersc", "hirep", "npy"])
def test_each_format_that_can_hold_them_states_the_colours(tmp_path, format, n):
    write_gauge(tmp_path / "a", su(n), format=format)
    info = inspect_gauge(tmp_path / "a")
    assert (info.format, info.colours, info.boundaries, info.problems) == (format, n, "periodic", ())
    np.testing.assert_allclose(read_gauge(tmp_path / "a", colours=n), su(n), 0, 1e-14)
    with pytest.raises(FileFormatError, match=rf"holds SU\({n}\) links, and not SU\(3\)"):
        read_gauge(tmp_path / "a", colours=3)


@pytest.mark.parametrize(("name", "n"), [("a.milc", 2), ("a.openqcd", 4), ("a.ildg", 9), ("a.npy", 1)])
def test_the_other_formats_refuse(tmp_path, name, n):
    with pytest.raises(refqcd.FieldError, match=rf"cannot hold SU\({n}\) links(; take one of ildg|, and no other)"):
        write_gauge(tmp_path / name, su(n, (2, 2, 2, 2)))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("n", [2, 4, 7])
def test_nersc_with_and_without_the_last_row(saved, tmp_path, n):
    links, short = su(n), f"4D_SU{n}_GAUGE"
    for datatype, rows in ((f"{short}_{n}x{n}", n), (short, n), (short, n - 1)):
        content = nersc(links, rows=rows, DATATYPE=datatype, PLAQUETTE=plaquette(links))
        assert inspect_gauge(saved(content)).rows == rows
        np.testing.assert_allclose(read_gauge(saved(content)), links, 0, 1e-14)
    write_gauge(tmp_path / "a.nersc", links, rows=n - 1)
    header, data = (tmp_path / "a.nersc").read_bytes().split(b"END_HEADER\n")
    assert f"DATATYPE = {short}\n".encode() in header
    assert data == content.split(b"END_HEADER\n")[1]
    with pytest.raises(refqcd.FieldError, match=rf"not in SU\({n}\)"):
        write_gauge(tmp_path / "b.nersc", np.exp(0.1j) * links, rows=n - 1)


@pytest.mark.parametrize("n", [2, 4, 6])
def test_the_size_implies_the_colours(saved, n):
    milc = struct.pack(">5i64s3i", 20103, *EXTENTS, b"", 0, 0, 0) + sites(su(n)).astype(">c8").tobytes()
    unnamed = scidac_file(EXTENTS) + scidac_record("Lattice", 0, 1, n * n, 4) + binary(sites(su(n)))
    for content in (binary(sites(su(n))), ildg_format(EXTENTS, "") + binary(sites(su(n))), unnamed, milc):
        np.testing.assert_allclose(read_gauge(saved(content), extents=EXTENTS), su(n), 0, 1e-7)


def test_a_bare_record_with_wrong_extents_is_not_taken_for_more_colours(saved):
    with pytest.raises(FileFormatError, match=r"size of SU\(6\) links.*not unitary.*--colours 6"):
        read_gauge(saved(binary(sites(su(3)))), extents=(X, Y, Z // 4, T))


@pytest.mark.parametrize(
    ("content", "links", "doubt"),
    [
        (binary(sites(2 * su(4))), 2 * su(4), "does not state its colours"),
        (ildg_format(EXTENTS) + binary(sites(su(4))), su(4), r"states SU\(3\)"),
        (nersc(su(4), rows=4, DATATYPE="4D_SU3_GAUGE_3x3"), su(4), r"states SU\(3\)"),
        (nersc(su(4), rows=3, DATATYPE="4D_SU3_GAUGE"), su(4), r"states SU\(3\)"),
    ],
    ids=["bare", "ildg", "nersc", "short nersc"],
)
def test_colours_in_doubt_are_asked_for(saved, tmp_path, run_refqcd, content, links, doubt):
    with pytest.raises(FileFormatError, match=f"{doubt}.*--colours 4, or colours=4"):
        read_gauge(saved(content), extents=EXTENTS, verify=False)
    options = "--extents", "3x2x4x5", "--colours", 4, "--backend", "numpy"
    assert "SU(4)" in run_refqcd("convert", saved(content), tmp_path / "a.npy", *options).stdout
    np.testing.assert_allclose(np.load(tmp_path / "a.npy"), links, 0, 1e-14)


def hirep(links, quaternions=False):
    numbers = []
    for t, x, y, z, mu in np.ndindex(T, X, Y, Z, 4):
        u = links[(3, 0, 1, 2)[mu], t, z, y, x]
        numbers += [u[0, 0].real, u[1, 0].imag, u[1, 0].real, u[0, 0].imag] if quaternions else [*u.view(float).flat]
    return struct.pack(f">5id{len(numbers)}d", links.shape[-1], T, X, Y, Z, plaquette(links), *numbers)


@pytest.mark.parametrize(("n", "rows"), [(2, None), (2, 2), (3, None), (4, None)])
def test_hireps_files_slab_by_slab(saved, tmp_path, monkeypatch, n, rows):
    monkeypatch.setattr(slabs, "SITES_PER_SLAB", 16)
    content = hirep(su(n), quaternions=(n, rows) == (2, None))
    np.testing.assert_allclose(read_gauge(saved(content)), su(n), 0, 1e-14)
    convert_gauge(saved(content), tmp_path / "a.hirep", rows=rows)
    written = (tmp_path / "a.hirep").read_bytes()
    assert written[:20] == content[:20]
    np.testing.assert_allclose(*(np.frombuffer(each[20:], ">f8") for each in (written, content)), 0, 1e-14)
    with pytest.raises(FileFormatError, match="truncated"):
        read_gauge(saved(content[:-8]))
    with pytest.raises(VerificationError, match="bad plaquette"):
        read_gauge(saved(content[:-8] + bytes(8)))
