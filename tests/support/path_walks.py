"""Operators at one site, by walking paths link by link. Nothing here comes from refqcd.

A site is (x, y, z, t), and a step is ±(μ + 1).
"""

import itertools

import numpy as np

from site_loops import GAMMA

GAMMA_5 = np.diag([1, 1, -1, -1])
EXTENTS = (6, 4, 2, 8)
SITES = [(0, 0, 0, 0), (5, 3, 1, 7), (4, 1, 0, 6), (1, 2, 1, 3)]
BOUNDARY = (np.exp(0.7j), 0.0, 0.8j, -1.0)


def at(field, site):
    return field[tuple(np.mod(site[::-1], field.shape[:4]))]


def walk(links, site, steps):
    """Return the product of the links along a path, and the site where it ends, not wrapped."""
    product, site = np.eye(links.shape[-1]), list(site)
    for step in steps:
        mu = abs(step) - 1
        site[mu] -= step < 0
        link = at(links[mu], site)
        product = product @ (link if step > 0 else link.conj().T)
        site[mu] += step > 0
    return product, site


def transported(links, psi, site, steps, boundary):
    """Bring ψ from the end of a path to its start, with a phase for each period that the end lies away."""
    product, end = walk(links, site, steps)
    periods = np.floor_divide(end, psi.shape[3::-1])
    phase = np.prod([p**n if n >= 0 else np.conj(p) ** -n for p, n in zip(boundary, periods, strict=True)])
    return phase * at(psi, end) @ product.T


def clover_site_term(links, site, centre, mu, spatial, temporal):
    """Return the site term as a matrix with the index colours·spin + colour."""
    term = np.kron(centre * np.eye(4) + 1j * mu * GAMMA_5, np.eye(links.shape[-1]))
    for m, n in itertools.combinations((1, 2, 3, 4), 2):
        leaves = sum(walk(links, site, np.roll([m, n, -m, -n], k))[0] for k in range(4))
        strength = (leaves - leaves.conj().T) / 8
        term -= (temporal if n == 4 else spatial) / 2 * np.kron(GAMMA[m - 1] @ GAMMA[n - 1], strength)
    return term


def wilson_hop(links, psi, site, weights, boundary):
    return sum(
        weights[mu] * (np.eye(4) - sign * GAMMA[mu]) @ transported(links, psi, site, [sign * (mu + 1)], boundary)
        for mu in range(4)
        for sign in (1, -1)
    )


def improved_paths(step, one, naik, three, five, seven, lepage):
    """List every path of an improved staggered hop in one direction, with its weight."""
    others = [n for n in (1, 2, 3, 4) if n != abs(step)]
    paths = [(one, [step]), (naik, [step] * 3)]
    paths += [(lepage, [n, n, step, -n, -n]) for other in others for n in (other, -other)]
    for count, weight in enumerate((three, five, seven), start=1):
        for directions in itertools.permutations(others, count):
            for out in itertools.product(*((n, -n) for n in directions)):
                paths.append((weight, [*out, step, *(-n for n in out[::-1])]))
    return paths


def staggered_hop(links, psi, site, weights, phases, boundary):
    x, y, z, t = site
    exponents = {"milc": (t, t + x, t + x + y, 0), "chroma": (0, x, x + y, x + y + z)}[phases]
    return sum(
        sign * (-1) ** exponents[mu] * weight * transported(links, psi, site, path, boundary)
        for mu in range(4)
        for sign in (1, -1)
        for weight, path in improved_paths(sign * (mu + 1), *weights)
    )


def assert_at_sites(field, oracle):
    for site in SITES:
        np.testing.assert_allclose(at(field, site), oracle(site), rtol=0, atol=1e-13, equal_nan=False)
