"""Runs the generated CUDA on the host, so that tests without a GPU see its indices and its barriers.

A block's threads are coroutines. Each runs as far as it can before the next starts, so a missing barrier lets it read
what has not been written yet. `__syncwarp` holds only a warp's threads together.
"""

import ctypes
import re
import tempfile
from pathlib import Path

import numpy as np

from compiling import built
from refqcd_backends.fused.cuda_source import CudaEmitter
from refqcd_backends.fused.thread_layout import choose_thread_layout

_CORES = 1
"""So few that the blocks of a reduction take several turns."""

_CUDA = """
#include <math.h>
#include <string.h>
#include <ucontext.h>
#define __device__
#define __global__
#define __constant__ const
#define __shared__ static
#define __align__(bytes)
#define __launch_bounds__(...)
#define __threadfence()
#define __ldcs(pointer) (*(pointer))
#define __stcs(pointer, value) (*(pointer) = (value))
#define make_float2(a, b) (float2{a, b})
#define make_double2(a, b) (double2{a, b})
struct float2 { float x, y; };
struct double2 { double x, y; };
static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;
enum State { RUNS, WAITS_FOR_WARP, WAITS_FOR_BLOCK, ENDED };
static struct { ucontext_t context; State state; char stack[1 << 18]; } threads[512];
static ucontext_t scheduler;
static void pause_as(State state) {
  threads[threadIdx.x].state = state;
  swapcontext(&threads[threadIdx.x].context, &scheduler);
}
static void __syncwarp() { pause_as(WAITS_FOR_WARP); }
static void __syncthreads() { pause_as(WAITS_FOR_BLOCK); }
static double __longlong_as_double(unsigned long long bits) { double x; memcpy(&x, &bits, 8); return x; }
static unsigned atomicInc(unsigned* n, unsigned last) { unsigned old = *n; *n = old >= last ? 0 : old + 1; return old; }
static double __shfl_down_sync(unsigned, double value, int step) {
  static double offered[512];
  offered[threadIdx.x] = value;
  __syncwarp();
  if (threadIdx.x % 32 + step < 32) value = offered[threadIdx.x + step];
  __syncwarp();
  return value;
}
"""

_LAUNCH = """
static void** arguments;
static void run_thread() { kernel(ARGUMENTS); pause_as(ENDED); }
static bool release(unsigned first, unsigned count, State waiting) {
  unsigned arrived = 0;
  for (unsigned t = first; t < first + count; ++t) arrived += threads[t].state == waiting;
  for (unsigned t = first; t < first + count && arrived == count; ++t) threads[t].state = RUNS;
  return arrived == count;
}
// Returns whether every barrier was reached by all of its threads.
extern "C" bool launch(unsigned blocks, unsigned block_threads, void** given) {
  arguments = given, gridDim.x = blocks, blockDim.x = block_threads;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    for (unsigned t = 0; t < blockDim.x; ++t) {
      getcontext(&threads[t].context);
      threads[t].context.uc_stack = {threads[t].stack, 0, sizeof threads[t].stack};
      makecontext(&threads[t].context, run_thread, 0);
      threads[t].state = RUNS;
    }
    do
      for (unsigned warp = 0; warp < blockDim.x; warp += 32)
        do
          for (threadIdx.x = warp; threadIdx.x < warp + 32; ++threadIdx.x)
            swapcontext(&scheduler, &threads[threadIdx.x].context);
        while (release(warp, 32, WAITS_FOR_WARP));
    while (release(0, blockDim.x, WAITS_FOR_BLOCK));
    if (!release(0, blockDim.x, ENDED)) return false;
  }
  return true;
}
"""


class EmulatedKernel:
    """Stands in for a compiled kernel of `numpy-fused`."""

    def __init__(self, loop_nest):
        self.loop_nest, self.layout = loop_nest, choose_thread_layout(loop_nest)
        self.code = CudaEmitter(loop_nest, self.layout)
        parameters = re.search(r"^kernel\((.*)\) \{$", self.code.source, re.MULTILINE)[1].split(", ")
        types = [parameter.rpartition(" ")[0] for parameter in parameters]
        casts = [f"({t})arguments[{n}]" if "*" in t else f"*({t}*)arguments[{n}]" for n, t in enumerate(types)]
        source = _CUDA + self.code.source + _LAUNCH.replace("ARGUMENTS", ", ".join(casts))
        with tempfile.TemporaryDirectory() as folder:
            library = built(Path(folder), ["c++", "-shared", "-fPIC", "-xc++"], source, "kernel.so")
            self._launch = ctypes.CDLL(str(library)).launch
        self._launch.restype = ctypes.c_bool

    @staticmethod
    def empty(shape, dtype, strides):
        return np.ndarray(shape, dtype, np.full(shape, np.nan, dtype), strides=strides)

    @staticmethod
    def upload(table):
        return table

    def __call__(self, operands):
        blocks = self.layout.blocks(self.loop_nest, _CORES)
        totals = [np.empty((), reduction.dtype) for reduction in self.loop_nest.program.reductions]
        arrays = [operands[number] for number in self.code.operands]
        arrays += [np.array(operands[n].imag if part else operands[n].real, float) for n, part in self.code.scalars]
        arrays += [np.zeros(1, np.uint32), np.empty(2 * len(totals) * blocks), *totals]
        pointers = (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
        assert self._launch(blocks, self.layout.threads, pointers), "some threads missed a barrier"
        return totals
