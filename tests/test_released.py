"""What release 0.1 promised still holds. That release wrote the files in `released`; never write them anew."""

import importlib
import json
from dataclasses import replace
from pathlib import Path

import pytest

from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.variants import is_same
from refqcd.validation import catalogue, check_folder, check_kernel, validate
from refqcd.validation.checking.user_function import plan_function_checks
from refqcd.validation.selftest.plan import variants_named_by
from signatures import signatures_of

RELEASED = Path(__file__).parent / "released"


def accepts(arguments, released):
    """Say whether every call with the released arguments still binds as it did."""
    now, then = ([word for word in text.strip("()").split(", ") if word] for text in (arguments, released))
    positional = [word for word in then if word[0] not in ":*"]
    in_place = all(new in (old, f"{old}?") for new, old in zip(now, positional, strict=False))
    kept = all({word, f"{word}?", word.lstrip(":"), f"{word.lstrip(':')}?"} & set(now) for word in then)
    return in_place and kept and all(word in then or word[0] == "*" or word[-1] == "?" for word in now)


def test_the_comparison_of_arguments_can_fail():
    assert accepts("(a, b?, :c?)", "(a, b)")
    assert not any(accepts(now, "(a, b?)") for now in ("(b?, a)", "(a, b)", "(a)", "(a, :b?)", "(a, b?, :c)"))


def test_every_exported_name_imports_from_the_same_place_with_the_same_arguments():
    released = dict((line + " ").split(" ", 1) for line in (RELEASED / "signatures.txt").read_text().splitlines())
    now = {}
    for module in map(importlib.import_module, {name.partition(":")[0] for name in released}):
        now |= signatures_of(module, module.__all__)
    assert [name for name in released if name not in now or not accepts(now[name], released[name].strip())] == []


def test_the_released_catalogue_can_be_read_and_changed():
    entry = catalogue.find_entry("blas.axpy")
    assert [entry.variant_params(variant) for variant in entry.variants] == [{"a": 0.7}, {"a": -1.45}]
    assert catalogue.CATALOGUE["wilson_hop"].hopping
    inputs = dict(list(entry.inputs.items())[:1])
    catalogue.CATALOGUE["scale"] = catalogue.Entry(
        "scale", "mine", lambda x, a: a * x, "ax", inputs, entry.parameters, {"a": 0.7}, [{}, {"a": 2.0}]
    )
    catalogue.CATALOGUE["renamed"] = replace(entry, name="renamed")
    try:
        assert check_kernel(lambda x, a: a * x, "scale", extents=(2, 2, 2, 2))
        assert not check_kernel(lambda x, a: 0.7 * x, "scale", extents=(2, 2, 2, 2))
        assert check_kernel(lambda x, y, a: y + a * x, "renamed", extents=(2, 2, 2, 2))
    finally:
        del catalogue.CATALOGUE["scale"], catalogue.CATALOGUE["renamed"]


def test_released_names_of_variants_select_the_same_parameters():
    for name, params in json.loads((RELEASED / "variants.json").read_text()).items():
        entry = CATALOGUE[name.partition("[")[0]]
        (check,) = plan_function_checks(entry.name, variants=name, precisions="double")
        in_validate = variants_named_by([name], entry) if "[" in name else [check.variant]
        for variant in (check.variant, *in_validate):
            assert all(is_same(value, variant.params[key]) for key, value in entry.read(params).items()), name
        assert in_validate, name


def test_a_released_pattern_selects_its_variant_in_validate():
    (result,) = validate(only=["wilson_hop[[]parity=1,dagger=True]"], backends=["numpy"]).results
    assert (result.case, result.status) == ("wilson_hop[parity=1,dagger=True]", "pass")


@pytest.mark.parametrize(("folder", "cases"), [("raw", 7), ("npy", 5)])
def test_released_case_folders_pass(folder, cases):
    assert [result.status for result in check_folder(RELEASED / folder).results] == ["pass"] * cases


def test_a_json_report_keeps_its_keys_and_its_replay_line(run_refqcd, tmp_path, monkeypatch):
    monkeypatch.chdir(RELEASED)
    (released,) = json.loads(Path("report.json").read_text())["results"]
    assert run_refqcd(*released["replay"].split()[1:], "--json", tmp_path / "report.json").returncode == 0
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["format"] == 1
    (result,) = report["results"]
    assert {key: type(result[key]) for key in released} == {key: type(value) for key, value in released.items()}
    assert (result["case"], result["status"]) == (released["case"], "pass")
