"""Seeded random kernels, made of every operation that the manual allows.

A kernel is built step by step on NumPy's values, so that each step is valid there. The inputs are small multiples of
1/4, with ties and zeros of both signs. Comparisons and singular functions get only values that no rounding has touched,
and so every correct backend must agree on them.
"""

import operator
import random
from typing import Any, NamedTuple

import numpy as np

from refqcd.lattice import constant, largest, namespace, shift, stack_over, sum_over, total

ROUNDED, EXACT, EXACT_SIGNS = range(3)
"""How far a value can be trusted: up to rounding, exactly, or also in the signs of its zeros."""
NUMBERS = (0.0, -0.0, 1, -1, 2, 0.5, -1.5, 3.0, True, 1j, 0.5 - 2j, np.float32(1.5), np.float64(-0.5))
OPERATIONS = {}
_NOT_ON_TRUTH_VALUES = ("power", "matrix_product", "parts", "modulus", "real_function", "atan2", "conversion")


class Step(NamedTuple):
    """A function of `xp` and of earlier values, the trust that those need, and the most that its result deserves."""

    function: Any
    arity: int = 1
    needs: int = ROUNDED
    gives: int = EXACT_SIGNS
    real: bool = False


def operation(make):
    OPERATIONS[make.__name__] = make
    return make


def call(name, *extra, **options):
    return lambda xp, *values: getattr(xp, name)(*values, *extra, **options)


def with_number(rng, function, **traits):
    """Make a step of a function of two values, either of which may be a number."""
    number = rng.choice([n for n in NUMBERS if not (traits.get("real") and isinstance(n, complex))])
    return rng.choice(
        [
            Step(function, 2, **traits),
            Step(function, 2, **traits),
            Step(lambda xp, a: function(xp, a, number), **traits),
            Step(lambda xp, a: function(xp, number, a), **traits),
        ]
    )


@operation
def arithmetic(rng):
    op = rng.choice([operator.add, operator.sub, operator.mul])
    return with_number(rng, lambda xp, a, b: op(a, b))


@operation
def division(rng):
    return with_number(rng, lambda xp, a, b: a / b, needs=EXACT_SIGNS, gives=ROUNDED)


@operation
def division_of_any_values(rng):
    return Step(lambda xp, a, b: a / (b * xp.conj(b * 1.0) + (1 + 0.5j)), 2, gives=ROUNDED)


@operation
def power(rng):
    exponent = rng.randint(1, 5)
    return Step(lambda xp, a: a**exponent, gives=EXACT if exponent < 3 else ROUNDED)


@operation
def matrix_product(rng):
    return Step(rng.choice([lambda xp, a, b: a @ b, lambda xp, a, b: xp.matmul(a, b.mT)]), 2, gives=EXACT)


@operation
def comparison(rng):
    op = rng.choice([operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne])
    return with_number(rng, lambda xp, a, b: op(a, b), needs=EXACT, real=True)


@operation
def logic(rng):
    op = rng.choice([operator.add, operator.mul, operator.and_, operator.or_, operator.eq, lambda a, b: a & ~b])
    return Step(lambda xp, a, b: op(a > 0, b <= 0.5), 2, EXACT, real=True)


@operation
def where(rng):
    a, b = rng.sample(NUMBERS, 2)
    return rng.choice(
        [
            Step(call("where"), 3, EXACT, real=True),
            Step(lambda xp, c, x, y: xp.where(xp.real(c) > 0, x, y), 3, EXACT),
            Step(lambda xp, c, x: xp.where(c, x, b), 2, EXACT, real=True),
            Step(lambda xp, c: xp.where(c < 0, a, b), 1, EXACT, real=True),
        ]
    )


@operation
def parts(rng):
    names = ["conj", "real", "real", "imag", "imag", "zeros_like", "ones_like", "asarray"]
    return Step(rng.choice([lambda xp, a: -a, *map(call, names)]))


@operation
def modulus(rng):
    return Step(call("abs"), gives=ROUNDED)


@operation
def real_function(rng):
    name = rng.choice(["sqrt", "log", "acos", "exp", "sin", "cos"])
    return Step(call(name), needs=EXACT, gives=ROUNDED, real=True)


@operation
def atan2(rng):
    return with_number(rng, call("atan2"), needs=EXACT_SIGNS, gives=ROUNDED, real=True)


@operation
def extremum(rng):
    return with_number(rng, call(rng.choice(["maximum", "minimum"])), gives=EXACT, real=True)


@operation
def reduction_of_axes(rng):
    name, axis = rng.choice(["sum", "max"]), rng.choice([-1, -2, (-1, -2), -7])
    return Step(call(name, axis=axis, keepdims=axis != -7), gives=EXACT, real=name == "max")


@operation
def indexing(rng):
    def any_slice():
        return rng.choice([slice(None), slice(1), slice(1, None), slice(None, None, -1), slice(-1, None, 2)])

    keys = [(..., any_slice(), any_slice()), (..., -1, None, slice(None)), (None, ...), (-1, ...), (any_slice(), ...)]
    key = rng.choice(keys)
    return Step(lambda xp, a: a[key] if a.ndim > 6 or key[0] in (None, ...) else a)


@operation
def rearrangement(rng):
    shape, axis = rng.choice([(1, -1), (-1, 1), (-1, 2), (3, -1)]), rng.choice([-1, -2, -7])
    return rng.choice(
        [
            Step(call("matrix_transpose")),
            Step(call("expand_dims", axis=0)),
            Step(call("moveaxis", -1, -2)),
            Step(lambda xp, a: xp.moveaxis(xp.moveaxis(a, -7, -1), -2, -7)),
            Step(lambda xp, a: xp.permute_dims(a, (*range(a.ndim - 2), a.ndim - 1, a.ndim - 2))),
            Step(lambda xp, a: xp.reshape(a, (*a.shape[:-2], *shape))),
            Step(lambda xp, a, b: xp.concat([a, b], axis=axis), 2),
            Step(lambda xp, a, b: xp.stack([a, b]), 2),
        ]
    )


@operation
def conversion(rng):
    name = rng.choice(["float32", "float64", "complex64", "complex128"])
    return rng.choice(
        [
            Step(lambda xp, a: xp.astype(a, getattr(xp, name)), real=name.startswith("float")),
            Step(lambda xp, a, b: xp.astype(a, xp.result_type(a, b, 1.0)), 2),
            Step(lambda xp, a: a * xp.pi + float(xp.finfo(xp.float32).eps), gives=ROUNDED),
            Step(lambda xp, a: xp.real(a) if xp.isdtype(a.dtype, "complex floating") else a),
        ]
    )


@operation
def constants(rng):
    values = rng.choice([[[0, 1], [-1, 2]], [0.0, -1j], [[1.0], [0.0]], [[1j, 0, 0], [0, 0, -1], [0, 0.5, 0]]])
    op = rng.choice([operator.add, operator.sub, operator.mul, operator.matmul])
    return Step(
        rng.choice([lambda xp, a: op(constant(values, a), a), lambda xp, a: op(a, xp.asarray(values))]), gives=EXACT
    )


@operation
def shifted(rng):
    mu, steps = rng.randrange(4), rng.choice([1, -1, 2, -3, 0, 9])
    return Step(lambda xp, a: shift(a, mu, steps))


@operation
def loop(rng):
    def column(values):
        return [rng.choice(values) for _ in range(count)]

    count = rng.randint(1, 3)
    rows = list(zip(column(range(4)), column([1, -1, 2]), strict=True))
    nested = list(zip(column(range(4)), column([(0, 1), (3, 2), (1, 1)]), strict=True))
    weighted = list(zip(column(range(4)), column([0.5, -1.5, 2]), strict=True))
    over = rng.choice([stack_over, sum_over])
    functions = [
        lambda xp, a, b: over(rows, lambda mu, steps: shift(a, mu, steps) - b),
        lambda xp, a, b: over(weighted, lambda mu, weight: weight * shift(a, mu) + b),
        lambda xp, a, b: over(nested, lambda mu, others: b * sum_over(others, lambda nu: shift(shift(a, nu), mu, -1))),
        lambda xp, a, b: over(rows, lambda mu, _: stack_over(rows, lambda nu, _: shift(shift(a, nu) + b, mu))),
    ]
    return Step(rng.choice(functions), 2, gives=EXACT)


def _grid(generator, shape, dtype):
    def draw():
        return generator.integers(0, 7, shape) / 4 * generator.choice([-1.0, 1.0], shape)

    array = np.empty(shape, dtype)
    array.real = draw()
    if array.dtype.kind == "c":
        array.imag = draw()
    return array


def _is_on_grid(value):
    """Products and short sums of such numbers are exact in single precision."""
    scaled = np.asarray(value, complex) * 64
    return bool(np.all(scaled == np.round(scaled)) and np.abs(scaled).max() < 1024)


class RandomKernel:
    """`source(*arguments)` is the kernel. `scale` bounds its finite intermediate values, and `eps` their rounding."""

    def __init__(self, seed, length=10):
        rng, generator = random.Random(seed), np.random.default_rng(seed)
        self.lattice, n = (2, 4, 1, rng.choice([3, 8])), rng.choice([2, 2, 3])
        types = rng.choice(["dD", "fF", "dDfF", "d", "f"])
        shapes = [(*rng.choice([(), (), (2,), (5,)]), *self.lattice, n, rng.choice([n, n, 1])) for _ in range(2)]
        fields = [_grid(generator, shape, rng.choice(types)) for shape in (*shapes, shapes[0])]
        table = _grid(generator, (n,), rng.choice(types))
        self.arguments = [*fields, rng.choice([table, table.real > 0]), rng.choice([0.5, -0.0, 1 - 2j])]
        self.rows = [(rng.randrange(-2, 2), rng.randrange(4)) for _ in range(3)]
        self.steps, self.used, self.scale = [], set(), 1.0
        widest = max(fields, key=lambda field: np.finfo(field.dtype).bits)
        values = self._first_values(*fields, constant(self.arguments[3], widest), self.arguments[4])
        trust = dict(enumerate([EXACT_SIGNS] * 3 + [EXACT] * (len(values) - 3)))
        while len(self.steps) < length:
            self._try_step(rng, values, trust)
        self.eps = max(np.finfo(value.dtype).eps for value in values if value.dtype.kind in "fc")
        unused = set(range(len(values) - length, len(values))) - {n for _, inputs in self.steps for n in inputs}
        self.outputs = sorted(unused)[-rng.choice([1, 1, 4]) :]
        self.reduce = rng.choice([None, None, None, total, largest])
        if any(not np.isfinite(values[n]).all() for n in self.outputs):
            self.reduce = None

    def _first_values(self, a, b, c, table, number):
        values = [a, b, c, a * table, b + number]
        if a.ndim > 6:
            values.append(sum_over(self.rows, lambda row, mu: shift(a[row, ...], mu) * table[row]))
        return values

    def _try_step(self, rng, values, trust):
        name = rng.choice(list(OPERATIONS))
        step = OPERATIONS[name](rng)
        usable = [n for n in trust if trust[n] >= step.needs and not (step.real and np.iscomplexobj(values[n]))]
        if not usable:
            return
        inputs = rng.choices(usable, [1 + n * n for n in usable], k=step.arity)
        if name in _NOT_ON_TRUTH_VALUES and all(values[n].dtype.kind == "b" for n in inputs):
            return
        try:
            with np.errstate(all="ignore"):
                value = step.function(namespace(values[0]), *(values[n] for n in inputs))
        except (ValueError, TypeError, IndexError):
            return
        if value.shape[-6:-2] != self.lattice or not 0 < value.size <= 60 * np.prod(self.lattice):
            return
        if value.dtype.char not in "?fFdD":
            return
        finite = np.isfinite(value)
        size = np.abs(value[finite]).max(initial=0)
        if size > 100 or (np.iscomplexobj(value) and not finite.all()):
            return
        if finite.all():
            level = min(step.gives, *(trust[n] for n in inputs)) if _is_on_grid(value) else ROUNDED
            is_complex_arithmetic = np.iscomplexobj(value) and name in ("arithmetic", "where", "rearrangement")
            trust[len(values)] = min(level, EXACT) if is_complex_arithmetic else level
        self.scale = max(self.scale, float(size))
        self.steps.append((step, inputs))
        self.used.add(name)
        values.append(value)

    def source(self, a, b, c, table, number):
        xp, values = namespace(a), self._first_values(a, b, c, table, number)
        for step, inputs in self.steps:
            values.append(step.function(xp, *(values[n] for n in inputs)))
        results = [values[n] * 1.0 if values[n].dtype.kind == "b" else values[n] for n in self.outputs]
        if self.reduce is not None:
            results[-1] = self.reduce(xp.real(results[-1]) if self.reduce is largest else results[-1])
        return tuple(results)
