"""The solvers' updates and sums inside the operator's last pass."""

import itertools

import numpy as np
import pytest

import refqcd
from gauge_paths import assert_close
from refqcd.dirac import Clover, Mobius, Staggered, Wilson, WilsonHop
from refqcd.gauge import random_links
from refqcd.lattice import ANTIPERIODIC_TIME, EVEN, random_spinor
from refqcd.solvers import ConvergenceError, cg, cg_iterations
from refqcd.solvers.krylov import bicgstab_iterations, cgnr_iterations
from refqcd_backends import registry
from refqcd_backends.fused.launch import Launcher

EXTENTS, HALF = (4, 2, 4, 4), (2, 2, 4, 4)
LINKS = random_links(EXTENTS, seed=1, roughness=0.6)


def mobius_normal(links):
    return Mobius(links, 0.1, 1.4, ls=6, b=1.5, c=0.5, boundary=ANTIPERIODIC_TIME).schur(EVEN, "left").normal


CASES = {
    "cg on a normal operator": (cg_iterations, mobius_normal, {"ls": 6}, 7),
    "cg": (cg_iterations, lambda u: Staggered(u, 0.1).schur(EVEN, "left"), {"spins": 1}, 4),
    "cgnr": (cgnr_iterations, lambda u: Wilson(u, 0.1).schur(EVEN, "right"), {"precision": "single"}, 6),
    "bicgstab": (bicgstab_iterations, lambda u: Clover(u, 0.1, 1.2).schur(EVEN, "left"), {}, 7),
}


@pytest.fixture
def on_any_size(monkeypatch):
    monkeypatch.setattr(registry, "_SMALLEST_SPECIALISED", 0)


def usable(name):
    try:
        return refqcd.get_backend(name, chunks=(None, None, (3, -1), (1, -1)) if "dask" in name else None)
    except refqcd.BackendUnavailableError as error:
        pytest.skip(str(error))


def third(iterates):
    return next(itertools.islice(iterates, 2, None))


@pytest.mark.usefixtures("on_any_size")
@pytest.mark.parametrize(
    ("name", "case"),
    [*itertools.product(["numpy-fused", "cupy-fused"], CASES), ("dask-fused", "cg"), ("dask-cupy", "cg")],
)
def test_joined_passes_give_the_eager_iterates(name, case, monkeypatch):
    recurrence, operator, options, expected_passes = CASES[case]
    source = random_spinor(HALF, seed=2, **options)
    # Given a plain function, CG cannot know that it is normal, and computes ⟨p, Ap⟩.
    plain = operator(LINKS).__call__ if recurrence is cg_iterations else operator(LINKS)
    want, want_residual = third(recurrence(plain, source))
    tolerance = 1e-5 if "precision" in options else 1e-12
    with refqcd.use_backend(usable(name)) as backend:
        iterates = recurrence(operator(backend.asarray(LINKS)), backend.asarray(source))
        got, residual = third(iterates)
        assert_close(refqcd.to_numpy(got), want, tolerance)
        assert residual == pytest.approx(want_residual, rel=tolerance)
        passes, launch = [], Launcher.__call__
        monkeypatch.setattr(Launcher, "__call__", lambda self, values: passes.append(self) or launch(self, values))
        next(iterates)
    assert backend.blocked or len(passes) == expected_passes


@pytest.mark.usefixtures("on_any_size")
def test_an_operator_that_overrides_its_call_is_still_called():
    class Doubled(Wilson):
        def __call__(self, psi):
            return 2 * super().__call__(psi)

    source = random_spinor(EXTENTS, seed=2)
    want, _ = third(bicgstab_iterations(Wilson(LINKS, 0.1), source))
    with refqcd.use_backend("numpy-fused"):
        assert_close(2 * third(bicgstab_iterations(Doubled(LINKS, 0.1), source))[0], want, 1e-12)


def test_cg_on_the_normal_operator_of_a_singular_one_breaks_down():
    hop = WilsonHop(np.zeros_like(LINKS)).onto()
    with pytest.raises(ConvergenceError, match="not positive definite"):
        cg(hop.normal, random_spinor(EXTENTS, seed=2))
