"""The parts fit together: as a preconditioner, the coarse lattice takes most of a light quark's iterations away."""

import itertools

import numpy as np

import refqcd
from refqcd.algebra import axpy
from refqcd.dirac import Wilson
from refqcd.gauge import random_links
from refqcd.lattice import random_spinor
from refqcd.multigrid import CoarseOperator, Prolongation, block_orthonormalise, coarse_links
from refqcd.solvers import bicgstab, cg_iterations, solve, true_residual

EXTENTS, BLOCK, TOLERANCE = (4, 4, 4, 8), (2, 2, 2, 2), 1e-6


def near_null_vectors(dirac, count):
    """What a few iterations on M†M x = M†M v leave of the noise v."""
    for seed in range(count):
        noise = random_spinor(EXTENTS, seed=10 + seed)
        x, _ = next(itertools.islice(cg_iterations(dirac.normal, dirac.normal(noise)), 80, None))
        yield axpy(-1.0, x, noise)


def test_two_levels_need_far_fewer_iterations_than_one():
    with refqcd.use_backend("numpy-fused"):
        dirac, source = Wilson(random_links(EXTENTS, seed=1, roughness=0.2), -0.1), random_spinor(EXTENTS, seed=2)
        vectors = np.stack(list(near_null_vectors(dirac, 8)))
        p = Prolongation(block_orthonormalise(vectors, BLOCK), BLOCK)
        coarse = CoarseOperator(coarse_links(dirac, p))

        def smoothed(x, b):
            for _ in range(2):
                x = axpy(0.2, axpy(-1.0, dirac(x), b), x)
            return x

        def two_levels(b):
            return smoothed(p(solve(coarse, p.dagger(b), method="bicgstab", tolerance=TOLERANCE / 10).x), b)

        both = bicgstab(lambda y: dirac(two_levels(y)), source, tolerance=TOLERANCE)
        smoother_alone = bicgstab(lambda y: dirac(smoothed(0 * y, y)), source, tolerance=TOLERANCE)
        even_odd = solve(dirac, source, method="bicgstab", tolerance=TOLERANCE)
        assert true_residual(dirac, two_levels(both.x), source) < 2 * TOLERANCE
    assert 2 * both.iterations < min(smoother_alone.iterations, even_odd.iterations)
