"""HiRep's kernels, by the names that its gold data uses. All of them take any group."""

from dataclasses import replace
from typing import Annotated, Any

from refqcd_backends import ParameterError

from ..lattice.boundary import ANTIPERIODIC_TIME, PERIODIC
from ..parameters import Count, Kind, Real, kind_of
from .translation import Adapter, Shapes, Translation

Slice = Annotated[
    int | None, Kind("a time slice, or null", lambda value: None if value is None else kind_of(Count).read(value))
]

_FORCE = {"out": ("force", 1.0)}
_CHARGE_SIGN = {"charge": -1}


def _fermions(kernel: str, shapes: Shapes, negated_time_slice: int | None, **params: Any) -> Translation:
    """The links along t are negated on one slice, or on none."""
    if negated_time_slice is None:
        return Translation(kernel, {**params, "boundary": PERIODIC})
    if shapes and len(shapes[0]) > 5 and negated_time_slice >= shapes[0][-6]:
        raise ParameterError(f"negated_time_slice is {negated_time_slice}, and there are {shapes[0][-6]} time slices")
    return Translation(kernel, {**params, "boundary": ANTIPERIODIC_TIME}, first_slices=(0, 0, 0, negated_time_slice))


def _wilson(shapes: Shapes, *, mass: Real, negated_time_slice: Slice = 0) -> Translation:
    return _fermions("wilson", shapes, negated_time_slice, mass=mass)


def _clover(shapes: Shapes, *, mass: Real, csw: Real, negated_time_slice: Slice = 0) -> Translation:
    return _fermions("clover", shapes, negated_time_slice, mass=mass, csw=csw)


def _fermion_force(shapes: Shapes, *, csw: Real = 0.0, mass: Real = 1.0, negated_time_slice: Slice = 0) -> Translation:
    """Four times the derivative of Re X†γ5DY, with HiRep's γ5. The mass drops out, and `force_factor` brings a −2."""
    translation = _fermions("clover_force", shapes, negated_time_slice, mass=mass, csw=csw, weight=-2.0, gamma5_sign=-1)
    return replace(translation, outputs=_FORCE)


def _gauge_force(_: Shapes, *, beta: Real, c1: Real = 0.0) -> Translation:
    return Translation("gauge_action", {"beta": beta, "c1": c1}, outputs=_FORCE)


def _wilson_flow(_: Shapes, *, epsilon: Real, steps: Count = 1) -> Translation:
    return Translation("flow_observables", {"epsilon": epsilon, "steps": steps}, factors=_CHARGE_SIGN)


def _stout(_: Shapes, *, rho: Real, steps: Count = 1) -> Translation:
    return Translation("stout", {"rho": rho, "steps": steps})


KERNELS: dict[str, Adapter] = {
    "generators": lambda _: Translation("generators", outputs={"out": ("out", 1j)}),
    "represent": lambda _: Translation("represent"),
    "wilson_m": _wilson,
    "clover_m": _clover,
    "fermion_force": _fermion_force,
    "gauge_force": _gauge_force,
    "observables": lambda _: Translation("energies_and_charge", factors=_CHARGE_SIGN),
    "wilson_flow": _wilson_flow,
    "stout": _stout,
}
