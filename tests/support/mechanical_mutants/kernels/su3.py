"""Colour algebra on arrays of 3×3 matrices and of vectors."""

import numpy as np


def mult_nn(a, b):
    c = np.zeros_like(a)
    for i in range(3):
        for j in range(3):
            c[:, i, j] = a[:, i, 0] * b[:, 0, j] + a[:, i, 1] * b[:, 1, j] + a[:, i, 2] * b[:, 2, j]
    return c


def mult_na(a, b):
    c = np.zeros_like(a)
    for i in range(3):
        for j in range(3):
            for k in range(3):
                c[:, i, j] += a[:, i, k] * b[:, j, k].conj()
    return c


def mult_an(a, b):
    c = np.zeros_like(a)
    for i in range(3):
        for j in range(3):
            for k in range(3):
                c[:, i, j] += a[:, k, i].conj() * b[:, k, j]
    return c


def adjoint(a):
    c = np.zeros_like(a)
    for i in range(3):
        for j in range(3):
            c[:, i, j] = a[:, j, i].conj()
    return c


def mat_vec(a, v):
    w = np.zeros_like(v)
    for i in range(3):
        for j in range(3):
            w[..., i] += a[:, None, i, j] * v[..., j]
    return w


def adj_mat_vec(a, v):
    w = np.zeros_like(v)
    for i in range(3):
        for j in range(3):
            w[..., i] += a[:, None, j, i].conj() * v[..., j]
    return w


def trace(a):
    return a[:, 0, 0] + a[:, 1, 1] + a[:, 2, 2]


def remove_trace(a):
    c = a.copy()
    mean = trace(a) / 3.0
    for i in range(3):
        c[:, i, i] -= mean
    return c


def traceless_antihermitian(a):
    return remove_trace(0.5 * (a - adjoint(a)))


def exponential(a):
    """A Taylor series of a/8 in Horner's form, squared three times."""
    small = a / 8.0
    result = np.eye(3) + small / 12.0
    for n in range(11, 0, -1):
        result = np.eye(3) + mult_nn(small, result) / n
    for _ in range(3):
        result = mult_nn(result, result)
    return result


def cofactors(a):
    c = np.zeros_like(a)
    for i in range(3):
        for j in range(3):
            k, m, p, q = (i + 1) % 3, (i + 2) % 3, (j + 1) % 3, (j + 2) % 3
            c[:, i, j] = a[:, k, p] * a[:, m, q] - a[:, k, q] * a[:, m, p]
    return c


def determinant(a, minors):
    return a[:, 0, 0] * minors[:, 0, 0] + a[:, 0, 1] * minors[:, 0, 1] + a[:, 0, 2] * minors[:, 0, 2]


def project_su3(a):
    """Newton's iteration for the unitary polar factor, whose determinant is then removed."""
    w = a
    for _ in range(10):
        minors = cofactors(w)
        det = determinant(w, minors)[:, None, None]
        size = np.cbrt(np.abs(det))
        w = 0.5 * (w / size + size * (minors / det).conj())
    angle = np.angle(determinant(w, cofactors(w)))
    return w * np.exp(-1j * angle / 3.0)[:, None, None]
