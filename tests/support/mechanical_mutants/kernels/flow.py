"""The Wilson and the Symanzik flow, by third-order Runge-Kutta steps."""

import numpy as np

from .action import link_derivative
from .geometry import extents_of, load_links, neighbour_table
from .su3 import exponential, mult_nn


def advance(u, generator):
    moved = np.zeros_like(u)
    for mu in range(4):
        moved[mu] = mult_nn(exponential(generator[mu]), u[mu])
    return moved


def symanzik_flow(links, *, epsilon, steps, c1):
    u = load_links(links)
    table = neighbour_table(extents_of(links), 1)
    for _ in range(steps):
        z0 = epsilon * link_derivative(u, table, c1)
        u = advance(u, 0.25 * z0)
        z1 = epsilon * link_derivative(u, table, c1)
        carried = 8.0 / 9.0 * z1 - 17.0 / 36.0 * z0
        u = advance(u, carried)
        z2 = epsilon * link_derivative(u, table, c1)
        u = advance(u, 0.75 * z2 - carried)
    return u.reshape(links.shape)


def wilson_flow(links, *, epsilon, steps):
    return symanzik_flow(links, epsilon=epsilon, steps=steps, c1=0.0)
