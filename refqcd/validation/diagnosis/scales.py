"""Constant factors, and their names."""

import contextlib
import math
from collections.abc import Iterator

import numpy as np

from refqcd_backends import ParameterError

from ...catalogue.convention_kernel import KAPPA
from ...catalogue.roles import Role
from ...conventions.normalisation import kappa_b, kappa_of
from .fields import Values
from .problem import Problem
from .wording import number

_PLAIN = {"1": 1.0, "2": 2.0, "3": 3.0, "4": 4.0, "6": 6.0, "8": 8.0, "12": 12.0, "18": 18.0, "√2": 2**0.5}
_PLAIN |= {"2π": 2 * math.pi, "4π²": 4 * math.pi**2}


def best_factor(model: Values, target: Values) -> complex:
    """Return the α that minimises |target − α·model|."""
    return complex(np.vdot(model, target) / (np.vdot(model, model) or 1.0))


def named_factors(problem: Problem) -> Iterator[tuple[str, complex]]:
    """List the factors by which conventions differ, the plainest first."""
    for name, value in {**_PLAIN, **_of_parameters(problem)}.items():
        if value:
            inverse = f"1/{name}" if name.isdigit() or len(name) == 1 else f"1/({name})"
            yield from ((name, value), (f"−{name}", -value), (inverse, 1 / value), (f"−{inverse}", -1 / value))
    if not problem.is_real:
        yield from (("i", 1j), ("−i", -1j))


def _kappas(problem: Problem) -> dict[str, complex]:
    """Return the hopping parameters that follow from the kernel's, or that the user's convention states."""
    call, given = problem.call, {name.lower(): value for name, value in problem.user.params.items()}
    mass, height, b = call.value(Role.MASS), call.value(Role.WALL_HEIGHT), call.value(Role.MOBIUS_B, 1.0)
    if isinstance(given.get(KAPPA), float):
        return {"κ": given[KAPPA]}
    with contextlib.suppress(ParameterError, ZeroDivisionError):
        if height is not None:
            return {"κ5": kappa_b(height, 1).item(), **({} if np.ndim(b) else {"κb": kappa_b(height, b).item()})}
        if mass is not None:
            return {"κ": kappa_of(mass)}
    return {}


def _of_parameters(problem: Problem) -> dict[str, complex]:
    given = {name.lower(): v for name, v in problem.user.params.items() if isinstance(v, float | complex)}
    names: dict[str, complex] = {}
    for name, kappa in _kappas(problem).items():
        names |= {f"2{name}": 2 * kappa, name: kappa, f"4{name}²": 4 * kappa**2, f"{name}²": kappa**2}
    if problem.call.inputs:
        names["V"] = float(np.prod(problem.call.inputs[0].shape[-6:-2]))
        names["the spatial volume"] = float(np.prod(problem.call.inputs[0].shape[-5:-2]))
    if (colours := problem.call.entry.group.colours) != 3:
        names |= {"Nc/3": colours / 3, "Nc": colours, "2Nc": 2 * colours}
    mass = problem.call.value(Role.MASS)
    return names | given | ({} if mass is None else {"2·mass": 2 * mass})


def describe_factor(factor: complex, name: str | None, resolution: float) -> str:
    """Say that the output is multiplied by this factor."""
    value = number(factor, resolution * abs(factor))
    named = name is not None and name.replace("−", "-") not in (value, value.replace("1i", "i"))
    return f"the output is multiplied by {value}" + (f", which is {name}" if named else "")
