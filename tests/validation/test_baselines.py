"""Two folders of outputs against each other, and two arrays whose meaning is stated."""

import json
import shutil

import numpy as np
import pytest

from refqcd import ParameterError
from refqcd.catalogue.entry import Call
from refqcd.conventions import to_convention
from refqcd.lattice import random_spinor
from refqcd.validation import CaseFolderError, compare_arrays, compare_folders, evaluate, export, export_cases

EXTENTS = (4, 2, 2, 6)
PSI = random_spinor(EXTENTS, seed=0)
ON_A_FACE = PSI * np.where(np.arange(6) == 5, 2, 1)[:, None, None, None, None, None]


def filled(folder, kernels=("wilson_hop", "topological_charge"), **options):
    export(kernels, folder, extents=EXTENTS, **options)
    evaluate(folder, folder)
    return folder


def test_agreement_is_labelled_as_no_more_and_a_shared_fault_passes(run_refqcd, tmp_path):
    np.ones(PSI.size, complex).tofile(filled(tmp_path / "old") / "wilson_hop.out.bin")
    shutil.copytree(tmp_path / "old", tmp_path / "new")
    run = run_refqcd("compare", tmp_path / "new", tmp_path / "old", "--json", tmp_path / "report.json")
    assert (run.returncode, "agreement with the baseline" in run.stdout) == (0, True)
    results = json.loads((tmp_path / "report.json").read_text())["results"]
    assert [(result["status"], result["against"]) for result in results] == [("pass", "baseline")] * 2


def test_a_difference_is_located_without_running_the_kernel(tmp_path, monkeypatch):
    old, new = filled(tmp_path / "old", "wilson_hop"), tmp_path / "new"
    new.mkdir()
    out = np.fromfile(old / "wilson_hop.out.bin", complex).reshape(PSI.shape)
    out[5] *= 2
    out.tofile(new / "wilson_hop.out.bin")
    run = Call.run
    monkeypatch.setattr(Call, "run", lambda call, *a: run(call, *a) if not call.inputs else pytest.fail("it ran"))
    (result,) = compare_folders(new, old).results
    assert (result.status, result.where["faces"]) == ("fail", ["t=5"])


def test_each_folder_may_have_its_own_layout_and_precision(tmp_path):
    old = filled(tmp_path / "cpu", params={"parity": 0})
    new = filled(tmp_path / "gpu", params={"parity": 0}, convention="quda", override={"type": "float32"})
    report = compare_folders(new, old)
    assert [(result.status, result.precision) for result in report.results] == [("pass", "single")] * 2


@pytest.mark.parametrize(
    ("options", "message"), [({"seed": 1}, "another input links"), ({"params": {"dagger": True}}, "other parameters")]
)
def test_outputs_of_other_cases_are_not_compared(tmp_path, options, message):
    with pytest.raises(CaseFolderError, match=message):
        compare_folders(filled(tmp_path / "new", "wilson_hop", **options), filled(tmp_path / "old", "wilson_hop"))


def test_an_output_that_one_folder_lacks_is_an_error_beside_the_other_results(run_refqcd, tmp_path):
    (filled(tmp_path / "new") / "wilson_hop.out.bin").unlink()
    run = run_refqcd("compare", tmp_path / "new", filled(tmp_path / "old"))
    assert (run.returncode, "1 passed, 0 failed, 0 skipped, 1 could not be judged" in run.stdout) == (2, True)
    assert "same folder" in run_refqcd("compare", tmp_path / "old", tmp_path / "old").stderr


def test_files_without_a_manifest_are_paired_by_name(run_refqcd, tmp_path):
    for name, field in (("old", PSI), ("new", ON_A_FACE)):
        (tmp_path / name).mkdir()
        to_convention(field, "quda", parity=1).tofile(tmp_path / name / "mine.bin")
        np.savez(tmp_path / name / "sums.npz", norm=[1.0, 2.0])
    folders = (tmp_path / "new", tmp_path / "old")
    assert "give --raw-type" in run_refqcd("compare", *folders).stderr
    assert run_refqcd("compare", *folders, "--only", "sums").returncode == 0
    options = ("--kind", "spinor", "--convention", "quda", "--extents", "4x2x2x6", "--parity", "odd")
    run = run_refqcd("compare", *folders, "--only", "mine", "--raw-type", "complex128", *options)
    assert (run.returncode, "t = 5" in run.stdout) == (1, True)


def test_files_in_subfolders_are_compared_and_others_are_listed(tmp_path):
    for name, field in (("old", PSI), ("new", ON_A_FACE)):
        (tmp_path / name / "rank1").mkdir(parents=True)
        np.save(tmp_path / name / "rank1" / "out.npy", field)
        (tmp_path / name / "log.txt").write_text(name)
    report = compare_folders(tmp_path / "new", tmp_path / "old")
    assert [(result.case, result.status) for result in report.results] == [("rank1/out.npy", "fail")]
    assert "not log.txt" in report.unchecked[1]


def test_a_baseline_that_is_not_finite_is_named(tmp_path):
    np.full(PSI.size, np.nan, complex).tofile(filled(tmp_path / "old", "wilson_hop") / "wilson_hop.out.bin")
    with pytest.raises(CaseFolderError, match="the baseline's output in"):
        compare_folders(filled(tmp_path / "new", "wilson_hop"), tmp_path / "old")


def test_a_kernel_that_refqcd_does_not_know_is_compared_all_the_same(tmp_path):
    manifest = filled(tmp_path / "old", "wilson_hop", override={"files": "npy"}) / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"kernel": "wilson_hop"', '"kernel": "mine"'))
    new = shutil.copytree(tmp_path / "old", tmp_path / "new")
    assert compare_folders(new, tmp_path / "old")
    with np.load(new / "wilson_hop.npz") as stored:
        out = stored["out"]
    np.savez(new / "wilson_hop.npz", out=-out)
    assert compare_folders(new, tmp_path / "old").results[0].causes[0].id == "scale"
    np.save(new / "inputs/psi.npy", PSI)
    with pytest.raises(CaseFolderError, match="the same parameters, layout and input files"):
        compare_folders(new, tmp_path / "old")


@pytest.mark.parametrize(
    ("layout", "parts"), [("quda", {"link_reals": 8, "type": "float32"}), ("quda-device", {"basis": "ukqcd"})]
)
def test_a_folder_that_is_exported_from_another_agrees_with_it(tmp_path, layout, parts):
    old = filled(tmp_path / "old", "wilson_hop", convention="quda", params={"parity": 0})
    export_cases(old, tmp_path / "new", layout=layout, override=parts)
    evaluate(tmp_path / "new", tmp_path / "new")
    assert compare_folders(tmp_path / "new", old)


def test_two_arrays_may_have_right_hand_sides():
    want = np.stack([PSI, 1e-20 * PSI])
    assert compare_arrays(want, want.copy(), kind="spinor", rhs=2)
    assert not compare_arrays(np.stack([PSI, -1e-20 * PSI]), want, kind="spinor", rhs=2)


def test_two_arrays_in_a_convention_are_located_on_the_lattice():
    got, want = (to_convention(field, "quda", parity=1).ravel() for field in (ON_A_FACE, PSI))
    stated = {"convention": "quda", "kind": "spinor", "extents": EXTENTS, "parity": "odd"}
    assert compare_arrays(want.astype(np.complex64), want, **stated)
    where = compare_arrays(got, want, **stated).where
    assert (where["wrong_sites_by_slice"]["t"], where["parity"]) == ([0, 0, 0, 0, 0, 8], 1)


def test_the_stated_kind_replaces_the_one_that_the_shape_suggests():
    want = np.exp(-1.5 * np.arange(16)).reshape(16, 1, 1, 1) * np.ones((2, 2, 2))
    got = (want * np.where(np.arange(16) < 12, 1, 1.01).reshape(16, 1, 1, 1)).astype(np.float32)
    assert compare_arrays(got, want, kind="density")
    assert not compare_arrays(got, want, kind="numbers")
    with pytest.raises(ParameterError, match="say which field this is"):
        compare_arrays(PSI, PSI, convention="quda")
    with pytest.raises(ParameterError, match="need the lattice's `extents`"):
        compare_arrays(PSI, PSI, convention="quda", kind="spinor")
