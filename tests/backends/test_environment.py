"""What refqcd assumes of compilers, GPUs and other libraries, and what it says when they fall short."""

import os
import subprocess
import sys
import textwrap

import pytest

import refqcd
from refqcd.algebra import exp_su3, norm2
from refqcd.gauge import random_links, stout
from refqcd.lattice import random_spinor
from refqcd_backends.fused.nvrtc import architecture

FAKE_CUPY = """
import sys, types, numpy

class Array(numpy.ndarray):
    def get(self):
        return self

def fail(error):
    def function(*_):
        raise error
    return function

cupy = sys.modules["cupy"] = types.ModuleType("cupy")
cupy.zeros = lambda *shape: numpy.zeros(*shape).view(Array)
cupy.get_default_memory_pool = lambda: types.SimpleNamespace(free_bytes=lambda: 0)
device = types.SimpleNamespace(mem_info=(1 << 33, 1 << 34), compute_capability="90")
nvrtc = types.SimpleNamespace(getSupportedArchs=fail(OSError("libnvrtc.so: cannot open shared object file")))
cupy.cuda = types.SimpleNamespace(Device=lambda *_: device, get_device_id=lambda: 0, nvrtc=nvrtc)
"""


def python(code, **environment):
    run = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True, env=os.environ | environment
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


def needs(name):
    try:
        return refqcd.get_backend(name)
    except refqcd.BackendUnavailableError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("", "cannot compile for the GPU (libnvrtc.so"),
        ("cupy.zeros = fail(MemoryError('Out of memory allocating 512 bytes'))", "no usable GPU (Out of memory"),
        ("device.mem_info = (1 << 20, 1 << 34)", "the GPU is full: 1 MiB"),
    ],
)
def test_a_gpu_that_cannot_work_is_unavailable_with_the_reason(fault, words):
    ask = "import refqcd\ntry: refqcd.get_backend('cupy-fused')\nexcept refqcd.BackendUnavailableError as e: print(e)"
    assert words in python(f"{FAKE_CUPY}\n{fault}\n{ask}")


def test_a_full_gpu_is_tried_again():
    code = """
import refqcd
for free in (1 << 20, 1 << 33):
    device.mem_info = (free, 1 << 34)
    try: refqcd.get_backend("cupy-fused")
    except refqcd.BackendUnavailableError as error: print("full" in str(error))
"""
    assert python(FAKE_CUPY + code).split() == ["True", "False"]


def test_a_gpu_that_nvrtc_does_not_know_runs_ptx():
    needs("cupy-fused")
    code = """
        import cupy, refqcd
        from refqcd.gauge import plaquette, random_links

        own = int(cupy.cuda.Device().compute_capability)
        older = tuple(known for known in cupy.cuda.nvrtc.getSupportedArchs() if known < own)
        cupy.cuda.nvrtc.getSupportedArchs = lambda: older or (own,)
        links = random_links((4, 4, 4, 4), seed=0, roughness=0.5)
        with refqcd.use_backend("cupy-fused") as backend:
            fused = float(plaquette(backend.asarray(links)))
        print(abs(fused - plaquette(links)))
    """
    assert float(python(code)) < 1e-14


def test_nvrtc_is_asked_only_for_architectures_that_it_knows():
    assert [architecture(gpu, (75, 80, 90)) for gpu in (80, 89, 120)] == ["sm_80", "compute_80", "compute_90"]
    with pytest.raises(refqcd.BackendUnavailableError, match=r"7\.5 or more, not 6\.1"):
        architecture(61, (75, 80, 90))


def test_an_unknown_processor_is_an_error_with_status_2(monkeypatch, run_refqcd):
    monkeypatch.setenv("REFQCD_CPU", "hasswell")
    run = run_refqcd("bench", "--backend", "numpy-fused", "--only", "axpy", "--extents", "2x2x2x2")
    assert run.returncode == 2
    assert "REFQCD_CPU=hasswell" in run.stderr


def test_listing_the_backends_leaves_jax_in_single_precision():
    pytest.importorskip("jax")
    code = """
        import jax, refqcd
        print("jax" in refqcd.available_backends(), jax.config.jax_enable_x64)
        refqcd.get_backend("jax")
        print(jax.config.jax_enable_x64)
    """
    assert python(code, JAX_ENABLE_X64="0").split() == ["True", "False", "True"]


@pytest.mark.parametrize("function", [exp_su3, lambda links: stout(links, 0.1)])
def test_jax_multiplies_at_its_highest_precision_and_keeps_its_setting(function):
    links = random_links((2, 2, 2, 2), seed=0, precision="single", backend=needs("jax"))
    import jax

    with jax.default_matmul_precision("tensorfloat32"):
        code = str(jax.make_jaxpr(function)(links))
        assert jax.config.jax_default_matmul_precision == "tensorfloat32"
    assert code.count("dot_general") == code.count("precision=(Precision.HIGHEST") > 0


@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_any_tensor_of_pytorch_comes_to_the_host():
    torch = pytest.importorskip("torch")

    class Field(torch.Tensor):
        pass

    values = torch.tensor([1 + 2j, -0.5j], requires_grad=True)
    assert refqcd.to_numpy(values.as_subclass(Field).conj()).tolist() == [1 - 2j, 0.5j]
    assert refqcd.to_numpy(values.to(torch.complex32).conj()).tolist() == [1 - 2j, 0.5j]
    assert refqcd.to_numpy(values.imag.to(torch.bfloat16)).tolist() == [2, -0.5]


def test_the_current_gpu_is_checked_on_every_call(monkeypatch):
    with refqcd.use_backend(needs("cupy-fused")) as backend:
        psi = random_spinor((2, 2, 2, 2), seed=0, backend=backend)
        norm2(psi)
        monkeypatch.setattr("cupy.cuda.get_device_id", lambda: 7)
        with pytest.raises(refqcd.FieldError, match="GPU 7 is current"):
            norm2(psi)


def test_threads_on_their_own_default_streams_do_not_share_the_scratch_of_a_sum():
    needs("cupy-fused")
    code = """
        from concurrent.futures import ThreadPoolExecutor
        import refqcd
        from refqcd.algebra import norm2
        from refqcd.lattice import random_spinor

        def sums(psi):
            with refqcd.use_backend("cupy-fused"):
                return {float(total) for total in [norm2(psi) for _ in range(300)]}

        backend = refqcd.get_backend("cupy-fused")
        fields = [random_spinor((16, 16, 16, 16), seed=seed, backend=backend) for seed in range(8)]
        alone = list(map(sums, fields))
        backend.synchronize()
        with ThreadPoolExecutor(8) as pool:
            print(sum(len(got - want) for got, want in zip(pool.map(sums, fields), alone)))
    """
    assert python(code, CUPY_CUDA_PER_THREAD_DEFAULT_STREAM="1") == "0\n"
