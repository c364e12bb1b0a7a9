"""What a kernel's parameters mean. Conventions, variants and the diagnosis find a parameter by its role."""

import enum
from typing import Any, NamedTuple


class Role(enum.Enum):
    """Calling a role gives it to a parameter, with the values to try: `{"mass": Role.MASS(0.1, -0.35)}`."""

    MASS = "the bare mass"
    TWIST = "a twisted mass, which multiplies iγ5"
    NUMERATOR_TWIST = "the twisted mass of the numerator in a ratio of determinants"
    WALL_HEIGHT = "the height M5 of a domain wall"
    MOBIUS_B = "the Möbius coefficient b(s)"
    MOBIUS_C = "the Möbius coefficient c(s)"
    BETA = "the coupling β of a gauge action"
    RECTANGLE_WEIGHT = "the weight c₁ of the rectangles in a gauge action"
    ANISOTROPY = "the bare anisotropy ξ₀, by which spatial hops are divided"
    SPEED_OF_LIGHT = "the bare speed of light ν, by which spatial hops are multiplied"
    COUPLING = "any other number of the formula, of either sign"
    POSITIVE_COUPLING = "any other number of the formula, which is positive"
    SCALE = "a factor of the whole operator, applied before a form is taken"
    FACTOR = "a factor of the result, applied before an addend is added"
    HOP_FACTOR = "a factor of a staggered operator's hop"
    BOUNDARY = "the boundary phases"
    TIME_BOUNDARY = "whether the ends of the time direction are open or SF"
    PARITY = "the parity of the result"
    PARITY_COUNTS_S = "whether s counts towards the parity"
    DAGGER = "whether the adjoint is applied"
    NORMAL = "whether O†O is applied"
    FORM = "the even-odd form"
    BLOCK = "the block along the fifth dimension"
    ADDEND = "whether one more input is added to the result"
    STEPS = "how often the kernel is repeated"
    DIRECTIONS = "the directions that take part"
    STAGGERED_PHASES = "the order of the staggered phases"
    HOP_SIGN = "the sign of γ in the forward hop, where no fermion field brings the convention's"
    PROJECTION = "the group onto which HISQ projects its first fat links"
    SHIFTS = "the shifts of a multishift solve, one for each output"
    GAMMA5_SIGN = "the sign of a factor γ5 in front, beside γx γy γz γt"
    SLICES = "Ls, where no input brings it"
    EXTENTS = "the lattice's extents, where no input brings them"
    BLOCK_EXTENTS = "the extents of the blocks that become the sites of a coarse lattice"
    OFFSET = "the offset of a copy"
    MOMENTA = "the momentum of a phase exp(±ip·x), or a list of them"
    GAMMAS = "the gamma structure that is inserted, or a list of them"
    GAMMA_PAIRS = "a list of gamma structures for the sink and the source"
    SOURCE_SITE = "the site of a source"
    COLOURS = "the N of SU(N), where no input brings it"
    REPRESENTATION = "the representation, for a kernel that makes it"
    FIELD_KIND = "the kind of field that the kernel is tried on"
    METHOD = "a choice of algorithm, which does not change the result"
    ACCURACY = "the accuracy at which an iteration may stop"
    OPTION = "any other choice"

    def __call__(self, *values: Any) -> "Setting":
        return Setting(self, values)


class Setting(NamedTuple):
    """A parameter's role, and the values that expose faults. The first is that of the plain kernel."""

    role: Role
    values: tuple[Any, ...]


SHARED_ROLES = frozenset({Role.COUPLING, Role.POSITIVE_COUPLING, Role.OPTION})
"""Several parameters of one kernel may have these. Any other role names one parameter."""
SWITCHES = frozenset({Role.FORM, Role.BLOCK, Role.PARITY, Role.DAGGER, Role.ADDEND})
"""Codes have a routine of its own for each combination of these, so all combinations are tried."""
LATER_THAN_RELEASE = frozenset({Role.PROJECTION})
"""Release 0.1 has the kernels without these. A function's `**keywords` get them only if they matter."""
