"""Finding a kernel: `list`, the nearest names, completion, and the whole formula in an export's README."""

from dataclasses import replace

import pytest

from refqcd.catalogue import CATALOGUE
from refqcd.validation import evaluate, export
from refqcd.validation.checking.user_function import plan_function_checks


def test_without_a_word_every_kernel_has_the_line_that_export_gives_it(run_refqcd):
    lines = run_refqcd("list").stdout.splitlines()
    assert len(lines) == len(CATALOGUE)
    assert "wilson: wilson_hop(links, psi, x; parity, dagger, xpay, a, boundary)" in lines
    assert run_refqcd("export", "--list").stdout.splitlines() == lines


@pytest.mark.parametrize(
    ("word", "found"), [("RUNGE-kutta", "wilson_flow"), ("twist", "twisted_clover"), ("h?p", "hyp")]
)
def test_a_word_is_looked_for_in_names_and_formulas(run_refqcd, word, found):
    text = run_refqcd("list", word).stdout
    assert f": {found}(" in text
    assert ": plaquette(" not in text


def test_a_kernel_is_described_as_its_convention_states_it(run_refqcd):
    text = run_refqcd("list", "wilson", "--convention", "quda").stdout
    assert "  kappa: a real number; required\n" in text
    assert "  mass:" not in text
    assert "schur_left, schur_right; by default full\n" in text
    names = [check.variant.name for check in plan_function_checks("wilson", convention="quda", precisions="double")]
    assert f"Variants ({len(names)}):\n  " + "\n  ".join(names) in text
    assert "wilson_hop" in text.partition("Also matching")[2]


@pytest.mark.parametrize("command", ["list", "export --list", "export --out cases"])
def test_a_mistyped_name_gets_the_nearest_few(run_refqcd, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = run_refqcd(*command.split(), "wilsn_hop")
    assert run.returncode == 2
    assert "Did you mean 'wilson_hop'? Or '" in run.stderr
    assert "blas" not in run.stderr


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("li", "list"),
        ("list twisted_cl", "twisted_clover"),
        ("export wilson mobius_p", "mobius_pion"),
        ("export --convention qu", "quda"),
        ("check cases --backend numpy-", "numpy-fused"),
        ("validate --backend dask-f", "dask-fused"),
        ("flow in --backend cupy-", "cupy-fused"),
    ],
)
def test_the_shell_completes(run_refqcd, monkeypatch, typed, offered):
    monkeypatch.setenv("_REFQCD_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"refqcd {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    words = run_refqcd().stdout.split()
    assert offered in words
    assert all(word.startswith(typed.split()[-1]) for word in words)


def test_a_readme_holds_the_whole_formula_in_the_folders_basis(tmp_path):
    export("twisted_clover", tmp_path, override={"basis": "ukqcd"}, extents=(2, 2, 2, 2), stages=False)
    text = (tmp_path / "README.md").read_text(encoding="utf-8")
    for words in (CATALOGUE["clover"].formula, "(Dψ)(x) = Σ_μ", "F_μν = (Q_μν − Q_μν†)/8", "[ν, −μ, −ν, μ]", "A⁻¹ S"):
        assert words in text
    assert "γt, row by row (ukqcd): 1 0 0 0; 0 1 0 0; 0 0 −1 0; 0 0 0 −1" in text
    assert "γ5, row by row (ukqcd): 0 0 1 0; 0 0 0 1; 1 0 0 0; 0 1 0 0" in text


def test_a_users_formula_stays_text_and_its_letters_are_not_guessed(run_refqcd, monkeypatch):
    formula = "[bold]D[/bold] <b>ψ</b> {0} as in `clover`"
    monkeypatch.setitem(CATALOGUE, "mine", replace(CATALOGUE["wilson_hop"], name="mine", formula=formula))
    text = run_refqcd("list", "mine").stdout
    assert f"\n    {formula}\n" in text
    assert "Wilson hop" not in text


@pytest.mark.parametrize("flags", [(), ("--convention", "quda")])
def test_a_codes_own_kernels_are_found_with_their_parameters(run_refqcd, flags):
    text = run_refqcd("list", "dslash", *flags).stdout
    assert text.startswith("quda: dslash, ")
    assert "With action=clover:\n  kappa: a real number; required\n  csw: " in text
    assert text.endswith("quda: dslash5\n")
    assert "\n  dir: " in run_refqcd("list", "covdev", *flags).stdout
    assert "Did you mean 'covdev'?" in run_refqcd("list", "covdv", *flags).stderr


def test_parameters_that_a_codes_kernel_passes_on_are_shown(run_refqcd):
    for name, parameter in [("mobius_mooee_inv", "M5"), ("invert", "eofa_pm"), ("matdagmat", "t_boundary")]:
        assert f"\n  {parameter}: " in run_refqcd("list", name).stdout
    assert "\n  source_xyzt: " in run_refqcd("list", "mobius_pion", "--convention", "grid").stdout
    assert ": mobius(" not in run_refqcd("list", "*_dhop").stdout
    assert "grid: wilson_dhop, dwf_dhop" in run_refqcd("list", "*_dhop").stdout


@pytest.mark.parametrize("command", ["list zzz", "export --list zzz", "export --out new zzz", "check ."])
def test_an_unknown_kernel_gets_advice_and_not_every_name(run_refqcd, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export("plaquette", tmp_path, extents=(2, 2, 2, 2))
    evaluate(tmp_path, tmp_path)
    manifest = tmp_path / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"kernel": "plaquette"', '"kernel": "zzz"'))
    run = run_refqcd(*command.split())
    assert run.returncode == 2
    assert all(words in run.stderr for words in ("'zzz'", "`refqcd list`", "--load"))
    assert "blas" not in run.stderr
