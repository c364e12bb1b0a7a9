"""A mutant beside its plain kernel, on the judge's own inputs, with any terms left out."""

import functools
from dataclasses import dataclass

import numpy as np

from .cases import SITES
from .ledger import ledger
from .mutation import Mutant, sound

_SEEDS_FOR_NUMBERS = 4


@dataclass(frozen=True, eq=False)
class Trial:
    """One variant and one output. A few numbers could agree by chance, so they are taken on several inputs."""

    mutant: Mutant
    params: dict
    output: str

    @functools.cached_property
    def faulty(self):
        return self._output_of(self.mutant.program)

    @functools.cached_property
    def plain(self):
        return self._output_of(sound(self.mutant.kernel))

    def _output_of(self, program):
        return lambda fields, params: program(fields, params)[self.output]

    def inputs(self, seed=0):
        return sound(self.mutant.kernel).inputs(self.params, seed)

    @functools.cached_property
    def want(self):
        return self.plain(self.inputs(), self.params)

    @property
    def is_field(self):
        return self.want.ndim >= len(SITES)

    @property
    def is_links(self):
        return self.want.shape == (4, *SITES, 3, 3)

    def values(self, run, left_out=()):
        """Stack the results of `run` on all inputs. It leaves out the paths and the inputs of these names."""
        results = []
        for seed in range(1 if self.is_field else _SEEDS_FOR_NUMBERS):
            with ledger(left_out), np.errstate(all="ignore"):
                results.append(run({n: x * (n not in left_out) for n, x in self.inputs(seed).items()}, self.params))
        return np.array(results)

    def entries(self, run):
        with ledger() as entries:
            run(self.inputs(), self.params)
        return entries


def in_span(target, basis):
    """Return the combination of the `basis` that is nearest to the `target`."""
    columns = np.reshape(basis, (len(basis), -1)).T
    if not (np.isfinite(columns).all() and np.isfinite(target).all()):
        return np.full(target.shape, np.nan)
    return (columns @ np.linalg.lstsq(columns, target.ravel())[0]).reshape(target.shape)
