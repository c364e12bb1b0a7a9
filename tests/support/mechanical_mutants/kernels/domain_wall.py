"""The domain-wall hop, and the blocks along s. P₊ keeps the spins 0 and 1."""

import numpy as np

from ..ledger import term
from .wilson import dslash


def domain_wall_hop(links, psi, x=None, *, parity, dagger, xpay, a, boundary):
    ls = len(psi)
    weight = np.broadcast_to(a, ls)
    out = np.zeros_like(psi)
    for s in range(ls):
        out[s] = weight[s] * dslash(links, psi[s], parity, dagger, boundary)
        if xpay:
            out[s] += x[s]
    return out


def wall_links(off_diagonal, mass, step):
    """Return the slice from which each one reads, and its coefficient."""
    ls = len(off_diagonal)
    sources = np.zeros(ls, int)
    weights = off_diagonal.copy()
    for s in range(ls):
        sources[s] = (s + step) % ls
        if s + step < 0 or s + step > ls - 1:
            weights[s] *= -mass
    return sources, weights


def multiply_along_s(half, diagonal, sources, weights):
    out = np.zeros_like(half)
    for s in range(len(half)):
        out[s] = diagonal[s] * half[s] + weights[s] * half[sources[s]]
    return out


def solve_along_s(half, diagonal, weights, step):
    """Substitute from the wall onwards, and then add what the last slice sends across it."""
    ls = len(half)
    order = np.arange(ls)[::-step]
    out = np.zeros_like(half)
    response = np.zeros(ls, complex)
    out[order[0]] = half[order[0]] / diagonal[order[0]]
    response[order[0]] = -weights[order[0]] / diagonal[order[0]]
    for n in range(1, ls):
        s = order[n]
        out[s] = (half[s] - weights[s] * out[s + step]) / diagonal[s]
        response[s] = -weights[s] * response[s + step] / diagonal[s]
    last = out[order[ls - 1]] / (1.0 - response[order[ls - 1]])
    for s in range(ls):
        out[s] += response[s] * last
    return out


def fifth_dimension(psi, x=None, *, block, mass, m5, b, c, dagger, xpay, a):
    ones = np.ones(len(psi), complex)
    if block == "hop":
        diagonal, off_diagonal = np.zeros_like(ones), ones
    elif block == "numerator":
        diagonal, off_diagonal = b * ones, c * ones
    else:
        diagonal = (4.0 - m5) * ones * b + 1.0
        off_diagonal = (4.0 - m5) * ones * c - 1.0
    if dagger:
        diagonal = diagonal.conj()
    out = np.zeros_like(psi)
    for chirality in range(2):
        spins = slice(2 * chirality, 2 * chirality + 2)
        step = 2 * chirality - 1
        sources, weights = wall_links(off_diagonal, mass, step)
        if dagger:
            step = -step
            sources = np.argsort(sources)
            weights = weights[sources].conj()
        if block == "diagonal_inverse":
            out[..., spins, :] = solve_along_s(psi[..., spins, :], diagonal, weights, step)
        else:
            out[..., spins, :] = multiply_along_s(psi[..., spins, :], diagonal, sources, weights)
    out = term(a * out)
    if xpay:
        out += x
    return out
