"""How a code stores its fields: the order of the numbers, and the files that hold them."""

import math
from dataclasses import dataclass
from typing import Any

from refqcd_backends import ParameterError

from ..lattice.kinds import ALGEBRA_FIELD, ArrayKind
from ..parameters import Kind, one_of, whole_numbers, words
from .encodings.algebra_bases import ALGEBRA_BASES, AlgebraCoefficients
from .encodings.packing import Packing
from .parts import Parts, part
from .site_table import SiteTable

_MOST_RANKS = 1 << 16
_FILE_PARTS = ("files", "type", "link_type", "byte_order", "ranks", "rank_order")
_SYNONYMS = {"color": "colour", "column": "col"}


def _permutation(value: Any) -> str:
    letters = "".join(words(value))
    if sorted(letters) != sorted("xyzt"):
        raise ValueError
    return letters


def _axes(required: str, optional: str) -> Kind:
    def read(value: Any) -> str:
        axes = [_SYNONYMS.get(word, word) for word in words(value)]
        if len(set(axes)) < len(axes) or set(axes) - set(optional.split()) != set(required.split()):
            raise ValueError
        return " ".join(axes)

    return Kind(f"the words {required} in any order, with any of {optional}", read)


_ORDER = Kind("the letters x, y, z and t in any order", _permutation)
_TABLE = Kind("whole numbers, or a .npy, .bin or text file of them", SiteTable.of)
_FLOATS = ("float64", "float32", "float16")
_FLOAT_NAMES = {"double": "float64", "complex128": "float64", "single": "float32", "complex64": "float32"}
_FLOAT_NAMES |= {"float": "float32", "half": "float16"}


@dataclass(frozen=True)
class Layout(Parts):
    """The storage of fields. All orders name the slowest index first, and the defaults are refqcd's own axes."""

    site_order: str = part("tzyx", _ORDER, "The coordinates that make up `site`")
    even_odd: str = part(
        "none", one_of("none", "even-first", "odd-first"), "Whether the sites are split by the axis `parity`"
    )
    links: str = part(
        "mu parity site row col",
        _axes("mu site row col", "parity side lane reim"),
        "The axes of links. With `side`, odd sites hold U(x, μ) and U(x − μ, μ), and even sites nothing",
    )
    directions: str = part("xyzt", _ORDER, "The directions along `mu`")
    spinor: str = part(
        "parity s site spin colour", _axes("site spin colour", "parity rhs s lane reim"), "The axes of fermion fields"
    )
    half: bool = part(False, one_of(False, True), "Whether a single-parity fermion field holds its own sites only")
    vector: int = part(
        0,
        whole_numbers(1, 0),
        "Cuts a site's components into groups of so many reals, each with its own run of sites, as QUDA's FloatN does",
    )
    link_vector: int = part(0, whole_numbers(1, 0), "The same for links")
    pad: int = part(
        0, whole_numbers(1, 0), "Unused sites after each run of sites. An `s` just before `site` is in the run"
    )
    halo: tuple[int, ...] = part(
        (0, 0, 0, 0),
        whole_numbers(4, 0),
        "Layers of neighbours around each block: filled in inputs, not read in outputs",
    )
    ranks: tuple[int, ...] = part((1, 1, 1, 1), whole_numbers(4, 1), "The rank grid. Each rank has its own files")
    rank_order: str = part("tzyx", _ORDER, "The coordinates of the grid that make up a rank's number")
    files: str = part("npy", one_of("npy", "raw", npz="npy", bin="raw"), "NumPy's files, or bare numbers")
    type: str = part("float64", one_of(*_FLOATS, "fixed16", **_FLOAT_NAMES), "The type of each real number of a field")
    link_type: str = part(
        "same", one_of("same", *_FLOATS, **_FLOAT_NAMES), "The type of links. `same` is float32 beside fixed16"
    )
    byte_order: str = part("little", one_of("little", "big"), "The byte order of raw files")
    site_table: SiteTable | None = part(None, _TABLE, "Each site's index in memory")  # noqa: RUF009
    lanes: int = part(1, whole_numbers(1, 1), "So many consecutive sites lie along the axis `lane`, as SIMD needs")
    algebra: str = part(
        "matrix",
        one_of("matrix", *ALGEBRA_BASES),
        "Forces and momenta are matrices, or 10 or 8 reals in a code's basis",
    )

    def __post_init__(self) -> None:
        # It is read first, since it can say more of a bad table than what a good one is.
        object.__setattr__(self, "site_table", SiteTable.of(self.site_table))
        super().__post_init__()
        if self.rank_count > _MOST_RANKS:
            raise ParameterError(f"the rank grid {self.ranks} has more than the limit of {_MOST_RANKS} ranks")
        if self.site_table is not None:
            self.site_table.rows(self.rank_count)

    @property
    def has_native_axes(self) -> bool:
        """Whether each rank's array has refqcd's own axes."""
        return all(value == getattr(Layout, name) for name, value in vars(self).items() if name not in _FILE_PARTS)

    @property
    def rank_count(self) -> int:
        return math.prod(self.ranks)

    def axes_of(self, kind: ArrayKind) -> list[str]:
        """List all words for the axes of a kind of field, with those that are not named in their usual places."""
        words = {"matrices": self.links, "blocks": "chirality parity site row col"}.get(kind.holds, self.spinor).split()
        for word, neighbour, is_after in (("s", "site", False), ("rhs", "s", False), ("lane", "site", True)):
            if word not in words:
                words.insert(words.index(neighbour) + is_after, word)
        return ["parity"] * ("parity" not in words) + words + ["reim"] * ("reim" not in words)

    def vector_of(self, kind: ArrayKind) -> int:
        """Return the number of reals in a group, or 0 if there are no groups."""
        if kind.is_matrices:
            return self.link_vector
        return self.vector if kind.is_fermion else 0

    def pad_of(self, kind: ArrayKind) -> int:
        return self.pad

    def packing_of(self, kind: ArrayKind) -> Packing | None:
        if kind == ALGEBRA_FIELD and self.algebra != "matrix":
            return AlgebraCoefficients(self.algebra)
        return None
