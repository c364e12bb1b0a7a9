"""Export, evaluate and check, through files."""

import itertools
import json
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from refqcd import get_backend
from refqcd.catalogue import CATALOGUE
from refqcd.conventions import CONVENTIONS, from_convention, to_convention
from refqcd.dirac import WilsonHop
from refqcd.gauge import random_links
from refqcd.io import write_gauge
from refqcd.lattice import random_spinor
from refqcd.validation import CaseFolderError, check_folder, evaluate, export, export_cases
from refqcd.validation.folders.cases import read_cases
from refqcd.validation.folders.gold import packaged_gold

SMALL = (4, 2, 2, 4)
pytestmark = pytest.mark.usefixtures("verdicts_only")


def filled(folder, kernels, **options):
    export(kernels, folder, **{"extents": SMALL, **options})
    evaluate(folder, folder)
    return folder


def representatives():
    """Routines of BLAS, solves and forces differ in nothing that files see, so a few stand for them."""
    few = ("blas.caxpyDotzy", "blas.max", "wilson_solve", "wilson_pion", "mobius_propagator", "meson_correlator")
    few += ("clover_force", "mobius_derivative", "clover_log_determinant", "asqtad_kick", "stout_force", "clover_ratio")
    alike = ("blas", "solve", "force", "pseudofermion")
    return [name for name, entry in CATALOGUE.items() if entry.family not in alike or name in few]


@pytest.mark.parametrize(("kernel", "convention"), list(zip(representatives(), itertools.cycle(CONVENTIONS))))
def test_every_kernel_passes_through_files(tmp_path, kernel, convention):
    extents = None if CATALOGUE[kernel].family in ("offset", "geometry") else (2, 2, 4, 4)
    report = check_folder(filled(tmp_path, kernel, convention=convention, extents=extents, ls=2, stages=False))
    assert report.passed, str(report)


@pytest.mark.parametrize(("program", "backend"), [("quda", "numpy"), ("grid", "numpy-fused"), ("hila", "numpy")])
def test_check_passes_the_gold(run_refqcd, tmp_path, program, backend):
    result = run_refqcd("check", packaged_gold() / program, "--backend", backend, "--json", tmp_path / "report.json")
    assert result.returncode == 0, result.stdout + result.stderr
    results = json.loads((tmp_path / "report.json").read_text())["results"]
    assert [one["status"] for one in results] == ["pass"] * len(read_cases(packaged_gold() / program))


def test_a_manifests_cases_are_exported_in_its_codes_layout(tmp_path):
    names = export_cases(packaged_gold() / "quda", tmp_path, only=["dw4d_even", "shamir5d_dslash", "shamir_m5"])
    assert len(names) == 3
    for name in names:
        gold = np.load(packaged_gold() / "quda" / f"{name}.npz")["out"]
        to_convention(gold, "quda", parity=0, five_dimensional="5d" in name).tofile(tmp_path / f"{name}.out.bin")
    assert all(check_folder(tmp_path).results)


def test_own_fields_reach_the_files_and_the_reference(run_refqcd, tmp_path):
    links, psi, folder = random_links(SMALL, seed=7), random_spinor(SMALL, seed=8), tmp_path / "cases"
    write_gauge(tmp_path / "links.nersc", links)
    np.save(tmp_path / "psi.npy", psi)
    own = ("--gauge", tmp_path / "links.nersc", "--input", f"psi={tmp_path / 'psi.npy'}")
    options = ("--convention", "grid", "--npy", "--set", "boundary=1,1,1,1")
    assert run_refqcd("export", "wilson_hop", "--out", folder, *own, *options).returncode == 0
    stored = from_convention(np.load(folder / "inputs/links.npy"), "grid", "links", SMALL)
    np.testing.assert_allclose(stored, links, rtol=0, atol=1e-15)
    np.save(folder / "wilson_hop.out.npy", -WilsonHop(links).onto()(psi) / 2)
    assert run_refqcd("check", folder).returncode == 0
    (folder / "inputs/links.npy").unlink()
    assert run_refqcd("check", folder).returncode == 2
    assert run_refqcd("check", folder, "--gauge", tmp_path / "links.nersc").returncode == 0


@pytest.mark.parametrize("files", ["raw", "npy"])
@pytest.mark.parametrize(("stored", "precision"), [("float32", "single"), ("float16", "half"), ("fixed16", "fixed16")])
def test_the_stored_type_sets_the_tolerance(tmp_path, files, stored, precision):
    parts = {"type": stored, "files": files, "vector": 4, "pad": 3, "ranks": (1, 1, 1, 2), "byte_order": "big"}
    filled(tmp_path, "domain_wall_hop", convention="quda", override=parts, params={"parity": 1}, ls=2)
    (result,) = check_folder(tmp_path).results
    assert (result.status, result.precision) == ("pass", precision)
    assert result.error > 1e-9
    assert not check_folder(tmp_path, precision="double").passed


def test_fixed_point_is_an_integer_times_the_sites_norm(tmp_path):
    psi = random_spinor(SMALL, seed=8)
    export("blas.norm2", tmp_path, inputs={"x": psi}, override={"type": "fixed16"})
    numbers = np.fromfile(tmp_path / "inputs/x.bin", "<i2").reshape(-1, 24)
    norms = np.fromfile(tmp_path / "inputs/x.norm.bin", "<f4")
    assert (np.abs(numbers).max(axis=1) == 32767).all()
    np.testing.assert_allclose(numbers * (norms[:, None] / 32767), psi.view(float).reshape(-1, 24), atol=1e-4, rtol=0)


def test_a_case_can_state_its_precision(tmp_path):
    path = filled(tmp_path, "wilson_hop") / "wilson_hop.out.bin"
    np.fromfile(path).astype(np.float32).astype(float).tofile(path)
    assert not check_folder(tmp_path).passed
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["cases"]["wilson_hop"]["precision"] = "single"
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert check_folder(tmp_path).passed


def test_outputs_can_be_dumped_by_rank_while_inputs_are_whole(run_refqcd, tmp_path):
    path = filled(tmp_path, "wilson_hop") / "wilson_hop.out.bin"
    assert run_refqcd("check", tmp_path, "--ranks", "1,1,1,2").returncode == 0
    halves = np.split(np.fromfile(path), 2)
    path.unlink()
    for order, status in (((0, 1), 0), ((1, 0), 1)):
        for rank, half in zip(order, halves, strict=True):
            half.tofile(tmp_path / f"wilson_hop.out.rank{rank}.bin")
        assert run_refqcd("check", tmp_path, "--ranks", "1,1,1,2").returncode == status
    assert "give the rank grid" in run_refqcd("check", tmp_path).stderr


@pytest.mark.parametrize("dagger", [False, True])
def test_stages_lead_from_the_input_to_the_operators_result(tmp_path, dagger):
    params = {"form": "schur_left", "parity": "odd", "dagger": dagger}
    export("mobius", tmp_path, params=params, extents=SMALL, ls=6)
    whole, *stages = read_cases(tmp_path)
    labels = ["numerator", "hop", "diagonal_inverse"] * 2
    assert [stage.name.split("-")[2] for stage in stages] == (labels[::-1] if dagger else labels)
    numpy = get_backend("numpy")
    psi, last = whole.read_inputs(whole.resolve())[0][1], stages[-1].compute(numpy)["out"]
    odd = np.indices(SMALL[::-1]).sum(axis=0)[..., None, None] % 2
    # The hop's factor −1/2 belongs to no stage. With the dagger, the last of the two is still to come.
    want = odd * psi - (-0.5 if dagger else 1) * last
    np.testing.assert_allclose(whole.compute(numpy)["out"], want, rtol=0, atol=1e-12)


def test_check_names_the_first_stage_that_fails(tmp_path):
    filled(tmp_path, "mobius", convention="quda", params={"form": "schur", "parity": 0}, ls=2)

    def spoil(name):
        (2 * np.fromfile(tmp_path / f"{name}.out.bin")).tofile(tmp_path / f"{name}.out.bin")

    spoil("mobius")
    assert "how they are combined" in check_folder(tmp_path).results[0].observations[-1]
    spoil("mobius-3-diagonal_inverse")
    spoil("mobius-5-hop")
    (tmp_path / "mobius-1-numerator.out.bin").unlink()
    results = check_folder(tmp_path, only=["mobius"]).results
    assert results[0].failing_stage == "mobius-3-diagonal_inverse"
    assert [result.status for result in results[1:]] == ["skip", "pass", "fail", "pass", "fail", "pass"]


def test_values_for_each_slice_follow_ls(tmp_path):
    export("domain_wall_hop", tmp_path, variants=True, extents=(2, 2, 2, 2), ls=6)
    factors = [case.resolve().params["a"] for case in read_cases(tmp_path)]
    assert {len(set(a)) for a in factors if np.ndim(a)} == {6}


def test_an_exported_folder_can_be_moved(tmp_path):
    shutil.move(filled(tmp_path / "here", "stout"), tmp_path / "there")
    assert check_folder(tmp_path / "there").passed


def test_right_hand_sides_keep_their_axes(tmp_path):
    x = np.stack([random_spinor(SMALL, seed=seed, ls=3) for seed in range(2)])
    filled(tmp_path, "blas.axy", inputs={"x": x, "y": x.copy()}, params={"a": 2}, override={"files": "npy"})
    assert np.array_equal(np.load(tmp_path / "blas.axy.npz")["y"], 2 * x)
    assert check_folder(tmp_path).passed


def test_a_variant_that_the_layout_cannot_hold_is_left_out(tmp_path, caplog):
    names = export("extract_block", tmp_path, convention="quda", variants=True, params={"field": "spinor5"}, ls=2)
    assert "extract_block-v04 is left out" in caplog.text
    assert "extract_block-v04" not in names
    assert [case.name for case in read_cases(tmp_path)] == names


def test_variants_of_a_schur_form_get_both_parities(tmp_path):
    export("wilson", tmp_path, params={"form": "schur"}, variants=True, stages=False, extents=(2, 2, 2, 2))
    assert {(case.params["form"], case.params["parity"]) for case in read_cases(tmp_path)} == {
        ("schur", 0),
        ("schur", 1),
    }


def test_an_operator_without_output_is_an_error_even_if_its_stages_have_some(run_refqcd, tmp_path):
    (filled(tmp_path, "wilson") / "wilson.out.bin").unlink()
    run = run_refqcd("check", tmp_path)
    assert (run.returncode, "wilson.out.bin is missing" in run.stderr) == (2, True)
    assert run_refqcd("check", tmp_path, "--skip-missing").returncode == 2


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(bytes(1000))], ids=["missing", "cut"])
def test_an_unusable_output_is_an_error_of_its_own_case_in_every_report(run_refqcd, tmp_path, damage):
    damage(filled(tmp_path / "cases", ["wilson_hop", "stout"]) / "stout.out.bin")
    reports = {flag: tmp_path / f"report.{flag}" for flag in ("json", "junit", "html")}
    run = run_refqcd("check", tmp_path / "cases", *(f"--{flag}={path}" for flag, path in reports.items()))
    assert run.returncode == 2
    statuses = {result["case"]: result["status"] for result in json.loads(reports["json"].read_text())["results"]}
    assert statuses == {"wilson_hop": "pass", "stout": "error"}
    root = ElementTree.parse(reports["junit"]).getroot()
    assert (root.get("tests"), root.get("errors")) == ("2", "1")
    assert "stout.out.bin" in root.find(".//error").get("message")
    assert "not judged" in reports["html"].read_text()
    with pytest.raises(CaseFolderError, match=r"stout\.out\.bin") as raised:
        check_folder(tmp_path / "cases")
    assert raised.value.report.summary() == "1 passed, 0 failed, 0 skipped, 1 could not be judged"


def test_every_report_says_what_was_left_unchecked_and_what_has_no_gold(run_refqcd, tmp_path):
    kernel = "hasenbusch_twist_force"
    filled(tmp_path / "cases", kernel)
    reports = {flag: tmp_path / f"report.{flag}" for flag in ("json", "junit", "html")}
    run = run_refqcd("check", tmp_path / "cases", *(f"--{flag}={path}" for flag, path in reports.items()))
    for text in (run.stdout, reports["junit"].read_text(), reports["html"].read_text()):
        assert f"{kernel} was checked with one value only of mass, mu, csw" in text
        assert f"No outside gold, only identities and backends: {kernel}" in text
    document = json.loads(reports["json"].read_text())
    assert (len(document["unchecked"]), document["without_gold"]) == (1, [kernel])


def test_outputs_of_an_earlier_run_do_not_count_after_a_new_export(tmp_path):
    earlier = (filled(tmp_path, "wilson_hop") / "wilson_hop.out.bin").read_bytes()
    export("wilson_hop", tmp_path, extents=SMALL, overwrite=True)
    assert (tmp_path / "earlier-outputs" / "wilson_hop.out.bin").read_bytes() == earlier
    with pytest.raises(CaseFolderError, match="is missing"):
        check_folder(tmp_path)


def test_an_export_into_a_folder_with_outputs_alone_is_refused(tmp_path):
    (tmp_path / "wilson_hop.out.bin").write_bytes(b"mine")
    with pytest.raises(CaseFolderError, match="an earlier run left it"):
        export("wilson_hop", tmp_path, extents=SMALL)
    assert [path.name for path in tmp_path.iterdir()] == ["wilson_hop.out.bin"]


def test_outputs_that_are_older_than_the_program_are_refused_and_older_than_the_inputs_warned_of(run_refqcd, tmp_path):
    program = tmp_path / "program"
    program.touch()
    output = filled(tmp_path / "cases", "wilson_hop") / "wilson_hop.out.bin"
    assert run_refqcd("check", tmp_path / "cases", "--newer-than", program).returncode == 0
    os.utime(output, (0, program.stat().st_mtime - 60))
    run = run_refqcd("check", tmp_path / "cases", "--newer-than", program)
    assert (run.returncode, "an earlier run left it" in run.stderr) == (2, True)
    assert "an earlier run may have left them" in run_refqcd("check", tmp_path / "cases").stdout


def test_an_unset_parameter_reaches_c_with_its_effective_value(tmp_path):
    export("clover", tmp_path, params={"csw": 1.7}, stages=False, extents=SMALL)
    (line,) = (line for line in (tmp_path / "cases/clover.txt").read_text().splitlines() if "csw_temporal" in line)
    assert "1.7" in line.split()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_reference_that_overflows_is_never_written_and_judges_nothing(tmp_path):
    with pytest.raises(CaseFolderError, match="refqcd's own out overflows"):
        export("stout", tmp_path, params={"rho": 1e3}, extents=SMALL)
    manifest = filled(tmp_path, "stout") / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"rho": 0.1', '"rho": 1e3'))
    with pytest.raises(CaseFolderError, match="refqcd's own out overflows"):
        evaluate(tmp_path, tmp_path / "results")
    with pytest.raises(CaseFolderError, match="cannot judge"):
        check_folder(tmp_path)
