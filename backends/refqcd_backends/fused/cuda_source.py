"""Writes a kernel as CUDA C++, with one thread for each iteration and all sizes as constants."""

import math
import struct
from collections.abc import Hashable, Sequence

from ..tracing.axes import Axis
from ..tracing.nodes import Access, Node
from .emitter import Emitter
from .loop_nest import Digit, LoopNest

_TYPES = {"f32": "float", "f64": "double", "bool": "bool"}
_INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "lt": "<", "le": "<=", "eq": "==", "ne": "!="}
_INFIX |= {"and": "&", "halve": ">>"}
_FUNCTIONS = {"abs": "fabs", "max": "maximum", "min": "minimum"}
_START = {"sum": 0.0, "max": -math.inf}

_PRELUDE = """\
// Unlike fmax and fmin, these keep a NaN.
template <class T> __device__ inline T maximum(T a, T b) { return a > b || a != a ? a : b; }
template <class T> __device__ inline T minimum(T a, T b) { return a < b || a != a ? a : b; }
__device__ inline double fold_sum(double a, double b) { return a + b; }
__device__ inline double fold_max(double a, double b) { return maximum(a, b); }

// Thread 0 gets the result.
template <double (*fold)(double, double)> __device__ double fold_block(double value) {
  __shared__ double warps[32];
  for (int step = 16; step > 0; step /= 2) value = fold(value, __shfl_down_sync(0xffffffff, value, step));
  __syncthreads();
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x == 0)
    for (int warp = 1; warp < blockDim.x / 32; ++warp) value = fold(value, warps[warp]);
  return value;
}

// True in the block that finishes last. It adds up all blocks' results, in an order that never changes.
__device__ bool is_last_block(unsigned* finished) {
  __shared__ bool last;
  __threadfence();
  if (threadIdx.x == 0) last = atomicInc(finished, gridDim.x - 1) == gridDim.x - 1;
  __syncthreads();
  return last;
}
"""


class CudaEmitter(Emitter):
    """Makes `kernel(operands..., scalars...)`, followed by `finished, partial, totals...` if it reduces."""

    def __init__(self, loop_nest: LoopNest, digits: Sequence[Digit], threads: int, blocks_per_core: int) -> None:
        super().__init__(loop_nest)
        self.operands: list[int] = []
        self.scalars: list[tuple[int, int]] = []
        self._integer = "long long" if self._needs_64_bits() else "int"
        self.source = self._write([digit for digit in digits if digit.size > 1], threads, blocks_per_core)

    def _needs_64_bits(self) -> bool:
        # Twice the extent of each loop leaves room for halos and for lookups.
        bases = {self.loop_nest.locate(access)[0] for access in self.loop_nest.accesses}
        spans = (sum(abs(term.stride) * self.loop_nest.extents[term.loop] for term in base.terms) for base in bases)
        lookups = (abs(stride) * max(index.values) for base in bases for index, stride in base.lookups)
        return 2 * max([self.loop_nest.iterations, *spans]) + max(lookups, default=0) >= 2**31

    def _write(self, digits: Sequence[Digit], threads: int, blocks_per_core: int) -> str:
        reductions, integer = self.loop_nest.program.reductions, self._integer
        terms = [(r.operation, term) for r in reductions for term in r.terms]
        self.known |= dict.fromkeys(self.loop_nest.extents, "0")
        self.decode("i", digits)
        self.body()
        for number, (operation, term) in enumerate(terms):
            value = self.value(term, "f64")
            self.lines.append(f"total{number} = fold_{operation}(total{number}, {value});")
        results = {field.operand for field in self.loop_nest.program.fields}
        parameters = [
            f"{'' if n in results else 'const '}{self._element(n)}* __restrict__ operand{n}" for n in self.operands
        ]
        parameters += [f"double scalar{argument}_{part}" for argument, part in self.scalars]
        first = f"{integer} i = ({integer})blockIdx.x * {threads} + threadIdx.x"
        if reductions:
            parameters += ["unsigned* finished", "volatile double* partial"]
            parameters += [f"double* result{number}" for number in range(len(reductions))]
            head = [f"double total{n} = {self.literal(_START[op], 'f64')};" for n, (op, _) in enumerate(terms)]
            head += [f"#pragma unroll {4 if len(self.lines) < 40 else 1}"]
            head += [f"for ({first}; i < {self.loop_nest.iterations}; i += gridDim.x * {threads}) {{"]
        else:
            head = [f"{first};", f"if (i < {self.loop_nest.iterations}) {{"]
        tables = [f"__constant__ int {name}[] = {{{str(list(v))[1:-1]}}};" for v, name in self.tables.items()]
        return "\n".join([
            _PRELUDE, *tables,
            f'extern "C" __global__ void __launch_bounds__({threads}, {blocks_per_core})',
            f"kernel({', '.join(parameters)}) {{", *head, *self.lines, "}", *self._finish(), "}",
        ])  # fmt: skip

    def _finish(self) -> list[str]:
        per_block: list[str] = []
        last_block: list[str] = []
        for result, reduction in enumerate(self.loop_nest.program.reductions):
            fold = f"fold_{reduction.operation}"
            for part in range(len(reduction.terms)):
                total, row = f"total{len(per_block)}", f"partial[{len(per_block)} * gridDim.x"
                per_block.append(
                    f"{total} = fold_block<{fold}>({total});\nif (threadIdx.x == 0) {row} + blockIdx.x] = {total};"
                )
                last_block += [
                    f"{total} = {self.literal(_START[reduction.operation], 'f64')};",
                    f"for (int b = threadIdx.x; b < gridDim.x; b += blockDim.x) {total} = {fold}({total}, {row} + b]);",
                    f"{total} = fold_block<{fold}>({total});",
                    f"if (threadIdx.x == 0) result{result}[{part}] = {total};",
                ]
        return [*per_block, "if (!is_last_block(finished)) return;", *last_block] if per_block else []

    def _element(self, operand: int) -> str:
        real = "float" if self.loop_nest.dtypes[operand].char in "fF" else "double"
        return real + "2" if self.is_complex(operand) else real

    def _define(self, kind: str, expression: str) -> str:
        name = self.fresh()
        self.lines.append(f"const {kind} {name} = {expression};")
        return name

    def _element_at(self, access: Access) -> str:
        base, constant = self.loop_nest.locate(access)
        if access.operand not in self.operands:
            self.operands.append(access.operand)
        if base not in self.known:
            position = self.position(base, base.terms)
            self.known[base] = self._define("auto", f"operand{access.operand} + {position}")
        return f"{self.known[base]}[{constant}]"

    def literal(self, value: float, kind: str) -> str:
        if not math.isfinite(value):
            return f"{_TYPES[kind]}(__longlong_as_double(0x{struct.pack('>d', value).hex()}ull))"
        return f"{_TYPES[kind]}({float(value)!r})"

    def operation(self, node: Node, args: list[str]) -> str:
        if node.op in _INFIX:
            expression = f"{args[0]} {_INFIX[node.op]} {args[1]}"
        elif node.op == "select":
            expression = f"{args[0]} ? {args[1]} : {args[2]}"
        else:
            function = {"neg": "-", "convert": _TYPES[node.kind]}.get(node.op) or _FUNCTIONS.get(node.op, node.op)
            expression = f"{function}({', '.join(args)})"
        return self._define(_TYPES[node.kind], expression)

    def scalar(self, argument: int, part: int) -> str:
        if (argument, part) not in self.scalars:
            self.scalars.append((argument, part))
        return f"scalar{argument}_{part}"

    def load(self, access: Access) -> list[str]:
        name = self._define(self._element(access.operand), self._element_at(access))
        return [f"{name}.x", f"{name}.y"] if self.is_complex(access.operand) else [name]

    def store(self, access: Access, parts: list[str]) -> None:
        value = f"make_{self._element(access.operand)}({', '.join(parts)})" if len(parts) == 2 else parts[0]
        target = self._element_at(access)
        self.lines.append(f"{target} = {value};")

    def open_sum(self, loop: Axis, sums: list[Node]) -> list[str]:
        accumulators, counter = [self.fresh() for _ in sums], self.fresh()
        self.lines += [f"{_TYPES[total.kind]} {name} = -0.0;" for total, name in zip(sums, accumulators, strict=True)]
        self.lines += ["#pragma unroll 1", f"for (int {counter} = 0; {counter} < {loop.extent}; ++{counter}) {{"]
        self.known[loop] = counter
        return accumulators

    def close_sum(self, loop: Axis, sums: list[Node], accumulators: list[str]) -> list[str]:
        for total, name in zip(sums, accumulators, strict=True):
            term = self.value(total.args[0], total.kind)
            self.lines.append(f"{name} += {term};")
        self.lines.append("}")
        return accumulators

    def integer(self, op: str, a: str, b: str) -> str:
        if op in ("div", "mod"):  # Unsigned division by a constant needs no correction for the sign.
            return self._define(self._integer, f"(unsigned {self._integer}){a} {'/' if op == 'div' else '%'} {b}")
        return self._define(self._integer, f"({self._integer}){a} {_INFIX[op]} {b}")

    def size(self, key: Hashable, value: int) -> str:
        return str(value)

    def table_entry(self, table: str, position: str) -> str:
        return self._define("int", f"{table}[{position}]")

    def wrap_once(self, coordinate: str, loop: Axis) -> str:
        c, n = coordinate, self.loop_nest.extents[loop]
        wrapped = f"{c} < 0 ? {c} + {n} : {c} >= {n} ? {c} - {n} : {c}"
        return self._define("int", wrapped) if self.loop_nest.periodic[loop] else coordinate
