"""Each slip ends with status 2, and a message that names the cause."""

import json

import numpy as np
import pytest

from refqcd.validation import evaluate, export

SMALL = (4, 2, 2, 4)


@pytest.fixture
def folder(tmp_path):
    export("wilson_hop", tmp_path / "cases", extents=SMALL)
    evaluate(tmp_path / "cases", tmp_path / "cases")
    return tmp_path / "cases"


@pytest.fixture
def refused(run_refqcd):
    def run(*arguments):
        result = run_refqcd(*arguments)
        assert result.returncode == 2, result.stdout
        return result.stderr

    return run


def edit(folder, old, new):
    text = (folder / "manifest.json").read_text()
    assert old in text
    (folder / "manifest.json").write_text(text.replace(old, new))


@pytest.mark.parametrize(
    ("spoil", "message", "override"),
    [
        (lambda a: a.astype("f4"), "set type=float32", "type=float32"),
        (lambda a: a.astype(">f8"), "wrong byte order", "byte_order=big"),
        (lambda a: a[: a.size // 2], "if it holds one parity", None),
        (lambda a: a[:-3], "cut short", None),
        (lambda a: np.append(a, 0.0), "Fortran", None),
    ],
)
def test_bad_raw_outputs(folder, refused, run_refqcd, spoil, message, override):
    path = folder / "wilson_hop.out.bin"
    spoil(np.fromfile(path)).tofile(path)
    assert message in refused("check", folder)
    if override:
        assert run_refqcd("check", folder, "--override", override).returncode == 0


def test_nan_is_a_wrong_result_and_not_a_bad_file(folder, run_refqcd):
    path = folder / "wilson_hop.out.bin"
    (np.fromfile(path) * np.nan).tofile(path)
    result = run_refqcd("check", folder)
    assert (result.returncode, "non-finite" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a: {"out": a.real}, "imaginary parts are missing"),
        (lambda a: {"out": a.real.astype(int)}, "has the type int64"),
        (lambda a: {"out": a.swapaxes(-1, -2)}, "axes are in another order"),
        (lambda a: {"out": a[..., ::2, :, :]}, "if it holds one parity"),
        (lambda a: {"result": a}, "lacks out; it holds result"),
        (lambda a: {"out": a.astype(object)}, "not numbers"),
    ],
)
def test_bad_numpy_outputs(folder, refused, spoil, message):
    path = folder / "wilson_hop.npz"
    np.savez(path, **spoil(np.load(path)["out"]))
    assert message in refused("check", folder, "--override", "files=npy")


@pytest.mark.parametrize("name", ["wilson_hop.out.bin", "inputs/psi.bin", "manifest.json"])
def test_a_missing_file_is_named(folder, refused, name):
    (folder / name).unlink()
    assert f"{name} is missing" in refused("check", folder)


def test_cases_without_outputs_are_skipped_only_on_request(tmp_path, refused, run_refqcd):
    export(["wilson_hop", "stout"], tmp_path, extents=SMALL)
    assert "is missing" in refused("check", tmp_path, "--skip-missing")
    evaluate(tmp_path, tmp_path, only=["stout"])
    assert "--skip-missing" in refused("check", tmp_path)
    assert "1 passed, 0 failed, 1 skipped" in run_refqcd("check", tmp_path, "--skip-missing").stdout
    assert "no case" in refused("check", tmp_path, "--only", "clover")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"kernel": "wilson_hop"', '"kernel": "wilson_hpo"', "Did you mean 'wilson_hop'"),
        ('"dagger"', '"daggger"', "Did you mean 'dagger'"),
        ('"dagger": false', '"dagger": "perhaps"', "dagger must be"),
        ('"params"', '"parms"', 'Did you mean "params"'),
        ('"layout"', '"layuot"', 'Did you mean "layout"'),
        ('"family"', '"dagger": true, "family"', 'belongs in a case\'s "params"'),
        ('"family"', '"convention": "quda", "family"', "outermost object"),
        ('"format": 1', '"format": 1, "byte_order": "big"', 'belongs in "layout"'),
        ('"pad"', '"basis": "chiral", "pad"', 'belongs in "formulas"'),
        ('"pad"', '"padd"', "Did you mean 'pad'"),
        ('"refqcd"', '"qdua"', "Did you mean 'quda'"),
        ('"format": 1', '"format": 3', "has format 3"),
        ('"format": 1,', '"format": 1', "not valid JSON"),
        ('"psi": "spinor"', '"chi": "spinor"', "do not tell its shape"),
        ("[4, 2, 2, 4]", "[4, 2, 2, 6]", "wrong size"),
        ("[4, 2, 2, 4]", "[4000, 2000, 2000, 4000]", "has the wrong size"),
        ('["links", "psi"]', '["psi", "links"]', "the input links must have the axes"),
        ('["out"]', '["output"]', "wilson_hop.output.bin is missing"),
        ('"family"', '"tolerance": -1, "family"', "tolerance"),
        ('"family"', '"stage_of": "nothing", "family"', "which is no case"),
    ],
)
def test_slips_in_a_manifest(folder, refused, old, new, message):
    edit(folder, old, new)
    assert message in refused("check", folder)


def test_an_unknown_key_is_not_passed_over_in_silence(folder, run_refqcd, caplog):
    edit(folder, '"format": 1', '"format": 1, "machine": "ours"')
    assert run_refqcd("check", folder).returncode == 0
    assert 'the key "machine" is unknown' in caplog.text


def test_a_manifest_as_windows_saves_it(folder, run_refqcd):
    edit(folder, '"kernel": "wilson_hop"', '"Kernel": " Wilson_Hop "')
    edit(folder, '"format": 1', '"format": 1.0')
    edit(folder, "[4, 2, 2, 4]", '[4.0, "2", 2, 4]')
    text = (folder / "manifest.json").read_text()
    (folder / "manifest.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert run_refqcd("check", folder).returncode == 0


@pytest.mark.parametrize("old", ['"wilson_hop": {', '["out"', '["links"'])
@pytest.mark.parametrize("name", ["../escaped", "..", "sub\\escaped"])
def test_a_manifest_cannot_write_outside_the_output_folder(folder, refused, tmp_path, old, name):
    edit(folder, old, old.replace(json.dumps(old.split('"')[1]), json.dumps(name)))
    assert "cannot name a file" in refused("evaluate", folder, "--out", tmp_path / "out")
    assert "cannot name a file" in refused("export", "--from", folder, "--out", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["cases"]


def test_nothing_is_overwritten_unasked(folder, refused, run_refqcd, tmp_path):
    assert "would replace" in refused("evaluate", folder, "--out", folder)
    (tmp_path / "README.md").write_text("mine")
    arguments = ("export", "wilson_hop", "--extents", "2x2x2x2", "--out", tmp_path)
    assert "README.md exists" in refused(*arguments)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["README.md", "cases"]
    assert (tmp_path / "README.md").read_text() == "mine"
    assert run_refqcd(*arguments, "--overwrite").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "name at least one kernel"),
        ("wilsn_hop", "Did you mean 'wilson_hop'"),
        ("wilson --convention quda --set mass=0.1", "Known: kappa"),
        ("wilson_hop --set parity", "NAME=VALUE"),
        ("wilson_hop --convention quda --extents 3x4x4x4", "even extents"),
        ("wilson_hop --ranks 4,1,1,1", "does not divide"),
        ("wilson_hop --extents 999x999x999x999", "limit"),
        ("wilson_hop --precision quadruple", "type must be one of"),
        ("mobius --extents 2x2x2x2 --set b=1,2,3", "Ls is 4"),
    ],
)
def test_bad_requests_to_export_write_nothing(refused, tmp_path, arguments, message):
    assert message in refused("export", *arguments.split(), "--out", tmp_path / "cases")
    assert not any(tmp_path.iterdir())
