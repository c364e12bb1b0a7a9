"""Dirac equations, against a dense inverse and by their residuals."""

import tracemalloc

import numpy as np
import pytest

import refqcd
from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.actions import ACTIONS
from refqcd.catalogue.entry import Call
from refqcd.catalogue.variants import variants_to_validate
from refqcd.dirac import Mobius, Wilson
from refqcd.gauge import random_links
from refqcd.lattice import ANTIPERIODIC_TIME, EVEN, ODD, embed_parity, random_spinor, take_parity
from refqcd.measurements import point_source
from refqcd.solvers import ConvergenceError, cg, multishift_cg, solve
from refqcd.validation.comparison.reference import Reference
from refqcd_backends import memory

EXTENTS = (2, 2, 2, 4)
LINKS = random_links(EXTENTS, seed=0, roughness=0.5)
WILSON = Wilson(LINKS, 0.5, boundary=ANTIPERIODIC_TIME)
SOURCE = random_spinor(EXTENTS, seed=1)


@pytest.fixture(scope="module")
def dense_solution():
    matrix = WILSON(np.eye(SOURCE.size, dtype=complex).reshape(-1, *SOURCE.shape)).reshape(SOURCE.size, -1).T
    return np.linalg.solve(matrix, SOURCE.ravel()).reshape(SOURCE.shape)


@pytest.mark.parametrize("method", ["cgnr", "bicgstab"])
@pytest.mark.parametrize(("parity", "form"), [(ODD, "right"), (EVEN, "left"), (EVEN, "asymmetric"), (None, "right")])
def test_every_form_gives_the_dense_solution(dense_solution, method, parity, form):
    solution = solve(WILSON, SOURCE, method=method, parity=parity, form=form)
    np.testing.assert_allclose(solution.x, dense_solution, rtol=0, atol=1e-14)


def test_preconditioning_saves_iterations():
    assert solve(WILSON, SOURCE).iterations < solve(WILSON, SOURCE, parity=None).iterations * 0.6


def test_bicgstab_survives_a_point_source():
    dirac = Wilson(random_links((4, 4, 4, 4), seed=0), 1.0)
    assert solve(dirac, point_source((4, 4, 4, 4))[0], method="bicgstab", parity=None).residual < 1e-14


def test_a_source_that_leaves_nothing_to_iterate_on():
    x = embed_parity(take_parity(SOURCE, EVEN), EVEN)
    np.testing.assert_allclose(solve(WILSON, WILSON(x)).x, x, rtol=0, atol=1e-14)


def test_the_last_iterate_is_on_the_whole_lattice():
    with pytest.raises(ConvergenceError) as caught:
        solve(WILSON, SOURCE, max_iterations=5)
    last = caught.value.solution
    assert last.residual == pytest.approx(np.linalg.norm(WILSON(last.x) - SOURCE) / np.linalg.norm(SOURCE))
    assert last.residual < 0.1


def test_a_nan_in_the_links_is_named():
    links = LINKS.copy()
    links[0, 0, 0, 0, 0, 0, 0] = np.nan
    with pytest.raises(ConvergenceError, match="NaN"):
        solve(Wilson(links, 0.5), SOURCE)


def test_mixed_precision_and_shifts_on_every_backend(backend):
    dirac, sources = Wilson(backend.asarray(LINKS), 8.0), np.stack([SOURCE, 1e-9 * SOURCE.conj()])
    mixed = solve(dirac, backend.asarray(sources), tolerance=1e-8, batched=True, inner_precision="single")
    half = take_parity(backend.asarray(sources), ODD)
    shifted = multishift_cg(dirac.schur(ODD, "right").normal, half, [0.0, 2.0], tolerance=1e-8, batched=True)[1]
    with refqcd.use_backend("numpy"):
        reference = Wilson(LINKS, 8.0)
        np.testing.assert_allclose(reference(refqcd.to_numpy(mixed.x))[1], sources[1], rtol=0, atol=1e-15)
        x = refqcd.to_numpy(shifted.x)
        image = reference.schur(ODD, "right").normal(x) + 2 * x
        np.testing.assert_allclose(image[1], take_parity(sources, ODD)[1], rtol=0, atol=1e-15)


@pytest.mark.parametrize("whole", [True, False])
def test_a_fused_mobius_solve_holds_at_most_twelve_fields(whole):
    extents = (8, 8, 8, 8)
    with refqcd.use_backend("numpy-fused") as backend:
        dirac = Mobius(random_links(extents, seed=0, backend=backend), 0.5, 0.2, ls=8, b=0.8, c=0.3)
        source = random_spinor(extents, seed=1, ls=8, backend=backend)
        solver, operator = (solve, dirac) if whole else (cg, dirac.schur(ODD, "left").normal)
        source = source if whole else take_parity(source, ODD)
        solver(operator, source, tolerance=0.1)  # Compiles the kernels and prepares the links.
        memory._idle_small.clear()  # Buffers that are used again would not be counted.
        tracemalloc.start()
        solver(operator, source, tolerance=1e-5)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert 2 < 1 + peak / source.nbytes <= 12


@pytest.mark.parametrize("action", list(ACTIONS))
def test_the_catalogue_gives_the_true_residual_of_a_users_solution(action):
    entry = CATALOGUE[f"{action}_solve"]
    params = entry.read({**variants_to_validate(entry)[0].params, "scale": 0.3, "dagger": True})
    links, x = entry.seeded_inputs(params, entry.lattice, 0)
    own = CATALOGUE[action].read({name: value for name, value in params.items() if name != "method"})
    source = Call(CATALOGUE[action], (links, x), own).run()["out"]
    assert Reference(Call(entry, (links, source), params)).residual(1.001 * x) == pytest.approx(1e-3)
