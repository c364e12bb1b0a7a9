"""The polar projection, on matrices that are built from their singular values."""

import numpy as np
import pytest

from gauge_paths import assert_close, dagger, polar_su3
from refqcd.algebra.polar import project_su3, project_u3

COUNT = 2000


def unitary(seed):
    return np.linalg.qr(np.random.default_rng(seed).normal(size=(COUNT, 3, 6)).view(complex))[0]


LEFT, RIGHT = unitary(1), unitary(2)
SPECTRA = {
    "unitary": [1, 1, 1],
    "nearly unitary": [1, 1 + 1e-8, 1 - 1e-9],
    "two large": [1, 1, 1e-5],
    "two small": [1, 1e-5, 1e-5],
    "tiny": [1e-12, 2e-12, 3e-12],
    "huge": [1e12, 2e12, 3e12],
    "any": 10 ** np.random.default_rng(3).uniform(-5, 0, (COUNT, 3)),
}


def with_spectrum(values):
    return LEFT * np.broadcast_to(values, (COUNT, 3))[:, None, :] @ RIGHT


@pytest.mark.parametrize("dtype", [np.complex128, np.complex64])
@pytest.mark.parametrize("name", SPECTRA)
def test_the_error_is_that_of_the_problems_condition(name, dtype):
    projected, rounding = project_u3(with_spectrum(SPECTRA[name]).astype(dtype)), 8 * np.finfo(dtype).eps
    condition = np.max(SPECTRA[name], axis=-1) / np.min(SPECTRA[name], axis=-1)
    assert projected.dtype == dtype
    assert (np.abs(projected - LEFT @ RIGHT).max(axis=(1, 2)) < rounding * condition).all()
    assert np.abs(projected @ dagger(projected) - np.eye(3)).max() < rounding


@pytest.mark.parametrize(("values", "tolerance"), [([1, 0.5, 0], 1e-14), ([1, 0, 0], 1e-9), ([0, 0, 0], 1e-14)])
def test_singular_matrices_become_unitary(values, tolerance):
    projected = project_u3(with_spectrum(values))
    assert np.abs(projected @ dagger(projected) - np.eye(3)).max() < tolerance


def test_zero_becomes_the_unit_matrix():
    assert_close(project_su3(np.zeros((3, 3), complex)), np.eye(3), 1e-15)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_nan_is_not_hidden():
    assert np.isnan(project_u3(np.diag([1, np.nan, 1 + 0j]))).all()


def test_su3_removes_a_third_of_the_determinants_phase():
    matrices = with_spectrum([1.3, 0.9, 0.4])
    assert_close(project_su3(matrices), polar_su3(matrices), 1e-14)
