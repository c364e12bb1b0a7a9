"""The parameters that a layout fixes, since its stored links hold them."""

import math
from typing import Any

from refqcd_backends import ParameterError

from ..conventions.layout import Layout
from ..parameters import read_parameter
from .entry import Entry, Params
from .roles import Role


def fixed_by_layout(entry: Entry, layout: Layout) -> dict[str, Any]:
    """Return the values that hold unless the user states others that agree with the layout."""
    values: dict[Role, Any] = {}
    if layout.link_time_sign != Layout.link_time_sign:
        values[Role.BOUNDARY] = (1, 1, 1, layout.link_time_sign)
    if layout.link_anisotropy != Layout.link_anisotropy:
        values[Role.ANISOTROPY] = layout.link_anisotropy
    named = entry.named(values) if entry.takes_links else {}
    return dict(read_parameter(entry.parameters, name, value) for name, value in named.items())


def check_agrees_with_layout(entry: Entry, layout: Layout, params: Params) -> None:
    """Refuse values that contradict what the stored links hold. The spatial phases are free."""
    for name, held in fixed_by_layout(entry, layout).items():
        value = params.get(name, held)
        if entry.settings[name].role is Role.BOUNDARY:
            part, what, agrees = "link_time_sign", "the phase in time", abs(value[3] - held[3]) < 1e-14
        else:  # Codes divide their links by ξ₀, or by ξ₀/ν.
            divisors = (value, value / (entry.value(params, Role.SPEED_OF_LIGHT) or 1.0))
            part, what, agrees = "link_anisotropy", "the anisotropy", any(math.isclose(d, held) for d in divisors)
        if not agrees:
            shown = ",".join(f"{z if z.imag else z.real:g}" for z in (value if isinstance(value, tuple) else [value]))
            raise ParameterError(
                f"{entry.name}'s {name}={shown} contradicts the layout's {part}={getattr(layout, part):g}, which is "
                f"{what} that the stored links hold; change one of them"
            )
