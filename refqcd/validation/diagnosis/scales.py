"""Constant factors, and their names."""

import math
from collections.abc import Iterator

import numpy as np

from .problem import Problem
from .wording import number

_PLAIN = {"1": 1.0, "2": 2.0, "3": 3.0, "4": 4.0, "6": 6.0, "8": 8.0, "12": 12.0, "18": 18.0, "√2": 2**0.5}
_PLAIN |= {"2π": 2 * math.pi, "4π²": 4 * math.pi**2}


def named_factors(problem: Problem) -> Iterator[tuple[str, complex]]:
    """List the factors by which conventions differ, the plainest first."""
    for name, value in {**_PLAIN, **_of_parameters(problem)}.items():
        if value:
            inverse = f"1/{name}" if name.isdigit() or len(name) == 1 else f"1/({name})"
            yield from ((name, value), (f"−{name}", -value), (inverse, 1 / value), (f"−{inverse}", -1 / value))
    if not problem.is_real:
        yield from (("i", 1j), ("−i", -1j))


def _of_parameters(problem: Problem) -> dict[str, complex]:
    given = {name.lower(): v for name, v in problem.subject.params.items() if isinstance(v, float | complex)}
    native = {name: v for name, v in problem.call.params.items() if isinstance(v, float | complex)}
    kappas = {}
    if "kappa" in given:
        kappas["κ"] = 2 * given["kappa"]
    elif "m5" in native or "m5" in given:
        # The sign of M5 differs between conventions, and the height is positive in all that are used.
        height = native.get("m5", abs(given.get("m5", 0)))
        kappas["κ5"] = 1 / ((5 - height) or math.inf)
        kappas["κb"] = 1 / ((native.get("b", given.get("b5", 1)) * (4 - height) + 1) or math.inf)
    elif "mass" in native:
        kappas["κ"] = 1 / ((4 + native["mass"]) or math.inf)
    names: dict[str, complex] = {}
    for kappa, twice in kappas.items():
        names |= {f"2{kappa}": twice, kappa: twice / 2, f"4{kappa}²": twice**2, f"{kappa}²": twice**2 / 4}
    if problem.call.inputs:
        names["V"] = float(np.prod(problem.call.inputs[0].shape[-6:-2]))
    return names | given | ({"2·mass": 2 * native["mass"]} if "mass" in native else {})


def describe_factor(factor: complex, name: str | None, resolution: float) -> str:
    """Say that the output is multiplied by this factor."""
    value = number(factor, resolution * abs(factor))
    named = name is not None and name.replace("−", "-") not in (value, value.replace("1i", "i"))
    return f"the output is multiplied by {value}" + (f", which is {name}" if named else "")
