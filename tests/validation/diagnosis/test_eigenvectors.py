"""Someone else's eigenvectors, from dense matrices: any right ones pass, and each planted fault is named."""

import json

import numpy as np
import pytest

import other_code as code
from refqcd.algebra import represent
from refqcd.catalogue import CATALOGUE
from refqcd.gauge import random_links
from refqcd.validation import check_folder, check_kernel, evaluate, export
from refqcd.validation.selftest.plan import checks_of

EXTENTS = (4, 3, 2, 3)
RANDOM = np.random.default_rng(0)


def laplacians(links, boundary):
    """−Δ of each slice, as a matrix."""
    *shape, colours = links.shape[2:-1]
    matrices = np.tile(6 * np.eye(np.prod(shape) * colours, dtype=complex), (links.shape[1], 1, 1))
    blocks = matrices.reshape(-1, *shape, colours, *shape, colours)
    for site in np.ndindex(*shape):
        for mu in range(3):
            ahead = tuple((np.add(site, np.eye(3, dtype=int)[2 - mu])) % shape)
            link = links[(mu, slice(None), *site)] * (1 if ahead[2 - mu] else boundary[mu])
            blocks[(slice(None), *site, slice(None), *ahead)] -= link
            blocks[(slice(None), *ahead, slice(None), *site)] -= link.conj().mT
    return matrices


def eigenpairs(matrices):
    """Each call gives other phases, and another basis for equal eigenvalues."""
    turn = np.linalg.qr(RANDOM.normal(size=matrices.shape[-2:]) + 1j * RANDOM.normal(size=matrices.shape[-2:]))[0]
    values, vectors = np.linalg.eigh(turn.conj().T @ matrices @ turn)
    return values, turn @ vectors


def laplacian_solver(fault=lambda values, vectors, matrices: (values, vectors), read=lambda links: links):
    def solver(links, *, count, values_only, time_slice, boundary):
        matrices = laplacians(read(links), boundary)
        values, vectors = fault(*eigenpairs(matrices), matrices)
        values, fields = (
            values[:, :count],
            np.moveaxis(vectors, -1, 0)[:count].reshape(count, *links.shape[1:-2], 1, -1),
        )
        if time_slice is not None:
            values, fields = (
                values[time_slice],
                fields * (np.arange(len(values)) == time_slice).reshape(-1, 1, 1, 1, 1, 1),
            )
        return values if values_only else (values, fields.astype(links.dtype))

    return solver


def first_failure(solver, extents=EXTENTS, **params):
    params = {"count": 6, "values_only": False, "time_slice": None, "boundary": (1, 1, 1, 1), **params}
    links = {"links": [params.pop("links", "rough")]}
    options = {"extents": extents, "precisions": params.pop("precision", "double"), "params": params, "variants": links}
    return check_kernel(solver, "laplacian_eigenvectors", **options).failures[0]


def test_any_right_eigenvectors_pass_on_all_links():
    report = check_kernel(laplacian_solver(), "laplacian_eigenvectors", extents=(4, 2, 2, 2))
    assert report.passed, str(report)
    assert {"laplacian_eigenvectors[links=free]"} <= {result.case for result in report.results if result}


@pytest.mark.parametrize("representation", ["fundamental", "adjoint"])
def test_su2_passes_with_its_pairs_of_modes_and_fails_without_one_of_a_pair(representation):
    def checked(**fault):
        solver = laplacian_solver(**fault, read=lambda links: represent(links, representation))
        options = {"params": {"boundary": (1, 1, 1, 1), "count": 5}, "variants": "laplacian_eigenvectors"}
        group = {"colours": 2, "representation": representation}
        return check_kernel(solver, "laplacian_eigenvectors", extents=(4, 4, 3, 2), **options, **group)

    assert checked()
    assert [failure.causes[0].id for failure in checked(fault=without(1)).failures] == ["missing-mode"] * 2


def without(mode):
    return lambda values, vectors, _: (np.delete(values, mode, -1), np.delete(vectors, mode, -1))


def sheared(values, vectors, _):
    vectors[..., 1] = np.sqrt(1 - 1e-12) * vectors[..., 1] + 1e-6 * vectors[..., 2]
    return values, vectors


def stopped_early(values, vectors, matrices):
    basis = np.linalg.qr(vectors[..., :6] + 1e-7 * vectors[..., 6:] @ RANDOM.normal(size=(values.shape[1] - 6, 6)))[0]
    values, axes = np.linalg.eigh(basis.conj().mT @ matrices @ basis)
    return values, basis @ axes


def ghost(values, vectors, _):
    return np.insert(values, 1, values[:, 1], -1), np.insert(vectors, 1, vectors[..., 1], -1)


def with_a_wrong_link(links):
    links[0, 1, 0, 0, 0] *= 1 + 1e-6
    return links


@pytest.mark.parametrize(
    ("solver", "params", "cause", "words"),
    [
        (laplacian_solver(without(2)), {}, "missing-mode", "a low mode is missing on the slice"),
        (laplacian_solver(without(5)), {"precision": "single"}, "missing-mode", "a low mode is missing"),
        (laplacian_solver(without(1)), {"links": "free", "count": 5}, "missing-mode", "has the eigenvalue"),
        (laplacian_solver(without(2)), {"values_only": True}, "missing-mode", "given 0 times"),
        (laplacian_solver(without(1)), {"values_only": True, "links": "free"}, "missing-mode", "multiplicity is 3"),
        (laplacian_solver(without(5)), {"values_only": True}, "condition", "skipped or has not converged"),
        (laplacian_solver(ghost), {"values_only": True}, "condition", "given 2 times, and its multiplicity is 1"),
        (laplacian_solver(ghost), {}, "condition", "vectors 1 and 2 are not orthogonal"),
        (laplacian_solver(sheared), {"links": "free"}, "condition", "vectors 1 and 2 are not orthogonal"),
        (laplacian_solver(stopped_early), {}, "not-converged", "true residual"),
        (laplacian_solver(read=with_a_wrong_link), {}, "condition", "the wrong slices are t = 1"),
        (
            laplacian_solver(read=lambda u: u[:, [0, 1, 1]]),
            {},
            "condition",
            "t = 2 are eigenvectors of the slice t = 1",
        ),
        (laplacian_solver(read=lambda u: u[:, [0, 1, 1]]), {"values_only": True}, "condition", "of the slice t = 1"),
        (laplacian_solver(read=lambda u: u.mT), {}, "links-transposed", "transposed"),
        (laplacian_solver(lambda a, v, _: (a / 6, v)), {}, "scale", "factor 0.166666667"),
        (laplacian_solver(lambda a, v, _: (a - 6, v)), {}, "condition", "shifted by -6"),
        (laplacian_solver(lambda a, v, _: (a[:, 5::-1], v[..., 5::-1])), {}, "condition", "in another order"),
        (laplacian_solver(lambda a, v, _: (a, v / 3**0.5)), {}, "condition", "has the norm 0.577"),
        (laplacian_solver(lambda a, v, _: (a, v * [[[1]], [[1]], [[0]]])), {}, "unwritten", "on the slice t = 2"),
    ],
)
def test_a_planted_fault_is_named(solver, params, cause, words):
    failure = first_failure(solver, **params)
    assert [own.id for own in failure.causes] == [cause], str(failure)
    assert words in failure.causes[0].text


def test_the_slices_that_are_not_asked_for_must_be_zero():
    def solver(links, *, time_slice, **params):
        values, vectors = laplacian_solver()(links, time_slice=None, **params)
        return values[time_slice], vectors

    assert "should be zero on the slice t = " in first_failure(solver, time_slice=1).causes[0].text


def test_the_other_parity_holds_no_zero_modes():
    def solver(links):
        vectors = np.zeros((1, *links.shape[1:-2], 4, 3), complex)
        vectors[0, 0, 0, 0, 1, 0, 0] = 1
        return np.zeros(1), vectors

    params = {"mass": 0.0, "count": 1, "form": "schur", "parity": 0, "boundary": (1, 1, 1, 1)}
    options = {"extents": (2, 2, 2, 2), "half": False, "precisions": "double", "variants": {"links": ["free"]}}
    failure = check_kernel(solver, "wilson_eigenvectors", params=params, **options).failures[0]
    assert "should be zero on the other parity" in failure.causes[0].text


@pytest.mark.parametrize(("skipped", "warns"), [(0, True), (6, False)])
def test_a_warning_says_when_residuals_may_hide_a_skipped_mode(skipped, warns):
    def coarse(values, vectors, _):
        values, vectors = without(1 + skipped)(values, vectors, _)
        return values, (vectors + 0.07 * vectors[..., ::-1]) / np.hypot(1, 0.07)

    params = {"count": 2, "values_only": False, "time_slice": None, "boundary": (1, 1, 1, 1)}
    options = {"extents": EXTENTS, "precisions": "double", "tolerance": 0.15, "variants": "laplacian_eigenvectors"}
    (result,) = check_kernel(laplacian_solver(coarse), "laplacian_eigenvectors", params=params, **options).results
    assert (result.status, any("whether it was skipped" in text for text in result.warnings)) == ("pass", warns)


def test_the_neighbouring_slice_is_named():
    def solver(links, *, time_slice, **params):
        return laplacian_solver()(links, time_slice=time_slice - 1, **params)

    assert "right for time_slice = 0" in first_failure(solver, time_slice=1).causes[0].text


@pytest.mark.parametrize("kernel", ["wilson_eigenvectors", "laplacian_eigenvectors"])
def test_the_identities_hold(kernel):
    results = [check.run() for check in checks_of(CATALOGUE[kernel], [], "numpy", whole=False)]
    assert [result.status for result in results] == ["pass"] * len(CATALOGUE[kernel].identities)


@pytest.mark.parametrize("kappa", [0.1, -0.2])
def test_qudas_laplacian_has_either_sign_on_odd_extents(tmp_path, kappa):
    links = random_links((3, 3, 2, 2), seed=4)
    np.save(tmp_path / "gauge.npy", links)
    np.save(tmp_path / "start.npy", links[0, ..., :1, :])
    params = {"action": "laplace", "kappa": kappa, "laplace3D": 3, "time_slice": 1, "normal": 0, "n_ev": 5}
    case = {"kernel": "eigenvalues", "inputs": ["gauge", "start"], "params": params, "outputs": ["out"]}
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 1, "convention": "quda", "cases": {"mine": case}}))
    want = np.sort(1 - kappa * (6 - np.linalg.eigvalsh(laplacians(links, (1, 1, 1))[1])))[:5]
    np.testing.assert_allclose(np.load(evaluate(tmp_path, tmp_path)[0])["out"], want, atol=1e-13)
    assert check_folder(tmp_path)


def wilson_modes(links, mass, count):
    units = np.eye(links[0].size // 9 * 12, dtype=complex).reshape(-1, *links.shape[1:-2], 4, 3)
    matrix = ((4 + mass) * units - code.dslash(links, units, False) / 2).reshape(len(units), -1).T
    values, vectors = eigenpairs(matrix.conj().T @ matrix)
    return values[:count], vectors.T[:count].reshape(count, *units.shape[1:])


def test_a_folder_takes_vectors_or_values_alone_and_a_wrong_mass_is_fitted(tmp_path):
    params = {"mass": 0.1, "count": 5, "boundary": (1, 1, 1, 1)}
    export(
        "wilson_eigenvectors",
        tmp_path,
        extents=(2, 2, 2, 3),
        params=params,
        backend="numpy-fused",
        override={"files": "npy"},
    )
    links = np.load(tmp_path / "inputs/links.npy")

    def checked(mass):
        for name, array in zip(("values", "vectors"), wilson_modes(links, mass, 5), strict=True):
            np.save(tmp_path / f"wilson_eigenvectors.{name}.npy", array)
        return check_folder(tmp_path, backend="numpy-fused")

    assert checked(0.1)
    assert [cause.text for cause in checked(0.1234).failures[0].causes] == [
        "It is right for mass = 0.1234, and not for 0.1."
    ]
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["cases"]["wilson_eigenvectors"]["outputs"] = ["values"]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert checked(0.1)
