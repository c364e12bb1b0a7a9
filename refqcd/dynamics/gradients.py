"""Gradients with respect to the links, of operators that are given as functions of them."""

from collections.abc import Callable
from typing import TypeAlias

from refqcd_backends import Array, ParameterError, kernel
from refqcd_backends.differentiation import Tape

from ..algebra.colour import adjoint, traceless_antihermitian
from ..lattice.fields import check_links
from ..operators.operator import Operator

OperatorOfLinks: TypeAlias = Callable[[Array], Operator]


def link_gradient(operator: OperatorOfLinks, links: Array, chi: Array, psi: Array) -> Array:
    """Return the G with d(Re χ†Oψ) = Re Σ tr(G† dU), for O = `operator(links)`. The links may be any matrices."""
    check_links(links)
    tape = Tape(links)
    built = build(operator, tape.field)
    tape.add(lambda: built.on_tape(psi), chi)
    return tape.gradient()


def of_links(what: str, function: object) -> None:
    """Refuse an operator, or anything else, in place of a function of the links."""
    if isinstance(function, Operator) or not callable(function):
        raise ParameterError(
            f"{what} must be a function of the links, such as lambda u: Wilson(u, 0.1) or lambda u: stout(u, 0.1), "
            f"not {type(function).__name__}"
        )


def build(operator: OperatorOfLinks, links: Array) -> Operator:
    """Make an operator on these links."""
    of_links("the operator", operator)
    if not isinstance(built := operator(links), Operator):
        raise ParameterError(f"the function of the links must return an Operator, not {type(built).__name__}")
    return built


@kernel
def force_of(gradient: Array, links: Array) -> Array:
    """F = TA(G U†)/2, since dU = XU turns Re tr(G† dU) into −2 tr(XF)."""
    return 0.5 * traceless_antihermitian(gradient @ adjoint(links))


@kernel
def gradient_in_group(force: Array, links: Array) -> Array:
    """G = 2FU, which is the gradient for all changes of the links within the group."""
    return 2.0 * (force @ links)


@kernel
def forward_derivative(gradient: Array, links: Array) -> Array:
    """U G†, whose Re Σ tr(X U G†) is the change that dU = XU brings, for any matrices X."""
    return links @ adjoint(gradient)
