"""Where the wrong samples lie: beyond an offset of 32 bits, beyond some other offset, or on the faces of ranks."""

import functools
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...conventions.arrangement import HostArray
from .offsets import NOT_STORED, Crossing, UserArray, crossings, user_arrays
from .windowed_kernel import WindowedKernel
from .windows import Sites, Window

_NEARLY_ALL = 0.9
_UNSIGNED = 32


class Cut(NamedTuple):
    """All samples up to one offset of the output are right, and all from another on are wrong."""

    array: UserArray
    last_right: int
    first_wrong: int


@dataclass(frozen=True, eq=False)
class WrongSites:
    """Which samples of an output are wrong and which right, each as `[site, slot]`. Zeros by design are neither."""

    kernel: WindowedKernel
    output: str
    sites: Sites
    wrong: HostArray
    right: HostArray

    @property
    def wrong_sites(self) -> HostArray:
        return np.asarray(self.wrong.any(axis=1))

    @functools.cached_property
    def runs(self) -> list[tuple[slice, Window]]:
        return list(self.kernel.windows(self.sites))

    @functools.cached_property
    def _arrays(self) -> list[UserArray]:
        return [array for array in user_arrays(self.kernel) if array.name == self.output or not array.is_output]

    def overflows(self, *, of_inputs: bool) -> list[Crossing]:
        """List the places beyond which all samples are wrong, and before which none is."""
        if not self.right.any():
            return []
        found, wrapped = [], []
        for array, group in itertools.groupby(crossings(self._arrays), lambda crossing: crossing.array):
            own = list(group)
            if array.is_output:
                offsets = array.at(self.sites)
                found += [one for one in own if self._is_written_beyond(one, offsets, 0)]
                # An unsigned offset wraps around, and so a write spoils the start of the array too.
                spill = {one: array.size - one.offset + array.arrangement.reals_in_a_row for one in own}
                unsigned = (one for one in own if one.power == _UNSIGNED and spill[one] < one.offset)
                wrapped += [one for one in unsigned if self._is_written_beyond(one, offsets, spill[one])]
            elif of_inputs:
                found += self._read_beyond(array, own)
        return found or wrapped

    def _is_written_beyond(self, crossing: Crossing, offsets: HostArray, overwritten: int) -> bool:
        beyond = offsets >= crossing.offset
        spoilt = beyond | (offsets < overwritten)
        return bool((beyond & self.wrong).any() and not (beyond & self.right).any() and spoilt[self.wrong].all())

    def _read_beyond(self, array: UserArray, candidates: list[Crossing]) -> list[Crossing]:
        """A cluster may be wrong if some of its window lies beyond, and must be if all does.

        A slot is spoilt by that slot of an input alone, or by any, as the kernel mixes them or not.
        """
        is_alike = array.arrangement.kind.is_fermion and array.slots == self.wrong.shape[1]
        fitting = list(itertools.product(candidates, (True, False) if is_alike else (False,)))
        certain = set()
        for run, window in self.runs:
            offsets = array.on(window).reshape(array.slots, -1)
            most = offsets.max(axis=1)
            least = np.where(offsets == NOT_STORED, most[:, None], offsets).min(axis=1)
            wrong, right = self.wrong[run].any(axis=0), self.right[run].any(axis=0)
            for crossing, by_slot in list(fitting):
                may, must = (
                    own >= crossing.offset if by_slot else own.max() >= crossing.offset for own in (most, least)
                )
                if (wrong & ~may).any() or (right & must).any():
                    fitting.remove((crossing, by_slot))
                elif (wrong & must).any():
                    certain.add((crossing, by_slot))
            if not fitting:
                break
        return list(dict.fromkeys(crossing for crossing, by_slot in fitting if (crossing, by_slot) in certain))

    def cut(self) -> Cut | None:
        """Find an order of the output's sites in which the wrong ones come last, with their slices or as a whole."""
        if not self.right.any():
            return None
        for array in (array for array in self._arrays if array.is_output and array.counts_sites):
            offsets = array.at(self.sites)
            of_site = np.where(offsets == NOT_STORED, array.size, offsets).min(axis=1, keepdims=True)
            for own in (offsets, np.broadcast_to(of_site, offsets.shape)):
                if (last_right := int(own[self.right].max())) < (first_wrong := int(own[self.wrong].min())):
                    return Cut(array, last_right, first_wrong)
        return None

    def faces(self) -> list[str]:
        """Name slices at the faces of the lattice or the ranks that hold all wrong samples, and hardly a right one."""
        wrong, judged = self.wrong_sites, self.wrong_sites | self.right.any(axis=1)
        cluster = np.concatenate([np.full(run.stop - run.start, number) for number, (run, _) in enumerate(self.runs)])
        slices = {
            name: on
            for name, on in self._face_slices().items()
            if np.unique(cluster[on & wrong]).size > 1 and wrong[on & judged].mean() >= _NEARLY_ALL
        }
        names, left = [], wrong.copy()
        while left.any() and (slices := {name: on for name, on in slices.items() if (on & left).any()}):
            names.append(best := max(slices, key=lambda name: np.count_nonzero(slices[name] & left)))
            left &= ~slices[best]
        return [] if left.any() or wrong[judged].all() else names

    def _face_slices(self) -> dict[str, HostArray]:
        slices, kernel = dict[str, HostArray](), self.kernel
        for letter, x, extent, count in zip(
            "xyzt", self.sites.T, kernel.lattice, kernel.convention.layout.ranks, strict=True
        ):
            length = extent // count
            near = [n for n in range(length) if min(n, length - 1 - n) < max(kernel.reach, 1)]
            slices |= {f"{letter} = {n}": x == n for n in np.unique(x[np.isin(x % length, near)]).tolist()}
            slices |= {f"{letter} = {n} of each rank": x % length == n for n in near if count > 1}
        return slices
