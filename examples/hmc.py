"""A short hybrid Monte Carlo run: `python examples/hmc.py`, or with two flavours of Wilson quarks, `--mass 0.5`.

It shows how the parts of `refqcd.dynamics` fit together, and that ⟨exp(−ΔH)⟩ = 1. It is not made for production.
"""

import argparse
import itertools
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

import refqcd
from refqcd.dirac import Operator, Wilson
from refqcd.dynamics import GaugeAction, Integrator, TwoFlavour, leapfrog, minimum_norm, random_momenta
from refqcd.gauge import plaquette, random_links
from refqcd.lattice import ANTIPERIODIC_TIME, random_spinor

BINS = 20


class Trajectory(NamedTuple):
    delta_h: float
    is_accepted: bool
    plaquette: float


def markov_chain(
    extents: Sequence[int],
    beta: float,
    mass: float | None,
    steps: int,
    seed: int,
    backend: refqcd.Backend,
    forced: int = 0,
) -> Iterator[Trajectory]:
    """Yield trajectories of length 1 without end. The first `forced` are accepted, since a bad start may stick."""
    generator, gluons = np.random.default_rng(seed), GaugeAction.wilson(beta)

    def new_seed() -> int:
        return int(generator.integers(2**62))

    def dirac(links: refqcd.Array) -> Operator:
        return Wilson(links, mass, boundary=ANTIPERIODIC_TIME)

    def integrator_for(links: refqcd.Array) -> Integrator:
        if mass is None:
            return minimum_norm(gluons, steps)
        # φ = M†η has the weight exp(−φ†(M†M)⁻¹φ). The quarks' force is costly and small, so it gets the long steps.
        phi = dirac(links).dagger(random_spinor(extents, seed=new_seed(), backend=backend))
        return leapfrog(TwoFlavour(dirac, phi), steps, inner=minimum_norm(gluons, 2))

    links = random_links(extents, seed=new_seed(), roughness=0.5, backend=backend)
    for number in itertools.count():
        integrator, momenta = integrator_for(links), random_momenta(extents, seed=new_seed(), backend=backend)
        end = integrator(links, momenta, 1.0)
        delta_h = float(integrator.hamiltonian(*end) - integrator.hamiltonian(links, momenta))
        if is_accepted := delta_h < generator.exponential() or number < forced:
            links = end[0]
        yield Trajectory(delta_h, is_accepted, float(plaquette(links)))


def mean_and_error(values: Sequence[float]) -> tuple[float, float]:
    """Average in bins, since one trajectory is correlated with the next."""
    means = [part.mean() for part in np.array_split(np.array(values, float), BINS)]
    return float(np.mean(values)), float(np.std(means, ddof=1) / np.sqrt(BINS))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extents", type=int, nargs=4, default=(4, 4, 4, 4), metavar=tuple("XYZT"))
    parser.add_argument("--beta", type=float, default=5.7)
    parser.add_argument("--mass", type=float, help="the quarks' bare mass; without it the run is quenched")
    parser.add_argument("--steps", type=int, default=6, help="the steps of a trajectory")
    parser.add_argument("--thermalise", type=int, default=50, help="the trajectories that are discarded")
    parser.add_argument("--trajectories", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--backend", default="numpy-fused")
    options = parser.parse_args(arguments)
    if options.trajectories < BINS or min(options.thermalise, options.seed) < 0:
        parser.error(f"the errors need {BINS} trajectories or more, and no count may be negative")
    try:
        with refqcd.use_backend(options.backend) as backend:
            physics = options.extents, options.beta, options.mass
            chain = markov_chain(*physics, options.steps, options.seed, backend, forced=options.thermalise // 2)
            run = list(itertools.islice(chain, options.thermalise, options.thermalise + options.trajectories))
    except refqcd.RefqcdError as error:
        parser.error(str(error))
    delta_h, accepted, plaquettes = np.transpose(run)
    results = {"acceptance": accepted, "plaquette": plaquettes, "dH": delta_h, "exp(-dH)": np.exp(-delta_h)}
    for name, values in results.items():
        print("{:<10} {:.4f} +- {:.4f}".format(name, *mean_and_error(values)))
    mean, error = mean_and_error(np.exp(-delta_h))
    return 0 if abs(mean - 1) < 3 * error else 1


if __name__ == "__main__":
    sys.exit(main())
