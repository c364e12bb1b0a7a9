"""How a code stores its fields: the order of the numbers, and the files that hold them."""

import math
from dataclasses import dataclass
from typing import Any

from refqcd_backends import ParameterError

from ..parameters import Kind, one_of, whole_numbers, words
from .parts import Parts, part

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
        _axes("mu site row col", "parity side reim"),
        "The axes of links. With `side`, odd sites hold U(x, μ) and U(x − μ, μ), and even sites nothing",
    )
    directions: str = part("xyzt", _ORDER, "The directions along `mu`")
    spinor: str = part(
        "parity s site spin colour", _axes("site spin colour", "parity s reim"), "The axes of fermion fields"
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

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rank_count > _MOST_RANKS:
            raise ParameterError(f"the rank grid {self.ranks} has more than the limit of {_MOST_RANKS} ranks")

    @property
    def has_native_axes(self) -> bool:
        """Whether each rank's array has refqcd's own axes."""
        return all(value == getattr(Layout, name) for name, value in vars(self).items() if name not in _FILE_PARTS)

    @property
    def rank_count(self) -> int:
        return math.prod(self.ranks)
