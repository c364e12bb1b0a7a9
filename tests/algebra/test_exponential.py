"""The SU(3) exponential against mpmath's, at 40 digits."""

import functools

import mpmath
import numpy as np
import pytest

from refqcd import to_numpy, use_backend
from refqcd.algebra import exp_su3
from refqcd.lattice import kernel
from site_loops import haar_links

SPECTRA = {
    "generic": (1, -0.3, -0.7),
    "two equal and negative": (2, -1, -1),
    "two equal and positive": (-2, 1, 1),
    "nearly equal": (2, -1 + 1e-9, -1 - 1e-9),
    "singular": (1, 0, -1),
}
NORMS = (0, 1e-200, 1e-9, 1e-3, 1, np.pi, 10)
fused_exp = kernel(exp_su3)


@functools.cache
def arguments_and_exponentials():
    """Both are fields [norm, spectrum, 1, basis, 3, 3]. The norm is the largest eigenvalue's modulus."""
    bases = [np.eye(3), *haar_links((1, 1, 1, 1), 1).reshape(4, 3, 3)[:3]]
    arguments = np.array(
        [
            [[[v * (1j * norm * np.array(spectrum) / np.abs(spectrum).max()) @ v.conj().T for v in bases]]]
            for norm in NORMS
            for spectrum in SPECTRA.values()
        ]
    ).reshape(len(NORMS), len(SPECTRA), 1, len(bases), 3, 3)
    arguments = (arguments - arguments.conj().mT) / 2
    arguments[..., 2, 2] = -arguments[..., 0, 0] - arguments[..., 1, 1]
    with mpmath.workdps(40):
        exact = [mpmath.expm(mpmath.matrix(matrix.tolist())).tolist() for matrix in arguments.reshape(-1, 3, 3)]
    return arguments, np.array(exact, complex).reshape(arguments.shape)


@pytest.mark.parametrize("name", ["numpy", "strict", "numpy-fused"])
def test_exponential_is_right_to_1e_14(name):
    arguments, exact = arguments_and_exponentials()
    with use_backend(name) as backend:
        got = to_numpy(fused_exp(backend.asarray(arguments)))
    errors = np.abs(got - exact).max(axis=(1, 2, 3, 4, 5))
    assert errors.max() < 1e-14, dict(zip(NORMS, errors, strict=True))
    assert np.array_equal(got[0], np.broadcast_to(np.eye(3), got[0].shape))


def test_tiny_arguments_keep_their_own_digits():
    arguments, exact = arguments_and_exponentials()
    off_diagonal = (slice(1, 4), slice(None), 0, slice(1, None), 0, 1)
    np.testing.assert_allclose(exp_su3(arguments)[off_diagonal], exact[off_diagonal], rtol=1e-14)


def test_single_precision_stays_single():
    arguments, exact = arguments_and_exponentials()
    got = exp_su3(arguments.astype(np.complex64))
    assert got.dtype == np.complex64
    assert np.abs(got - exact).max() < 1e-5
