"""How a code stores its fields: the order of the numbers, and the files that hold them."""

import math
from dataclasses import dataclass, replace
from typing import Any

from refqcd_backends import Array, ParameterError, lattice_extents, map_slabs

from ..lattice.kinds import ALGEBRA_FIELD, CLOVER_TERM, LINKS, PHASED_LINKS, PREPARED_LINKS, ArrayKind, Shape
from ..parameters import Kind, one_of, real_number, whole_numbers, words
from .encodings.algebra_bases import ALGEBRA_BASES, AlgebraCoefficients
from .encodings.clover_packings import CLOVER_PACKINGS, PackedClover
from .encodings.fixed_point import FIXED16, QUDA_HALF
from .encodings.links import StoredLinks
from .encodings.packing import Packing
from .parts import Parts, part
from .site_table import SiteTable

_MOST_RANKS = 1 << 16
_FILE_PARTS = ("files", "type", "link_type", "byte_order", "ranks", "rank_order")
_LINK_KINDS = (LINKS, PREPARED_LINKS, PHASED_LINKS)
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


def _count_or(word: str) -> Kind:
    count = whole_numbers(1, 0)
    return Kind(f"{count.description}, or {word}", lambda value: word if words(value) == [word] else count.read(value))


def _multiple_of_eight(value: Any) -> int:
    count: int = whole_numbers(1, 0).read(value)
    if count % 8:
        raise ValueError
    return count


def _size(*, may_be_zero: bool) -> Kind:
    def read(value: Any) -> float:
        number = real_number("a size", value)
        if number < 0 or not (number or may_be_zero):
            raise ValueError
        return number

    return Kind("a number from 0 up" if may_be_zero else "a positive number", read)


_VECTOR, _POSITIVE = _count_or("quda"), _size(may_be_zero=False)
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
    vector: int | str = part(
        0,
        _VECTOR,
        "Cuts a site's components into groups of so many reals, each with its own run of sites, as QUDA's FloatN does. "
        "`quda` is its choice for the type",
    )
    link_vector: int | str = part(0, _VECTOR, "The same for links")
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
    type: str = part(
        "float64", one_of(*_FLOATS, FIXED16, QUDA_HALF, **_FLOAT_NAMES), "The type of each real number of a field"
    )
    link_type: str = part(
        "same",
        one_of("same", *_FLOATS, QUDA_HALF, **_FLOAT_NAMES),
        "The type of links. `same` is float32 beside fixed16",
    )
    byte_order: str = part("little", one_of("little", "big"), "The byte order of raw files")
    site_table: SiteTable | None = part(None, _TABLE, "Each site's index in memory")  # noqa: RUF009
    lanes: int = part(1, whole_numbers(1, 1), "So many consecutive sites lie along the axis `lane`, as SIMD needs")
    algebra: str = part(
        "matrix",
        one_of("matrix", *ALGEBRA_BASES),
        "Forces and momenta are matrices, or reals in a code's basis",
    )
    link_reals: int = part(18, one_of(18, 12, 8), "The reals of an SU(3) link, in QUDA's schemes")
    link_time_sign: int = part(1, one_of(1, -1), "The sign that stored t links hold on the last slice")
    link_anisotropy: float = part(1.0, _POSITIVE, "What stored spatial links are divided by")
    link_pad: int | str = part("same", _count_or("same"), "`pad` for links")
    link_max: float = part(1.0, _POSITIVE, "What 32767 stands for in links of the type quda-half")
    clover: str = part(
        "chirality parity site row col",
        _axes("chirality site row col", "parity lane reim"),
        "The axes of a clover term",
    )
    clover_packing: str = part("full", one_of("full", *CLOVER_PACKINGS), "Whose list of reals a clover term is")
    clover_vector: int | str = part(0, _VECTOR, "`vector` for a clover term")
    clover_diagonal: float = part(1.0, _POSITIVE, "The constant that the packing quda-device leaves out")
    clover_max: float = part(
        0.0, _size(may_be_zero=True), "Twice what 32767 stands for in a clover term of the type quda-half"
    )
    align: int = part(
        0, Kind("a multiple of 8, or 0", _multiple_of_eight), "Rounds each parity's bytes up to a multiple of this"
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
        parts = {name: value for name, value in vars(self).items() if name not in _FILE_PARTS or value == QUDA_HALF}
        return all(value == getattr(Layout, name) for name, value in parts.items())

    @property
    def rank_count(self) -> int:
        return math.prod(self.ranks)

    def axes_of(self, kind: ArrayKind) -> list[str]:
        """List all words for the axes of a kind of field, with those that are not named in their usual places."""
        words = {"matrices": self.links, "blocks": self.clover}.get(kind.holds, self.spinor).split()
        for word, neighbour, is_after in (("s", "site", False), ("rhs", "s", False), ("lane", "site", True)):
            if word not in words:
                words.insert(words.index(neighbour) + is_after, word)
        return ["parity"] * ("parity" not in words) + words + ["reim"] * ("reim" not in words)

    def type_of(self, kind: ArrayKind) -> str:
        """Return the type of a kind of field. Where a fixed-point type has no form for the kind, it is float32."""
        stated = self.link_type if kind.is_matrices and self.link_type != "same" else self.type
        has_form = kind.is_fermion or (stated == QUDA_HALF and kind in (*_LINK_KINDS, CLOVER_TERM))
        return stated if stated in _FLOATS or has_form else "float32"

    @property
    def depends_on_type(self) -> bool:
        """Whether the type decides where numbers lie, so that an array of another type would be of no use."""
        groups, types = (self.vector, self.link_vector, self.clover_vector), (self.type, self.link_type)
        return "quda" in groups or QUDA_HALF in types or self.align > 0

    def with_type(self, stored_type: str) -> "Layout":
        """Return the layout with all fields in one type, but for links that are stated to be in quda-half or not."""
        floats = stored_type if stored_type in _FLOATS else "float32"
        return replace(self, type=stored_type, link_type=floats if self.link_type in _FLOATS else self.link_type)

    def vector_of(self, kind: ArrayKind, shape: Shape) -> int:
        """Return the number of reals in a group, or 0 if there are no groups."""
        by_kind = {"fermions": self.vector, "matrices": self.link_vector, "blocks": self.clover_vector}
        if isinstance(stated := by_kind.get(kind.holds, 0), int):
            return stated
        sixteen_bytes = {"float64": 2, "float32": 4}.get(self.type_of(kind), 8)
        if kind.is_matrices:
            return math.gcd(sixteen_bytes, self.link_reals if kind in _LINK_KINDS else 2)
        if shape[-2:] == (1, 3):  # A staggered site in half precision is one record with its norm.
            return 0 if self.type == QUDA_HALF else 2
        return sixteen_bytes

    def pad_of(self, kind: ArrayKind) -> int:
        return self.link_pad if kind.is_matrices and isinstance(self.link_pad, int) else self.pad

    def packing_of(self, kind: ArrayKind) -> Packing | None:
        if kind == ALGEBRA_FIELD and self.algebra != "matrix":
            return AlgebraCoefficients(self.algebra)
        if kind == CLOVER_TERM and self.clover_packing != "full":
            return PackedClover(self.clover_packing, self.clover_diagonal)
        has_factors = kind == LINKS and (self.link_time_sign, self.link_anisotropy) != (1, 1)
        if has_factors or (kind in _LINK_KINDS and self.link_reals != 18):
            return StoredLinks(self.link_reals, self.link_time_sign, self.link_anisotropy, are_prepared=kind != LINKS)
        return None

    def suited(self, field: Array, kind: ArrayKind) -> Array:
        """Give a random input the symmetries that its packing needs, where its kind leaves them open."""
        packing = self.packing_of(kind) if kind in (PHASED_LINKS, CLOVER_TERM) else None
        if packing is None:
            return field
        extents = lattice_extents(field)
        return map_slabs(lambda region, part: packing.within(region, extents).suited(part), field)
