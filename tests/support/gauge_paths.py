"""Products of links along lists of steps, by walking from every site. They share no code with the kernels.

A step is ±1, ±2, ±3 or ±4, for x, y, z or t.
"""

import numpy as np

EXTENTS = (3, 2, 5, 4)
"""All different, with odd ones, and with a 2, across which forward and backward neighbours coincide."""


def dagger(matrices):
    return matrices.conj().swapaxes(-1, -2)


def trace(matrices):
    return np.einsum("...aa", matrices)


def path(links, *steps):
    shape = links.shape[1:5]
    site, product = np.indices(shape), np.eye(links.shape[-1])
    for step in steps:
        mu = abs(step) - 1
        start = site.copy()
        site[3 - mu] = (site[3 - mu] + np.sign(step)) % shape[3 - mu]
        product = product @ (links[(mu, *start)] if step > 0 else dagger(links[(mu, *site)]))
    return product


def sideways(mu, directions=range(4)):
    return [sign * (nu + 1) for nu in directions if nu != mu for sign in (1, -1)]


def staple_sum(links, mu, directions=range(4)):
    return sum(path(links, n, mu + 1, -n) for n in sideways(mu, directions))


def rectangle_sum(links, mu):
    m = mu + 1
    return sum(
        path(links, *steps) for n in sideways(mu) for steps in ((n, n, m, -n, -n), (n, m, m, -n, -m), (-m, n, m, m, -n))
    )


def clover(links, mu, nu, traceless):
    m, n = mu + 1, nu + 1
    leaves = sum(path(links, a, b, -a, -b) for a, b in ((m, n), (n, -m), (-m, -n), (-n, m)))
    return algebra_part(leaves) / 4 if traceless else (leaves - dagger(leaves)) / 8


def algebra_part(matrices):
    part, colours = (matrices - dagger(matrices)) / 2, matrices.shape[-1]
    return part - trace(part)[..., None, None] * np.eye(colours) / colours


def exponential(antihermitian):
    angles, vectors = np.linalg.eigh(-1j * antihermitian)
    return vectors * np.exp(1j * angles)[..., None, :] @ dagger(vectors)


def polar_su3(matrices):
    left, _, right = np.linalg.svd(matrices)
    return left @ right * np.exp(-1j * np.angle(np.linalg.det(left @ right)) / 3)[..., None, None]


def gaussian_links(colours, seed=0):
    """Draw links that are far from unitary."""
    return np.random.default_rng(seed).normal(size=(4, *EXTENTS[::-1], colours, 2 * colours)).view(complex)


def assert_close(got, want, tolerance=1e-13):
    assert np.shape(got) == np.shape(want)
    assert np.abs(got - want).max() <= tolerance * np.abs(want).max()
