"""The projection that maximises a trace. Its APE smearing has gold from MILC."""

import numpy as np
import pytest

from refqcd import gauge
from refqcd.gauge import trace_projection
from refqcd.solvers import ConvergenceError
from refqcd.validation import check_kernel


def gaussian(colours):
    return np.random.default_rng(colours).normal(size=(2, 2, 2, 4, colours, 2 * colours)).view(complex)


@pytest.mark.parametrize("colours", [2, 3, 4])
def test_no_other_start_reaches_a_larger_trace(colours):
    x = gaussian(colours)
    best = trace_projection.maximise_trace(x)
    np.testing.assert_allclose(np.linalg.det(best), 1, 0, 1e-14)
    other = np.stack([gauge.random_gauge_transformation((4, 2, 2, 2), seed=n, colours=colours) for n in range(8)])
    for _ in range(300):
        slope = x @ other.conj().mT
        slope = slope - slope.conj().mT
        slope -= np.einsum("...aa", slope)[..., None, None] * np.eye(colours) / colours
        other = np.linalg.solve(np.eye(colours) - 0.03 * slope, np.eye(colours) + 0.03 * slope) @ other
        other /= np.linalg.det(other)[..., None, None] ** (1 / colours)
    ours, theirs = (np.sum(w.conj() * x, axis=(-2, -1)).real for w in (best, other))
    assert -1e-12 < (ours - theirs.max(axis=0)).min() <= (ours - theirs.max(axis=0)).max() < 1e-4


def test_zero_stays_zero():
    x = gaussian(3)
    x[0] = 0
    assert not trace_projection.maximise_trace(x)[0].any()


def test_no_convergence_is_an_error(monkeypatch):
    monkeypatch.setattr(trace_projection, "_MOST_SWEEPS", 3)
    with pytest.raises(ConvergenceError, match="did not converge: after 3 sweeps"):
        trace_projection.maximise_trace(gaussian(3))


def test_the_polar_projection_in_its_place_is_named():
    report = check_kernel(gauge.ape, "ape_trace", extents=(4, 3, 3, 4), precisions="double", variants="ape_trace")
    assert "another function of it stands for its projection" in report.failures[0].causes[0].text
