"""Open and SF boundaries on a lattice that really has their slices. Only the settings come from refqcd."""

import itertools

import numpy as np

from path_walks import walk
from refqcd.lattice import TimeBoundary

PHI, PHI_PRIME = (0.4, -1.1, 0.7), (-2.0, 0.5, 1.5)
BOUNDARIES = [
    TimeBoundary(ends, cg=0.9, cg_prime=1.25, cf=1.12, cf_prime=0.8, phi=PHI, phi_prime=PHI_PRIME)
    for ends in ("open", "sf", "open-sf")
]


def last_slice(links, boundary):
    return links.shape[1] - (boundary.ends == "open")


def unfolded(links, boundary):
    """Return the slices from one boundary to the other, with no link from the last to the first."""
    longer = np.concatenate([links, links[:, :1]], axis=1)[:, : last_slice(links, boundary) + 1]
    longer[3, -1] = 0
    fixed = {"open": {}, "sf": {0: boundary.phi, -1: boundary.phi_prime}, "open-sf": {-1: boundary.phi_prime}}
    for time, angles in fixed[boundary.ends].items():
        for k in range(3):
            longer[k, time] = np.diag(np.exp(1j * np.array(angles) / links.shape[4 - k]))
    return longer


def weighted_loops(links, boundary, c1):
    """Yield each loop of the action, as its weight, its first site and its steps."""
    last = last_slice(links, boundary)
    kinds = {0: "sf" if boundary.ends == "sf" else "open", last: "open" if boundary.ends == "open" else "sf"}
    cg = {0: boundary.cg, last: boundary.cg_prime}
    for *space, t in np.ndindex(*links.shape[4:1:-1], last + 1):
        for m, n in itertools.combinations((1, 2, 3, 4), 2):
            plaquette = (m, n, -m, -n)
            for weight, steps in ((1 - 8 * c1, plaquette), (c1, (m, m, n, -m, -m, -n)), (c1, (m, n, n, -m, -n, -n))):
                top = t + steps.count(4)
                touched = [end for end in (t, top) if kinds.get(end) == "sf"]
                if top == t and kinds.get(t) == "open":
                    weight *= cg[t] / 2
                elif top > t and touched and steps == plaquette and top <= last:
                    weight *= cg[touched[0]]
                    yield c1 / 2, (*space, t), plaquette * 2
                if top <= last:
                    yield weight, (*space, t), steps


def action(links, boundary, c1):
    """Return the action at β = 1."""
    longer = unfolded(links, boundary)
    loops = weighted_loops(links, boundary, c1)
    return sum(weight * (1 - np.trace(walk(longer, site, steps)[0]).real / 3) for weight, site, steps in loops)
