"""The exponential of su(N), for the matrices in the last two axes. It can be called inside kernels."""

import math
from collections.abc import Sequence
from typing import TypeAlias

from refqcd_backends import Array, constant, full_precision_products, namespace

from .colour import elementary_symmetric, expm1_su3, unit_like

_SERIES_TERMS, _POLYNOMIAL_SQUARINGS, _MATRIX_SQUARINGS = 14, 5, 3
_Polynomial: TypeAlias = Sequence[Array]
"""The coefficients of 1, Q, …, Q^(N−1), each a 1×1 matrix."""


def exp_su(generator: Array) -> Array:
    """Return exp X for traceless anti-Hermitian N×N matrices X. See `expm1_su` for the method."""
    return expm1_su(generator) + unit_like(generator)


def expm1_su(generator: Array) -> Array:
    """Return exp X − 1 for traceless anti-Hermitian N×N matrices X, accurate up to a norm of about 100.

    By Cayley-Hamilton every function of Q = −iX/8 is a polynomial of the degree N − 1. As in `expm1_su3`, the series
    and the first squarings E ← 2E + E² work on its coefficients, which costs N² and not N³. The last three square the
    matrix, since for larger Q the terms of that polynomial would cancel. Three colours have a shorter formula.
    """
    if generator.shape[-1] == 3:
        return expm1_su3(generator)
    with full_precision_products(generator):
        powers = [q := generator * (-1j / 2**_MATRIX_SQUARINGS)]
        while 2 * len(powers) < q.shape[-1]:
            powers.append(powers[-1] @ q)
        result = _value(_expm1_polynomial(_highest_power(powers)), powers)
        for _ in range(_MATRIX_SQUARINGS):
            result = 2 * result + result @ result
    return result


def _highest_power(powers: Sequence[Array]) -> _Polynomial:
    """Return Q^N as a polynomial, given the lower half of the powers Q, Q², … of a traceless Hermitian matrix."""
    xp, size = namespace(powers[0]), powers[0].shape[-1]
    products = (powers[k // 2 - 1] * powers[(k - 1) // 2].mT for k in range(2, size + 1))
    traces = [xp.sum(xp.real(product), axis=(-2, -1), keepdims=True) for product in products]
    symmetric = elementary_symmetric([constant([[0.0]], traces[0]), *traces])
    return [(-1.0) ** (k + 1) * symmetric[k] for k in range(size, 0, -1)]


def _expm1_polynomial(highest: _Polynomial) -> _Polynomial:
    """Return exp(iQ) − 1 as a polynomial, given Q^N."""
    zero, one = constant([[0.0]], highest[0]), constant([[1.0]], highest[0])

    def times_q(f: _Polynomial) -> _Polynomial:
        return [lower + f[-1] * own for lower, own in zip([zero, *f[:-1]], highest, strict=True)]

    powers: list[_Polynomial] = [[one, *[zero] * (len(highest) - 1)]]
    while len(powers) <= _SERIES_TERMS:
        powers.append(times_q(powers[-1]))
    weights = {n: 1j ** (n % 4) / 2 ** (n * _POLYNOMIAL_SQUARINGS) / math.factorial(n) for n in range(1, len(powers))}
    size = range(len(highest))
    f = [sum(weights[n] * powers[n][k] for n in reversed(weights)) for k in size]
    for _ in range(_POLYNOMIAL_SQUARINGS):
        square = [sum(f[i] * f[n - i] for i in size if n - i in size) for n in range(2 * len(f) - 1)]
        f = [2 * f[k] + square[k] + sum(square[n] * powers[n][k] for n in range(len(f), len(square))) for k in size]
    return f


def _value(f: _Polynomial, powers: Sequence[Array]) -> Array:
    """Evaluate a polynomial from the lower half of the powers Q, Q², …, with one more product at most."""
    lower, upper = ([c * power for c, power in zip(own, powers, strict=False)] for own in (f[1:], f[len(powers) + 1 :]))
    result = sum(lower, f[0] * unit_like(powers[0]))
    return result + powers[-1] @ sum(upper) if upper else result
