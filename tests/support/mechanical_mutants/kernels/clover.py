"""The clover term as two 6×6 blocks, its inverse, and the clover operator."""

import numpy as np

from ..ledger import term
from .geometry import extents_of, load_links, neighbour_table
from .observables import clover_field
from .wilson import dslash, gamma_row


def gamma_matrix(mu):
    gamma = np.zeros((4, 4), complex)
    for spin in range(2):
        partner, phase = gamma_row(mu, spin)
        gamma[spin, partner] = phase
        gamma[partner, spin] = phase.conjugate()
    return gamma


def clover_term(links, *, mass, csw):
    u = load_links(links)
    table = neighbour_table(extents_of(links), 1)
    blocks = np.zeros((2, len(u[0]), 2, 3, 2, 3), complex)
    for nu in range(1, 4):
        for mu in range(nu):
            field = clover_field(u, table, mu, nu, False)
            sigma = gamma_matrix(mu) @ gamma_matrix(nu)
            for chirality in range(2):
                for row in range(2):
                    for column in range(2):
                        element = sigma[2 * chirality + row, 2 * chirality + column]
                        blocks[chirality, :, row, :, column, :] -= 0.5 * csw * element * field
    blocks = blocks.reshape(2, *links.shape[1:5], 6, 6)
    for i in range(6):
        blocks[..., i, i] += term(4.0 + mass)
    return blocks


def clover_term_inverse(clover):
    """Gauss-Jordan elimination. The blocks are positive, so it needs no pivoting."""
    left = clover.copy()
    right = np.zeros_like(clover) + np.eye(6)
    for k in range(6):
        pivot = 1.0 / left[..., k, k, None]
        left[..., k, :] *= pivot
        right[..., k, :] *= pivot
        for i in range(6):
            if i != k:
                factor = left[..., i, k, None].copy()
                left[..., i, :] -= factor * left[..., k, :]
                right[..., i, :] -= factor * right[..., k, :]
    return right


def apply_blocks(blocks, psi):
    source = psi.reshape(*psi.shape[:4], 12)
    result = np.zeros_like(source)
    for chirality in range(2):
        for i in range(6):
            for j in range(6):
                result[..., 6 * chirality + i] += blocks[chirality, ..., i, j] * source[..., 6 * chirality + j]
    return result.reshape(psi.shape)


def clover(links, psi, *, mass, csw, dagger, boundary):
    out = apply_blocks(clover_term(links, mass=mass, csw=csw), psi)
    out -= 0.5 * dslash(links, psi, None, dagger, boundary)
    return out
