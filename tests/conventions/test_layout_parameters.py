"""The time sign and the anisotropy that stored links hold are those of the kernel."""

import json

import numpy as np
import pytest

from other_code import dslash
from refqcd import RefqcdError
from refqcd.conventions import get_convention
from refqcd.validation import check_kernel, export, export_cases

EXTENTS = (4, 2, 2, 4)
PLAIN = {"parity": None, "dagger": False, "xpay": False}
SIGNED, DIVIDED = {"link_time_sign": -1}, {"link_anisotropy": 2.0}


def check(function, kernel, parts, variants=PLAIN, **options):
    convention = get_convention(**parts)
    return check_kernel(
        function, kernel, convention=convention, extents=EXTENTS, precisions="double", variants=variants, **options
    )


def hop(links, psi):
    return dslash(links, psi)


@pytest.mark.parametrize("variants", [PLAIN, "wilson_hop", PLAIN | {"boundary": (1, 1, 1, -1)}])
def test_the_time_sign_need_not_be_repeated(variants):
    assert check(hop, "wilson_hop", SIGNED, variants)
    assert not check(lambda links, psi: -hop(links, psi), "wilson_hop", SIGNED, variants)


def test_a_kernel_that_takes_the_boundary_gets_that_of_its_links():
    def rebuilding_hop(rows, psi, *, boundary):
        third = np.cross(rows[..., :1, :], rows[..., 1:, :]).conj()
        third[3, -1] *= boundary[3]
        return dslash(np.concatenate([rows, third], axis=-2), psi)

    assert check(rebuilding_hop, "wilson_hop", SIGNED | {"link_reals": 12})


@pytest.mark.parametrize("params", [{}, {"xi_0": 2}, {"xi_0": 2.4, "nu": 1.2}])
def test_the_anisotropy_need_not_be_repeated(params):
    assert check(hop, "anisotropic_wilson_hop", SIGNED | DIVIDED, params=params)


def test_all_exported_variants_agree_with_the_links(tmp_path):
    export("anisotropic_wilson_hop", tmp_path, override=SIGNED | DIVIDED, extents=EXTENTS, variants=True)
    cases = json.loads((tmp_path / "manifest.json").read_text())["cases"].values()
    assert {(case["params"]["xi_0"], *case["params"]["boundary"]) for case in cases} == {(2, 1, 1, 1, -1)}


@pytest.mark.parametrize(
    ("parts", "params", "word", "message"),
    [
        (SIGNED, {"boundary": (1, 1, 1, 1)}, "boundary=(1 1 1 1)", "boundary=1,1,1,1 contradicts .* link_time_sign=-1"),
        (DIVIDED, {"xi_0": 0.7}, "xi_0=0.7", "xi_0=0.7 contradicts .* link_anisotropy=2"),
    ],
)
def test_a_contradiction_names_both(tmp_path, parts, params, word, message):
    kernel = "anisotropic_wilson_hop"
    export(kernel, tmp_path / "plain", params=params, extents=EXTENTS)
    for attempt in (
        lambda: check(hop, kernel, parts, params=params),
        lambda: check(hop, kernel, parts, params),
        lambda: check(hop, kernel, parts, f"{kernel}[{word}]"),
        lambda: export(kernel, tmp_path / "out", override=parts, params=params, extents=EXTENTS),
        lambda: export_cases(tmp_path / "plain", tmp_path / "out", override=parts),
    ):
        with pytest.raises(RefqcdError, match=message):
            attempt()


def test_spatial_phases_stay_free(tmp_path):
    assert export("wilson_hop", tmp_path, override=SIGNED, params={"boundary": (1j, 1, -1, -1)}, extents=EXTENTS)
