"""The kinds of array that kernels take and return. Layouts, tolerances and the diagnosis go by the kind."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from refqcd_backends import FieldError

from .groups import SU3, Group

Shape = tuple[int, ...]


@dataclass(frozen=True)
class ArrayKind:
    """What an array holds, and the axes that it has. A length of None stands for any."""

    name: str
    holds: Literal["fermions", "matrices", "blocks", "either", "density", "numbers", "table"]
    leading: tuple[int | None, ...] | None = ()
    """The axes before the lattice. None allows any."""
    internal: tuple[int | None, int | None] = (None, None)
    leading_axis: Literal["", "direction", "s", "flavour", "component", "chirality", "vector", "link"] = ""
    """What the axis just before the lattice counts."""
    has_spin: bool = False
    """Whether gamma matrices act on the first internal axis."""
    has_two_spins: bool = field(default=False, compare=False)
    """Whether its last two axes are a matrix in spin, which follows the gamma basis. Such numbers are still NUMBERS."""
    may_have_more: bool = False
    """Whether an input's first axis may be longer than declared. The rest is then not read."""
    has_right_hand_sides: bool = False
    """Whether the first axis counts fields that a kernel treats independently."""
    colour_axes: tuple[int, ...] = ()
    """The axes, counted from the end, whose lengths follow the group. `leading` and `internal` are those of SU(3)."""
    is_represented: bool = False
    """Whether those axes count the fermions' colours, and not the N of the links."""
    is_coarse: bool = False
    """Whether it belongs to a coarse lattice of multigrid, where no colour, gamma basis or boundary phase is left."""
    block: Shape = (1, 1, 1, 1)
    """How many sites of the case's lattice one of its own stands for, along x, y, z and t."""

    @property
    def is_fermion(self) -> bool:
        return self.holds == "fermions"

    @property
    def is_matrices(self) -> bool:
        """Whether each site holds colour matrices, as with links."""
        return self.holds == "matrices"

    @property
    def is_field(self) -> bool:
        """Whether it has values on the sites. Fields keep their inputs' precision, and reduced numbers are double."""
        return self.holds not in ("numbers", "table")

    @property
    def is_on_links(self) -> bool:
        return self.leading_axis == "direction"

    @property
    def has_slices(self) -> bool:
        """Whether it has a fifth dimension."""
        return self.leading_axis == "s"

    def with_right_hand_sides(self) -> "ArrayKind":
        """Return the kind of several such fields along a first axis."""
        return replace(self, leading=None if self.leading is None else (None, *self.leading), has_right_hand_sides=True)

    def _lengths(self, group: Group) -> list[int | None]:
        """Return the lengths of the axes that it declares, and None for those of the lattice."""
        lengths = [*(self.leading or ()), None, None, None, None, *self.internal]
        colours = group.dimension if self.is_represented else group.colours
        for axis in self.colour_axes:
            lengths[axis] = (lengths[axis] or SU3.colours) // SU3.colours * colours
        return lengths

    def is_real_in(self, group: Group) -> bool:
        """Say whether it holds links of a real representation."""
        return self.is_matrices and self.is_represented and group.is_real

    def shape(self, extents: Shape, ls: int, group: Group = SU3) -> Shape:
        """Return its shape on a lattice (x, y, z, t). A field of any kind is taken as a spinor."""
        *leading, _, _, _, _, spins, colours = self._lengths(group)
        own = [extent // length for extent, length in zip(extents, self.block, strict=False)]
        return (*(length or ls for length in leading), *own[::-1], spins or 4, colours or group.dimension)

    def check(self, name: str, shape: Shape, group: Group = SU3) -> None:
        """Refuse an input of another shape."""
        own = self._lengths(group)
        wanted = [*shape[:-6], *own] if self.leading is None else own
        if self.may_have_more and shape:
            wanted = [max(shape[0], wanted[0] or 0), *wanted[1:]]
        fits = len(shape) == len(wanted) and all(w in (None, n) for w, n in zip(wanted, shape, strict=True))
        if 0 in shape or not fits:
            lengths = ["..."] if self.leading is None else [str(n or "s") for n in own[:-6]]
            internal = [str(n or axis) for n, axis in zip(own[-2:], ("spin", "colour"), strict=True)]
            axes = ", ".join([*lengths, "t, z, y, x", *internal])
            where = f"for {group}, " * (group != SU3)
            raise FieldError(f"{where}the input {name} must have the axes [{axes}], but its shape is {shape}")


_OF_GROUP: dict[str, Any] = {"colour_axes": (-2, -1)}
_REPRESENTED: dict[str, Any] = {"colour_axes": (-2, -1), "is_represented": True}
_OF_FERMIONS: dict[str, Any] = {"colour_axes": (-1,), "is_represented": True}

LINKS = ArrayKind("links", "matrices", (4,), (3, 3), "direction", **_OF_GROUP)
PREPARED_LINKS = ArrayKind("prepared links", "matrices", (4,), (3, 3), "direction", **_REPRESENTED)
"""Links that need not be in SU(3): fat and long ones, and those that hold signs, phases or an anisotropy."""
PHASED_LINKS = ArrayKind("phased links", "matrices", (4,), (3, 3), "direction", **_REPRESENTED)
"""Prepared links that in practice are SU(3) but for a boundary phase and an anisotropy, so that codes compress them."""
REPRESENTED_LINKS = ArrayKind("represented links", "matrices", (4,), (3, 3), "direction", **_REPRESENTED)
CLOVER_TERM = ArrayKind("clover term", "blocks", (2,), (6, 6), "chirality", **_REPRESENTED)
"""A Hermitian block for each chirality, γ5 = +1 first, whose index is 3·spin + colour."""
ALGEBRA_FIELD = ArrayKind("algebra field", "matrices", (4,), (3, 3), "direction", **_OF_GROUP)
"""A traceless anti-Hermitian matrix on each link, such as a force."""
LINK_MATRICES = ArrayKind("general matrices on the links", "matrices", (4,), (3, 3), "direction", **_OF_GROUP)
FIELD_STRENGTH = ArrayKind("field strength", "matrices", (6,), (3, 3), "component", **_OF_GROUP)
GAUGE_TRANSFORMATION = ArrayKind("gauge transformation", "matrices", (), (3, 3), **_OF_GROUP)
SPINOR = ArrayKind("spinor", "fermions", (), (4, 3), has_spin=True, **_OF_FERMIONS)
SPINOR5 = ArrayKind("five-dimensional spinor", "fermions", (None,), (4, 3), "s", has_spin=True, **_OF_FERMIONS)
DOUBLET = ArrayKind("flavour doublet", "fermions", (2,), (4, 3), "flavour", has_spin=True, **_OF_FERMIONS)
COLOUR_SPIN_SPINOR = ArrayKind(
    "spinor in colour-spin order", "fermions", (), (3, 4), colour_axes=(-2,), is_represented=True
)
COLOUR_VECTOR = ArrayKind("colour vector", "fermions", (), (1, 3), **_OF_FERMIONS)
PROPAGATOR = ArrayKind(
    "propagator", "fermions", (12,), (4, 3), "component", has_spin=True, colour_axes=(-7, -1), is_represented=True
)
SPIN_COLUMNS = replace(PROPAGATOR, name="propagator of one colour", leading=(4,), colour_axes=(-1,), may_have_more=True)
"""Its first four columns are the source's spins. QUDA's are slices of a field that may have more."""
STAGGERED_PROPAGATOR = replace(PROPAGATOR, name="staggered propagator", leading=(3,), internal=(1, 3), has_spin=False)
SPIN_MATRIX = ArrayKind("spin matrix", "matrices", (), (4, 4), has_two_spins=True)
NOISE = replace(SPINOR, name="noise", has_spin=False)
"""It has the axes of a spinor, and the same values in every gamma basis."""
ANY_FIELD = ArrayKind("field of any kind", "either", None)
"""For kernels that treat all components alike. An output of this kind has the kind of the input that does."""
DENSITY = ArrayKind("density", "density")
"""One number on each site, `[t, z, y, x]`."""
NUMBERS = ArrayKind("numbers", "numbers")
"""One reduced number or several, each of which is judged by itself."""
SPIN_NUMBERS = replace(NUMBERS, has_two_spins=True)
TABLE = ArrayKind("table", "table")
"""Indices or constants."""

KINDS_BY_WORD = {
    "any": ANY_FIELD,
    "spinor": SPINOR,
    "colour_spin": COLOUR_SPIN_SPINOR,
    "staggered": COLOUR_VECTOR,
    "spinor5": SPINOR5,
    "links": LINKS,
}
"""The kinds that copies are tried on."""
DECLARABLE_KINDS = KINDS_BY_WORD | {
    "doublet": DOUBLET,
    "prepared_links": PREPARED_LINKS,
    "phased_links": PHASED_LINKS,
    "clover": CLOVER_TERM,
    "algebra": ALGEBRA_FIELD,
    "field_strength": FIELD_STRENGTH,
    "site_matrices": GAUGE_TRANSFORMATION,
    "propagator": PROPAGATOR,
    "spin_columns": SPIN_COLUMNS,
    "staggered_propagator": STAGGERED_PROPAGATOR,
    "density": DENSITY,
    "numbers": NUMBERS,
    "table": TABLE,
}
"""The words by which users name kinds."""


def default_kind(shape: Shape) -> ArrayKind:
    """Return the kind that the manual gives to an array that comes with none: in `compare_arrays`, in
    `to_convention`, and as the input of a kernel that takes any field.
    """
    if len(shape) < 6:
        return DENSITY if len(shape) == 4 else NUMBERS
    leading, (rows, columns) = shape[:-6], shape[-2:]
    if (rows, columns) == LINKS.internal:
        other = ArrayKind("field of matrices", "matrices", leading, (rows, columns), "component" if leading else "")
        return LINKS if leading == LINKS.leading else other
    return ArrayKind("fermion field", "fermions", leading, (rows, columns), "s" if leading else "", has_spin=rows == 4)
