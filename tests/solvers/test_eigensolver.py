"""The eigensolver against dense matrices, and deflation."""

import numpy as np
import pytest

from refqcd import FieldError, ParameterError, to_numpy, use_backend
from refqcd.dirac import Laplacian, Wilson
from refqcd.gauge import random_links, unit_links
from refqcd.lattice import ODD, random_spinor, take_parity
from refqcd.solvers import ConvergenceError, Eigenpairs, bicgstab, cg, cgnr, lowest_eigenpairs, multishift_cg, solve
from refqcd.solvers.chebyshev import ChebyshevFilter

EXTENTS, ANTIPERIODIC = (4, 2, 2, 4), (1, 1, 1, -1)
SLICED = (4, 4, 2, 2)
LINKS, PSI = random_links(EXTENTS, seed=1, roughness=0.6), random_spinor(EXTENTS, seed=2)
VECTOR = random_spinor(EXTENTS, seed=3, spins=1)


def dense(operator, like):
    return operator(np.eye(like.size, dtype=complex).reshape(-1, *like.shape)).reshape(like.size, -1).T


def spectra_of_slices(links):
    like = random_spinor((*SLICED[:3], 1), seed=0, spins=1, colours=links.shape[-1])
    each = (-Laplacian(links[:, t : t + 1], directions=(0, 1, 2)) for t in range(SLICED[3]))
    return np.array([np.linalg.eigvalsh(dense(operator, like)) for operator in each])


def with_spectrum(values):
    return lambda fields: np.reshape(values, VECTOR.shape) * fields


def test_the_filter_is_a_chebyshev_polynomial():
    values, lifted = np.linspace(0, 9, VECTOR.size), ChebyshevFilter(7, 2.0, 9.0)
    want = np.polynomial.Chebyshev.basis(7)((11 - 2 * values) / 7).reshape(VECTOR.shape) * VECTOR
    np.testing.assert_allclose(lifted.apply(with_spectrum(values), VECTOR), want, atol=1e-11)


def test_modes_of_a_schur_form_are_those_of_its_matrix():
    like = take_parity(PSI, ODD)
    matrix = dense(Wilson(LINKS, 0.1, boundary=ANTIPERIODIC).schur(ODD).normal, like)
    with use_backend("numpy-fused"):
        modes = lowest_eigenpairs(Wilson(LINKS, 0.1, boundary=ANTIPERIODIC).schur(ODD).normal, like, 10)
    np.testing.assert_allclose(modes.values, np.linalg.eigvalsh(matrix)[:10], rtol=1e-12)
    columns = modes.vectors.reshape(10, -1).T
    np.testing.assert_allclose(columns.conj().T @ columns, np.eye(10), atol=1e-13)
    np.testing.assert_allclose(
        np.linalg.norm(matrix @ columns - columns * modes.values, axis=0), modes.residuals, atol=1e-13
    )
    assert modes.residuals.max() < 1e-11


@pytest.mark.parametrize("splitting", [0, 1e-13, 1e-11, 1e-9, 1e-6])
@pytest.mark.parametrize("copies", [4, 5, 18])
def test_no_copy_of_a_value_is_missed(copies, splitting):
    values = np.concatenate([[0.1], 0.5 + splitting * np.arange(copies), np.linspace(1, 9, VECTOR.size - 1 - copies)])
    modes = lowest_eigenpairs(with_spectrum(values), VECTOR, copies + 3)
    np.testing.assert_allclose(modes.values, values[: copies + 3], atol=1e-12, rtol=0)


@pytest.mark.parametrize(
    "values", [np.zeros(192), np.ones(192), np.arange(192) // 2 - 50.0, np.r_[np.arange(191), 900.0]]
)
def test_odd_spectra(values):
    np.testing.assert_allclose(lowest_eigenpairs(with_spectrum(values), VECTOR, 5).values, values[:5], atol=1e-11)


@pytest.mark.parametrize(
    ("links", "count"),
    [(unit_links(SLICED), 17), (random_links(SLICED, seed=1, colours=2), 5), (random_links(SLICED, seed=1), 96)],
    ids=["free", "SU(2)", "all"],
)
def test_each_slice_has_its_own_modes(links, count):
    like = random_spinor(SLICED, seed=0, spins=1, colours=links.shape[-1])
    modes = lowest_eigenpairs(-Laplacian(links, directions=(0, 1, 2)), like, count, each_slice=True)
    np.testing.assert_allclose(modes.values, spectra_of_slices(links)[:, :count], atol=1e-12)
    np.testing.assert_allclose((np.abs(modes.vectors) ** 2).sum(axis=(2, 3, 4, 5, 6)), 1, atol=1e-13)


@pytest.mark.parametrize(("name", "chunks"), [("strict", None), ("dask", (None, 3, None, 1))])
def test_other_backends_find_the_same_modes(name, chunks):
    links = random_links(SLICED, seed=1)
    with use_backend(name, chunks=chunks) as backend:
        operator = -Laplacian(backend.asarray(links.astype(np.complex64)), directions=(0, 1, 2))
        like = random_spinor(SLICED, seed=0, spins=1, precision="single", backend=backend)
        modes = lowest_eigenpairs(operator, like, 2, each_slice=True, tolerance=1e-3)
        assert modes.vectors.dtype == like.dtype
        assert to_numpy(modes.vectors).shape == (2, *like.shape)
    np.testing.assert_allclose(modes.values, spectra_of_slices(links)[:, :2], atol=1e-3)


def test_the_sites_outside_an_operators_domain_give_no_zero_modes():
    class Inner(Laplacian):
        def __call__(self, psi):
            return psi * (np.arange(4) > 0)[:, None, None, None, None, None]

    inner = Inner(LINKS)
    np.testing.assert_allclose(lowest_eigenpairs(inner.within(inner), VECTOR, 3).values, 1)


@pytest.mark.parametrize(
    ("operator", "options", "error", "message"),
    [
        (-Laplacian(LINKS), {"max_iterations": 20}, ConvergenceError, "did not converge; raise max_iterations"),
        (-Laplacian(LINKS), {"tolerance": 1e-18}, ConvergenceError, "did not converge: double precision allows no"),
        (-Laplacian(LINKS * np.nan), {}, ConvergenceError, "NaN"),
        (1j * Laplacian(LINKS), {}, ParameterError, "Hermitian"),
        (-Laplacian(LINKS), {"each_slice": True}, ParameterError, "couple no time slices"),
        (-Laplacian(LINKS), {"count": 193}, ParameterError, "the operator has 192"),
        (-Laplacian(LINKS), {"count": 0}, ParameterError, "count of eigenvalues"),
        (lambda fields: fields[0], {}, FieldError, "of the shape that it is given"),
    ],
)
def test_failures_say_why(operator, options, error, message):
    with pytest.raises(error, match=message):
        lowest_eigenpairs(operator, VECTOR, **{"count": 3, **options})


SPECTRUM = np.concatenate([np.geomspace(1e-5, 1e-1, 8), np.linspace(1, 4, VECTOR.size - 8)])


@pytest.mark.parametrize("options", [{}, {"batched": True}, {"inner_precision": "single"}])
def test_deflation_spares_cg_the_low_modes(options):
    def operator(fields):
        return with_spectrum(SPECTRUM)(fields).astype(fields.dtype)

    source = np.stack([VECTOR, 1e-3 * VECTOR[::-1]]) if options.get("batched") else VECTOR
    modes = lowest_eigenpairs(operator, VECTOR, 8)
    plain, deflated = (cg(operator, source, tolerance=1e-9, deflation=own, **options) for own in (None, modes))
    assert deflated.iterations < plain.iterations / 2
    assert deflated.residual < 1e-9


def test_a_source_among_the_modes_needs_no_iteration():
    modes = lowest_eigenpairs(with_spectrum(SPECTRUM), VECTOR, 8)
    assert cg(with_spectrum(SPECTRUM), modes.vectors[7], tolerance=1e-9, deflation=modes).iterations == 0


def test_solve_is_deflated_by_the_modes_of_its_schur_form():
    with use_backend("numpy-fused"):
        dirac = Wilson(LINKS, -1.0, boundary=ANTIPERIODIC)
        modes = lowest_eigenpairs(dirac.schur(ODD, "right").normal, take_parity(PSI, ODD), 40)
        plain, deflated = (solve(dirac, PSI, tolerance=1e-12, deflation=own) for own in (None, modes))
        with pytest.raises(FieldError, match="needs the modes of its Schur form"):
            cgnr(dirac, PSI, deflation=modes)
        with pytest.raises(ParameterError, match="of the operator that is iterated on"):
            solve(dirac, PSI, form="asymmetric", deflation=modes)
    assert deflated.iterations < 0.7 * plain.iterations
    np.testing.assert_allclose(deflated.x, plain.x, atol=1e-9)


def test_deflation_is_refused_where_it_has_no_meaning():
    operator, modes = with_spectrum(SPECTRUM), Eigenpairs(np.ones(1), VECTOR[None])
    with pytest.raises(ParameterError, match="bicgstab takes none"):
        bicgstab(operator, VECTOR, deflation=modes)
    with pytest.raises(ParameterError, match="no guess or deflation"):
        multishift_cg(operator, VECTOR, [0.1], deflation=modes)
    with pytest.raises(ParameterError, match="takes Eigenpairs"):
        cg(operator, VECTOR, deflation=modes.vectors)
    with pytest.raises(FieldError, match="their values are"):
        Eigenpairs(np.ones(2), VECTOR[None])
