"""A kernel's call as one record, whose rule is another kernel: the source, run on the tape and walked back."""

from collections.abc import Callable, Sequence
from typing import Any

from ..arrays import Array, is_field, namespace, to_numpy, value_of
from ..context import UNROLLED, setting
from ..source import KernelSource
from ..tracing.program import map_leaves
from .array import Taped, varies
from .records import Gradients


def record_call(
    kernel: Any, values: Sequence[Any], names: tuple[str, ...], gradients: Callable[..., Sequence[Array]]
) -> Any:
    """Run a kernel on the values of `Taped` arguments. `gradients` is `kernel_gradients`, as a kernel."""
    plain, positional = list(map(value_of, values)), len(values) - len(names)
    returned = kernel(*plain[:positional], **dict(zip(names, plain[positional:], strict=True)))
    varying = tuple(number for number, value in enumerate(values) if varies(value))
    results: list[Array] = []

    def record(result: Array) -> Array:
        number = len(results)

        def rule(gradient: Array) -> Sequence[Array]:
            weight = gradient if is_field(gradient) else to_numpy(gradient).item()
            return gradients(kernel, names, varying, number, weight, *plain)

        results.append(number)
        return Taped(result, [values[n] for n in varying], rule)

    return map_leaves(record, returned)


def kernel_gradients(
    kernel: KernelSource, names: tuple[str, ...], varying: tuple[int, ...], result: int, gradient: Array, *values: Any
) -> tuple[Array, ...]:
    """Return the gradients with respect to the `varying` arguments, given that with respect to one result.

    Compiled code keeps only those parts of the source's own computation that the derivative needs.
    """
    arguments = [Taped(v, varies=n in varying) if hasattr(v, "dtype") else v for n, v in enumerate(values)]
    results: list[Array] = []
    with setting(UNROLLED, True):  # The way back from links[symbol] would be a scatter.
        map_leaves(results.append, kernel.call(arguments, names))
    gradients = Gradients()
    if varies(results[result]):
        gradients.receive(results[result], gradient)
    gradients.walk_back()
    return tuple(_as_argument(gradients.take(arguments[number]), values[number]) for number in varying)


def _as_argument(gradient: Array | None, field: Array) -> Array:
    xp = namespace(field)
    return xp.zeros_like(field) if gradient is None else xp.astype(gradient, field.dtype, copy=False)
