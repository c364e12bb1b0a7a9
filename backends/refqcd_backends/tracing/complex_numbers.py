"""Complex arithmetic on the real and imaginary parts of one element, with the range that NumPy's has."""

import functools
import math

from . import nodes
from .nodes import Value, apply

_RESCALING = {"f32": (2.0**50, 2.0**90), "f64": (2.0**450, 2.0**600)}
"""A size up to which squares neither overflow nor, for its inverse, vanish; and a factor for those beyond it."""


def quotient(a_re: Value, a_im: Value, b_re: Value, b_im: Value, kind: str) -> tuple[Value, Value]:
    """Divide without forming |b|², which overflows long before a/b does. Smith, Commun. ACM 5 (1962) 435."""
    select = functools.partial(nodes.select, kind=kind)
    is_flat = apply("le", apply("abs", b_im), apply("abs", b_re))
    large, small = select(is_flat, b_re, b_im), select(is_flat, b_im, b_re)
    is_zero = apply("eq", apply("abs", b_re) + apply("abs", b_im), 0.0)
    ratio = select(is_zero, 0.0, nodes.divide(small, large))
    scale = nodes.divide(1.0, select(is_zero, 0.0, large + small * ratio))
    re = select(is_zero, a_re, select(is_flat, a_re + a_im * ratio, a_re * ratio + a_im))
    im = select(is_zero, a_im, select(is_flat, a_im - a_re * ratio, a_im * ratio - a_re))
    return re * scale, im * scale


def modulus(re: Value, im: Value, kind: str) -> Value:
    """Return |z|, scaling very large and very small numbers by a power of two before they are squared."""
    select = functools.partial(nodes.select, kind=kind)
    limit, factor = _RESCALING[kind]
    re, im = apply("abs", re), apply("abs", im)
    is_large, is_small = apply("lt", limit, re + im), apply("lt", re + im, 1 / limit)
    scale, inverse = (select(is_large, 1 / f, select(is_small, f, 1.0)) for f in (factor, 1 / factor))
    root = apply("sqrt", (re * scale) * (re * scale) + (im * scale) * (im * scale)) * inverse
    return select(apply("eq", re, math.inf), re, select(apply("eq", im, math.inf), im, root))
