"""The even-odd forms of a Dirac operator M = A + K, as one table. A keeps a site's parity, and K flips it."""

from typing import Annotated, NamedTuple, TypeAlias

from ..parameters import one_of

DIAGONAL, DIAGONAL_INVERSE, OFF_DIAGONAL, FULL = "diagonal", "diagonal_inverse", "off_diagonal", "full"
_THERE_AND_BACK = (OFF_DIAGONAL, DIAGONAL_INVERSE, OFF_DIAGONAL)


class EvenOddForm(NamedTuple):
    """One value of the parameter `form`."""

    noun: str
    formula: str
    terms: tuple[tuple[str, ...], ...] = ()
    """The blocks of each term, in the order in which they act. A single block has no terms."""
    schur: str | None = None
    """Its name in `DiracOperator.schur`, if it is a Schur form."""

    @property
    def hops(self) -> int:
        """How many hops follow one another in it, counting a site term as one."""
        return max((term.count(OFF_DIAGONAL) for term in self.terms), default=1)


FORMS = {
    FULL: EvenOddForm("the whole operator", "M", ((DIAGONAL,), (OFF_DIAGONAL,))),
    DIAGONAL: EvenOddForm("the diagonal block", "A"),
    DIAGONAL_INVERSE: EvenOddForm("the inverse block", "A⁻¹"),
    OFF_DIAGONAL: EvenOddForm("the off-diagonal block", "K"),
    "schur": EvenOddForm("the asymmetric form", "S = A − K A⁻¹ K", (_THERE_AND_BACK, (DIAGONAL,)), "asymmetric"),
    "schur_left": EvenOddForm("the symmetric form", "A⁻¹ S", ((*_THERE_AND_BACK, DIAGONAL_INVERSE),), "left"),
    "schur_right": EvenOddForm("the symmetric form", "S A⁻¹", ((DIAGONAL_INVERSE, *_THERE_AND_BACK),), "right"),
}
WHOLE_FORMS = tuple(name for name, form in FORMS.items() if form.terms)
"""M and its Schur forms, as opposed to single blocks."""
Form: TypeAlias = Annotated[str, one_of(*FORMS)]

FORMS_IN_WORDS = (
    "`form` chooses a part of a Dirac operator M = A + K, where A keeps a site's parity and K flips it: "
    + ", ".join(f"`{name}` is {form.formula}" for name, form in FORMS.items())
    + ". M is multiplied by `scale` first. `dagger` takes the form's true adjoint, and `normal` gives O†O."
)


def parity_conflict(form: str, parity: int | None) -> str:
    """Say why a form cannot have this parity. The text is empty if it can."""
    if (form == FULL and parity is not None) or (FORMS[form].schur and parity is None):
        return f"the form {form} {'needs a' if parity is None else 'takes no'} parity"
    return ""
