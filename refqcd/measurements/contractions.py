"""Contractions of two fermion fields or propagators, for any number of colours.

Sums over slices are in double precision, on the fields' backend, and have no volume factor.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from refqcd_backends import Array, FieldError, ParameterError, backend_of, kernel, namespace, stack_over, sum_over

from ..algebra.gamma import GAMMA5
from ..lattice.fields import check_spinor, with_precision
from .gammas import SIXTEEN, gamma_structures
from .plane_waves import AT_REST, ORIGIN, TIME, Momenta, project
from .resolution import Quark, columns_of, nan_on, unresolved


def check_pair(what: str, first: Array, second: Array, spins: int | None, leading: Sequence[int]) -> None:
    """Refuse anything but two fields with these leading axes, and with the same lattice and colours."""
    for field in (first, second):
        check_spinor(field, spins)
    if tuple(first.shape[:-6]) != tuple(leading) or first.shape != second.shape:
        axes = ", ".join(map(str, [*leading, "t, z, y, x", *first.shape[-2:]]))
        raise FieldError(f"{what} with the axes [{axes}], not {tuple(first.shape)} and {tuple(second.shape)}")


def open_contraction(psi: Array, chi: Array) -> Array:
    """Return Σ_c conj(ψ_ac) χ_bc on each site, as `[t, z, y, x, a, b]` with the spins a and b left open."""
    check_pair("a contraction needs two fields", psi, chi, None, ())
    return _open(psi, chi)


@kernel
def _open(psi: Array, chi: Array) -> Array:
    return namespace(psi).conj(psi) @ chi.mT


@kernel
def open_in_double(psi: Array, chi: Array) -> Array:
    """Return the open contraction in double precision, in which a propagator's far tail can still be squared."""
    return _open(with_precision(psi, "double"), with_precision(chi, "double"))


def by_source_spins(contract: Callable[[Array, Array], Array], left: Array, right: Array) -> Array:
    """Contract two propagators' columns, summing the source's colour and leaving its spins open: `[4i + j, ...]`."""
    colours = left.shape[0] // 4
    rows = [([(colours * i + c, colours * j + c) for c in range(colours)],) for i in range(4) for j in range(4)]
    return stack_over(rows, lambda pairs: sum_over(pairs, lambda p, q: contract(left[p, ...], right[q, ...])))


@kernel
def _open_at_both_ends(left: Array, right: Array) -> Array:
    return by_source_spins(open_in_double, left, right)


def channels(weights: np.ndarray[Any, Any], sums: Array, like: Array) -> Array:
    """Add up the components of `sums[n, t, ...]` with `weights[channel, ...]`, to `[channel, n, t]`.

    `like` is a field on their backend.
    """
    xp, table = namespace(sums), backend_of(like).place(weights.reshape(len(weights), 1, 1, -1))
    return xp.sum(xp.reshape(sums, (1, *sums.shape[:2], table.shape[-1])) * table, axis=-1)


def bilinears(
    psi: Array,
    chi: Array,
    gammas: Sequence[Any] = SIXTEEN,
    momenta: Momenta = AT_REST,
    *,
    origin: Sequence[int] = ORIGIN,
) -> Array:
    """Return Σ_x exp(−ip·(x − origin)) ψ(x)† Γ χ(x) over each time slice, as `[gamma, momentum, t]`.

    With noise for ψ and its solution for χ, this estimates the loops tr[Γ S(x, x)].
    """
    check_pair("a contraction needs two fields", psi, chi, 4, ())
    return channels(gamma_structures(gammas), project(open_in_double(psi, chi), momenta, origin=origin), psi)


def meson_contraction(
    quark: Quark,
    antiquark: Quark,
    pairs: Sequence[Sequence[Any]],
    momenta: Momenta = AT_REST,
    *,
    origin: Sequence[int] = ORIGIN,
    along: int = TIME,
) -> Array:
    """Return Σ_x exp(−ip·(x − origin)) tr[γ5 S̄† γ5 Γ S Γ′] over each slice, as `[pair, momentum, slice]`.

    Each of the `pairs` is Γ at the sink and Γ′ at the source. S and S̄ have the columns of `point_source`, or
    those four of them that belong to one colour. The slices are counted `along` a direction.
    """
    columns, others = columns_of(quark), columns_of(antiquark)
    check_spinor(columns)
    count = 4 if columns.shape[:-6] == (4,) else 4 * columns.shape[-1]
    check_pair("a meson needs two propagators", columns, others, 4, (count,))
    if not len(pairs) or any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
        raise ParameterError(f"give a list of pairs of gamma structures, for the sink and the source, not {pairs!r}")
    sinks, sources = map(gamma_structures, zip(*pairs, strict=True))
    sums = project(_open_at_both_ends(others, columns), momenta, origin=origin, along=along)
    weights = np.einsum("kab,kji->kijab", GAMMA5 @ sinks, sources @ GAMMA5)
    correlators = channels(weights, namespace(sums).moveaxis(sums, 2, 1), columns)
    times = unresolved(quark, antiquark)
    # A slice along another direction holds all times.
    return nan_on(range(correlators.shape[-1]) if times and along != TIME else times, correlators)
