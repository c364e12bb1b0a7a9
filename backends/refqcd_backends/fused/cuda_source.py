"""Writes a kernel as CUDA C++, with one thread for each iteration and all sizes as constants."""

import math
import struct
from collections.abc import Hashable

from ..tracing.axes import Axis
from ..tracing.nodes import Access, Node
from .emitter import Emitter
from .loop_nest import AddressBase, LoopNest
from .thread_layout import ThreadLayout

_TYPES = {"f32": "float", "f64": "double", "bool": "bool"}
_INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "lt": "<", "le": "<=", "eq": "==", "ne": "!="}
_INFIX |= {"and": "&", "halve": ">>"}
_FUNCTIONS = {"abs": "fabs", "max": "maximum", "min": "minimum"}
_IN_16_BYTES = {"f32": 4, "f64": 2}
_WARP = 32
_STREAMED_BYTES = 16 << 20
"""A stencil that touches so much only once has it evicted first, and keeps the cache for its neighbours."""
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

    def __init__(self, loop_nest: LoopNest, layout: ThreadLayout) -> None:
        super().__init__(loop_nest)
        self.operands: list[int] = []
        self.scalars: list[tuple[int, int]] = []
        self._integer = "long long" if self._needs_64_bits() else "int"
        self._threads, self._working = layout.threads, layout.iterations_per_block
        self._lanes = loop_nest.extents[loop_nest.lanes]
        self._streaming = loop_nest.is_stencil and loop_nest.private_bytes >= _STREAMED_BYTES
        self._fetched = layout.fetched
        self.source = self._write(layout)

    def _needs_64_bits(self) -> bool:
        # Twice the extent of each loop leaves room for halos and for lookups.
        bases = {self.loop_nest.locate(access)[0] for access in self.loop_nest.accesses}
        spans = (sum(abs(term.stride) * self.loop_nest.extents[term.loop] for term in base.terms) for base in bases)
        lookups = (abs(stride) * max(index.values) for base in bases for index, stride in base.lookups)
        return 2 * max([self.loop_nest.iterations, *spans]) + max(lookups, default=0) >= 2**31

    def _write(self, layout: ThreadLayout) -> str:
        reductions, integer = self.loop_nest.program.reductions, self._integer
        terms = [(r.operation, term) for r in reductions for term in r.terms]
        self.known |= dict.fromkeys(self.loop_nest.extents, "0")
        self.decode("i", [digit for digit in layout.digits if digit.size > 1])
        if self._fetched:
            self._fetch()
        self.exchange()
        has_barriers = bool(self.sent_counts or self._fetched)
        if has_barriers:
            self.open_stage()
        self.body()
        for number, (operation, term) in enumerate(terms):
            value = self.value(term, "f64")
            self.lines.append(f"total{number} = fold_{operation}(total{number}, {value});")
        if has_barriers and reductions:  # The next turn of the loop must not write before this one has read.
            self.close_stage()
        elif has_barriers:
            self.lines.append("}")
        results = {field.operand for field in self.loop_nest.program.fields}
        parameters = [
            f"{'' if n in results else 'const '}{self._element(n)}* __restrict__ operand{n}" for n in self.operands
        ]
        parameters += [f"double scalar{argument}_{part}" for argument, part in self.scalars]
        first = f"{integer} i = ({integer})blockIdx.x * {self._working} + threadIdx.x"
        # All threads of a block must reach its barriers, even those that have no iteration.
        goes_on = f"i{' - (int)threadIdx.x' if has_barriers else ''} < {self.loop_nest.iterations}"
        if reductions:
            parameters += ["unsigned* finished", "volatile double* partial"]
            parameters += [f"double* result{number}" for number in range(len(reductions))]
            head = [f"double total{n} = {self.literal(_START[op], 'f64')};" for n, (op, _) in enumerate(terms)]
            head += [f"#pragma unroll {4 if len(self.lines) < 40 else 1}"]
            head += [f"for ({first}; {goes_on}; i += gridDim.x * {self._working}) {{"]
        else:
            head = [f"{first};", f"if ({goes_on}) {{"]
        tables = [f"__constant__ int {name}[] = {{{str(list(v))[1:-1]}}};" for v, name in self.tables.items()]
        return "\n".join([
            _PRELUDE, *tables,
            f'extern "C" __global__ void __launch_bounds__({layout.threads}, {layout.blocks_per_core})',
            f"kernel({', '.join(parameters)}) {{", *self._shared(), *head, *self.lines, "}", *self._finish(), "}",
        ])  # fmt: skip

    def _shared(self) -> list[str]:
        """Declare what the lanes of a site share. An exchange has 16 bytes a thread and piece."""
        if not (self.sent_counts or self._fetched):
            return []
        sites = self._working // self._lanes
        return [
            *(
                f"__shared__ __align__(16) {_TYPES[kind]} sent_{kind}[{math.ceil(count / _IN_16_BYTES[kind])}]"
                f"[{sites}][{self._lanes | 1}][{_IN_16_BYTES[kind]}];"
                for kind, count in self.sent_counts.items()
            ),
            *(
                f"__shared__ {self._element(base.operand)} fetched{number}[{sites}][{len(row) | 1}];"
                for number, (base, row) in enumerate(self._fetched.items())
            ),
            f"const int site = threadIdx.x / {self._lanes};",
        ]

    def _fetch(self) -> None:
        """Write the stage in which the lanes of a site share out the loads of what they all read."""
        outer_scope, lane = dict(self.known), self.known[self.loop_nest.lanes]
        self.open_stage()
        for base, row in self._fetched.items():
            pointer, once = self._pointer(base), self.loop_nest.is_private(base, but_for=self.loop_nest.lanes)
            for first in range(0, len(row), self._lanes):
                guard = f"if ({lane} < {len(row) - first}) " if first + self._lanes > len(row) else ""
                element = self._streamed(f"{pointer}[{row[first]} + {lane} * ({self._integer}){row.step}]", once)
                self.lines.append(f"{guard}{self._fetched_element(base, f'{first} + {lane}')} = {element};")
        self.close_stage()
        self.known = outer_scope

    def _fetched_element(self, base: AddressBase, position: int | str) -> str:
        return f"fetched{list(self._fetched).index(base)}[site][{position}]"

    def _sent(self, kind: str, slot: int, lane: int | str) -> str:
        piece, part = divmod(slot, _IN_16_BYTES[kind])
        return f"sent_{kind}[{piece}][site][{lane}][{part}]"

    def open_stage(self) -> None:
        all_work = self._working == self._threads and self.loop_nest.iterations % self._threads == 0
        self.lines.append(
            "{" if all_work else f"if (threadIdx.x < {self._working} && i < {self.loop_nest.iterations}) {{"
        )

    def close_stage(self) -> None:
        self.lines += ["}", "__syncwarp();" if _WARP % self._lanes == 0 else "__syncthreads();"]

    def send(self, value: str, kind: str, slot: int) -> None:
        self.lines.append(f"{self._sent(kind, slot, self.known[self.loop_nest.lanes])} = {value};")

    def receive(self, kind: str, slot: int, lane: int) -> str:
        return self._define(_TYPES[kind], self._sent(kind, slot, lane))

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

    def _pointer(self, base: AddressBase) -> str:
        if base.operand not in self.operands:
            self.operands.append(base.operand)
        if base not in self.known:
            position = self.position(base, base.terms)
            self.known[base] = self._define("auto", f"operand{base.operand} + {position}")
        return self.known[base]

    def _streamed(self, element: str, is_read_once: bool) -> str:
        return f"__ldcs(&{element})" if self._streaming and is_read_once else element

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
        base, constant = self.loop_nest.locate(access)
        if base in self._fetched:
            element = self._fetched_element(base, self._fetched[base].index(constant))
        else:
            element = self._streamed(f"{self._pointer(base)}[{constant}]", self.loop_nest.is_private(base))
        name = self._define(self._element(access.operand), element)
        return [f"{name}.x", f"{name}.y"] if self.is_complex(access.operand) else [name]

    def store(self, access: Access, parts: list[str]) -> None:
        value = f"make_{self._element(access.operand)}({', '.join(parts)})" if len(parts) == 2 else parts[0]
        base, constant = self.loop_nest.locate(access)
        target = f"{self._pointer(base)}[{constant}]"
        self.lines.append(f"__stcs(&{target}, {value});" if self._streaming else f"{target} = {value};")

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
