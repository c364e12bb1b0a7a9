"""The element-wise mechanism and the usual vector operations."""

import numpy as np
import pytest

from refqcd import FieldError, ParameterError, algebra, to_numpy, use_backend
from refqcd.algebra import Max, Sum, abs_squared, conj_times, elementwise
from refqcd.validation import compare
from site_loops import gaussian

LATTICE = (4, 4, 2, 3)


def frozen(shape, seed, dtype=np.complex128):
    field = gaussian(shape, seed).astype(dtype)
    field.flags.writeable = False
    return field


@elementwise
def five_fields(x, y, z, w, v, *, a, b):
    y = y + a * x - b * w
    return {"y": y, "z": z + a * v, "sums": (Sum(conj_times(v, y)), Sum(abs_squared(y))), "top": Max(abs_squared(z))}


def check_mixed_precision(backend, shape):
    low, high = np.complex64, np.complex128
    fields = [frozen(shape, seed, dtype) for seed, dtype in enumerate((low, high, low, low, high))]
    placed, a, b = [backend.asarray(field) for field in fields], 0.7 - 0.4j, -1.3
    got = five_fields(*placed, a=a, b=b)
    x, y, z, w, v = (field.astype(high) for field in fields)
    new_y = y + a * x - b * w
    assert list(got) == ["y", "z", "sums", "top"]
    assert compare(got["y"], new_y, 1e-15)
    # Arithmetic in single precision would differ from one rounding in most elements.
    assert np.mean(to_numpy(got["z"]) != (z + a * v).astype(low)) < 1e-3
    assert compare(got["z"], z + a * v, 1e-7, dtype=low)
    assert compare(got["sums"][0], np.vdot(v, new_y), 1e-15, scale=np.abs(v * new_y).sum())
    assert compare(got["sums"][1], np.sum(np.abs(new_y) ** 2), 1e-14)
    assert compare(got["top"], np.abs(z).max() ** 2, 1e-15)
    for after, before in zip(placed, fields, strict=True):
        assert np.array_equal(to_numpy(after), before)


@pytest.mark.parametrize(("leading", "spins", "colours"), [((), 4, 3), ((2,), 2, 32), ((1,), 1, 6)])
def test_mixed_precision_on_one_or_two_parities(backend, leading, spins, colours):
    check_mixed_precision(backend, (*leading, *LATTICE, spins, colours))


@pytest.mark.parametrize("spins", [1, 2, 4])
def test_every_colour_count(spins):
    with use_backend("numpy") as backend:
        for colours in range(3, 33):
            check_mixed_precision(backend, (*LATTICE, spins, colours))


def test_the_usual_operations(backend):
    x, y = (frozen((*LATTICE, 1, 3), seed) for seed in (1, 2))
    bx, by, a, b = backend.asarray(x), backend.asarray(y), 0.7 - 0.4j, 2
    for got, want in [
        (algebra.scale(a, bx), a * x),
        (algebra.axpy(a, bx, by), a * x + y),
        (algebra.xpay(bx, a, by), x + a * y),
        (algebra.axpby(a, bx, b, by), a * x + b * y),
        (algebra.dot(bx, by), np.vdot(x, y)),
        (algebra.norm2(bx), np.vdot(x, x).real),
        (algebra.norm(bx), np.linalg.norm(x)),
        (algebra.max_abs(bx), np.abs(x).max()),
    ]:
        assert compare(got, want, 1e-14)


@elementwise
def plain_sum(x):
    return {"sum": Sum(x)}


def test_reductions_of_single_precision_accumulate_in_double(backend):
    x = np.ones((*LATTICE, 1, 3), np.complex64)
    x[0, 0, 0, 0, 0, 0] = 2**25  # In single precision, adding 1 to this changes nothing.
    placed = backend.asarray(x)
    assert compare(plain_sum(placed)["sum"], np.complex128(2**25 + x.size - 1), 0)
    assert compare(algebra.norm2(placed), np.float64(2**50 + x.size - 1), 0)


def test_a_nan_reaches_the_reductions(backend):
    x = gaussian((*LATTICE, 1, 3), 1)
    x[2, 1, 0, 1, 0, 2] = np.nan
    with np.errstate(invalid="ignore"):
        assert np.isnan(to_numpy(algebra.norm2(backend.asarray(x))))
        assert np.isnan(to_numpy(algebra.max_abs(backend.asarray(x))))


@pytest.mark.parametrize("other", [(*LATTICE, 4, 3), (2, *LATTICE, 1, 3), (4, 3)])
def test_fields_of_different_shapes_are_refused(backend, other):
    with pytest.raises(FieldError, match="of one shape"):
        algebra.axpy(1, backend.asarray(frozen((*LATTICE, 1, 3), 1)), backend.asarray(frozen(other, 2)))


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda x: 2 * x, "must return a dictionary"), (lambda x: {"y": x}, "'y' is not one of the fields")],
)
def test_a_function_that_returns_something_else_is_refused(backend, function, message):
    with pytest.raises(ParameterError, match=message):
        to_numpy(elementwise(function)(backend.asarray(frozen((*LATTICE, 1, 3), 1))))


def test_six_fields_are_refused():
    with pytest.raises(ParameterError, match=r"1 to 5 fields.*after a \*"):
        elementwise(lambda x, y, z, w, v, a: {"y": y})
