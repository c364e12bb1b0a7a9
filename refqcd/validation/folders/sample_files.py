"""The files of a sampled case: its list of sites, the values there, and the sums over blocks."""

import functools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from refqcd_backends import ParameterError

from ...conventions.arrangement import HostArray, Shape, as_complex, as_reals
from ...conventions.layout import Layout
from ...parameters import read_as, whole_number, whole_numbers
from ..sampling.block_sums import MOST_BLOCKS, BlockSums
from ..sampling.offsets import ranks_of
from ..sampling.windowed_kernel import Output, WindowedKernel
from ..sampling.windows import Sites, site_numbers
from .manifest import Section
from .stored_arrays import CaseFolderError, read_raw, write_array

SAMPLED_FORMAT = 3
"""The cases of this format have no input files, and their outputs are samples. Otherwise it is as format 2."""
SUMS = ".sums"
_MOST_SAMPLES = 1 << 20
_LONGEST_LINE = 80
_LARGEST_SEED = 2**63 - 1


class Sampling(NamedTuple):
    """What the key "sampled" of a case says."""

    seed: int
    sites: int
    """The number of lines in the list."""
    centres: int | None = None
    """For a solve, the number of sites at which its equation is tested."""
    block: Shape | None = None

    @classmethod
    def of(cls, case: Section) -> "Sampling":
        if "sampled" not in case.values:
            raise ParameterError(f'its manifest has format {SAMPLED_FORMAT}, in which each case needs "sampled"')
        section = Section(case.values["sampled"], f'"sampled" of {case.where}')
        section.check_keys(cls._fields, {})
        seed, sites, centres, block = map(section.values.get, cls._fields)
        return cls(
            whole_number("seed", seed, 0, _LARGEST_SEED),
            whole_number("sites", sites, 1, _MOST_SAMPLES),
            None if centres is None else whole_number("centres", centres, 1, _MOST_SAMPLES),
            None if block is None else read_as(whole_numbers(4, 1), "block", block),
        )


def list_name(case: str, *, centres: bool = False) -> str:
    """Name a list of sites, relative to the folder."""
    return f"samples/{case}{'.centres' * centres}.txt"


def list_text(sites: Sites, lattice: Shape, layout: Layout) -> str:
    """Give each site a line with its coordinates and its rank."""
    rows = np.column_stack([sites, ranks_of(sites, lattice, layout)])
    return "".join(" ".join(map(str, row)) + "\n" for row in rows.tolist())


@dataclass(frozen=True, eq=False)
class SampleFiles:
    """Reads and writes the files of one case."""

    folder: Path
    case: str
    sampling: Sampling
    kernel: WindowedKernel

    @property
    def _layout(self) -> Layout:
        return self.kernel.convention.layout

    @functools.cached_property
    def sites(self) -> Sites:
        return self._read_list(list_name(self.case), self.sampling.sites)

    @functools.cached_property
    def centres(self) -> Sites:
        """The sites that are judged."""
        if not self.kernel.entry.inverts:
            return self.sites
        if self.sampling.centres is None:
            raise ParameterError('a solve needs "centres" in "sampled"')
        return self._read_list(list_name(self.case, centres=True), self.sampling.centres)

    @functools.cached_property
    def block_sums(self) -> BlockSums | None:
        block, lattice = self.sampling.block, self.kernel.lattice
        if block is None:
            return None
        if self.kernel.entry.inverts:
            raise ParameterError("a solve has no block sums")
        if np.remainder(lattice, np.multiply(block, self._layout.ranks)).any():
            raise ParameterError(f"the block {block} does not divide a rank's part of the lattice {lattice}")
        if math.prod(lattice) > MOST_BLOCKS * math.prod(block):
            raise ParameterError(f"the lattice {lattice} has more than the limit of {MOST_BLOCKS} blocks {block}")
        return BlockSums(lattice, block, self.sampling.seed)

    def _read_list(self, name: str, count: int) -> Sites:
        path, lattice, again = self.folder / name, self.kernel.lattice, "export the case again"
        if not path.is_file():
            raise CaseFolderError(f"{path} is missing; {again}")
        try:
            if path.stat().st_size > _LONGEST_LINE * count:
                raise ValueError
            rows = np.array(path.read_text(encoding="utf-8-sig").split(), np.int64).reshape(count, 5)
        except (ValueError, OverflowError):
            raise CaseFolderError(f"{path} does not hold {count} lines of x, y, z, t and a rank; {again}") from None
        sites = rows[:, :4]
        if ((sites < 0) | (sites >= lattice)).any() or np.unique(site_numbers(sites, lattice)).size < count:
            raise CaseFolderError(f"{path} lists a site twice, or one outside the lattice {lattice}; {again}")
        if not np.array_equal(rows[:, 4], ranks_of(sites, lattice, self._layout)):
            grid = f"ranks={self._layout.ranks}, rank_order={self._layout.rank_order}"
            raise CaseFolderError(f"{path} was made for another rank grid than {grid}; {again}")
        return sites

    def path(self, output: str, part: str = "", rank: int | None = None, folder: Path | None = None) -> Path:
        return (folder or self.folder) / f"{self.case}.{output}{'' if rank is None else f'.rank{rank}'}{part}.bin"

    def read_samples(self, name: str, output: Output) -> HostArray:
        """Return an output's values `[site, ..., i, j]`."""
        reals = self._read(name, "", self.sites, output.reals_of_site, "sample")
        values = as_complex(reals.reshape(len(reals), -1, 2)) if output.dtype.kind == "c" else reals
        return values.reshape(-1, *output.site_shape)

    def read_sums(self, name: str, sums: BlockSums) -> HostArray:
        return self._read(name, SUMS, sums.origins(), 1, "block").ravel()

    def _read(self, name: str, part: str, sites: Sites, reals: int, noun: str) -> HostArray:
        """Read one file with all rows, or each rank's with its own. Every row must come from somewhere."""
        gathered, ranks = self.path(name, part), ranks_of(sites, self.kernel.lattice, self._layout)
        of_ranks = [path for rank in range(self._layout.rank_count) if (path := self.path(name, part, rank)).exists()]
        if gathered.exists() and of_ranks:
            raise CaseFolderError(f"both {gathered} and {of_ranks[0].name} exist; remove the older")
        if not of_ranks:
            return self._read_rows(gathered, len(sites), reals, noun)
        rows, order = np.empty((len(sites), reals)), np.argsort(ranks, stable=True)
        for own in np.split(order, np.flatnonzero(np.diff(ranks[order])) + 1):
            rows[own] = self._read_rows(self.path(name, part, int(ranks[own[0]])), len(own), reals, noun)
        return rows

    def _read_rows(self, path: Path, count: int, reals: int, noun: str) -> HostArray:
        what = f"{count} {noun}{'s' * (count != 1)}"
        if not path.is_file():
            raise CaseFolderError(f"{path} is missing, so nobody wrote its {what}")
        dtype = np.dtype("<f8" if self._layout.byte_order == "little" else ">f8")
        if (size := path.stat().st_size) != (needed := count * reals * dtype.itemsize):
            hint = "was it cut short, or written for another export?"
            if 2 * size == needed:
                hint = "these files are float64 whatever the kernel's precision, and complex numbers take two"
            elif size > needed and self._layout.rank_count > 1:
                hint = f"a rank writes its own {noun}s only"
            raise CaseFolderError(
                f"{path} has the wrong size: {size} bytes, where {what} of {reals} float64 take {needed}; {hint}"
            )
        return read_raw(path, dtype, (count, reals), what)

    def write(self, path: Path, values: HostArray) -> None:
        write_array(path, as_reals(values), self._layout.byte_order)
