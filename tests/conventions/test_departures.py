"""An export's README states the departures that act on its kernels, and no others."""

import json
import re

import numpy as np
import pytest

from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.convention_departures import subjects_of
from refqcd.catalogue.convention_kernel import resolve_kernel, stated_values
from refqcd.catalogue.roles import Role
from refqcd.conventions import get_convention
from refqcd.conventions.departures import departures
from refqcd.validation import check_folder, export

EXTENTS = (4, 2, 2, 4)


def readme(folder, kernels, convention, **options):
    export(kernels, folder, convention=convention, extents=EXTENTS, stages=False, **options)
    return (folder / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("convention", ["refqcd", "openqcd", "tmlqcd", "hirep"])
def test_gamma5_times_an_operator_can_be_written_from_the_readme(tmp_path, convention):
    override = {"site_order": "tzyx", "even_odd": "none", "links": "mu site row col", "directions": "xyzt"}
    override |= {"files": "npy"}
    text = readme(tmp_path, "wilson_gamma5", convention, override=override, params={"boundary": (1, 1, 1, 1)})

    def gamma(letter):
        rows = re.search(rf"γ{letter}, row by row \(.*?\): (.*)", text)[1].replace("−", "-").replace("i", "1j")
        return np.array([list(map(complex, row.split())) for row in rows.split(";")])

    links, psi = (np.load(tmp_path / "inputs" / f"{name}.npy") for name in ("links", "psi"))
    hop = sum(
        (np.eye(4) - g) @ np.roll(psi, -1, 3 - mu) @ links[mu].mT
        + (np.eye(4) + g) @ np.roll(psi @ links[mu].conj(), 1, 3 - mu)
        for mu, g in enumerate(map(gamma, "xyzt"))
    )
    params = json.loads(re.search("Parameters: `(.*)`", text)[1])
    applied = psi - params["kappa"] * hop if "is 2·kappa·M" in text else (4 + params["mass"]) * psi - hop / 2
    sign = -1 if "the result is −gamma5_sign·γ5·O" in text else 1
    np.save(tmp_path / "wilson_gamma5.out.npy", sign * params["gamma5_sign"] * gamma("5") @ applied)
    assert check_folder(tmp_path)
    assert "twisted mass" not in text


@pytest.mark.parametrize(("kernel", "convention"), [("prepared_clover", "quda"), ("prepared_clover_hop", "grid")])
def test_a_kernel_that_is_taken_as_written_has_no_departures(tmp_path, kernel, convention):
    assert "Unlike the formulas" not in readme(tmp_path, kernel, convention)


def test_a_departure_names_its_kernels_if_it_spares_others(tmp_path):
    text = readme(tmp_path, ["wilson", "clover_hop"], "quda")
    assert re.findall(r"shown with (.*?):\*\* (.{22})", text) == [("`wilson`", "A Wilson-type operator")]
    wilson, clover_hop = text.split("## The kernel ")[1:]
    assert "takes `mass`, although" in clover_hop
    assert "takes `mass`, although" not in wilson + readme(tmp_path / "other", "clover_hop", "grid")


@pytest.mark.parametrize(
    "part",
    [
        *({"hop_factor": "-1/2"}, {"m5_sign": -1}, {"twist_sign": -1}, {"staggered": "2m-D"}, {"boundary": "first"}),
        *({"charge_sign": -1}, {"plaquette_factor": 3}, {"polyakov_factor": 3}, {"action_terms": "loop"}),
        {"force_factor": 2},
    ],
    ids=str,
)
def test_a_departure_is_listed_for_just_the_kernels_that_it_changes(part):
    native, other = get_convention(), get_convention(**part)
    for entry in CATALOGUE.values():
        params = {name: own[0] for name, own in stated_values(entry, native.formulas, entry.lattice).items()}
        params |= entry.named({Role.TWIST: 0.3, Role.GAMMA5_SIGN: 1})  # A zero has no sign.
        shapes = [field.shape for field in entry.seeded_inputs(params, entry.lattice, 0)]
        ours, theirs = (resolve_kernel(convention, entry, params, shapes) for convention in (native, other))
        is_listed = any(subject in subjects_of(entry) for subject, _ in departures(other.formulas))
        assert is_listed != ours.computes_same_as(theirs), entry.name
