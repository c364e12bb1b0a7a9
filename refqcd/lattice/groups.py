"""The gauge group SU(N) and the fermions' representation, which decide the lengths of the colour axes."""

from dataclasses import dataclass
from typing import Annotated, TypeAlias

from ..parameters import Kind, one_of, read_as, whole_number

FEWEST_COLOURS, MOST_COLOURS = 2, 8
FUNDAMENTAL, ADJOINT, SYMMETRIC, ANTISYMMETRIC = REPRESENTATIONS = (
    "fundamental",
    "adjoint",
    "symmetric",
    "antisymmetric",
)
_REPRESENTATION: Kind = one_of(*REPRESENTATIONS)
Representation: TypeAlias = Annotated[str, _REPRESENTATION]


@dataclass(frozen=True)
class Group:
    """SU(`colours`), with fermions in a `representation`."""

    colours: int = 3
    representation: str = FUNDAMENTAL

    def __post_init__(self) -> None:
        colours = whole_number("the N of SU(N)", self.colours, FEWEST_COLOURS, MOST_COLOURS)
        object.__setattr__(self, "colours", colours)
        object.__setattr__(self, "representation", read_as(_REPRESENTATION, "representation", self.representation))

    @property
    def dimension(self) -> int:
        """The number of colours that a fermion has."""
        n = self.colours
        two_index = {SYMMETRIC: n * (n + 1) // 2, ANTISYMMETRIC: n * (n - 1) // 2}
        return {FUNDAMENTAL: n, ADJOINT: n * n - 1, **two_index}[self.representation]

    @property
    def is_fundamental(self) -> bool:
        return self.representation == FUNDAMENTAL

    @property
    def is_real(self) -> bool:
        """Whether the represented links are real."""
        return self.representation == ADJOINT

    def __str__(self) -> str:
        return f"SU({self.colours})" + f" in the {self.representation} representation" * (not self.is_fundamental)


SU3 = Group()
