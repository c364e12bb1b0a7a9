"""Folders of format 1 keep their meaning. Release 0.1 exported and evaluated those in `released/conventions`."""

import json
import shutil
from pathlib import Path

import pytest

from refqcd.conventions import get_convention
from refqcd.conventions.format_1 import convention_in_format
from refqcd.validation import check_folder, export, export_cases
from refqcd.validation.checking.folder_diagnosis import FolderDiagnosis

RELEASED = Path(__file__).parents[1] / "released" / "conventions"
CORRECTED = {
    "quda": {"polyakov_loop"},
    "pyquda": {"polyakov_loop"},
    "grid": set(),
    "chroma": {"hisq_hop"},
    "milc": {"plaquette", "polyakov_loop", "gauge_action"},
    "openqcd": {"wilson_hop", "plaquette", "topological_charge"},
    "tmlqcd": {"topological_charge", "gauge_action", "asqtad_links"},
}
"""The cases of each folder whose formulas have been corrected since."""
TINY = {"extents": (2, 2, 2, 2), "stages": False}


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


def by_names_alone(tmp_path, name, version, **layout):
    """Copy a released folder, with a manifest such as people write: it leaves all parts to the convention's name."""
    folder, manifest = shutil.copytree(RELEASED / name, tmp_path / name), manifest_of(RELEASED / name)
    del manifest["formulas"]
    kept = {key: manifest["layout"][key] for key in ("files", "ranks", "extents", "fields")}
    manifest |= {"format": version, "layout": {"like": name, **kept, **layout}}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


@pytest.fixture
def failures(monkeypatch):
    monkeypatch.setattr(FolderDiagnosis, "explained", lambda _, failure, *rest: failure)
    return lambda folder: {result.case for result in check_folder(folder).results if result.status != "pass"}


@pytest.mark.parametrize("name", CORRECTED)
def test_exported_and_handwritten_folders_pass(tmp_path, failures, name):
    assert manifest_of(RELEASED / name)["format"] == 1
    assert not failures(RELEASED / name)
    assert not failures(by_names_alone(tmp_path, name, 1))


@pytest.mark.parametrize("name", CORRECTED)
def test_format_2_corrects_the_formulas(tmp_path, failures, name):
    then = convention_in_format(name, 1).layout
    corrected = {part: value for part, value in vars(then).items() if value != vars(get_convention(name).layout)[part]}
    assert failures(by_names_alone(tmp_path, name, 2, **corrected)) == CORRECTED[name]


@pytest.mark.parametrize("name", ["quda", "pyquda", "grid", "openqcd", "tmlqcd"])
def test_format_2_corrects_the_rank_order(tmp_path, failures, name):
    folder = by_names_alone(tmp_path, name, 2, algebra="matrix")
    manifest = manifest_of(folder) | {"formulas": manifest_of(RELEASED / name)["formulas"]}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert "wilson_hop" in failures(folder)


@pytest.mark.parametrize(
    ("kernel", "options", "version"),
    [
        ("wilson_hop", {}, 1),
        ("wilson_hop", {"convention": "quda"}, 1),
        ("wilson_hop", {"convention": "quda", "override": {"ranks": (1, 2, 1, 2)}}, 2),
        ("wilson_hop", {"convention": "openqcd"}, 1),
        ("wilson_hop", {"convention": "openqcd", "params": {"boundary": (1j, 1, 1, -1)}}, 2),
        ("topological_charge", {"convention": "milc"}, 1),
        ("topological_charge", {"convention": "tmlqcd"}, 2),
        ("gauge_action", {"convention": "milc"}, 2),
        ("clover_term", {"convention": "quda"}, 2),
        ("clover_term", {"convention": "quda-device"}, 2),
    ],
)
def test_an_export_has_format_2_where_a_correction_acts(tmp_path, kernel, options, version):
    export(kernel, tmp_path, **TINY, **options)
    assert manifest_of(tmp_path)["format"] == version


def test_cases_that_are_exported_again_keep_their_formulas(tmp_path, failures):
    old = by_names_alone(tmp_path, "openqcd", 1)
    export_cases(old, tmp_path / "new", only=["plaquette"], override={"files": "npy"})
    shutil.copy(old / "plaquette.npz", tmp_path / "new")
    assert not failures(tmp_path / "new")
