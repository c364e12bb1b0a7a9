"""The kinds of parameter that contractions have, in the catalogue and in other codes."""

from typing import Annotated, Any, TypeAlias

from refqcd_backends import ParameterError

from ..measurements.gammas import gamma_structure
from ..parameters import Kind, rows_of, words

Rows: TypeAlias = tuple[tuple[int, ...], ...]
_GAMMA = "1, or a product of gx, gy, gz, gt and g5"


def _gamma(name: Any) -> str:
    try:
        gamma_structure(str(name))
    except ParameterError:
        raise ValueError from None
    return "".join(str(name).lower().split())


def _gammas(names: Any) -> tuple[str, ...]:
    listed = words(names) if isinstance(names, str) else [str(name).strip("[]()") for name in names]
    if not listed:
        raise ValueError
    return tuple(map(_gamma, listed))


def _momentum(numbers: Any) -> tuple[int, ...]:
    (momentum,) = rows_of(3, "").read(numbers)
    return tuple(momentum)


Momentum: TypeAlias = Annotated[tuple[int, ...], Kind("three whole numbers, for x, y and z", _momentum)]
Momenta: TypeAlias = Annotated[Rows, rows_of(3, "a list of momenta, each three whole numbers for x, y and z")]
FourMomenta: TypeAlias = Annotated[Rows, rows_of(4, "a list of rows, each four whole numbers for x, y, z and t")]
Gamma: TypeAlias = Annotated[str, Kind(_GAMMA, _gamma)]
Gammas: TypeAlias = Annotated[tuple[str, ...], Kind(f"a list of gamma structures, each {_GAMMA}", _gammas)]
GammaPairs: TypeAlias = Annotated[
    tuple[tuple[str, ...], ...], rows_of(2, f"a list of pairs for the sink and the source, each {_GAMMA}", _gamma)
]
