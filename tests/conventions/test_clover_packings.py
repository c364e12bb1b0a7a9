"""Packed clover terms, with kernels that index them as each code does."""

import numpy as np
import pytest

from refqcd import FieldError, RefqcdError
from refqcd.conventions import from_convention, get_convention, to_convention
from refqcd.dirac import CloverTerm
from refqcd.gauge import random_links
from refqcd.validation import check_folder, check_kernel, evaluate, export

EXTENTS = (4, 2, 2, 2)
TERM = CloverTerm.from_links(random_links(EXTENTS, seed=1), 0.1, 1.3).blocks(1 / 4.1)
INVERSE = np.linalg.inv(TERM)


def quda_element(u, block, i, j):
    """Each function returns A_ij for i ≥ j."""
    if i == j:
        return u[..., 36 * block + i]
    k = 36 * block + 6 + 2 * (15 - (6 - j) * (5 - j) // 2 + i - j - 1)
    return u[..., k] + 1j * u[..., k + 1]


def chroma_element(u, block, i, j):
    k = 12 + 30 * block + 2 * (i * (i - 1) // 2 + j)
    return u[..., 6 * block + i] if i == j else u[..., k] + 1j * u[..., k + 1]


def device_element(u, block, i, j):
    if j >= 3:
        return 2 * (i == j) - device_element(u, block, i - 3, j - 3)
    if i == j:
        return 1 + 2 * u[..., 28 * block + i]
    k = 28 * block + 4 + 2 * ((0, 5, 9)[j] + i - j - 1)
    return 2 * (u[..., k] + 1j * u[..., k + 1])


ELEMENTS = {
    "quda": quda_element,
    "openqcd": lambda *arguments: quda_element(*arguments).conj(),
    "chroma": chroma_element,
    "quda-device-72": lambda *arguments: 2 * quda_element(*arguments),
    "quda-device": device_element,
}


def check_apply(element, packing, **options):
    def apply(clover, psi):
        out, halves = np.zeros_like(psi).reshape(*psi.shape[:-2], 2, 6), psi.reshape(*psi.shape[:-2], 2, 6)
        for block, i, j in np.ndindex(2, 6, 6):
            value = element(clover, block, i, j) if i >= j else element(clover, block, j, i).conj()
            out[..., block, i] += value * halves[..., block, j]
        return out.reshape(psi.shape)

    options |= {"convention": get_convention(clover_packing=packing), "variants": "apply_clover_term"}
    return check_kernel(apply, "apply_clover_term", extents=EXTENTS, **options)


@pytest.mark.parametrize("packing", ELEMENTS)
def test_a_kernel_passes_with_its_own_packing(packing):
    assert check_apply(ELEMENTS[packing], packing)


@pytest.mark.parametrize(("own", "stated"), [("quda", "openqcd"), ("chroma", "quda")])
def test_a_kernel_fails_with_another_packing(own, stated):
    assert not check_apply(ELEMENTS[own], stated, precisions="double")


@pytest.mark.parametrize("packing", ["full", *ELEMENTS])
def test_round_trips(packing):
    convention = get_convention("quda", clover_packing=packing, clover="parity site chirality col row", clover_vector=4)
    for term in (TERM, INVERSE)[: 1 if packing == "quda-device" else 2]:
        back = from_convention(to_convention(term, convention, kind="clover"), convention, "clover", EXTENTS)
        np.testing.assert_allclose(back, term, atol=1e-14, rtol=0)


@pytest.mark.parametrize(
    ("term", "parts", "message"),
    [
        (1j * TERM, {"clover_packing": "chroma"}, "Hermitian blocks only"),
        (INVERSE, {"clover_packing": "quda-device"}, "those of an inverse do not"),
        (4.1 * TERM, {"clover_packing": "quda-device"}, "set clover_diagonal=4.1$"),
        (TERM, {"clover_packing": "quda-device", "type": "quda-half"}, "set clover_max to"),
    ],
)
def test_a_term_that_the_packing_cannot_hold_is_refused(term, parts, message):
    with pytest.raises(FieldError, match=message):
        to_convention(term, get_convention(**parts), kind="clover")


def test_an_inverse_in_a_folder_is_judged_in_its_packing(tmp_path):
    export("clover_term_inverse", tmp_path, convention="chroma", override={"clover_packing": "chroma"}, extents=EXTENTS)
    evaluate(tmp_path, tmp_path)
    assert (tmp_path / "clover_term_inverse.out.bin").stat().st_size == 32 * 72 * 8
    assert check_folder(tmp_path)
    assert not check_folder(tmp_path, override={"clover_packing": "quda"})


def folder_with_reshaped_term(folder, packing, shape):
    parts = {"clover_packing": packing, "files": "npy"}
    export("apply_clover_term", folder, convention="quda", override=parts, extents=EXTENTS)
    evaluate(folder, folder)
    np.save(folder / "inputs/clover.npy", np.load(folder / "inputs/clover.npy").reshape(shape))
    return folder


@pytest.mark.parametrize("packing", ["quda", "openqcd", "quda-device-72", "quda-device"])
def test_blocks_that_are_packed_in_turn_may_have_an_axis(packing, tmp_path):
    assert check_folder(folder_with_reshaped_term(tmp_path, packing, (2, 16, 2, -1)))


def test_an_array_may_have_an_axis_for_the_blocks_too():
    stored = to_convention(TERM, "quda", kind="clover").reshape(2, 16, 2, 36)
    np.testing.assert_allclose(from_convention(stored, "quda", "clover", EXTENTS), TERM, atol=1e-14, rtol=0)


@pytest.mark.parametrize(
    ("packing", "shape", "reason"),
    [
        ("chroma", (2, 16, 2, 36), "put them on one real axis"),
        ("quda", (2, 16, 36, 2), "put them on one real axis"),
        ("quda", (2, 32, 36), "the axes are in another order"),
    ],
)
def test_other_shapes_of_a_packed_term_are_refused_with_their_reason(packing, shape, reason, tmp_path):
    with pytest.raises(RefqcdError, match=reason):
        check_folder(folder_with_reshaped_term(tmp_path, packing, shape))
