"""Grid's smearing, flow, gauge fixing, observables and gauge actions. Grid never removes the trace of F."""

from ...gauge import IWASAKI_C1, SYMANZIK_C1
from ...parameters import Count, Flag, Integers, Real
from ..translation import Adapter, Shapes, Translation


def _stout(_: Shapes, *, rho: Real, steps: Count = 1, directions: Integers = (0, 1, 2, 3)) -> Translation:
    return Translation("stout", {"rho": rho, "steps": steps, "directions": directions})


def _wilson_flow(_: Shapes, *, epsilon: Real, steps: Count = 1) -> Translation:
    return Translation("flow_history", {"epsilon": epsilon, "steps": steps, "traceless": False})


def _topological_charge(_: Shapes) -> Translation:
    return Translation("topological_charge", {"traceless": False}, outputs={"out": ("out", 1.0)})


def _gauge_fix(
    _: Shapes, *, alpha: Real, steps: Count = 1, directions: Integers = (0, 1, 2, 3), fourier: Flag = False
) -> Translation:
    params = {"alpha": alpha, "steps": steps, "directions": directions, "fourier": fourier, "transform": True}
    outputs = {"links": ("out", 1.0), "transform": ("transform", 1.0), "link_trace": ("link_trace", 1.0)}
    return Translation("gauge_fix_descent", params, outputs=outputs)


def _without_parameters(kernel: str, **params: bool) -> Adapter:
    return lambda _: Translation(kernel, params)


def _action(usual_c1: float) -> Adapter:
    def adapter(_: Shapes, *, beta: Real, c1: Real = usual_c1) -> Translation:
        return Translation("gauge_action", {"beta": beta, "c1": c1})

    return adapter


KERNELS: dict[str, Adapter] = {
    "stout": _stout,
    "wilson_flow": _wilson_flow,
    "gauge_fix_steepest_descent": _gauge_fix,
    **{name: _without_parameters(name) for name in ("plaquette", "rectangle", "link_trace", "polyakov_loop")},
    "energy_density_clover": _without_parameters("energy_density", traceless=False),
    "energy_density_plaquette": _without_parameters("plaquette_energy_density"),
    "topological_charge_clover": _topological_charge,
    "gauge_action_wilson": _action(0.0),
    "gauge_action_symanzik": _action(SYMANZIK_C1),
    "gauge_action_iwasaki": _action(IWASAKI_C1),
    "gauge_action_dbw2": _action(-1.4067),
}
