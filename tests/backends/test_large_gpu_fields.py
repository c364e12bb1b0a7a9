"""Indices beyond 2³¹ elements, which only a large GPU can show."""

import math

import numpy as np
import pytest

import refqcd
from refqcd.algebra import norm2
from refqcd.dirac import FifthDimension, WilsonHop
from refqcd_backends.memory import empty_fast

LATTICE, LS = (96, 48, 48, 48), 24


def test_cupy_fused_on_48_cubed_by_96_with_ls_24():
    cupy = pytest.importorskip("cupy")
    cupy.get_default_memory_pool().free_all_blocks()
    if "cupy" not in refqcd.available_backends() or cupy.cuda.Device().mem_info[0] < 70e9:
        pytest.skip("this needs a GPU with 70 GB free")
    generator = cupy.random.default_rng(0)

    def drawn(leading, internal, lanes):
        field = empty_fast((leading, *LATTICE, *internal), cupy.empty(0, np.complex64), lanes)
        for t in range(LATTICE[0]):
            parts = generator.standard_normal((*field[:, t].shape, 2), dtype=np.float32)
            field[:, t] = parts.view(np.complex64)[..., 0]
        return field

    def assert_close(got, want):
        assert float(abs(got - want).max()) < 1e-5 * float(abs(want).max())

    def around(field, t):
        return cupy.stack([field[:, (t + step) % LATTICE[0]] for step in (-1, 0, 1)], axis=1)

    links, psi = drawn(4, (3, 3), "x"), drawn(LS, (4, 3), "leading")
    assert psi.size > 2**31
    times = (0, 33, 67, 68, 95)  # Element 2³¹ lies in the slice 67.
    along_s = FifthDimension(LS, 0.3, 1.4, b=1.3, c=1.1).diagonal_inverse
    with refqcd.use_backend("cupy-fused"):
        summed, mixed = float(norm2(psi)), along_s(psi)
    assert summed == pytest.approx(math.fsum(float(norm2(psi[:, t : t + 1])) for t in range(LATTICE[0])), rel=1e-13)
    for t in times:
        assert_close(mixed[:, t : t + 1], along_s(psi[:, t : t + 1]))
    del mixed
    with refqcd.use_backend("cupy-fused"):
        hopped = WilsonHop(links).onto()(psi)
    for t in times:
        assert_close(hopped[:, t], WilsonHop(around(links, t)).onto()(around(psi, t))[:, 1])
