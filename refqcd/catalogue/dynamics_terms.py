"""The terms of the sums that make up a Hamiltonian, by whose sizes those sums are judged."""

import numpy as np

from refqcd_backends import Array

from ..dynamics import GaugeAction
from ..gauge.loop_tables import loop_traces


def action_terms(action: GaugeAction, links: Array) -> Array:
    """Return the weighted loops and the constants, which cancel them on smooth links."""
    rows = [(weight, np.ravel(loop_traces(links, loops)) / links.shape[-1]) for weight, loops in action.table]
    return np.concatenate([weight * np.concatenate([-loops, np.ones_like(loops)]) for weight, loops in rows])


def momentum_terms(momenta: Array, less: float) -> Array:
    """Return −½ tr P² of each link, and what is subtracted from it."""
    squares = (np.abs(momenta) ** 2).sum(axis=(-2, -1)).ravel() / 2
    return np.concatenate([squares, np.full_like(squares, -less)]) if less else squares
