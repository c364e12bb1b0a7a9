"""The gauge action between open or SF boundaries."""

from refqcd_backends import Array, ParameterError

from ..gauge.actions import gauge_action, gauge_force
from ..lattice.time_boundary import TimeBoundary
from ..parameters import real_number
from .action import Action


class BoundedGaugeAction(Action):
    """The `gauge_action` of plaquettes and rectangles with a time boundary. Fixed links feel no force."""

    def __init__(self, time_boundary: TimeBoundary, beta: float, *, c1: float = 0.0) -> None:
        if not isinstance(time_boundary, TimeBoundary):
            raise ParameterError(f"the first argument is a TimeBoundary, not {time_boundary!r}")
        self._boundary, self._beta, self._c1 = time_boundary, real_number("beta", beta), real_number("c1", c1)

    def _action(self, links: Array) -> Array:
        return gauge_action(links, self._beta, c1=self._c1, time_boundary=self._boundary)

    def _force(self, links: Array) -> Array:
        return gauge_force(links, self._beta, c1=self._c1, time_boundary=self._boundary)
