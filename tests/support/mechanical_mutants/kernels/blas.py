"""Updates and reductions of spinor fields, which work in place on one component after another."""

import numpy as np


def by_site(*fields):
    return [field.reshape(-1, 12) for field in fields]


def real_dot(p, q):
    total = 0.0
    for i in range(12):
        total += (p[:, i].real * q[:, i].real + p[:, i].imag * q[:, i].imag).sum()
    return total


def imaginary_dot(p, q):
    total = 0.0
    for i in range(12):
        total += (p[:, i].real * q[:, i].imag - p[:, i].imag * q[:, i].real).sum()
    return total


def add_complex_multiple(a, p, q):
    for i in range(12):
        q[:, i].real += a.real * p[:, i].real - a.imag * p[:, i].imag
        q[:, i].imag += a.real * p[:, i].imag + a.imag * p[:, i].real


def axpyZpbx(x, y, z, *, a, b):
    xs, ys, zs = by_site(x, y, z)
    for i in range(12):
        ys[:, i] += a * xs[:, i]
        xs[:, i] = zs[:, i] + b * xs[:, i]
    return {"x": x, "y": y}


def tripleCGUpdate(x, y, z, w, *, a, b):
    xs, ys, zs, ws = by_site(x, y, z, w)
    for i in range(12):
        ys[:, i] += a * ws[:, i]
        zs[:, i] -= a * xs[:, i]
        ws[:, i] = zs[:, i] + b * ws[:, i]
    return {"y": y, "z": z, "w": w}


def caxpbypzYmbw(x, y, z, w, *, a, b):
    xs, ys, zs, ws = by_site(x, y, z, w)
    add_complex_multiple(a, xs, zs)
    add_complex_multiple(b, ys, zs)
    add_complex_multiple(-b, ws, ys)
    return {"y": y, "z": z}


def cDotProductNormAB(x, y):
    xs, ys = by_site(x, y)
    return {"result": np.array([real_dot(xs, ys), imaginary_dot(xs, ys), real_dot(xs, xs), real_dot(ys, ys)])}


def caxpyDotzy(x, y, z, *, a):
    xs, ys, zs = by_site(x, y, z)
    add_complex_multiple(a, xs, ys)
    result = np.array([real_dot(zs, ys), imaginary_dot(zs, ys)])
    return {"y": y, "result": result}


def quadrupleCG3UpdateNorm(x, y, z, w, v, *, a, b):
    xs, ys, zs, ws, vs = by_site(x, y, z, w, v)
    for i in range(12):
        old_x, old_y = xs[:, i].copy(), ys[:, i].copy()
        xs[:, i] = b * (old_x + a * old_y) + (1.0 - b) * zs[:, i]
        ys[:, i] = b * (old_y - a * vs[:, i]) + (1.0 - b) * ws[:, i]
        zs[:, i] = old_x
        ws[:, i] = old_y
    norm = real_dot(ys, ys)
    return {"x": x, "y": y, "z": z, "w": w, "result": np.array([norm])}
