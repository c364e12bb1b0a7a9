"""Folders that are gone through slab by slab give the files and the verdicts that whole fields give."""

import itertools
import json
import math
import shutil
from contextlib import contextmanager

import dask.array as da
import numpy as np
import pytest
from distributed import Client

from refqcd import RefqcdError
from refqcd.catalogue import CATALOGUE
from refqcd.cli.common import progress_display
from refqcd.gauge import random_links
from refqcd.io import write_gauge
from refqcd.lattice import random_spinor
from refqcd.lattice.random_words import random_words
from refqcd.validation import check_folder, evaluate, export, export_cases, register_kernel
from refqcd.validation.comparison.summation import one_by_one_tolerance
from refqcd.validation.folders import capacity, file_numbers
from refqcd.validation.folders.cases import read_cases
from refqcd_backends import SLAB_PROGRESS, bounded_memory, get_backend, persist, scratch, setting, streaming

EXTENTS = (4, 2, 4, 6)
SITES = math.prod(EXTENTS)
LONG = (4, 2, 4, 12)
"""Longer than a window."""
TABLE = np.random.default_rng(0).permutation(SITES // 2)


@contextmanager
def in_slabs(mebibytes=0.1, slab_rows=8, extents=EXTENTS):
    """Make small fields count as large, and fail if one is ever put together."""
    compute = da.Array.compute

    def only_parts(array, **options):
        is_whole = array.size > math.prod(extents) and (array.shape[-6:-2] == extents[::-1] or array.ndim < 6)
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


def with_output(folder, change, name="wilson_hop.out.bin"):
    """Change an output for one check in slabs."""
    right = np.fromfile(folder / name, complex).reshape(*LONG[::-1], 4, 3)
    change(right).tofile(folder / name)
    with in_slabs(slab_rows=32, extents=LONG):
        streamed = check_folder(folder)
    right.tofile(folder / name)
    return streamed.results[0]


@pytest.fixture(scope="module")
def hop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hop")
    export("wilson_hop", folder, extents=EXTENTS)
    evaluate(folder, folder)
    return folder


@pytest.fixture(scope="module")
def long_hop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long_hop")
    export("wilson_hop", folder, extents=LONG)
    evaluate(folder, folder)
    return folder


def test_one_number_that_is_slightly_off_is_located(long_hop):
    def change(right):
        wrong = right.copy()
        wrong[5, 3, 1, 2, 3, 1] += 1e-9
        return wrong

    result = with_output(long_hop, change)
    assert result.status == "fail"
    assert (result.where["index"], result.where["site"]) == ([5, 3, 1, 2, 3, 1], [2, 1, 3, 5])
    assert (result.where["wrong_sites"], result.where["sites"]) == (1, 2 * SITES)


def test_a_cause_is_found_on_a_window(long_hop):
    result = with_output(long_hop, lambda right: -0.5 * right)
    assert result.causes[0].id == "scale"
    assert result.where["wrong_sites"] == 2 * SITES


def test_another_convention_is_named_on_a_window(long_hop):
    gamma5 = np.array([1, 1, -1, -1])[:, None]
    links, psi = (np.fromfile(long_hop / f"inputs/{name}.bin", complex) for name in ("links", "psi"))
    links, psi = links.reshape(4, *LONG[::-1], 3, 3), psi.reshape(*LONG[::-1], 4, 3)
    (case,) = read_cases(long_hop)
    flipped = gamma5 * case.resolve().compute([links, gamma5 * psi], get_backend("numpy"))["out"]
    assert {"hop-sign", "dagger"} <= {cause.id for cause in with_output(long_hop, lambda _: flipped).causes}


def test_a_wrong_solution_gets_the_cause_of_its_equation(tmp_path):
    export("laplace_solve", tmp_path, extents=LONG, params={"kappa": 0.002})
    evaluate(tmp_path, tmp_path)
    result = with_output(tmp_path, lambda right: 2 * right, "laplace_solve.out.bin")
    assert (result.status, result.where["wrong_sites"]) == ("fail", 2 * SITES)
    assert result.causes[0].id == "scale"


def test_a_loop_that_is_cut_off_is_named(long_hop):
    result = with_output(long_hop, lambda right: np.concatenate([right[:3], 0 * right[3:]]))
    assert result.causes[0].id == "unwritten"
    assert "All of them have t = 3 to 11." in result.observations


def test_a_solve_is_streamed_and_judged_by_its_residual(tmp_path):
    export("laplace_solve", tmp_path, extents=EXTENTS, params={"kappa": 0.002})
    evaluate(tmp_path, tmp_path)
    with in_slabs(slab_rows=32):
        streamed = check_folder(tmp_path)
    assert streamed
    assert_same_verdicts(check_folder(tmp_path), streamed)
    assert streamed.results[0].true_residual < 1e-11


def test_a_wrong_sum_fails_as_it_does_whole(tmp_path):
    export("blas.norm2", tmp_path, extents=EXTENTS, override={"type": "float32"})
    evaluate(tmp_path, tmp_path)
    (path,) = tmp_path.glob("*.result.bin")
    right = np.fromfile(path)
    for factor, status in ((1 + 4e-6, "pass"), (1.01, "fail")):
        (factor * right).tofile(path)
        with in_slabs():
            streamed = check_folder(tmp_path)
        assert streamed.results[0].status == status
        assert_same_verdicts(check_folder(tmp_path), streamed)
    assert "ratio is 1.01" in streamed.results[0].causes[0].text


def test_terms_in_pieces_lose_what_they_lose_whole():
    terms = np.random.default_rng(0).exponential(size=20_000) ** 3 * (np.arange(20_000) % 7 > 0)
    with in_slabs(mebibytes=0.5), bounded_memory():
        in_pieces = one_by_one_tolerance(da.from_array(terms, 6000), "single")
    assert in_pieces == pytest.approx(one_by_one_tolerance(terms, "single"), rel=1e-4)


def test_a_box_has_the_random_numbers_that_numpy_draws_for_the_whole_field():
    shape, region = (2, 3, 3, 3, 3, 1, 1), (slice(1, 3), slice(0, 2), slice(1, 3), slice(1, 2))
    box = (slice(None), *region)
    uniform = (random_words(5, shape, region, np.uint64, skipped=162) >> 11) * 2.0**-53
    np.testing.assert_array_equal(uniform, np.random.default_rng(5).random((2, *shape))[1][box])
    bits = random_words(5, shape, region, np.uint32) >> 31
    np.testing.assert_array_equal(bits, np.random.default_rng(5).choice([0, 1], shape)[box])


def test_the_users_own_files_are_streamed_with_their_blind_spots(tmp_path):
    write_gauge(tmp_path / "links.lime", np.repeat(random_links((*EXTENTS[:3], 1), seed=1), EXTENTS[3], axis=1))
    np.save(tmp_path / "psi.npy", np.asfortranarray(random_spinor(EXTENTS, seed=1) * np.array([1, 1, 0, 1])[:, None]))
    folder = round_trip(tmp_path, "wilson_hop", gauge=tmp_path / "links.lime", inputs={"psi": tmp_path / "psi.npy"})
    report = str(check_folder(folder))
    assert "the same along t" in report
    assert "psi is sparse" in report


def test_a_folder_is_exported_again_and_a_compressed_output_is_read(hop, tmp_path):
    with in_slabs():
        export_cases(hop, tmp_path, layout="refqcd", override={"files": "npy"})
        np.savez_compressed(tmp_path / "wilson_hop.npz", **np.load(hop / "wilson_hop.npz"))
        assert check_folder(tmp_path)
    assert not list(tmp_path.glob(".*"))


def test_an_input_that_is_not_finite_is_refused_from_any_slab(hop, tmp_path):
    shutil.copytree(hop, tmp_path / "copy")
    psi = np.fromfile(hop / "inputs/psi.bin")
    np.append(psi[:-1], np.nan).tofile(tmp_path / "copy/inputs/psi.bin")
    with in_slabs(), pytest.raises(RefqcdError, match=r"psi\.bin holds NaN"):
        evaluate(tmp_path / "copy", tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_what_the_disk_cannot_hold_is_refused_before_anything_is_written(hop, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=50_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    for request in (
        lambda: export("wilson_hop", tmp_path / "out", extents=EXTENTS),
        lambda: export("domain_wall_hop", tmp_path / "out", extents=(96, 96, 96, 192), ls=16),
        lambda: evaluate(hop, tmp_path / "out"),
    ):
        with pytest.raises(RefqcdError, match="50 kB that are free"):
            request()
        assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["export", "evaluate"])
def test_an_interrupted_run_leaves_the_folder_as_it_was(hop, tmp_path, monkeypatch, command):
    folder = shutil.copytree(hop, tmp_path / "copy")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    write, count = file_numbers.FileNumbers.__setitem__, itertools.count()

    def interrupted(numbers, offsets, values):
        if numbers.shape[-1] == 3 and len(numbers.shape) == 6 and next(count) == 2:  # The third slab of a spinor.
            raise KeyboardInterrupt
        write(numbers, offsets, 0 * values)

    monkeypatch.setattr(file_numbers.FileNumbers, "__setitem__", interrupted)
    run = {
        "export": lambda: export("wilson_hop", folder, extents=EXTENTS, overwrite=True),
        "evaluate": lambda: evaluate(folder, folder, overwrite=True),
    }[command]
    with in_slabs(), pytest.raises(KeyboardInterrupt):
        run()
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_a_users_function_says_that_it_cannot_be_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(capacity, "machine_memory", lambda: 10**9)

    @register_kernel(inputs="spinor", outputs="spinor")
    def twice(psi):
        return 2 * psi

    try:
        with pytest.raises(RefqcdError, match=r"twice cannot be streamed.*limit is 1 GB"):
            export("twice", tmp_path, extents=(32, 32, 32, 64))
    finally:
        del CATALOGUE["twice"]


def test_persisted_fields_wait_on_the_disk_and_free_their_room(monkeypatch):
    monkeypatch.setenv("REFQCD_FIELD_MEMORY", "0.05")
    values = np.random.default_rng(0).random((16, 1000))
    with bounded_memory():
        (field,), store = persist(da.from_array(values, (2, 1000))), scratch.SCRATCH.get()
        for _ in range(10):
            (field,) = persist(field.T.T + 1)
            assert store._used <= 0.05 * 2**20
        np.testing.assert_allclose(field.compute(), values + 10)
        assert values.nbytes / 2 < store._end < 4 * values.nbytes


def test_a_terminal_shows_the_passes_over_the_slabs(hop, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("REFQCD_FIELD_MEMORY", "0.5")
    with progress_display("checking") as progress:
        assert check_folder(hop, progress=progress)
    assert "pass 1 over the slabs" in capsys.readouterr().err


def test_a_cluster_computes_the_slabs(hop, tmp_path, monkeypatch):
    monkeypatch.setenv("REFQCD_FIELD_MEMORY", "0.5")
    with Client(
        processes=False, n_workers=1, threads_per_worker=1, dashboard_address=None, host="127.0.0.1", protocol="tcp"
    ):
        export("wilson_hop", tmp_path, extents=EXTENTS, backend="dask")
        evaluate(tmp_path, tmp_path, backend="dask")
        assert check_folder(tmp_path, backend="dask")
    assert_same_files(hop, tmp_path)
