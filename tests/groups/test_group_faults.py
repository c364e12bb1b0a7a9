"""Functions that are right in QCD alone, or that represent their links wrongly, are caught and told why."""

import numpy as np
import pytest

from refqcd import gauge
from refqcd.algebra import adjoint, generators, represent, trace
from refqcd.dirac import Wilson, WilsonHop
from refqcd.gauge.path_sums import path_links
from refqcd.gauge.paths import staple_table
from refqcd.validation import check_folder, check_force, check_kernel, evaluate, export

ONCE = {"extents": (4, 2, 2, 6), "precisions": "double"}


def causes(function, kernel, **options):
    (result,) = check_kernel(function, kernel, variants=kernel, **ONCE, **options).results
    return result.status, " ".join(f"[{cause.id}] {cause.text}" for cause in result.causes)


def exponential(x):
    values, vectors = np.linalg.eigh(-1j * x)
    return vectors * np.exp(1j * values)[..., None, :] @ adjoint(vectors)


def exponential_from_three_eigenvalues(x):
    q = -1j * x
    companion = np.zeros((*q.shape[:-2], 3, 3), complex) + np.eye(3, k=-1)
    companion[..., :2, 2:] = np.concatenate([trace(q @ q @ q) / 3, trace(q @ q) / 2], axis=-2)
    values, vectors = np.linalg.eig(companion)
    f = (vectors * np.exp(1j * values)[..., None, :] @ np.linalg.inv(vectors))[..., :1, None]
    return f[..., 0, :, :] * np.eye(q.shape[-1]) + f[..., 1, :, :] * q + f[..., 2, :, :] * q @ q


def drift(links, size, colours):
    loops = path_links(links, staple_table(size)) @ adjoint(links)
    return (loops - adjoint(loops)) / 2 - trace(loops - adjoint(loops)) / (2 * colours) * np.eye(links.shape[-1])


def stout_with(exp, divisor=None):
    return lambda links, *, rho, colours: exp(drift(links, rho, divisor or colours)) @ links


def flow_of_three_colours(links, *, epsilon):
    exponent = 0
    for a, b in ((1 / 4, 0), (8 / 9, -17 / 9), (3 / 4, -1)):
        exponent = drift(links, a * epsilon, 3) + b * exponent
        links = exponential(exponent) @ links
    return links


@pytest.mark.parametrize(
    ("function", "kernel", "text"),
    [
        (stout_with(exponential, 3), "stout", "[term] In SU(4), TA divides the trace by 3, where 4 belongs"),
        (stout_with(exponential_from_three_eigenvalues), "stout", "is the Cayley-Hamilton formula of SU(3)"),
        (flow_of_three_colours, "wilson_flow", "TA divides the trace by 3"),
        (lambda links: gauge.link_trace(links) * links.shape[-1] / 3, "link_trace", "which is Nc/3"),
    ],
)
def test_a_literal_three_passes_in_su3_and_is_named_in_su4(function, kernel, text):
    assert causes(function, kernel) == ("pass", "")
    status, found = causes(function, kernel, colours=4)
    assert status == "fail"
    assert text in found


def test_a_stout_step_that_is_right_in_any_group_passes():
    assert causes(stout_with(exponential), "stout", colours=4) == ("pass", "")


def hop_with(represented):
    def hop(links, psi, *, boundary):
        return WilsonHop(represented(links), boundary=boundary).onto()(psi)

    return hop


def adjoint_in_the_basis(basis):
    return lambda u: 2 * np.einsum("Aab,...bc,Bcd,...ad->...AB", basis, u, basis, u.conj(), optimize=True).real


def symmetric_without_norms(u):
    a, b = np.tril_indices(2)
    return u[..., a[:, None], a] * u[..., b[:, None], b] + u[..., a[:, None], b] * u[..., b[:, None], a]


PAULI = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]]) / 2


@pytest.mark.parametrize(
    ("represented", "representation", "text"),
    [
        (adjoint_in_the_basis(generators(2)), "adjoint", ""),
        (lambda u: represent(u, "adjoint").mT, "adjoint", "transposed"),
        (adjoint_in_the_basis(PAULI), "adjoint", "another basis than that of `represent`: its colours are the"),
        (symmetric_without_norms, "symmetric", "have 1.414·E_aa in their basis"),
    ],
)
def test_wrong_represented_links_are_named_alone_and_within_an_operator(represented, representation, text):
    group = {"colours": 2, "representation": representation}
    for function, kernel in ((represented, "represent"), (hop_with(represented), "wilson_hop")):
        status, found = causes(function, kernel, **group)
        assert status == ("fail" if text else "pass")
        assert text in found


@pytest.mark.parametrize("group", [{"colours": 2, "representation": "adjoint"}, {"colours": 4}], ids=str)
def test_a_wrong_term_is_named_as_in_su3(group):
    def with_half_of_y(links):
        return represent(links, group.get("representation", "fundamental")) * np.reshape([1, 0.5, 1, 1], (4, *[1] * 6))

    status, found = causes(hop_with(with_half_of_y), "wilson_hop", **group)
    assert status == "fail"
    assert "Each hop with μ = y has 0.5 times its weight" in found


def test_prepared_adjoint_links_come_real_in_both_precisions():
    types = set()

    def hop(phased, psi):
        types.add(phased.dtype.name)
        return WilsonHop(phased).onto()(psi)

    options = {"variants": "prepared_wilson_hop", "extents": ONCE["extents"], "representation": "adjoint"}
    assert [result.status for result in check_kernel(hop, "prepared_wilson_hop", **options).results] == ["pass"] * 2
    assert types == {"float64", "float32"}


def test_one_wrong_element_of_the_links_is_located_by_their_stage(tmp_path):
    group = {"colours": 3, "representation": "antisymmetric"}
    export(
        "wilson", tmp_path, extents=ONCE["extents"], override={"files": "npy"}, params={"boundary": [1] * 4}, **group
    )
    evaluate(tmp_path, tmp_path, only=["wilson-1-represent"])
    links = represent(np.load(tmp_path / "inputs/links.npy"), "antisymmetric")
    links[..., 2, 1] *= -1
    np.savez(tmp_path / "wilson-1-represent.npz", out=links)
    np.savez(tmp_path / "wilson.npz", out=Wilson(links, 0.1)(np.load(tmp_path / "inputs/psi.npy")))
    failures = {result.case: str(result) for result in check_folder(tmp_path).results if result.status == "fail"}
    assert "confined to row 2" in failures["wilson-1-represent"]
    assert "confined to column 1" in failures["wilson-1-represent"]
    assert "wilson-1-represent" in failures["wilson"]


@pytest.mark.parametrize(("divisor", "status"), [(2, "pass"), (3, "fail")])
def test_a_force_is_checked_against_its_action_in_su2(divisor, status):
    def force(links):
        return -drift(links, 2.3 / (2 * divisor), 2)

    report = check_force(lambda links: gauge.gauge_action(links, 2.3), force, colours=2, extents=(2, 2, 2, 3))
    assert [result.status for result in report.results] == [status]
