"""The determinant of the site term, which even-odd preconditioning leaves beside the pseudofermions."""

import math

import numpy as np

from refqcd_backends import (
    Array,
    ParameterError,
    checked,
    kernel,
    namespace,
    persist,
    total,
)
from refqcd_backends.differentiation import Tape, value_of

from ..algebra.blas import abs_squared
from ..dirac.even_odd import DiracOperator
from ..lattice.parity import check_parity, take_parity
from ..operators.operator import IDENTITY
from ..parameters import whole_number
from .action import TapedAction
from .gradients import OperatorOfLinks, build, of_links


class LogDeterminant(TapedAction):
    """S = Σ_x log |det A(x)| over the sites of `parity`, where A is the `diagonal` of a `DiracOperator`.

    Two flavours with a Schur form on one parity need −2 times this on the other. A acts on fields with this many
    `spins`, and with a leading axis of `slices` if that is given. It is applied to all their unit vectors at once.
    Sites on a time boundary, where quarks vanish, do not count.
    """

    def __init__(
        self, operator: OperatorOfLinks, parity: int | None = None, *, spins: int = 4, slices: int | None = None
    ) -> None:
        of_links("the operator", operator)
        check_parity(parity)
        self._operator, self._parity, self._spins = operator, parity, whole_number("spins", spins, 1)
        self._leading = () if slices is None else (whole_number("slices", slices, 1),)

    def _action(self, links: Array) -> Array:
        """Orthogonalise the columns of A one by one. |det A| is the product of the lengths that they then have."""
        dirac = self._dirac(links)
        regular = IDENTITY - dirac.support(self._parity) + dirac.diagonal(self._parity)
        columns, result = regular(self._unit_vectors(dirac, links)), 0.0
        for n in range(columns.shape[0]):
            (columns,) = persist(columns)
            column = columns[n, ...]
            square = checked(_check_regular, _squared_length(column))
            columns, result = _without(columns, column, square), result + 0.5 * _sum_of_logs(square)
        return result

    def _record(self, tape: Tape, factor: float) -> None:
        """The change of log |det A| is Re tr(A⁻¹ dA), which is Σ Re (A⁻†e)† dA e over the unit vectors e."""
        dirac = self._dirac(tape.field)
        units = self._unit_vectors(dirac, tape.field)
        weights = value_of((factor * dirac.diagonal_inverse(self._parity).dagger)(units))
        tape.add(lambda: dirac.diagonal(self._parity).on_tape(units), weights)

    def _dirac(self, links: Array) -> DiracOperator:
        if not isinstance(dirac := build(self._operator, links), DiracOperator):
            raise ParameterError("the site term's determinant needs a whole DiracOperator, not one of its forms")
        return dirac

    def _unit_vectors(self, dirac: DiracOperator, links: Array) -> Array:
        colours = dirac.off_diagonal().colour_count() or links.shape[-1]
        site, like = (*self._leading, self._spins, colours), value_of(links)[:1, ..., :1, :1]
        units = np.eye(math.prod(site), dtype=complex).reshape(-1, *site)
        return _on_every_site(units, like if self._parity is None else take_parity(like, self._parity))


@kernel
def _on_every_site(values: Array, like: Array) -> Array:
    """Fill a field on the device. `like` is one direction of the links, so that the result has their memory order."""
    xp = namespace(like)
    return values[..., None, None, None, None, :, :] * xp.ones_like(xp.real(like[0, ...]))


def _within_site(terms: Array, like: Array) -> Array:
    """Sum over the axes that `like` has besides the lattice."""
    return namespace(terms).sum(terms, axis=(*range(-like.ndim, -6), -2, -1), keepdims=True)


@kernel
def _squared_length(column: Array) -> Array:
    return _within_site(abs_squared(column), column)


@kernel
def _without(columns: Array, column: Array, square: Array) -> Array:
    """Take the part along one column out of all."""
    return columns - column * (_within_site(namespace(column).conj(column) * columns, column) * (1 / square))


@kernel
def _sum_of_logs(square: Array) -> Array:
    return total(namespace(square).log(square))


def _check_regular(square: Array) -> None:
    if not namespace(square).all(square > 0):
        raise ParameterError("the site term has no log determinant: a site's block is singular, or holds a NaN")
