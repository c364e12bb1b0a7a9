"""Someone else's gauge fixing passes with any right result, and each planted fault is named."""

import json

import numpy as np
import pytest

from real_files import real_file
from refqcd import gauge
from refqcd.catalogue.fixing_conditions import transformation_between
from refqcd.io import read_gauge
from refqcd.validation import check_folder, check_kernel, export

EXTENTS, COULOMB = (2, 4, 2, 4), (0, 1, 2)


def dagger(matrices):
    return matrices.conj().mT


def relax(links, directions, tolerance, stop=np.max, sign=1, moved=range(4), traceless=True):
    """Another algorithm than refqcd's, from another start: it takes a Cayley transform of Δ on a checkerboard."""
    n, fixed = links.shape[-1], links.astype(complex)
    parity = (np.indices(links.shape[1:5]).sum(axis=0) % 2)[..., None, None]
    g = total = np.broadcast_to(np.roll(np.diag([(-1.0) ** (n - 1), *[1] * (n - 1)]), 1, 0), links.shape[1:])
    for step in range(3000):
        for mu in moved:
            fixed[mu] = g @ fixed[mu] @ dagger(np.roll(g, -1, 3 - mu))
        delta = sum(fixed[mu] - np.roll(fixed[mu], 1, 3 - mu) for mu in directions)
        delta = delta - dagger(delta)
        delta -= traceless * np.einsum("...aa", delta)[..., None, None] * np.eye(n) / n
        if stop(np.sum(abs(delta) ** 2, axis=(-2, -1)).mean(axis=tuple(3 - mu for mu in directions)) / n) < tolerance:
            return fixed.astype(links.dtype), total.astype(links.dtype)
        x = sign * 0.05 * delta * (parity == step % 2)
        g = np.linalg.solve(np.eye(n) + x, np.eye(n) - x)
        g = g / np.linalg.det(g)[..., None, None] ** (traceless / n)
        total = g @ total
    raise AssertionError("the stand-in did not converge")


def fixer(change=lambda links: links, change_g=lambda g: g, **faults):
    def function(links, directions, tolerance, transform):
        fixed, g = relax(links, **{"directions": directions, "tolerance": tolerance, **faults})
        return {"out": change(fixed), "transform": change_g(g)} if transform else change(fixed)

    return function


def check(function, transform=False, precisions="double", **options):
    params = {"directions": COULOMB, "transform": transform, "tolerance": 1e-6}
    return check_kernel(function, "gauge_fix", extents=EXTENTS, params=params, precisions=precisions, **options)


@pytest.mark.parametrize(("transform", "precision"), [(False, "single"), (True, "double")])
def test_another_algorithm_passes(transform, precision):
    report = check(fixer(), transform, precision)
    assert report
    assert not [text for text in report.results[0].warnings if "extent" not in text]


def test_the_verdict_needs_no_fixed_field_of_refqcds_and_warns_of_a_theta_that_rounding_hides(tmp_path):
    assert export("gauge_fix", tmp_path, extents=EXTENTS, params={"tolerance": 1e-60})
    options = {"extents": EXTENTS, "precisions": "single", "params": {"tolerance": 1e-60}, "variants": "gauge_fix"}
    report = check_kernel(lambda links: relax(links, range(4), 1e-13)[0], "gauge_fix", **options)
    assert report
    assert any("could hide a smaller θ" in text for text in report.results[0].warnings)


@pytest.mark.parametrize(("tolerance", "warns"), [(1e-6, False), (100.0, True)])
def test_a_warning_says_when_the_input_itself_would_pass(tolerance, warns):
    options = {"extents": EXTENTS, "precisions": "half", "params": {"tolerance": tolerance}, "variants": "gauge_fix"}
    (result,) = check_kernel(lambda links: relax(links, range(4), 1e-6)[0], "gauge_fix", **options).results
    assert (result.status, any("hardly differs" in text for text in result.warnings)) == ("pass", warns)


@pytest.mark.parametrize(("slip", "cause"), [(np.matrix_transpose, "links-transposed"), (np.flipud, "direction-order")])
def test_links_in_another_layout_are_named(slip, cause):
    def function(links):
        return slip(relax(slip(links), COULOMB, 1e-6)[0])

    (found,) = check(function, variants={"links": "rough"}).failures[0].causes
    assert (found.id, "read and written" in found.text) == (cause, True)


def twisted(links):
    links[3, 0] *= np.exp(2j * np.pi / 3)
    return links


def one_link_off(links):
    links[3, 2, 1, 3, 0] *= np.exp(1e-8j * np.array([1, -1, 0]))
    return links


@pytest.mark.parametrize(
    ("faults", "cause", "words"),
    [
        ({"stop": np.mean}, "not-converged", "only over all slices together"),
        ({"tolerance": 1e-4}, "not-converged", "on the slice t = "),
        ({"directions": (0, 1, 2, 3)}, "parameter", "[0, 1, 2, 3] are fixed"),
        ({"moved": COULOMB}, "condition", "links along t were not transformed"),
        ({"sign": -1}, "condition", "the wrong way"),
        ({"sign": np.reshape([1, 1, -1, 1], (4, 1, 1, 1, 1, 1))}, "condition", "on the slice t = 2, and not raised"),
        ({"change": np.matrix_transpose}, "links-transposed", "were written transposed"),
        ({"traceless": False}, "condition", "determinant is not 1"),
        ({"change": twisted}, "condition", "no gauge transformation gives these links"),
        ({"change": one_link_off}, "condition", "plaquettes xt, yt, zt have changed"),
        ({"change": np.zeros_like}, "condition", "no gauge transform"),
        ({"change_g": dagger}, "condition", "by the adjoint of"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_planted_fault_is_named(faults, cause, words):
    failure = check(fixer(**faults), "change_g" in faults, variants={"links": "rough"}).failures[0]
    assert [own.id for own in failure.causes] == [cause]
    assert words in failure.causes[0].text


@pytest.mark.parametrize("colours", [2, 3, 6])
@pytest.mark.parametrize("kind", ["rough", "nearly free", "free", "diagonal"])
def test_the_transformation_is_rebuilt_whatever_commutes_with_the_links(kind, colours):
    links = gauge.random_links(
        (3, 1, 4, 2), seed=1, roughness={"rough": 1, "nearly free": 1e-6}.get(kind, 0), colours=colours
    )
    if kind == "diagonal":
        links = links * np.exp(1j * np.random.default_rng(1).normal(size=(*links.shape[:-1], 1)))
    first, second = (
        gauge.transform_links(gauge.random_gauge_transformation((3, 1, 4, 2), seed=seed, colours=colours), links)
        for seed in (2, 3)
    )
    np.testing.assert_allclose(gauge.transform_links(transformation_between(first, second), first), second, 0, 1e-12)


def test_an_exported_folder_needs_no_transformation(tmp_path):
    export("gauge_fix", tmp_path, extents=EXTENTS)
    links = np.fromfile(next(tmp_path.rglob("*links*.bin")), complex).reshape(4, *EXTENTS[::-1], 3, 3)
    relax(links, range(4), 1e-6)[0].tofile(tmp_path / "gauge_fix.out.bin")
    assert check_folder(tmp_path)
    links.tofile(tmp_path / "gauge_fix.out.bin")
    (cause,) = check_folder(tmp_path).failures[0].causes
    assert (cause.id, "far too early, or seeks another condition" in cause.text) == ("condition", True)


def test_a_folder_may_hold_the_transformation_alone(tmp_path):
    export("gauge_fix", tmp_path, extents=EXTENTS, params={"transform": True}, override={"files": "npy"})
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["cases"]["gauge_fix"]["outputs"] = ["transform"]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    g = relax(np.load(tmp_path / "inputs/links.npy"), range(4), 1e-6)[1]
    np.save(tmp_path / "gauge_fix.transform.npy", g)
    assert check_folder(tmp_path)
    np.save(tmp_path / "gauge_fix.transform.npy", dagger(g))
    assert "adjoint of `transform` fixes the gauge" in check_folder(tmp_path).failures[0].causes[0].text


def test_a_sweep_that_starts_on_the_other_parity_is_named():
    def even_first(links, omega):
        return gauge.overrelaxation(links, omega, first_parity=0).links

    failure = check_kernel(even_first, "gauge_fix_overrelaxation", extents=EXTENTS, precisions="double").failures[0]
    assert "first_parity" in failure.causes[0].text


def test_milcs_sample_in_coulomb_gauge_is_a_transform_of_its_plain_one():
    plain, fixed = (read_gauge(real_file(name)) for name in ("lat.sample.l4448", "lat.sample.l4448.gf"))
    np.testing.assert_allclose(gauge.transform_links(transformation_between(plain, fixed), plain), fixed, 0, 1e-4)
    assert gauge.gauge_condition(fixed, COULOMB).max() < 1e-4 * gauge.gauge_condition(plain, COULOMB).min()
