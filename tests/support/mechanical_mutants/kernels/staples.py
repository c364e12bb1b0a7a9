"""Staples, and products along any path."""

import numpy as np

from ..ledger import term
from .geometry import opposite
from .su3 import adjoint, mult_an, mult_na, mult_nn


def staple(u, table, middle, mu, side):
    """Carry `middle`, which leads along μ, back from the neighbour in the direction `side`."""
    nu = side % 4
    if side < 4:
        return mult_na(mult_nn(u[nu], middle[table[nu]]), u[nu, table[mu]])
    lower = mult_nn(mult_an(u[nu], middle), u[nu, table[mu]])
    return lower[table[side]]


def staple_sum(u, table, mu, directions):
    total = np.zeros_like(u[mu])
    for nu in directions:
        if nu != mu:
            total += term(staple(u, table, u[mu], mu, nu), "nmN", m=mu, n=nu)
            total += term(staple(u, table, u[mu], mu, nu + 4), "Nmn", m=mu, n=nu)
    return total


def path_product(u, table, path):
    first = path[0]
    at = table[first]
    product = u[first] if first < 4 else adjoint(u[first - 4, at])
    for n in range(1, len(path)):
        step = path[n]
        if step < 4:
            product = mult_nn(product, u[step, at])
            at = table[step, at]
        else:
            at = table[step, at]
            product = mult_na(product, u[step - 4, at])
    return product


def rectangle_sum(u, table, mu):
    total = np.zeros_like(u[mu])
    down = opposite(mu)
    for side in range(8):
        if side % 4 != mu:
            back = opposite(side)
            total += term(path_product(u, table, (side, side, mu, back, back)), "nnmNN", m=mu, n=side)
            total += term(path_product(u, table, (side, mu, mu, back, down)), "nmmNM", m=mu, n=side)
            total += term(path_product(u, table, (down, side, mu, mu, back)), "MnmmN", m=mu, n=side)
    return total
