"""Exporting, evaluating and checking sampled folders, and what is refused."""

import json
import os
import shutil

import numpy as np
import pytest

from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.inputs import Spinor
from refqcd.validation import CaseFolderError, check_folder, evaluate, export, register_kernel
from refqcd.validation.sampling import block_sums as sums_module
from refqcd.validation.sampling import placement
from sampled_codes import block_sums, listed_sites, verdict, whole_outputs, write_samples

HOP, EXTENTS = "staggered_hop", (8, 6, 10, 12)


@pytest.fixture(autouse=True)
def _few_clusters(monkeypatch):
    monkeypatch.setattr(placement, "_MOST_CLUSTERS", 12)


@pytest.fixture
def folder(tmp_path):
    export(HOP, tmp_path / "cases", extents=EXTENTS, sampled=True, override={"ranks": (2, 1, 1, 2)})
    evaluate(tmp_path / "cases", tmp_path / "cases")
    return tmp_path / "cases"


def change(path, function):
    function(numbers := np.fromfile(path))
    numbers.tofile(path)


def test_the_commands_at_production_size(run_refqcd, tmp_path):
    name, lattice = "domain_wall_hop", ("--extents", "96x96x96x192", "--ls", 16)
    assert run_refqcd("export", name, "--sampled", *lattice, "--out", tmp_path).returncode == 0
    assert json.loads((tmp_path / "manifest.json").read_text())["format"] == 3
    assert run_refqcd("check", tmp_path).returncode == 2
    assert run_refqcd("evaluate", tmp_path, "--out", tmp_path).returncode == 0
    assert run_refqcd("evaluate", tmp_path, "--out", tmp_path).returncode == 2
    reports = {form: tmp_path / f"report.{form}" for form in ("json", "html", "junit")}
    run = run_refqcd("check", tmp_path, *(f"--{form}={path}" for form, path in reports.items()))
    count = len(listed_sites(tmp_path, name))
    assert run.returncode == 0
    for text in (" ".join(run.stdout.split()), *(path.read_text() for path in reports.values())):
        assert f"{count:,} of 169,869,312 sites" in text
    coverage = json.loads(reports["json"].read_text())["results"][0]["coverage"]
    assert (coverage["sites"], coverage["block_sums"]) == (count, None)
    assert "the offset of psi in sites passes 2^31" in coverage["crossings"]
    change(tmp_path / f"{name}.out.bin", lambda numbers: np.add.at(numbers, -1000, 1e-9))
    assert run_refqcd("check", tmp_path).returncode == 1


def test_the_seed_decides_the_sites_and_the_inputs(folder, tmp_path):
    for seed in (0, 1):
        export(HOP, tmp_path / str(seed), extents=EXTENTS, sampled=True, override={"ranks": (2, 1, 1, 2)}, seed=seed)
        assert np.array_equal(listed_sites(tmp_path / str(seed), HOP), listed_sites(folder, HOP)) == (seed == 0)
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"seed": 0', '"seed": 1'))
    evaluate(folder, tmp_path / "other")
    assert (np.fromfile(tmp_path / "other" / f"{HOP}.out.bin") != np.fromfile(folder / f"{HOP}.out.bin")).all()


@pytest.mark.parametrize(("value", "cause"), [(0.0, "unwritten"), (np.nan, "non-finite")])
def test_a_blank_file_fails(folder, value, cause):
    change(folder / f"{HOP}.out.bin", lambda numbers: numbers.fill(value))
    assert (verdict(folder).status, verdict(folder).causes[0].id) == ("fail", cause)


def test_each_rank_writes_its_own(folder):
    write_samples(folder, HOP, whole_outputs(folder), by_rank=True)
    with pytest.raises(CaseFolderError, match="remove the older"):
        check_folder(folder)
    (folder / f"{HOP}.out.bin").unlink()
    assert verdict(folder).coverage["ranks"] == 4
    assert verdict(folder)
    change(folder / f"{HOP}.out.rank2.bin", lambda numbers: np.add.at(numbers, 5, 1e-9))
    assert verdict(folder).where["wrong_ranks"] == [2]
    (folder / f"{HOP}.out.rank3.bin").unlink()
    with pytest.raises(CaseFolderError, match=r"rank3.bin is missing, so nobody wrote its \d+ samples"):
        check_folder(folder)


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        (f"{HOP}.out.bin", lambda data: data[:-8], "cut short"),
        (f"{HOP}.out.bin", lambda data: b"", "cut short"),
        (f"{HOP}.out.bin", lambda data: data[: len(data) // 2], "float64 whatever"),
        (f"{HOP}.out.bin", lambda data: np.frombuffer(data).byteswap().tobytes(), "byte order"),
        (f"samples/{HOP}.txt", lambda data: data[: data.index(b"\n")], "does not hold"),
        (f"samples/{HOP}.txt", lambda data: b"99" + data, "outside the lattice"),
        ("manifest.json", lambda data: data.replace(b"[2, 1, 1, 2]", b"[1, 1, 2, 2]"), "another rank grid"),
        ("manifest.json", lambda data: data.replace(b"[8, 6, 10, 12]", b"[8, 6, 10, 4294967296]"), "limit"),
        ("manifest.json", lambda data: data.replace(b'"sampled"', b'"note"'), "each case needs"),
        ("manifest.json", lambda data: data.replace(b'"sites": ', b'"sites": -'), "sites"),
    ],
)
def test_damaged_files_are_errors(folder, name, edit, message):
    (folder / name).write_bytes(edit((folder / name).read_bytes()))
    with pytest.raises(CaseFolderError, match=message):
        check_folder(folder)


def test_the_coverage_claims_no_place_that_an_edit_of_the_manifest_has_moved(tmp_path):
    export(HOP, tmp_path, extents=(96, 96, 96, 192), sampled=True)
    evaluate(tmp_path, tmp_path)
    before, manifest = verdict(tmp_path).coverage, tmp_path / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"float64"', '"float32"'))
    after, place = verdict(tmp_path).coverage, "the offset of out in bytes passes 2^32"
    assert (place in before["crossings"], "export the case again" in before["text"]) == (True, False)
    assert (place in after["crossings"], "export the case again" in after["text"]) == (False, True)


def test_a_list_may_have_other_line_ends(folder):
    path = folder / "samples" / f"{HOP}.txt"
    path.write_bytes(path.read_bytes().replace(b"\n", b" \r\n") + b"\r\n")
    assert verdict(folder)


def test_earlier_outputs_do_not_count(folder):
    (mark := folder / "started").touch()
    os.utime(folder / f"{HOP}.out.bin", (0, 0))
    with pytest.raises(CaseFolderError, match="an earlier run"):
        check_folder(folder, newer_than=mark)
    export(HOP, folder, extents=EXTENTS, sampled=True, overwrite=True)
    with pytest.raises(CaseFolderError, match="missing"):
        check_folder(folder)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("plaquette --sampled", "only numbers"),
        ("blas.norm2 --sampled", "changes no field"),
        ("extract_block --sampled", "moves sites"),
        ("mobius_propagator --sampled", "whole lattice"),
        ("wilson_flow --sampled --set steps=8 --extents 96x96x96x192", "24 sites away"),
        ("wilson_solve --sampled --block-sums", "no block sums"),
        ("wilson_hop --block-sums", "--sampled too"),
        ("wilson_hop --sampled --npy", "raw files"),
        ("wilson_hop --sampled --input psi=psi.npy", "generated"),
        ("wilson_hop --sampled --extents 96x96x96x192 --ranks 5x1x1x1", "does not divide"),
        ("staggered_hop --sampled --extents 96x97x96x192", "even extents"),
        ("wilson_hop --sampled --extents 2x2x2x2097152", "limit"),
        ("wilson_hop --sampled --extents 99999x99999x99999x99999", "limit"),
        ("domain_wall_hop --sampled --extents 96x96x96x192 --ls 10000000", "limit"),
    ],
)
def test_the_error_says_why(run_refqcd, tmp_path, arguments, message):
    run = run_refqcd("export", *arguments.split(), "--out", tmp_path / "cases")
    assert (run.returncode, message in " ".join(run.stderr.split())) == (2, True), run.stderr
    assert not (tmp_path / "cases").exists()


def test_other_commands_refuse_a_sampled_folder(run_refqcd, folder, tmp_path):
    assert "is sampled" in " ".join(run_refqcd("export", "--from", folder, "--out", tmp_path / "new").stderr.split())
    assert run_refqcd("compare", folder, folder).returncode == 2


def test_a_family_leaves_out_what_cannot_be_sampled(tmp_path, caplog):
    assert export(["blas.axpyN*", "blas.norm*"], tmp_path, sampled=True, extents=(2, 2, 2, 4)) == ["blas.axpyNorm"]
    assert "blas.norm2 cannot be sampled" in caplog.text
    evaluate(tmp_path, tmp_path)
    assert "the case blas.axpyNorm has no output result" in check_folder(tmp_path).unchecked


def test_variants_stages_and_right_hand_sides(tmp_path):
    options = {"sampled": True, "extents": (2, 2, 2, 10)}
    names = export("wilson", tmp_path / "stages", params={"form": "schur", "parity": "odd"}, rhs=2, **options)
    evaluate(tmp_path / "stages", tmp_path / "stages")
    for name in (names[0], names[2]):
        change(tmp_path / "stages" / f"{name}.out.bin", lambda numbers: np.add.at(numbers, -1, 1.0))
    assert verdict(tmp_path / "stages").failing_stage == names[2]
    assert len(export(HOP, tmp_path / "variants", variants=True, **options)) > 4
    evaluate(tmp_path / "variants", tmp_path / "variants")
    assert check_folder(tmp_path / "variants")


def test_a_reference_of_ones_own_must_keep_its_declared_reach(tmp_path):
    def far(psi: Spinor):
        """ψ(x + 3t̂)."""
        return np.roll(psi, -3, 0)

    try:
        register_kernel(name="short", inputs="spinor", outputs="spinor", reach=1)(far)
        register_kernel(name="true", inputs="spinor", outputs="spinor", reach=3)(far)
        with pytest.raises(CaseFolderError, match="declared reach of 1"):
            export("short", tmp_path, sampled=True, extents=(2, 2, 2, 32))
        assert export("true", tmp_path, sampled=True, extents=(2, 2, 2, 32))
    finally:
        for name in ("short", "true"):
            CATALOGUE.pop(name, None)


def test_a_solve_is_judged_by_its_residual(tmp_path):
    name = "staggered_solve"
    export(name, tmp_path / "small", extents=(4, 4, 8, 12), sampled=True)
    evaluate(small := tmp_path / "small", small)
    assert verdict(small).true_residual < 1e-12
    right = np.fromfile(path := small / f"{name}.out.bin")
    for wrong in (0 * right, right * (1 + 1e-9), right + 1e-9 * (np.arange(right.size) == right.size - 1)):
        wrong.tofile(path)
        assert verdict(small).status == "fail"
    export(name, large := tmp_path / "large", extents=(96, 96, 96, 192), sampled=True)
    with pytest.raises(CaseFolderError, match="a solve on the whole lattice"):
        evaluate(large, large)


@pytest.mark.parametrize(("stored", "backend_name"), [("float64", "numpy"), ("float32", "numpy-fused")])
def test_block_sums_show_a_lone_fault_between_the_samples(tmp_path, monkeypatch, stored, backend_name):
    monkeypatch.setattr(sums_module, "MOST_BLOCKS", 100)
    monkeypatch.setattr(sums_module, "_WINDOW_BYTES", 2_000_000 if backend_name == "numpy" else 1 << 30)
    monkeypatch.setattr(placement, "_MOST_CLUSTERS", 0)
    export(
        HOP, tmp_path, extents=EXTENTS, sampled=True, block_sums=True, override={"type": stored, "ranks": (1, 1, 1, 2)}
    )
    block = json.loads((tmp_path / "manifest.json").read_text())["cases"][HOP]["sampled"]["block"]
    field = whole_outputs(tmp_path)["out"]
    field = field.astype(np.complex64).astype(complex) if stored == "float32" else field
    write_samples(tmp_path, HOP, {"out": field})
    with pytest.raises(CaseFolderError, match=r"sums.bin is missing"):
        check_folder(tmp_path)

    def judged():
        for rank, own in enumerate(np.split(block_sums(field, block), 2)):
            own.tofile(tmp_path / f"{HOP}.out.rank{rank}.sums.bin")
        return verdict(tmp_path, backend=backend_name)

    result = judged()
    assert result
    smallest = result.coverage["block_sums"]["smallest_fault"]
    assert smallest < {"float64": 1e-10, "float32": 1e-3}[stored]
    sampled = {tuple(row[3::-1]) for row in listed_sites(tmp_path, HOP)}
    site = next(site for site in np.ndindex(EXTENTS[::-1]) if site[0] == 8 and site not in sampled)
    field[(*site, 0, 1)] += smallest * np.abs(field).max()
    result = judged()
    assert (result.status, result.where["wrong_blocks"], result.where["wrong_ranks"]) == ("fail", 1, [1])
    assert result.where["site"] == (np.array(site[::-1]) // block * block).tolist()


def test_evaluate_writes_block_sums(tmp_path):
    export(HOP, cases := tmp_path / "cases", extents=(4, 2, 2, 6), sampled=True, block_sums=True)
    evaluate(cases, tmp_path / "right")
    shutil.copytree(tmp_path / "right", cases, dirs_exist_ok=True)
    want = block_sums(whole_outputs(cases)["out"], (1, 1, 1, 1))
    np.testing.assert_allclose(np.fromfile(cases / f"{HOP}.out.sums.bin"), want.ravel(), atol=1e-12)
    assert verdict(cases)
