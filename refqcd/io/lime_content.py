"""What a binary record holds, by all that is declared of it: its type's name, its colours, its spins and its sizes."""

import enum
import re
from typing import NamedTuple

from .format import COLOURS


class Content(enum.Enum):
    """The kinds of record. The value describes one in a message."""

    LINKS = "colour matrices"
    FERMIONS = "Dirac fermions or colour vectors"
    PROPAGATOR = "a whole propagator"
    MATRICES = "colour matrices, but not four at each site"
    GLOBAL = "numbers that belong to no site"
    UNKNOWN = "an unknown kind of field"


_TYPE_NAMES = {
    Content.LINKS: (
        r"(QDP|USQCD)_[FD]\d+_ColorMatrix",
        r"QUDA_[FD]Nc\d+_GaugeField",
        r"GRID_[FD]_LorentzVector\d+_ColourMatrix\d+",
    ),
    Content.FERMIONS: (
        r"(QDP|USQCD)_[FD]\d+_(DiracFermion|ColorVector)",
        r"GRID_[FD](_SpinVector\d+)?_ColourVector\d+",
    ),
    Content.PROPAGATOR: (
        r"(QDP|USQCD)_[FD]\d+_(Dirac|Staggered)Propagator",
        r"GRID_[FD]_SpinMatrix\d+_ColourMatrix\d+",
    ),
}


class Declaration(NamedTuple):
    """SciDAC's description of a site. A number that it lacks is 0."""

    datatype: str
    colours: int
    spins: int
    element_size: float
    """Its `typesize`, in complex numbers."""
    elements: int
    """Its `datacount`."""

    @property
    def content(self) -> Content:
        """Find the kind that the name allows, and the numbers too. QDP++ calls most of its types `Lattice`."""
        for content, patterns in _TYPE_NAMES.items():
            if re.fullmatch("|".join(patterns), self.datatype, re.IGNORECASE):
                return Content.MATRICES if content is Content.LINKS and self._lacks_four_matrices else content
        for colours in [self.colours] if self.colours else [3, *COLOURS]:
            # Writers put 0, 1 or 4 for the spins of a field that has none, so only other values tell anything.
            if colours == 1 or self.spins not in (0, 1, 4):
                break
            if (self.element_size, self.elements) in ((colours**2, 4), (4 * colours**2, 1)):
                return Content.LINKS
            if self.element_size in (colours, 4 * colours):
                return Content.FERMIONS
            if self.element_size == (4 * colours) ** 2:
                return Content.PROPAGATOR
            if self.element_size == colours**2:
                return Content.MATRICES
        return Content.UNKNOWN

    @property
    def _lacks_four_matrices(self) -> bool:
        return self.element_size == (self.colours or 3) ** 2 and self.elements not in (0, 4)
