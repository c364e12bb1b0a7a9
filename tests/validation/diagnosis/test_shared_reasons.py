"""One fault that fails many variants is searched once, and reported once."""

import json

import numpy as np
import pytest

import other_code as code
from refqcd import get_backend, use_backend
from refqcd.catalogue import CATALOGUE
from refqcd.validation import check_folder, check_kernel, evaluate, export
from refqcd.validation.checking import verdict

QUICK = {"extents": (4, 2, 2, 6), "precisions": "double"}


@pytest.fixture
def searched(monkeypatch):
    """The names of the cases that get a whole search."""
    names, diagnose = [], verdict.diagnose

    def recording(output, tolerance, leads):
        names.extend([output.name] * (leads is None))
        return diagnose(output, tolerance, leads)

    monkeypatch.setattr(verdict, "diagnose", recording)
    return names


def hop_that_transposes_in_its_adjoint(links, psi, *, dagger, parity):
    out = code.dslash(links.mT if dagger else links, psi, dagger)
    return out if parity is None else code.on_parity(out, parity)


def test_one_reason_is_given_once_with_the_variants_that_it_touches(searched, tmp_path):
    variants = {"dagger": [False, True], "parity": [None, 0, 1], "links": "rough"}
    report = check_kernel(hop_that_transposes_in_its_adjoint, "wilson_hop", variants=variants, **QUICK)
    assert len(searched) == 1 < len(report.failures)
    assert all(one.causes[0].id == "links-transposed" and one.causes[0].residual < 1e-13 for one in report.failures)
    report.write_html(tmp_path / "page.html")
    for text in (str(report), (tmp_path / "page.html").read_text(encoding="utf-8")):
        assert text.count("The links were read transposed.") == 1
        touched, untouched = text.partition("ame reason in")[2].split("ot touched")
        assert "wilson_hop[parity=1,dagger=True]" in touched
        assert "wilson_hop[parity=1]" in untouched.splitlines()[0]
    report.write_json(tmp_path / "report.json")
    results = json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))["results"]
    assert all(result["causes"] for result in results if result["status"] == "fail")


def wilson_with_a_doubled_inverse(links, psi, *, mass, form, parity, normal):
    def block(name, onto, field):
        params = CATALOGUE["wilson"].read({"mass": mass, "form": name, "parity": onto})
        with use_backend(get_backend("numpy")):
            return CATALOGUE["wilson"].function(links, field, **params) * (1 + (name == "diagonal_inverse"))

    if form != "schur":
        return block(form, parity, psi)
    inner = block("diagonal_inverse", 1 - parity, block("off_diagonal", 1 - parity, psi))
    return block("diagonal", parity, psi) - block("off_diagonal", parity, inner)


def test_a_composed_form_takes_the_cause_of_a_stage_that_the_function_gives(searched):
    options = {"variants": "wilson[form=schur,parity=0]", "params": {"boundary": (1, 1, 1, 1)}, **QUICK}
    (result,) = check_kernel(wilson_with_a_doubled_inverse, "wilson", **options).results
    assert searched == [result.failing_stage] == ["wilson[form=diagonal_inverse,parity=0]"]
    assert (result.causes[0].id, result.causes[0].residual) == ("scale", None)
    assert "not confirmed on this output" in result.causes[0].text


def test_a_function_that_ignores_the_form_is_not_blamed_for_its_stages():
    def schur(links, psi, *, mass, form, parity):
        return wilson_with_a_doubled_inverse(links, psi, mass=mass, form="schur", parity=parity, normal=False)

    options = {"variants": "wilson[form=schur,parity=0]", "params": {"boundary": (1, 1, 1, 1)}, **QUICK}
    (result,) = check_kernel(schur, "wilson", **options).results
    assert not result.failing_stage


def test_a_composed_case_takes_the_cause_of_its_failing_stage(searched, run_refqcd, tmp_path):
    export("wilson", tmp_path, extents=QUICK["extents"], params={"form": "schur", "parity": 0})
    evaluate(tmp_path, tmp_path)
    for name, change in (("wilson-1-hop", np.conj), ("wilson-3-hop", np.conj), ("wilson", np.square)):
        change(np.fromfile(tmp_path / f"{name}.out.bin", complex)).tofile(tmp_path / f"{name}.out.bin")
    whole, *stages = check_folder(tmp_path).results
    assert searched == [whole.failing_stage] == ["wilson-1-hop"]
    assert [(cause.id, cause.residual) for cause in whole.causes] == [("conjugated", None)]
    assert stages[2].causes[0].residual < 1e-13
    assert run_refqcd("check", tmp_path).stdout.count("cause [conjugated]") == 1


def test_cases_of_a_folder_with_faults_of_their_own_keep_them(tmp_path):
    export("wilson_hop", tmp_path, extents=QUICK["extents"], variants=True)
    evaluate(tmp_path, tmp_path)
    for path, change in zip(sorted(tmp_path.glob("*.out.bin")), (np.conj, np.negative), strict=False):
        change(np.fromfile(path, complex)).tofile(path)
    assert sorted(reason.first.causes[0].id for reason in check_folder(tmp_path).reasons) == ["conjugated", "scale"]
