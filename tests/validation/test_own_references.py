"""A user's own reference, given as a callable or registered as an entry."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import other_code as code
from refqcd import FieldError, ParameterError
from refqcd.catalogue import CATALOGUE
from refqcd.conventions import get_convention
from refqcd.validation import check_kernel, register_kernel

EXTENTS = (4, 2, 2, 6)
QUICK = {"extents": EXTENTS, "precisions": "double"}
DECLARED = {
    "inputs": ["links", "spinor"],
    "outputs": "spinor",
    "roles": {"m": "mass"},
    "values": {"r": [0.8, -1.3]},
}


def wilson_r(links, psi, m, r, adjoint=False):
    """M = m + 4r − Σ [(r − γ) U ψ(x + μ) + (r + γ) U† ψ(x − μ)]/2."""
    plain, flipped = code.dslash(links, psi, adjoint), code.dslash(links, psi, not adjoint)
    return (m + 4 * r) * psi - ((1 + r) * plain + (r - 1) * flipped) / 4


def users_kernel(links, psi, *, m, r, adjoint):
    out = (m + 4 * r) * psi
    for mu, gamma in enumerate(-code.GAMMA if adjoint else code.GAMMA):
        out -= (r * code.ONE - gamma) @ code.fetch(psi, mu, 1) @ links[mu].mT / 2
        out -= (r * code.ONE + gamma) @ code.fetch(psi @ links[mu].conj(), mu, -1) / 2
    return out


@pytest.fixture(autouse=True)
def forget_registered_kernels():
    yield
    for name in [name for name, entry in CATALOGUE.items() if entry.is_users]:
        del CATALOGUE[name]


def test_a_right_kernel_passes_the_variants_of_a_callable():
    report = check_kernel(users_kernel, wilson_r, extents=EXTENTS, **DECLARED)
    assert all(report.results), str(report)
    names = {"wilson_r", "wilson_r[m=-0.35]", "wilson_r[r=-1.3]", "wilson_r[adjoint=True]", "wilson_r[links=smooth]"}
    assert names <= {result.case for result in report.results}
    assert {result.against for result in report.results} == {"own reference"}
    assert (report.unchecked, report.without_gold) == (
        ("wilson_r is your own reference, which nothing in refqcd confirms",),
        [],
    )


@pytest.mark.parametrize(
    ("wrong", "cause", "words"),
    [
        (
            lambda links, psi, m, r, adjoint: users_kernel(links, psi, m=m, r=1, adjoint=adjoint),
            "parameter",
            "r is 1, not 0.8",
        ),
        (lambda links, psi, **params: users_kernel(links.mT, psi, **params), "links-transposed", "transposed"),
    ],
)
def test_a_wrong_kernel_fails_with_its_cause(wrong, cause, words):
    (result,) = check_kernel(wrong, wilson_r, variants="wilson_r", **DECLARED, **QUICK).results
    assert (result.status, result.causes[0].id) == ("fail", cause)
    assert words in result.causes[0].text


def test_a_convention_changes_the_layout_and_the_hop_for_a_callable():
    def in_milc_signs(links, psi, *, m, r, adjoint):
        return users_kernel(links, psi.mT, m=m, r=r, adjoint=not adjoint).mT

    convention = get_convention(hop_sign=1, spinor="site colour spin")
    assert check_kernel(in_milc_signs, wilson_r, convention=convention, wilson_hops=True, **DECLARED, **QUICK)
    assert check_kernel(users_kernel, wilson_r, convention=get_convention(hop_sign=1), **DECLARED, **QUICK)


def test_a_kernel_of_the_catalogue_lends_its_declarations():
    def hop(links, psi, *, parity=None, dagger=False):
        out = code.dslash(links, psi, dagger)
        return out if parity is None else code.on_parity(out, parity)

    def half_hop(links, psi, *, parity, dagger):
        return code.halve(code.dslash(links, code.unhalve(psi, 1 - parity), dagger), parity)

    report = check_kernel(half_hop, hop, like="wilson_hop", half=True, variants={"parity": [0, 1]}, **QUICK)
    assert all(report.results), str(report)
    assert "hop[parity=1,dagger=True]" in {result.case for result in report.results}


def test_a_reference_may_give_numbers_and_overwrite_its_inputs():
    def moments(x):
        x *= x.conj()
        return {"second": x.real.sum(), "fourth": (x.real**2).sum()}

    declared = {"inputs": "staggered", "outputs": {"second": "numbers", "fourth": "numbers"}, **QUICK}
    assert check_kernel(lambda x: (np.sum(abs(x) ** 2), np.sum(abs(x) ** 4)), moments, **declared)
    assert not check_kernel(lambda x: (np.sum(abs(x) ** 2), np.sum(abs(x) ** 2) ** 2), moments, **declared)


@pytest.mark.parametrize(
    ("reference", "declared", "error", "message"),
    [
        (wilson_r, {}, ParameterError, "say what the reference wilson_r takes and gives"),
        (wilson_r, {**DECLARED, "values": {}}, ParameterError, "parameter r needs `values`"),
        (wilson_r, {**DECLARED, "roles": {"mas": "mass"}}, ParameterError, "unknown parameter 'mas'"),
        (wilson_r, {**DECLARED, "inputs": ["links", "spinner"]}, ParameterError, "unknown kind 'spinner'"),
        (wilson_r, {**DECLARED, "roles": {"m": "mass", "adjoint": "parity"}}, ParameterError, "flips_parity"),
        (wilson_r, {**DECLARED, "outputs": "links"}, FieldError, "is declared as links"),
        (lambda u, psi: psi.astype(np.complex64), {"like": "wilson"}, FieldError, "not in double precision"),
        (lambda u, psi: None, {"like": "wilson"}, FieldError, "must return out"),
        ("wilson", {"like": "wilson"}, ParameterError, "for a reference of your own"),
    ],
)
def test_what_a_reference_leaves_out_or_misstates_is_named(reference, declared, error, message):
    with pytest.raises(error, match=message):
        check_kernel(lambda links, psi, **_: psi, reference, **declared, **QUICK)


def test_a_registered_reference_is_known_by_name_and_by_itself_and_hides_no_kernel():
    register_kernel(**DECLARED)(wilson_r)
    for kernel in ("wilson_r", wilson_r):
        assert check_kernel(users_kernel, kernel, variants="wilson_r", **QUICK)
    with pytest.raises(ParameterError, match="has a kernel Wilson already"):
        register_kernel(name="Wilson", **DECLARED)(wilson_r)


MODULE = '''
import numpy as np
from refqcd.validation import register_kernel


@register_kernel(inputs=["links", "spinor"], outputs="spinor", values={"w": [0.7, -0.2]})
def forward_t(links, psi, w):
    """w U_t(x) ψ(x + t)."""
    return w * np.roll(psi, -1, 0) @ links[3].mT
'''


def test_an_entry_is_loaded_by_an_option_and_never_by_a_folder(run_refqcd, tmp_path):
    (module := tmp_path / "mine.py").write_text(MODULE, encoding="utf-8")
    folder, load = tmp_path / "cases", f"--load={module}"
    options = ("--convention", "quda", "--npy", "--extents", "4x2x2x6", "--variants")
    assert run_refqcd("export", "forward_t", "--out", folder, load, *options).returncode == 0
    assert "w U_t(x) ψ(x + t)." in (folder / "README.md").read_text(encoding="utf-8")
    assert run_refqcd("evaluate", folder, "--out", folder, load).returncode == 0
    run = run_refqcd("check", folder, load)
    assert (run.returncode, "your own reference" in run.stdout) == (0, True)
    with np.load(folder / "forward_t-v01.npz") as stored:
        out = stored["out"]
    np.savez(folder / "forward_t-v01.npz", out=out.conj())
    assert run_refqcd("check", folder, load, "--json", tmp_path / "report.json").returncode == 1
    first = json.loads((tmp_path / "report.json").read_text())["results"][0]
    assert (first["causes"][0]["id"], first["replay"].endswith(load)) == ("conjugated", True)
    del CATALOGUE["forward_t"]
    (folder / "mine.py").write_text(MODULE, encoding="utf-8")
    run = run_refqcd("check", folder)
    assert (run.returncode, "unknown kernel 'forward_t'" in run.stderr) == (2, True)


@pytest.mark.parametrize(("text", "message"), [("x = 1", "registers no kernel"), ("\n1 / 0", "line 2 of")])
def test_a_file_that_loads_nothing_is_named(run_refqcd, tmp_path, text, message):
    (tmp_path / "mine.py").write_text(text)
    run = run_refqcd("export", "--list", "--load", tmp_path / "mine.py")
    assert (run.returncode, message in run.stderr) == (2, True)


def test_the_pytest_mark_takes_a_reference(tmp_path):
    tests = """
import pytest

@pytest.mark.refqcd(forward_t, extents=(4, 2, 2, 6), precisions="double", variants={"links": "rough"})
def test_fixed_weight(refqcd_check):
    refqcd_check(lambda links, psi, w: forward_t(links, psi, 0.7))
"""
    (tmp_path / "test_mine.py").write_text(MODULE + tests, encoding="utf-8")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    run = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert "1 failed, 1 passed" in run.stdout
    assert "w is 0.7, not -0.2" in run.stdout
