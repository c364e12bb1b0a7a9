"""Links of 12 and 8 reals, with kernels that rebuild them in their own precision."""

import numpy as np
import pytest

from other_code import antiperiodic, dslash, stout
from refqcd import FieldError, RefqcdError
from refqcd.conventions import from_convention, get_convention, to_convention
from refqcd.gauge import random_links, unit_links
from refqcd.validation import check_folder, check_kernel, evaluate, export

EXTENTS = (4, 2, 2, 4)
LINKS = random_links(EXTENTS, seed=1)


def from_12(rows, u=1):
    a, b = rows[..., 0, :], rows[..., 1, :]
    return np.stack([a, b, u * np.cross(a, b).conj()], axis=-2)


def from_8(reals):
    b1, b2, a0 = (reals[..., n] + 1j * reals[..., n + 1] for n in (2, 4, 6))
    n = abs(b1) ** 2 + abs(b2) ** 2
    b0 = np.sqrt(np.maximum(1 - n, 0)) * np.exp(1j * np.pi * reals[..., 0])
    c0 = -np.sqrt(np.maximum(1 - abs(a0) ** 2 - abs(b0) ** 2, 0)) * np.exp(1j * np.pi * reals[..., 1])
    a1, a2 = ((c0 * b2).conj() - b0.conj() * a0 * b1) / n, -((c0 * b1).conj() + b0.conj() * a0 * b2) / n
    links = from_12(np.stack([np.stack([a0, a1, a2], -1), np.stack([b0, b1, b2], -1)], -2))
    assert links.real.dtype == reals.dtype
    return links


def to_8(links):
    angles = [np.angle(links[..., 1, 0]) / np.pi, np.angle(-links[..., 2, 0]) / np.pi]
    return np.stack(
        [*angles, *(f(links[..., i, j]) for i, j in ((1, 1), (1, 2), (0, 0)) for f in (np.real, np.imag))], -1
    )


def check_hop(rebuild, reals, **options):
    def hop(links, psi):
        return dslash(rebuild(links), psi).astype(psi.dtype)

    convention = get_convention(link_reals=reals, **options.pop("parts", {}))
    variants = {"parity": None, "dagger": False, "xpay": False}
    return check_kernel(hop, "wilson_hop", convention=convention, extents=EXTENTS, variants=variants, **options)


@pytest.mark.parametrize(("rebuild", "reals"), [(from_12, 12), (from_8, 8)])
def test_a_right_hop_passes(rebuild, reals):
    assert check_hop(rebuild, reals)


@pytest.mark.parametrize(
    ("rebuild", "reals"),
    [
        (lambda rows: from_12(rows, -1), 12),
        (lambda reals: from_8(reals * np.where(np.arange(8) == 1, 1.0000001, 1)), 8),
    ],
)
def test_a_hop_that_rebuilds_wrongly_fails(rebuild, reals):
    assert not check_hop(rebuild, reals, precisions="double")


def test_the_third_row_needs_the_time_sign_that_the_links_hold():
    options = {"params": {"boundary": (1, 1, 1, -1)}, "precisions": "double"}
    signs = antiperiodic(np.ones((4, EXTENTS[3], 1, 1, 1, 1)))
    assert check_hop(lambda rows: from_12(rows, signs), 12, parts={"link_time_sign": -1}, **options)
    assert not check_hop(from_12, 12, parts={"link_time_sign": -1}, **options)


def test_a_kernel_on_phased_links_gets_ones_that_can_be_compressed():
    divisors = antiperiodic(np.ones((4, EXTENTS[3], 1, 1, 1, 1))) * np.reshape([2.5, 2.5, 2.5, 1], (4, 1, 1, 1, 1, 1))
    convention = get_convention(link_reals=12, link_time_sign=-1, link_anisotropy=2.5)
    options = {"convention": convention, "extents": EXTENTS, "variants": "prepared_wilson_hop", "precisions": "double"}
    assert check_kernel(lambda rows, psi: dslash(from_12(rows, divisors), psi), "prepared_wilson_hop", **options)
    assert not check_kernel(lambda rows, psi: dslash(from_12(rows), psi), "prepared_wilson_hop", **options)


@pytest.mark.parametrize("precision", ["double", "single"])
def test_eight_reals_raise_no_false_alarm_where_they_lose_half_the_digits(precision):
    """Near the unit matrix |b0| and |c0| are small."""
    extents = (4, 4, 4, 4)
    gauge = random_links(extents, seed=2, roughness={"double": 1e-6, "single": 1e-3}[precision])

    def hop(links, psi):
        return dslash(from_8(links), psi)

    options = {"convention": get_convention(link_reals=8), "gauge": gauge, "variants": "wilson_hop"}
    (result,) = check_kernel(hop, "wilson_hop", precisions=precision, **options).results
    assert result.status == "pass"
    assert result.error > {"double": 1e-13, "single": 2e-6}[precision]


@pytest.mark.parametrize("stored", ["float32", "quda-half"])
@pytest.mark.parametrize("reals", [12, 8])
def test_a_folder_starts_from_the_stored_links_and_takes_compressed_outputs(tmp_path, reals, stored):
    export("stout", tmp_path, extents=EXTENTS, override={"link_reals": reals, "type": stored})
    evaluate(tmp_path, tmp_path)
    assert (tmp_path / "stout.out.bin").stat().st_size == 4 * 64 * reals * (4 if stored == "float32" else 2)
    assert "c = u·conj(a × b)" in (tmp_path / "README.md").read_text()
    assert check_folder(tmp_path)
    (tmp_path / "stout.out.bin").write_bytes((tmp_path / "inputs" / "links.bin").read_bytes())
    assert not check_folder(tmp_path)


@pytest.mark.parametrize("seed", range(3))
def test_a_smearing_that_reads_and_writes_eight_reals_passes(seed):
    def smear(links, rho):
        return to_8(stout(from_8(links), rho)).astype(links.dtype)

    assert check_kernel(smear, "stout", convention=get_convention(link_reals=8), variants="stout", seed=seed)


@pytest.mark.parametrize("reals", [18, 12, 8])
def test_plain_links_get_the_factors_that_prepared_ones_hold(reals):
    convention = get_convention("milc", link_reals=reals, link_time_sign=-1, link_anisotropy=2.5)
    prepared = antiperiodic(LINKS) / np.reshape([2.5, 2.5, 2.5, 1], (4, 1, 1, 1, 1, 1, 1))
    stored = to_convention(LINKS, convention)
    np.testing.assert_allclose(to_convention(prepared, convention, kind="prepared_links"), stored, atol=1e-15, rtol=0)
    for kind, want in (("links", LINKS), ("prepared_links", prepared)):
        np.testing.assert_allclose(from_convention(stored, convention, kind, EXTENTS), want, atol=1e-12, rtol=0)


def test_links_that_cannot_be_rebuilt_are_refused():
    with pytest.raises(FieldError, match=r"the t link at \(x, y, z, t\) = \(\d, \d, \d, 3\) is .* away"):
        to_convention(antiperiodic(LINKS), get_convention(link_reals=12), kind="prepared_links")
    with pytest.raises(FieldError, match="is zero there; set link_reals=12"):
        to_convention(np.roll(unit_links(EXTENTS), 1, axis=-2), get_convention(link_reals=8))


def test_fat_links_are_not_compressed(tmp_path):
    message = "fat cannot be stored: link_reals=12 holds SU.3. matrices only.* Fat and long links"
    with pytest.raises(RefqcdError, match=message):
        export("asqtad_links", tmp_path / "cases", extents=EXTENTS, override={"link_reals": 12})
    assert not (tmp_path / "cases").exists()
    with pytest.raises(FieldError, match=message):
        check_kernel(
            lambda links, **_: links, "asqtad_links", convention=get_convention(link_reals=12), extents=EXTENTS
        )
    with pytest.raises(RefqcdError, match="set link_max to"):
        export("asqtad_links", tmp_path, extents=EXTENTS, override={"type": "quda-half", "link_max": 0.5})
