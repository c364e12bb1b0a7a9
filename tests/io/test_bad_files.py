"""Damaged and edited files, and writes that fail."""

import contextlib
import functools
import re
import struct
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refqcd
from refqcd.gauge import random_links
from refqcd.io import FileFormatError, VerificationError, inspect_gauge, lime, read_gauge, write_gauge
from refqcd.io.reading import open_gauge

FORMATS = ["ildg", "scidac", "nersc", "milc", "openqcd", "npy"]
EXTENTS = (2, 4, 2, 6)
LINKS = random_links(EXTENTS, seed=1, roughness=0.5)


@functools.cache
def sound(format):
    """Return a file's bytes, and where its payload starts and stops."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "links"
        write_gauge(path, LINKS, format=format)
        payload = open_gauge(path).payload
        return path.read_bytes(), payload.offset, payload.offset + payload.nbytes


@pytest.mark.parametrize("format", FORMATS)
@given(data=st.data())
def test_a_truncated_file_is_called_so(saved, format, data):
    content, start, stop = sound(format)
    edges = [start, stop - 1, min(stop, len(content) - 1), len(content) - 1]
    length = data.draw(st.sampled_from(edges) | st.integers(24, start + 8) | st.integers(start, len(content) - 1))
    with pytest.raises(FileFormatError, match="truncated"):
        read_gauge(saved(content[:length]))


@pytest.mark.parametrize("format", ["ildg", "scidac", "nersc", "milc"])
@given(data=st.data())
def test_a_checksum_catches_any_flipped_bit(saved, format, data):
    content, start, stop = sound(format)
    damaged = bytearray(content)
    damaged[data.draw(st.integers(start, stop - 1))] ^= 1 << data.draw(st.integers(0, 7))
    with pytest.raises(VerificationError, match="bad checksum"):
        read_gauge(saved(damaged))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=100)
@given(data=st.data())
def test_a_damaged_header_is_refused_or_harmless(saved, format, data):
    content, start, stop = sound(format)
    damaged = bytearray(content)
    place = data.draw(st.sampled_from([*range(start), *range(stop, len(content))]))
    damaged[place] = data.draw(st.sampled_from([damaged[place] ^ 1, damaged[place] ^ 128]) | st.integers(0, 255))
    with contextlib.suppress(FileFormatError, VerificationError):
        read = read_gauge(saved(damaged))
        # Nothing in a .npy file can show that its byte order was changed.
        assert format == "npy" or np.allclose(read, LINKS, rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    ("format", "old", "new"),
    [
        ("nersc", b"DIMENSION_4 = 6", b"DIMENSION_4 = 60000000000"),
        ("milc", struct.pack("<4i", *EXTENTS), struct.pack("<4i", *[2**31 - 1] * 4)),
        ("openqcd", struct.pack("<4i", 6, 2, 4, 2), struct.pack("<4i", 192, 96, 96, 96)),
        ("npy", b"(4, 6, 2, 4, 2, 3, 3), }     ", b"(4, 600000, 2, 4, 2, 3, 3), }"),
        ("ildg", struct.pack(">Q", LINKS.nbytes), struct.pack(">Q", 2**63)),
    ],
)
def test_a_header_that_claims_too_much_allocates_nothing(saved, format, old, new):
    path = saved(sound(format)[0].replace(old, new, 1))
    tracemalloc.start()
    try:
        with pytest.raises(FileFormatError, match=r"truncated, or .* header is wrong"):
            read_gauge(path)
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"plaquette 0.59\n" * 100, "unknown format"),
        (bytes(1000), "unknown format"),
        (b"\x1f\x8b\x08" + bytes(100), "gzip"),
        (struct.pack("<5i64s3i", 20103, *EXTENTS, b"", 1, 0, 0), "site list"),
        (struct.pack("<5i64s3i", 20103, -2, -2, 2, 2, b"", 0, 0, 0), "not all positive"),
    ],
)
def test_other_content_is_refused_by_name(saved, content, message):
    with pytest.raises(FileFormatError, match=message):
        read_gauge(saved(content))


def test_a_pickle_is_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.empty((4, 1, 1, 1, 1, 3, 3), object))
    with pytest.raises(FileFormatError, match="of object"):
        read_gauge(tmp_path / "a.npy")


@pytest.mark.parametrize("format", ["nersc", "openqcd"])
def test_the_plaquette_catches_reordered_sites(saved, format):
    content, start, _ = sound(format)
    path = saved(content[:start] + content[start + 576 :] + content[start : start + 576])
    assert inspect_gauge(path).checksum != "bad"
    with pytest.raises(VerificationError, match="bad plaquette"):
        read_gauge(path)
    assert read_gauge(path, verify=False).shape == LINKS.shape


def test_a_bare_record_needs_the_right_extents(saved):
    path = saved(
        lime.record_header("ildg-binary-data", LINKS.nbytes) + np.moveaxis(LINKS, 0, 4).astype(">c16").tobytes()
    )
    with pytest.raises(FileFormatError, match=r"--extents.* 96 sites of SU\(3\)"):
        read_gauge(path)
    with pytest.raises(FileFormatError, match="does not hold the links of a 2x4x2x5 lattice"):
        read_gauge(path, extents=(2, 4, 2, 5))
    np.testing.assert_array_equal(read_gauge(path, extents=EXTENTS), LINKS)
    with pytest.raises(FileFormatError, match="has the extents 2x4x2x6, and not 6x2x4x2"):
        read_gauge(saved(sound("milc")[0]), extents=EXTENTS[::-1])


def edited_nersc(edit):
    content, start, _ = sound("nersc")
    return edit(content[:start].decode()).encode() + content[start:]


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \t\n\n"),
        lambda text: "\ufeff\n" + text.lower(),
        lambda text: text.replace(" = ", "=") + "  \n",
        lambda text: text.replace("DIM", "  DIM").replace("CHECKSUM = ", "CHECKSUM = 0x"),
        lambda text: text.replace("CREATOR", "# a note\nNOTE = a=b, ünï\nDIMENSION_1 = 2\nCREATOR"),
        lambda text: re.sub("(CHECKSUM|PLAQUETTE|LINK_TRACE).*\n", "", text),
    ],
)
def test_a_nersc_header_may_be_edited(saved, edit):
    np.testing.assert_array_equal(read_gauge(saved(edited_nersc(edit))), LINKS)


def test_an_editor_may_add_a_last_line_end(saved):
    np.testing.assert_array_equal(read_gauge(saved(sound("nersc")[0] + b"\n")), LINKS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("DIMENSION_2 = 4\n", "", "lacks the line DIMENSION_2"),
        ("DIMENSION_2 = 4", "DIMENSION_2 = four", "DIMENSION_2 .* must be a whole number"),
        ("DIMENSION_2 = 4", "DIMENSION_2 = 4\nDIMENSION_2 = 8", "both '4' and '8'"),
        ("DIMENSION_2 = 4", "DIMENSION_2 = 2", "too long"),
        ("0.", "0,", "decimal point"),
        ("IEEE64BIG", "VAX", "FLOATING_POINT"),
        ("END_HEADER", "END", "END_HEADER"),
    ],
)
def test_a_wrong_nersc_header_names_its_fault(saved, old, new, message):
    with pytest.raises(FileFormatError, match=message):
        read_gauge(saved(edited_nersc(lambda text: text.replace(old, new))))


@pytest.mark.parametrize("format", ["ildg", "openqcd"])
@pytest.mark.parametrize("failure", [OSError("no space left"), KeyboardInterrupt()], ids=repr)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(saved, format, failure):
    def fail(_done, _total):
        raise failure

    path = saved(b"precious")
    for links in (LINKS, refqcd.get_backend("dask", chunks=(None, None, None, 2)).asarray(LINKS)):
        with pytest.raises(type(failure)):
            write_gauge(path, links, format=format, overwrite=True, progress=fail)
        assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], b"precious")


def test_nothing_is_overwritten_unasked(tmp_path):
    path = tmp_path / "a.ildg"
    with pytest.raises(FileExistsError, match="overwrite"):
        write_gauge(path, LINKS, progress=lambda _done, _total: path.write_text("came meanwhile"))
    with pytest.raises(FileExistsError, match="overwrite"):
        write_gauge(path, LINKS)
    assert path.read_text() == "came meanwhile"


@pytest.mark.parametrize(
    ("name", "links", "options", "message"),
    [
        ("a.dat", LINKS, {}, "which format"),
        ("a", LINKS, {"format": "nersk"}, "Did you mean 'nersc'"),
        ("a.milc", LINKS, {"precision": "double"}, "can be single"),
        ("a.ildg", LINKS, {"byte_order": "little"}, "can be big"),
        ("a.openqcd", LINKS[:, :3], {}, "even extents"),
        ("a.milc", LINKS[..., :2, :2], {}, r"SU\(2\)"),
        ("a.nersc", LINKS[0], {}, "axes"),
        ("missing/a.nersc", LINKS, {}, "does not exist"),
    ],
)
def test_impossible_requests_write_nothing(tmp_path, name, links, options, message):
    with pytest.raises(refqcd.RefqcdError, match=message):
        write_gauge(tmp_path / name, links, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("mark", [b"#", b"//", b"!"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_comments_may_stand_anywhere_in_a_nersc_header(saved, mark, line_end):
    header, end, links = sound("nersc")[0].partition(b"END_HEADER\n")
    before = [mark + b" copied by J\xfcrgen, up to END_HEADER"] * 20
    lines = [line + b"  " + mark + b" DIMENSION_1 = 7" for line in (header + end).splitlines()]
    content = line_end.join([*before, b"", lines[0], mark + b"END_HEADER", *lines[1:], links])
    np.testing.assert_array_equal(read_gauge(saved(content)), LINKS)


@pytest.mark.parametrize(("value", "precision"), [(np.nan, "double"), (np.inf, "double"), (1e300, "single")])
@pytest.mark.parametrize(("format", "backend"), [("npy", "numpy"), ("nersc", "numpy"), ("ildg", "dask")])
def test_links_that_are_not_finite_replace_no_file(tmp_path, format, backend, value, precision):
    links, path = LINKS.copy(), tmp_path / "links"
    links[3, -1, -1, -1, -1, 2, 2] = value
    path.write_text("the last good links")
    with pytest.raises(refqcd.FieldError, match=r"NaN.*not written"):
        write_gauge(
            path, refqcd.get_backend(backend).asarray(links), format=format, precision=precision, overwrite=True
        )
    assert [file.read_text() for file in tmp_path.iterdir()] == ["the last good links"]


def with_scidac_record(format, **tags):
    """Return a sound file in which some elements of SciDAC's description of the record have other values."""
    content = sound(format)[0]
    start = content.index(b"scidac-private-record-xml") - 16
    (length,) = struct.unpack_from(">Q", content, start + 8)
    text = content[start + 144 : start + 144 + length].decode()
    for tag, value in tags.items():
        text = re.sub(f"<{tag}>[^<]*", f"<{tag}>{value}", text)
    record = lime.text_record("scidac-private-record-xml", text, lime.BEGINS)
    return content[:start] + record + content[start + 144 + length + len(lime.padding(length)) :]


@pytest.mark.parametrize(
    ("format", "tags"),
    [
        ("scidac", {"datatype": "GRID_D_LorentzVector4_ColourMatrix3"}),
        ("scidac", {"datatype": "my_vector_potential"}),
        ("scidac", {"datatype": "links_for_fermions", "typesize": 576, "datacount": 1}),
        ("ildg", {"datatype": "anything", "typesize": 8, "datacount": 72}),
    ],
)
def test_links_are_known_by_their_type_their_sizes_or_an_ildg_record(saved, format, tags):
    np.testing.assert_array_equal(read_gauge(saved(with_scidac_record(format, **tags))), LINKS)


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ({"datatype": "QDP_D3_StaggeredPropagator"}, "a whole propagator"),
        ({"datatype": "gauge_links", "typesize": 192, "datacount": 3}, "Dirac fermions.*read_fermion"),
        ({"datatype": "gauge_links", "typesize": 8, "datacount": 72}, "unknown kind.*gauge_links.*typesize 8"),
    ],
)
def test_other_records_of_the_size_of_links_are_not_read_as_links(saved, tags, message):
    with pytest.raises(FileFormatError, match=message):
        read_gauge(saved(with_scidac_record("scidac", **tags)))
