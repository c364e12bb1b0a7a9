"""The residual of a solution of which only some windows are known."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from refqcd_backends import Backend

from ...catalogue.actions import operator_of_solve, system_of
from ...catalogue.entry import Call
from ...conventions.arrangement import HostArray
from ...conventions.translation import Outputs
from .windowed_kernel import WindowedKernel
from .windows import Sites, Window

_CANCELLED = 1e-12
"""Terms that cancel in an operator, as the single hops do in the staggered M†M, leave less than this."""


class Equation(NamedTuple):
    """The sides of Mx = b at the centres, each `[site, ..., i, j]` in refqcd's frame."""

    solution: HostArray
    applied: HostArray
    source: HostArray
    scrambled: HostArray
    """M times the solution with random phases, in which no terms cancel."""


def sites_read(kernel: WindowedKernel, centres: Sites, backend: Backend) -> Iterator[Sites]:
    """List the sites of a solution that the equation at each cluster of centres reads.

    An operator reads a site from wherever it can spread a source to, so it is applied to noise on the centres.
    """
    first = kernel.kernel.translation.source_of(next(iter(kernel.outputs)))
    for run, window in kernel.windows(centres):
        call = kernel.reference(window, backend).call
        noise = window.spread(window.pick(call.inputs[-1], centres[run]), centres[run])
        sizes = np.abs(_applied(system_of(call, first), noise))
        sizes = sizes.max(axis=(*range(sizes.ndim - 6), -2, -1))
        yield from (centres[run], window.sites_where(sizes > _CANCELLED * sizes.max()))


def solution_on(kernel: WindowedKernel, window: Window, sites: Sites, name: str, values: HostArray) -> HostArray:
    """Return what is known of a solution on a window, in refqcd's frame, with zeros elsewhere."""
    inside = window.holds(sites)
    field = window.spread(values[inside], sites[inside])
    return kernel.on(window).frame.to_native(field, kernel.kernel.output_kind(name))


def equations(
    kernel: WindowedKernel, centres: Sites, sites: Sites, solutions: Outputs, backend: Backend
) -> Mapping[str, Equation]:
    """Apply the operator to solutions that are known at `sites`."""
    generator, parts = np.random.default_rng(0), {name: list[list[HostArray]]() for name in solutions}
    for run, window in kernel.windows(centres):
        reference = kernel.reference(window, backend)
        for name, values in solutions.items():
            call, output = reference.call, reference.translation.source_of(name)
            system = system_of(call, output)
            solution = solution_on(kernel, window, sites, name, values)
            # The operator does not read a solution where it must vanish: on a boundary, or on the other parity.
            within = system_of(replace(call, inputs=(*call.inputs[:-1], solution)), output)
            with np.errstate(invalid="ignore"):
                sides = [solution, _applied(system, solution) + (solution - within.inputs[-1]), system.inputs[-1]]
            if not parts[name]:  # One window tells the size of the terms.
                sides.append(_applied(system, solution * np.exp(2j * np.pi * generator.random(solution.shape))))
            parts[name].append([window.pick(side, centres[run]) for side in sides])
    return {
        name: Equation(*(np.concatenate([sides[n] for sides in own if n < len(sides)]) for n in range(len(own[0]))))
        for name, own in parts.items()
    }


def _applied(system: Call, solution: HostArray) -> HostArray:
    with np.errstate(all="ignore"):  # Infinities in a user's output are reported later.
        (result,) = operator_of_solve(system, solution).run().values()
    return result
