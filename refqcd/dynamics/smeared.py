"""Actions of smeared links, whose forces are those of the thin links."""

from collections.abc import Callable

from refqcd_backends import Array, persist
from refqcd_backends.differentiation import Tape, value_of

from .action import Action, check_action
from .gradients import force_of, gradient_in_group, of_links


class Smeared(Action):
    """S(U) = `action` of `smearing(U)`, for a smearing that stays in the group, such as `lambda u: stout(u, 0.1)`."""

    def __init__(self, action: Action, smearing: Callable[[Array], Array]) -> None:
        check_action("Smeared", action)
        of_links("the smearing", smearing)
        self._inner, self._smearing = action, smearing

    def _action(self, links: Array) -> Array:
        return self._inner.action(self._smearing(links))

    def _force(self, links: Array) -> Array:
        smeared, to_thin_links = self._smear(links)
        return to_thin_links(self._inner.force(smeared))

    def _both(self, links: Array) -> tuple[Array, Array]:
        smeared, to_thin_links = self._smear(links)
        action, force = self._inner.action_and_force(smeared)
        return action, to_thin_links(force)

    def _smear(self, links: Array) -> tuple[Array, Callable[[Array], Array]]:
        """Return the smeared links, and the chain rule that leads from a force on them to that on `links`."""
        tape = Tape(links)
        (smeared,) = persist(self._smearing(tape.field))

        def to_thin_links(force: Array) -> Array:
            tape.add(lambda: smeared, gradient_in_group(force, value_of(smeared)))
            return force_of(tape.gradient(), links)

        return value_of(smeared), to_thin_links
