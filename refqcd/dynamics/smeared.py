"""Actions of smeared links, whose forces are those of the thin links."""

from collections.abc import Callable

from refqcd_backends import Array, persist
from refqcd_backends.differentiation import Tape, value_of

from .action import Action
from .gradients import TapedAction, gradient_of, of_links


class Smeared(TapedAction):
    """S(U) = `action` of `smearing(U)`, for a smearing that stays in the group, such as `lambda u: stout(u, 0.1)`."""

    def __init__(self, action: Action, smearing: Callable[[Array], Array]) -> None:
        of_links("the smearing", smearing)
        self._inner, self._smearing = action, smearing

    def _action(self, links: Array) -> Array:
        return self._inner.action(self._smearing(links))

    def _record(self, tape: Tape) -> None:
        (smeared,) = persist(self._smearing(tape.field))
        tape.add(lambda: smeared, gradient_of(self._inner.force(value_of(smeared)), value_of(smeared)))
