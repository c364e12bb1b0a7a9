"""Other orders in which a field's numbers may lie in memory."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from ...lattice.kinds import ArrayKind
from .fields import Values

_NATIVE = "stzyxpij"
"""All leading axes, the lattice, the parity if x is halved, and the two internal axes."""


@dataclass(frozen=True)
class Order:
    """The axes from the slowest to the fastest. If p comes before the lattice, the sites are even-odd."""

    axes: str
    odd_first: bool = False
    undone: bool = False
    """Whether the field is converted from this order although it never was in it."""

    @property
    def even_odd(self) -> bool:
        return self.axes.index("p") < self.axes.index("t")

    def position(self, shape: tuple[int, ...], index: Values) -> Values:
        """Say where the elements at these flat positions of a native array lie."""
        t, z, y, x, i, j = shape[-6:]
        halves = 2 if self.even_odd and x % 2 == 0 else 1
        native = (math.prod(shape[:-6]), t, z, y, x // halves, halves, i, j)
        axes = [_NATIVE.index(axis) for axis in self.axes]
        stored = tuple(native[axis] for axis in axes)
        if self.undone:
            unravelled = np.unravel_index(index, stored)
            place = [unravelled[axis] for axis in np.argsort(axes)]
        else:
            place = list(np.unravel_index(index, native))
        place[5] = (place[5] + place[1] + place[2] + place[3] + self.odd_first) % halves
        if self.undone:
            return np.asarray(np.ravel_multi_index(place, native))
        return np.asarray(np.ravel_multi_index([place[axis] for axis in axes], stored))

    def read(self, field: Values) -> Values:
        """Take a field's memory to be in this order, and return it in native axes."""
        return field.ravel()[self.position(field.shape, np.arange(field.size))].reshape(field.shape)

    def describe(self, kind: ArrayKind) -> str:
        leading = ["rhs"] * kind.has_right_hand_sides + ["s"] * bool(kind.leading_axis)
        names = {"s": ", ".join(leading), "i": "spin", "j": "colour", "p": ""}
        names |= {"s": "direction", "i": "row", "j": "column"} if kind.is_on_links else {}
        names |= {"p": "parity (odd first)" if self.odd_first else "parity", "x": "x/2"} if self.even_odd else {}
        order = f"[{', '.join(filter(None, (names.get(axis, axis) for axis in self.axes)))}]"
        return f"converted from the order {order} without having been in it" if self.undone else f"in the order {order}"


def _both_ways(orders: list[Order]) -> list[Order]:
    return [*orders, *(replace(order, undone=True) for order in orders)]


_USUAL = [Order(axes) for axes in ("stzyxpji", "sxyztpij", "stxyzpij", "tzyxpsij", "pstzyxij", "sptzyxij")]
USUAL_ORDERS = _both_ways(_USUAL)
OTHER_ORDERS = _both_ways(
    [
        *(Order(f"s{''.join(sites)}pij") for sites in itertools.permutations("tzyx")),
        *(Order(axes) for axes in ("tzyxpijs", "sijtzyxp", "ijstzyxp", "xyztpsij", "ptzyxsij", "pstzyxji")),
        *(Order(axes, odd_first=True) for axes in ("pstzyxij", "sptzyxij")),
    ]
)
