"""Case folders in other groups: HiRep's manifests with other fields and parameters, exports, and what is refused."""

import json
import subprocess

import numpy as np
import pytest

import refqcd
import site_loops
from compiling import C, built
from refqcd.algebra import generators, represent
from refqcd.conventions import from_convention, get_convention, to_convention
from refqcd.conventions.formulas import BASES
from refqcd.gauge import gauge_force, random_links
from refqcd.io import write_gauge
from refqcd.lattice import random_spinor
from refqcd.validation import CaseFolderError, check_folder, check_kernel, evaluate, export, export_cases, validate
from refqcd.validation.folders.gold import packaged_gold

SMALL = (4, 2, 2, 4)


def evaluated(folder, case, convention="hirep", **fields):
    for name, field in fields.items():
        np.save(folder / f"{name}.npy", field)
    manifest = {"format": 1, "convention": convention, "cases": {"case": {**case, "inputs": list(fields)}}}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return dict(np.load(evaluate(folder, folder / "out")[0]))


@pytest.mark.parametrize(
    ("n", "representation", "time_slice"),
    [(3, "adjoint", 0), (5, "antisymmetric", 1), (2, "symmetric", 2), (8, None, None)],
)
def test_hireps_operator_has_its_sign_on_any_slice_in_any_group(tmp_path, n, representation, time_slice):
    links = random_links((2, 1, 3, 3), seed=1, colours=n)
    signed = represent(links, representation or "fundamental") + 0j
    psi = random_spinor((2, 1, 3, 3), seed=2, colours=signed.shape[-1])
    if time_slice is not None:
        signed[3, time_slice] *= -1
    params = {"representation": representation, "negated_time_slice": time_slice, "mass": -0.3}
    got = evaluated(tmp_path, {"kernel": "wilson_m", "params": params}, links=links, psi=psi)["out"]
    hopped = BASES["chiral"].T @ site_loops.hop(signed, BASES["chiral"] @ psi, (1, 1, 1, 1))
    assert np.abs(got - (3.7 * psi - hopped / 2)).max() < 1e-13


def test_hireps_forces_are_coefficients_of_the_generators_unless_the_manifest_says_otherwise(tmp_path):
    links, case = random_links((3, 3, 3, 2), seed=1, colours=5), {"kernel": "gauge_force", "params": {"beta": 17.0}}
    want = -2 * gauge_force(links, 17.0)
    got = evaluated(tmp_path, case, links=links)["out"]
    assert got.dtype == float
    assert np.abs(np.tensordot(got, 1j * generators(5), 1) - want).max() < 1e-13
    got = evaluated(tmp_path, {**case, "layout": {"algebra": "matrix"}}, links=links)["out"]
    assert np.abs(got - want).max() < 1e-13


@pytest.mark.parametrize(
    ("kernels", "options"),
    [
        (["clover", "prepared_clover_hop", "wilson_links"], {"colours": 2, "representation": "adjoint"}),
        (["wilson_force", "represent", "generators"], {"colours": 3, "representation": "symmetric"}),
        (["gauge_action", "ape", "mobius", "blas.cDotProduct"], {"colours": 4}),
    ],
)
def test_exports_pass_with_the_right_outputs_in_hireps_layout(tmp_path, kernels, options):
    export(kernels, tmp_path, convention="hirep", extents=SMALL, **options)
    evaluate(tmp_path, tmp_path)
    report = check_folder(tmp_path)
    assert {result.status for result in report.results} == {"pass"}
    cases = json.loads((tmp_path / "manifest.json").read_text())["cases"]
    assert all(case["params"]["colours"] == options["colours"] for case in cases.values())
    if options.get("representation") == "adjoint":
        assert (tmp_path / "inputs/phased.bin").stat().st_size == 4 * np.prod(SMALL) * 3 * 3 * 8
        assert cases["clover-1-represent"]["stage_of"] == "clover"
        assert "U stands for the R(U) of `represent`" in (tmp_path / "README.md").read_text()


def test_a_configuration_brings_its_group_and_builds_real_links(tmp_path):
    links = random_links(SMALL, seed=4, colours=2)
    export("prepared_wilson", tmp_path, gauge=links, representation="adjoint", override={"files": "npy"}, stages=False)
    want = represent(links, "adjoint")
    want[3, -1] *= -1
    assert np.array_equal(np.load(tmp_path / "inputs/phased.npy"), want)
    export("prepared_wilson", tmp_path / "own", inputs={"phased": want}, representation="adjoint", stages=False)
    assert np.array_equal(np.fromfile(tmp_path / "own/inputs/phased.bin"), want.ravel())


def test_a_starter_serves_cases_of_several_groups(tmp_path):
    export_cases(packaged_gold() / "hirep", tmp_path, only=["*_links", "su2_*_wilson"])
    program = built(tmp_path, C, (tmp_path / "starter.c").read_text())
    subprocess.run([program, tmp_path], check=True, capture_output=True)
    assert "fermion_colours 6" in (tmp_path / "cases/su4_antisymmetric_links.txt").read_text()
    assert (tmp_path / "su2_adjoint_links.out.bin").stat().st_size == 4 * 16 * 9 * 8
    evaluate(tmp_path, tmp_path, overwrite=True)
    assert {result.status for result in check_folder(tmp_path).results} == {"pass"}


def test_fields_of_any_group_are_converted():
    force = gauge_force(random_links(SMALL, seed=1, colours=4), 1.0)
    stored = to_convention(force, "hirep", kind="algebra", colours=4)
    assert stored.shape[-1] == 15
    assert np.abs(from_convention(stored, "hirep", "algebra", SMALL, colours=4) - force).max() < 1e-15
    with pytest.raises(refqcd.ParameterError, match="give the field's `kind`"):
        to_convention(force, "hirep", colours=4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("hisq --colours 4", "hisq is defined for SU(3) in the fundamental representation only, and not for SU(4)"),
        ("bounded_clover --representation adjoint", "and not for SU(3) in the adjoint representation"),
        ("stout --representation adjoint", "stout has no fermions"),
        ("wilson --colours 9", "a whole number from 2 to 8"),
        ("wilson --representation sextet", "one of fundamental, adjoint, symmetric, antisymmetric"),
        ("wilson --colours 2 --set colours=4", "colours is given twice"),
        ("wilson_hop --colours 2 --sampled", "a sampled case are those of SU(3), not of SU(2)"),
        ("wilson_hop --colours 4 --override link_reals=12", "link_reals=12 is defined for SU(3)"),
        ("prepared_wilson_hop --colours 2 --override link_reals=8", "link_reals=8 is defined for SU(3)"),
        ("prepared_wilson_hop --colours 2 --representation adjoint --override link_reals=12", "links are real"),
        ("clover_term --colours 2 --convention quda", "set clover_packing=full"),
        ("gauge_action --colours 2 --convention milc", "algebra=milc is defined for SU(3)"),
    ],
)
def test_what_does_not_exist_in_a_group_says_so(run_refqcd, tmp_path, arguments, message):
    run = run_refqcd("export", *arguments.split(), "--extents", "4x2x2x4", "--out", tmp_path / "cases")
    assert run.returncode == 2
    assert message in " ".join(run.stderr.split())
    assert not (tmp_path / "cases").exists()


@pytest.mark.parametrize(
    ("convention", "case", "message"),
    [
        ("grid", {"kernel": "plaquette"}, "own kernel, which is known for SU.3. only"),
        ("refqcd", {"kernel": "hisq_level1"}, "and not for SU.2."),
        ("refqcd", {"kernel": "plaquette", "params": {"colours": 4}}, r"for SU.4., the input links must have"),
        ("hirep", {"kernel": "wilson_m", "params": {"mass": 0, "negated_time_slice": 4}}, "there are 4 time slices"),
        ("hirep", {"kernel": "wilson_m", "params": {"mass": 0, "representation": "adjoint"}}, r"psi must have .*4, 3"),
    ],
)
def test_a_manifest_that_does_not_suit_its_fields_is_refused(tmp_path, convention, case, message):
    fields = {"links": random_links(SMALL, seed=1, colours=2)}
    fields |= {"psi": random_spinor(SMALL, seed=1, colours=2)} if convention == "hirep" else {}
    with pytest.raises(CaseFolderError, match=message):
        evaluated(tmp_path, case, convention, **fields)


def test_validate_takes_a_configuration_of_another_group_and_skips_the_kernels_of_su3(tmp_path, run_refqcd):
    links, path = random_links((4, 4, 4, 4), seed=1, colours=2), tmp_path / "su2.nersc"
    report = validate(backends=["numpy"], only=["plaquette", "staggered_hop"], gauge=links)
    seeded = [result for result in report.results if result.against in ("identity", "numpy")]
    assert {(result.kernel, result.status) for result in seeded} == {("plaquette", "pass"), ("staggered_hop", "skip")}
    assert all("SU(3)" in result.message for result in seeded if result.status == "skip")
    write_gauge(path, links)
    path.write_bytes(path.read_bytes().replace(b"4D_SU2_GAUGE_2x2", b"4D_SU3_GAUGE_3x3"))
    command = ["validate", "--backend", "numpy", "--only", "plaquette", "--gauge", str(path)]
    assert [run_refqcd(*command, *more).returncode for more in ([], ["--colours", "2"])] == [2, 0]


def test_a_function_is_refused_where_its_links_cannot_be_compressed():
    with pytest.raises(refqcd.FieldError, match=r"link_reals=12 is defined for SU\(3\)"):
        check_kernel(lambda links: 0.0, "link_trace", colours=4, convention=get_convention(link_reals=12))
