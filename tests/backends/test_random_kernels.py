"""Random kernels give the eager result when they are compiled, or cut into chunks."""

import os

import numpy as np
import pytest

import refqcd
from random_kernels import OPERATIONS, RandomKernel
from refqcd.lattice import kernel, total

SEEDS = range(int(os.environ.get("REFQCD_RANDOM_KERNELS", "60")))
CHUNKS = (None, None, (3, -1), (1, -1))


def agrees_with_eager(seed, backend):
    """Compare one kernel. False means that it shifts one looped sum inside another, which is refused."""
    random = RandomKernel(seed)
    marked = kernel(random.source)
    with np.errstate(all="ignore"):
        wanted = marked(*random.arguments)
    with refqcd.use_backend(backend):
        try:
            results = marked(*(backend.asarray(a) if np.ndim(a) >= 6 else a for a in random.arguments))
        except refqcd.TraceError as error:
            if "use two kernels" not in str(error):
                raise
            return False
    for result, want in zip(results, wanted, strict=True):
        got = refqcd.to_numpy(result)
        assert (got.shape, got.dtype) == (want.shape, want.dtype), f"seed {seed}"
        terms = np.prod(random.lattice) if random.reduce is total and want.ndim == 0 else 1
        bound = 50 * random.eps * random.scale * terms
        np.testing.assert_allclose(got, want, rtol=50 * random.eps, atol=bound, err_msg=f"seed {seed}")
    return True


@pytest.mark.parametrize(("name", "step"), [("numpy-fused", 1), ("dask-fused", 2), ("cupy-fused", 1)])
def test_random_kernels_give_the_eager_result(name, step):
    try:
        backend = refqcd.get_backend(name, chunks=CHUNKS)
    except refqcd.BackendUnavailableError as error:
        pytest.skip(str(error))
    compared = [agrees_with_eager(seed, backend) for seed in SEEDS[::step]]
    assert sum(compared) > len(compared) / 2


def test_the_kernels_use_every_operation():
    assert set().union(*(RandomKernel(seed).used for seed in range(60))) == set(OPERATIONS)
