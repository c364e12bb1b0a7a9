"""The examples of sampled checks pass, and fail with their planted faults. The CUDA one runs on the host here."""

import re
import subprocess
from pathlib import Path

import pytest

from compiling import CPP, C, built

EXAMPLE = Path(__file__).parents[2] / "examples/production_size"
INCLUDE = ["-O1", "-I.", "-I", str(EXAMPLE)]
EVERY_PARAMETER = ["parity=odd", "dagger=true", "xpay=true", "a=[[1,2],3,-1,0.5]", "boundary=[[0,1],1,-1,[0.6,0.8]]"]
LARGE = ["--extents", "48x40x56x128", "--ls", "16", "--precision", "single"]

CUDA_ON_THE_HOST = """
#include <cstdlib>
#include <cstring>
#define __global__
enum cudaError_t { cudaSuccess, cudaFailure };
enum { cudaMemcpyDeviceToHost };
static struct { int x; } gridDim, blockDim, blockIdx, threadIdx;
#define LAUNCH(blocks, threads) \\
    for (gridDim.x = blocks, blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) \\
        for (blockDim.x = threads, threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)
static const char *cudaGetErrorString(cudaError_t) { return "no memory"; }
static cudaError_t cudaGetLastError() { return cudaSuccess; }
static cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
static cudaError_t cudaMalloc(void **p, size_t bytes) { return (*p = malloc(bytes)) ? cudaSuccess : cudaFailure; }
static cudaError_t cudaMemset(void *p, int byte, size_t bytes) { return memset(p, byte, bytes), cudaSuccess; }
static cudaError_t cudaMemcpy(void *to, const void *from, size_t n, int) { return memcpy(to, from, n), cudaSuccess; }
static cudaError_t cudaFree(void *p) { return free(p), cudaSuccess; }
static void atomicAdd(double *sum, double term) { *sum += term; }
"""
WITHOUT_ARRAYS = """
typedef float real;
static real stored(const real *array, long long offset);
{hop}
static problem p;

/* An array is only the description of its field, and what it would hold at an offset is generated on request. */
typedef struct {{ refqcd_field field; long long n; double reals[REFQCD_MOST_REALS]; }} unstored;

static real stored(const real *array, long long offset) {{
    unstored *own = (unstored *)array;
    if (own->n != offset / own->field.reals) {{
        int x[4];
        const int slot = slot_and_site_of(&p, own->n = offset / own->field.reals, x);
        refqcd_generate(&own->field, x, slot, own->reals);
    }}
    return (real)own->reals[offset - own->n * own->field.reals];
}}

static void read_site(const int x[4], double *reals, void *data) {{
    for (int s = 0; s < p.ls; s++) {{
        real spinor[24];
        hop(&p, index_of(&p, s, x), spinor, (real *)data, (real *)((unstored *)data + 1));
        for (int k = 0; k < 24; k++) reals[24 * s + k] = spinor[k];
    }}
}}

int main(int argc, char **argv) {{
    refqcd_case c;
    refqcd_open_number(&c, argv[argc - 1], 0);
    p = problem_of(&c);
    unstored fields[2] = {{{{refqcd_generated(&c, "links"), -1, {{0}}}}, {{refqcd_generated(&c, "psi"), -1, {{0}}}}}};
    refqcd_write_samples(&c, "out", NULL, read_site, fields);
    return 0;
}}
"""


def export(run_refqcd, folder, *options):
    result = run_refqcd("export", "domain_wall_hop", "--sampled", *options, "--out", folder)
    assert result.returncode == 0, result.stderr
    return folder


def report(run_refqcd, folder, *, passes):
    result = run_refqcd("check", folder)
    assert result.returncode == (not passes), result.stdout + result.stderr
    return " ".join(result.stdout.split())


@pytest.mark.parametrize("fault", ["", "-DFAULT_PHASE_ON_EVERY_RANK"])
def test_six_ranks_each_write_their_own_samples(run_refqcd, tmp_path, fault):
    options = ["--block-sums", "--extents", "8x4x6x12", "--ls", "4", "--ranks", "2x1x1x3"]
    for setting in ["boundary=1,1,1,-1"] if fault else EVERY_PARAMETER:
        options += ["--set", setting]
    cases = export(run_refqcd, tmp_path / "cases", *options)
    program = built(tmp_path, [*C, *INCLUDE, *fault.split()], (EXAMPLE / "ranks.c").read_text())
    ranks = [subprocess.Popen([program, cases, str(rank)]) for rank in range(6)]
    assert [rank.wait() for rank in ranks] == [0] * 6
    text = report(run_refqcd, cases, passes=not fault)
    assert ("the faces t = 3, t = 4, t = 7 and t = 8" if fault else "block sums cover every site") in text


def test_the_cuda_example_passes_on_the_host(run_refqcd, tmp_path):
    source = re.sub(r"(\w+)<<<(.*)>>>", r"LAUNCH(\2) \1", (EXAMPLE / "gpu.cu").read_text())
    program = built(tmp_path, [*CPP, *INCLUDE], CUDA_ON_THE_HOST + source)
    options = ["--block-sums", "--extents", "8x4x6x12", "--ls", "3", "--precision", "single", "--set", "xpay=true"]
    cases = export(run_refqcd, tmp_path / "cases", *options)
    subprocess.run([program, cases], check=True)
    report(run_refqcd, cases, passes=True)


def test_the_cuda_example_compiles(tmp_path):
    assert built(tmp_path, ["nvcc", "-c", "-Werror=all-warnings", *INCLUDE], (EXAMPLE / "gpu.cu").read_text()).exists()


def test_the_report_points_at_the_cuda_examples_overflow(run_refqcd, tmp_path):
    """Its kernel runs at the samples alone, with the offsets of the full size."""
    assert " ".join(LARGE) in (EXAMPLE / "gpu.cu").read_text()
    hop, loads = re.subn(r"array\[(offset \+ [^]]*)\]", r"stored(array, \1)", (EXAMPLE / "hop.h").read_text())
    assert loads == 2
    program = built(tmp_path, [*C, "-O2", "-fno-strict-aliasing", "-DOFFSET=uint32_t"], WITHOUT_ARRAYS.format(hop=hop))
    cases = export(run_refqcd, tmp_path / "cases", *LARGE)
    subprocess.run([program, cases], check=True)
    text = report(run_refqcd, cases, passes=False)
    assert "cause [overflow]" in text
    assert "psi in reals passes 2^32" in text
