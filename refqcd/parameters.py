"""The one set of checks of parameters, whether a program, a manifest or a command line gives them.

A number may be written as text everywhere. A function states the kinds of its keyword-only parameters by annotating
them with the aliases below.
"""

import cmath
import difflib
import fnmatch
import functools
import inspect
import math
import re
import typing
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from refqcd_backends import ParameterError

_PROVENANCE = ("iterations", "true_residual", "tol", "cg_iterated_residual", "commit")
_MOST_GUESSES, _MOST_LISTED = 3, 40


@dataclass(frozen=True)
class Kind:
    """How to read one parameter. `read` raises ValueError or TypeError if it cannot."""

    description: str
    read: Callable[[Any], Any]
    continuous: bool = False
    choices: tuple[Any, ...] = ()


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or np.ndim(value) > 0


def _complex(value: Any) -> complex:
    if _is_list(value):
        real, imaginary = value
        return complex(_real(real), _real(imaginary))
    number = complex(value.replace(" ", "").replace("i", "j") if isinstance(value, str) else value)
    if isinstance(value, bool) or not cmath.isfinite(number):
        raise ValueError
    return number.real if number.imag == 0 and not isinstance(value, complex) else number


def _real(value: Any) -> float:
    number = _complex(value)
    if number.imag:
        raise ValueError
    return number.real


def _positive(value: Any) -> float:
    if (number := _real(value)) <= 0:
        raise ValueError
    return number


def _whole(value: Any, least: float = -math.inf, most: float = math.inf) -> int:
    number = value if isinstance(value, int | np.integer) and not isinstance(value, bool) else _real(value)
    if number != int(number) or not least <= number <= most:
        raise ValueError
    return int(number)


def _list_of(read: Callable[[Any], Any], lengths: Collection[int] = ()) -> Callable[[Any], tuple[Any, ...]]:
    def read_all(values: Any) -> tuple[Any, ...]:
        if not _is_list(values) or not len(values) or (lengths and len(values) not in lengths):
            raise ValueError
        return tuple(map(read, values))

    return read_all


def _is_flat_pair(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(isinstance(v, int | float) for v in value)


def _per_slice(value: Any) -> complex | tuple[complex, ...]:
    if not _is_list(value) or _is_flat_pair(value):
        return _complex(value)
    values = _list_of(_complex)(value)
    return values[0] if len(values) == 1 else values


def one_of(*choices: Any, **synonyms: Any) -> Kind:
    """Make the kind that takes these values, in any letter case, or the `synonyms` for them."""
    spellings = {str(choice).lower(): choice for choice in choices} | synonyms

    def read(value: Any) -> Any:
        word = str(value).strip().lower()
        return spellings[word] if word in spellings else choices[choices.index(value)]

    words = [*(str(choice) for choice in choices if choice is not None), *synonyms]
    return Kind("one of " + ", ".join(words), read, choices=choices)


def words(value: Any) -> list[str]:
    """Split a list, or a text with commas or spaces, into lower-case words."""
    text = " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return re.findall(r"[^\s,\[\]()]+", text.lower())


def whole_numbers(count: int, least: int) -> Kind:
    """Make the kind of one whole number, or of several, which may be written as 2,2,1,4 or 2x2x1x4."""

    def read(value: Any) -> Any:
        numbers = tuple(int(number.removesuffix(".0")) for word in words(value) for number in word.split("x"))
        if len(numbers) != count or min(numbers) < least:
            raise ValueError
        return numbers if count > 1 else numbers[0]

    return Kind(
        ("a whole number" if count == 1 else "four whole numbers, for x, y, z and t,") + f" from {least} up", read
    )


def rows_of(width: int, description: str, read: Callable[[Any], Any] = _whole) -> Kind:
    """Make the kind of a list of rows. As text, or as a flat list, its entries are taken `width` at a time."""

    def read_all(rows: Any) -> tuple[tuple[Any, ...], ...]:
        if not (_is_list(rows) and all(map(_is_list, rows))):
            entries = words(rows)
            rows = [entries[first : first + width] for first in range(0, len(entries), width)]
        return _list_of(_list_of(read, [width]))(rows)

    return Kind(description, read_all)


def read_as(kind: Kind, name: str, value: Any) -> Any:
    """Read a value, or say what it should be."""
    try:
        return kind.read(value)
    except (ValueError, TypeError, OverflowError):
        raise ParameterError(f"{name} must be {kind.description}, not {value!r}") from None


def _argument(name: str, value: Any, description: str, read: Callable[[Any], Any]) -> Any:
    """Python counts True as 1. A manifest's `true` is no number, so the readers themselves refuse it."""
    return read_as(Kind(description, read), name, int(value) if isinstance(value, bool) else value)


def real_number(name: str, value: Any) -> float:
    """Return an argument as a float, and refuse anything but a finite real number."""
    return float(_argument(name, value, "a finite real number", _real))


def complex_number(name: str, value: Any) -> complex:
    """Return an argument as a number, which stays real if it is, and refuse anything that is not finite."""
    number: complex = _argument(name, value, "a finite number", _complex)
    return number


def positive_number(name: str, value: Any) -> float:
    """Return an argument as a float, and refuse anything but a finite number above 0."""
    return float(_argument(name, real_number(name, value), "positive", _positive))


def whole_number(name: str, value: Any, least: int = 0, most: float = math.inf) -> int:
    """Return an argument as an int, and refuse anything but a whole number in a range."""
    description = f"a whole number from {least} {'up' if most == math.inf else f'to {most}'}"
    return int(_argument(name, value, description, functools.partial(_whole, least=least, most=most)))


def four_whole_numbers(name: str, values: Any, least: int = 0) -> tuple[int, ...]:
    """Return an argument as one int for each of x, y, z and t."""
    kind = Kind(
        f"four whole numbers from {least} up, for x, y, z and t", _list_of(functools.partial(_whole, least=least), [4])
    )
    return tuple(read_as(kind, name, tuple(values) if isinstance(values, Iterable) else values))


PER_SLICE = Kind("a number, [re, im], or a list of those with one for each slice", _per_slice, True)
_FLAG = one_of(False, True, **{"0": False, "1": True})

Real: TypeAlias = Annotated[float, Kind("a real number", _real, True)]
Complex: TypeAlias = Annotated[complex, Kind("a number or [re, im]", _complex, True)]
PerSlice: TypeAlias = Annotated[complex | tuple[complex, ...], PER_SLICE]
Reals: TypeAlias = Annotated[tuple[float, ...], Kind("a list of real numbers", _list_of(_real), True)]
Complexes: TypeAlias = Annotated[tuple[complex, ...], Kind("a list of numbers or [re, im]", _list_of(_complex), True)]
Integer: TypeAlias = Annotated[int, Kind("a whole number", _whole)]
Count: TypeAlias = Annotated[int, Kind("a whole number from 0 up", functools.partial(_whole, least=0))]
Integers: TypeAlias = Annotated[tuple[int, ...], Kind("a list of whole numbers", _list_of(_whole))]
Site: TypeAlias = Annotated[tuple[int, ...], Kind("four whole numbers, for x, y, z and t", _list_of(_whole, [4]))]
Angles: TypeAlias = Annotated[tuple[float, ...], Kind("four angles, for x, y, z and t", _list_of(_real, [4]), True)]
Flag: TypeAlias = Annotated[bool, _FLAG]
Parity: TypeAlias = Annotated[int | None, one_of(None, 0, 1, even=0, odd=1, both=None)]
Boundary: TypeAlias = Annotated[
    tuple[complex, ...],
    Kind("four phases, for x, y, z and t, each a number or [re, im]", _list_of(_complex, [4]), True),
]


class Parameter(NamedTuple):
    """A keyword-only parameter of a function. `default` is `inspect.Parameter.empty` if it is required."""

    kind: Kind
    default: Any

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty


def kind_of(alias: Any) -> Kind:
    """Return the kind that one of the aliases above, such as `Real`, carries."""
    kind: Kind = typing.get_args(alias)[1]
    return kind


def metadata_of(parameter: inspect.Parameter, wanted: type) -> Any:
    """Find the metadata of a given type in a parameter's annotation, which may be `Alias | None`."""
    hint = parameter.annotation
    options = (hint, *typing.get_args(hint))
    return next(m for option in options for m in getattr(option, "__metadata__", ()) if isinstance(m, wanted))


@functools.cache
def parameters_of(function: Callable[..., Any]) -> dict[str, Parameter]:
    """List the keyword-only parameters of a function."""
    return {
        name: Parameter(metadata_of(parameter, Kind), parameter.default)
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind == parameter.KEYWORD_ONLY
    }


def not_among(what: str, word: str, known: Collection[str]) -> ParameterError:
    """Make the error for an unknown name, with the nearest known ones. All are listed if they are few."""
    lowered = {name.lower(): name for name in known}
    close = [repr(lowered[name]) for name in difflib.get_close_matches(str(word).lower(), lowered, n=_MOST_GUESSES)]
    guess = f" Did you mean {close[0]}?" if close else ""
    guess += f" Or {' or '.join(close[1:])}?" if close[1:] else ""
    names = "" if len(known) > _MOST_LISTED else f" Known: {', '.join(known) or 'none'}"
    return ParameterError(f"unknown {what} {word!r}.{guess}{names}")


def find_name(what: str, word: str, known: Collection[str]) -> str:
    """Return the known name that a word spells, whatever its letter case and the spaces around it."""
    matches = [word] if word in known else [n for n in known if n.lower() == str(word).strip().lower()]
    if len(matches) != 1:
        raise not_among(what, word, known)
    return matches[0]


def is_selected(patterns: Sequence[str], *names: str) -> bool:
    """Say whether any glob matches any name, whatever the letter case. No globs select everything."""
    return not patterns or any(fnmatch.fnmatchcase(n.lower(), p.strip().lower()) for p in patterns for n in names)


def read_parameters(
    parameters: Mapping[str, Parameter], given: Mapping[str, Any], shapes: Sequence[tuple[int, ...]] = ()
) -> dict[str, Any]:
    """Check and convert the given values, and add the defaults. `shapes` are those of the input fields."""
    values: dict[str, Any] = {}
    for word, value in given.items():
        if word in _PROVENANCE and word not in parameters:
            continue
        name = find_name("parameter", word, parameters)
        kind, default = parameters[name]
        if name in values:
            raise ParameterError(f"the parameter {name} is given twice")
        if kind is PER_SLICE and _is_flat_pair(value) and any(shape[-7:-6] == (2,) for shape in shapes):
            raise ParameterError(
                f"with Ls = 2, {name} = {value} could be one complex number or two real ones; write "
                f"[{value}] or [[{value[0]}, 0], [{value[1]}, 0]]"
            )
        values[name] = None if value is None and default is None else read_as(kind, f"the parameter {name}", value)
    for name, parameter in parameters.items():
        if name not in values and parameter.required:
            raise ParameterError(f"the parameter {name} is missing; it is {parameter.kind.description}")
    return {name: values.get(name, parameter.default) for name, parameter in parameters.items()}


def read_parameter(parameters: Mapping[str, Parameter], word: str, value: Any) -> tuple[str, Any]:
    """Check one parameter, and return its name and its value."""
    name = find_name("parameter", word, parameters)
    return name, read_parameters({name: parameters[name]}, {name: value})[name]


def to_json(value: Any) -> Any:
    """Write a parameter's value as a manifest holds it."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, complex):
        return [value.real, value.imag]
    if isinstance(value, tuple | list):
        # Two bare floats would be read back as one complex number.
        as_pairs = len(value) == 2 and all(isinstance(entry, float) for entry in value)
        return [[entry, 0.0] if as_pairs else to_json(entry) for entry in value]
    return value
