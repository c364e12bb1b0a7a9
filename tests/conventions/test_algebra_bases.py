"""Forces and momenta as reals, against each code's definition."""

import numpy as np
import pytest

from refqcd import FieldError
from refqcd.conventions import from_convention, get_convention, to_convention
from refqcd.gauge import random_links
from refqcd.validation import check_folder, evaluate, export

EXTENTS = (4, 2, 2, 2)
LINKS = random_links(EXTENTS, seed=1)
FORCE = LINKS - LINKS.conj().swapaxes(-1, -2)
FORCE -= np.trace(FORCE, axis1=-2, axis2=-1)[..., None, None] * np.eye(3) / 3
UPPER = np.ascontiguousarray(FORCE[..., [0, 0, 1], [1, 2, 2]]).view(float)
DIAGONAL = np.diagonal(FORCE, axis1=-2, axis2=-1).imag


def reals(basis):
    return to_convention(FORCE, get_convention(algebra=basis), kind="algebra")


@pytest.mark.parametrize("basis", ["milc", "quda"])
def test_ten_reals(basis):
    want = np.concatenate([UPPER, DIAGONAL, np.zeros_like(DIAGONAL[..., :1])], axis=-1)
    np.testing.assert_allclose(reals(basis), want, atol=1e-14, rtol=0)
    want[..., 9] = np.nan
    assert np.array_equal(from_convention(want, get_convention(algebra=basis), "algebra", EXTENTS), FORCE)


def test_openqcds_basis():
    c = reals("openqcd")
    diagonal = np.stack([c[..., 0] + c[..., 1], c[..., 1] - 2 * c[..., 0], c[..., 0] - 2 * c[..., 1]], axis=-1)
    np.testing.assert_allclose(diagonal, DIAGONAL, atol=1e-14, rtol=0)
    np.testing.assert_allclose(c[..., 2:], UPPER, atol=1e-14, rtol=0)


def test_tmlqcd_has_gell_manns_matrices():
    d1, d2, d3, d4, d5, d6, d7, d8 = np.moveaxis(reals("tmlqcd"), -1, 0)
    d8 = d8 / np.sqrt(3)
    rows = [
        [d3 + d8, d1 - 1j * d2, d4 - 1j * d5],
        [d1 + 1j * d2, d8 - d3, d6 - 1j * d7],
        [d4 + 1j * d5, d6 + 1j * d7, -2 * d8],
    ]
    np.testing.assert_allclose(1j * np.moveaxis(np.array(rows), (0, 1), (-2, -1)), FORCE, atol=1e-14, rtol=0)


def test_links_stay_matrices_and_are_no_algebra_field():
    convention = get_convention(algebra="openqcd")
    assert np.array_equal(to_convention(LINKS, convention), LINKS)
    with pytest.raises(FieldError, match="traceless anti-Hermitian matrices only"):
        to_convention(LINKS, convention, kind="algebra")


def test_a_force_in_a_folder_is_judged_in_its_basis(tmp_path):
    export("gauge_action", tmp_path, convention="openqcd", override={"algebra": "openqcd"}, extents=EXTENTS)
    evaluate(tmp_path, tmp_path)
    (output,) = tmp_path.glob("gauge_action.force.bin")
    assert output.stat().st_size == 4 * np.prod(EXTENTS) * 8 * 8
    assert check_folder(tmp_path)
    assert not check_folder(tmp_path, override={"algebra": "tmlqcd"})
