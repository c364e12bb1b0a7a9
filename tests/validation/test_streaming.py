"""Folders that are gone through slab by slab give the files and the verdicts that whole fields give."""

import json
import math
from contextlib import contextmanager

import dask.array as da
import numpy as np
import pytest

from refqcd.validation import check_folder, evaluate, export
from refqcd.validation.folders import file_numbers
from refqcd_backends import SLAB_PROGRESS, setting, streaming

EXTENTS = (4, 2, 4, 6)
SITES = math.prod(EXTENTS)
TABLE = np.random.default_rng(0).permutation(SITES // 2)


@contextmanager
def in_slabs(mebibytes=0.1, slab_rows=8):
    """Make small fields count as large, and fail if one is ever put together."""
    compute = da.Array.compute

    def only_parts(array, **options):
        is_whole = array.size > SITES and (array.shape[-6:-2] == EXTENTS[::-1] or array.ndim < 6)
        assert array.npartitions == 1 or not is_whole, f"{array} was computed whole"
        return compute(array, **options)

    passes = []
    with pytest.MonkeyPatch.context() as patch, setting(SLAB_PROGRESS, lambda done, total: passes.append(total)):
        patch.setenv("REFQCD_FIELD_MEMORY", str(mebibytes))
        patch.setattr(streaming, "_SLAB_SHARE", slab_rows * EXTENTS[0] * 576 / 2**20 / mebibytes)
        patch.setattr(streaming, "_WHOLE_SHARE", 0)
        patch.setattr(file_numbers, "_WINDOW_BYTES", 1 << 14)
        patch.setattr(da.Array, "compute", only_parts)
        yield
    assert passes


def assert_same_files(first, second):
    """Numbers may differ by the rounding of another order of sums, and then by one unit of a short type."""
    names = sorted(path.relative_to(first) for path in first.rglob("*") if path.is_file())
    assert names == sorted(path.relative_to(second) for path in second.rglob("*") if path.is_file())
    stored = json.loads((first / "manifest.json").read_text())["layout"]
    for name in names:
        ours, theirs = (first / name).read_bytes(), (second / name).read_bytes()
        if ours == theirs or name.suffix == ".npz":
            continue
        assert name.suffix in (".bin", ".npy")
        assert len(ours) == len(theirs)
        if stored["type"] == "float64" and name.suffix == ".bin":
            dtype = "<f8" if stored["byte_order"] == "little" else ">f8"
            np.testing.assert_allclose(np.frombuffer(ours, dtype), np.frombuffer(theirs, dtype), 1e-9, 1e-9)
        elif name.suffix == ".npy":
            np.testing.assert_allclose(np.load(first / name), np.load(second / name), 1e-6, 1e-9)
        else:
            assert np.mean(np.frombuffer(ours, np.uint8) != np.frombuffer(theirs, np.uint8)) < 0.1


def assert_same_verdicts(whole, streamed):
    for ours, theirs in zip(whole.results, streamed.results, strict=True):
        assert (ours.case, ours.status, ours.warnings) == (theirs.case, theirs.status, theirs.warnings)
        assert ours.tolerance == pytest.approx(theirs.tolerance, rel=1e-3, abs=0)
        assert ours.error == pytest.approx(theirs.error, rel=1e-3, abs=1e-13)
        assert ours.where.get("index") == theirs.where.get("index")


def round_trip(tmp_path, kernel, **options):
    """Export and evaluate both ways, and check the same files both ways."""
    options = {"extents": EXTENTS, "stages": False, "ls": 2} | options
    whole, streamed = tmp_path / "whole", tmp_path / "streamed"
    export(kernel, whole, **options)
    evaluate(whole, whole)
    with in_slabs():
        export(kernel, streamed, **options)
        evaluate(streamed, streamed)
        report = check_folder(whole)
    assert_same_files(whole, streamed)
    assert report
    assert_same_verdicts(check_folder(whole), report)
    return whole


@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        ("wilson_hop", {"convention": "quda", "override": {"half": True, "ranks": "1,1,2,3"}, "params": {"parity": 1}}),
        ("wilson_hop", {"convention": "openqcd", "params": {"boundary": [1j, 1, 1, -1]}}),
        ("wilson_hop", {"override": {"site_table": TABLE, "ranks": "1,1,1,2", "even_odd": "odd-first", "lanes": 4}}),
        ("wilson_hop", {"override": {"site_order": "xyzt", "halo": "1,0,1,2", "byte_order": "big"}, "rhs": 2}),
        ("wilson_hop", {"override": {"type": "fixed16", "files": "npy", "ranks": "2,1,1,1", "pad": 3}}),
        ("prepared_wilson_hop", {"convention": "quda-device", "override": {"link_reals": 8, "link_time_sign": -1}}),
        ("prepared_staggered_hop", {"convention": "quda-device", "override": {"type": "quda-half", "align": 256}}),
        ("domain_wall_hop", {"override": {"spinor": "parity site spin colour s", "even_odd": "even-first"}}),
        (
            "shamir_5d",
            {"override": {"half": True}, "params": {"form": "schur", "parity": 0}, "stages": True},
        ),
        ("apply_clover_term", {"override": {"clover_packing": "quda", "basis": "chiral"}}),
        (
            "staggered_links",
            {"override": {"boundary": "spread", "link_boundary": "same"}, "params": {"boundary": [1, 1j, 1, -1]}},
        ),
        ("topological_charge", {}),
        ("plaquette_energy_density", {}),
        ("blas.HeavyQuarkResidualNorm", {}),
        ("blas.axpyCGNorm", {"override": {"type": "float32"}, "rhs": 2}),
    ],
)
def test_slabs_give_the_files_and_the_verdict_of_whole_fields(tmp_path, kernel, options):
    round_trip(tmp_path, kernel, **options)


def with_output(folder, change, name="wilson_hop.out.bin", shape=(*EXTENTS[::-1], 4, 3), dtype=complex):
    """Change an output, and check it both ways."""
    right = np.fromfile(folder / name, dtype).reshape(shape)
    change(right).tofile(folder / name)
    with in_slabs():
        streamed = check_folder(folder)
    right.tofile(folder / name)
    return streamed.results[0]


@pytest.fixture(scope="module")
def hop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hop")
    export("wilson_hop", folder, extents=EXTENTS)
    evaluate(folder, folder)
    return folder


def test_one_number_that_is_slightly_off_is_located(hop):
    def change(right):
        wrong = right.copy()
        wrong[5, 3, 1, 2, 3, 1] += 1e-9
        return wrong

    result = with_output(hop, change)
    assert result.status == "fail"
    assert (result.where["index"], result.where["site"]) == ([5, 3, 1, 2, 3, 1], [2, 1, 3, 5])
    assert (result.where["wrong_sites"], result.where["sites"]) == (1, SITES)


def test_a_cause_is_found_on_a_window(hop):
    result = with_output(hop, lambda right: -0.5 * right)
    assert result.causes[0].id == "scale"
    assert result.where["wrong_sites"] == SITES


def test_a_loop_that_is_cut_off_is_named(hop):
    result = with_output(hop, lambda right: np.concatenate([right[:3], 0 * right[3:]]))
    assert result.causes[0].id == "unwritten"
    assert "All of them have t = 3 to 5." in result.observations
