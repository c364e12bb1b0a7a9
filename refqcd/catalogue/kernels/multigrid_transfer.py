"""The basis of a coarse space, restriction and prolongation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from refqcd_backends import Array

from ... import multigrid
from ...conventions.normalisation import Normalisation
from ...lattice.fields import gaussian_field
from ...multigrid.blocks import block_matrices
from ...parameters import Count, Flag, Site, one_of
from ..conditions import Candidate, Condition, Conditions
from ..entry import CATALOGUE, ONE_STAGE, UNBOUNDED, Call, Identity, Stages
from ..glossary import PSI
from ..multigrid_entries import BASIS, COARSE_FIELD, FINE_FIELD, FINE_KINDS, VECTORS, chirality_of, multigrid_entry
from ..multigrid_glossary import COLUMNS, FINE_FIELDS
from ..roles import Role
from ..supported_groups import Groups

Basis = Annotated[Array, BASIS]
Fine = Annotated[str, one_of(*FINE_KINDS)]

COARSE_SIZES = {"vectors": Role.OPTION(3, 2), "chiral": Role.OPTION(True, False)}
BLOCKS = {"block": Role.BLOCK_EXTENTS((2, 2, 1, 2), (1, 1, 2, 4)), **COARSE_SIZES}
"""Along each direction, one block leaves several coarse sites, and one has hops inside. On the default lattice, any two
directions differ in one of them. Both are made to fit any even lattice.
"""
FINE_VECTORS = {"fine_vectors": Role.OPTION(4)}
_TRANSFER: dict[str, Any] = {
    "settings": {**BLOCKS, "fine": Role.OPTION(*FINE_KINDS), **FINE_VECTORS},
    "normalisation": Normalisation.NONE,
    "reach": UNBOUNDED,
    "groups": Groups.ALL,
}
_LOOSEST = 0.03
"""Gram-Schmidt loses orthogonality in proportion to a block's condition number, which is allowed for up to this."""


def _on_blocks(call: Call, vectors: Array) -> Array:
    """Return V_X, as `[T, Z, Y, X, row, column]`."""
    block, chirality = call.params["block"], chirality_of(call.params["fine"], call.params["chiral"])
    return block_matrices(multigrid.Prolongation(vectors, block, chirality=chirality).columns, block)


def _is_basis(call: Call, candidate: Candidate) -> Iterator[Condition]:
    given, basis = (_on_blocks(call, vectors) for vectors in (call.inputs[0], candidate.outputs["out"]))
    given = given / np.linalg.norm(given, axis=-2, keepdims=True)
    tolerance = candidate.tolerance
    allowance = np.linalg.cond(given).clip(max=max(1.0, _LOOSEST / (tolerance or 1.0)))

    def condition(name: str, errors: Array, failure: str) -> Condition:
        """`errors` has one or two indices of columns after the block's."""
        relative = errors / np.expand_dims(allowance, tuple(range(4, errors.ndim)))
        index = np.unravel_index(relative.argmax(), errors.shape)
        site, columns = [int(n) for n in index[3::-1]], [divmod(int(n), call.params["vectors"]) for n in index[4:]]
        names = (f"vector {k}" + f" in chirality {h}" * call.params["chiral"] for h, k in columns)
        by_block = relative.max(axis=tuple(range(4, errors.ndim)))
        count = f"{np.count_nonzero(by_block > tolerance)} of {by_block.size} blocks"
        text = f"on {count}, at worst on (X, Y, Z, T) = {tuple(site)}, {failure.format(*names, errors[index])}"
        return Condition(name, float(relative[index]), tolerance, text, where={"output": "out", "block": site})

    overlaps = basis.conj().mT @ basis
    norms = np.abs(np.linalg.diagonal(overlaps) - 1)
    yield condition("normalised", norms, "{} is not normalised: its squared norm differs from 1 by {:.1e}")
    yield condition("orthogonal", np.abs(np.triu(overlaps, 1)), "{} and {} are not orthogonal: they overlap by {:.1e}")
    outside = np.linalg.norm(given - basis @ (basis.conj().mT @ given), axis=-2)
    yield condition("span", outside, "the input's {} is not in the span of the result: {:.1e} of it lies outside")


def _is_kept(call: Call) -> tuple[Array, Array]:
    basis = call.run()["out"]
    return call.run([basis])["out"], basis


@multigrid_entry(
    uses=[COLUMNS, FINE_FIELDS],
    outputs={"out": BASIS},
    stages=Stages(2),
    conditions=Conditions(("out",), _is_basis),
    identities=[Identity("idempotence", _is_kept)],
    execution="movement",
    **_TRANSFER,
)
def block_orthonormalise(
    near_null: Annotated[Array, VECTORS],
    *,
    block: Site,
    vectors: Count = 3,
    chiral: Flag = True,
    fine: Fine = "spinor",
    fine_vectors: Count = 4,
) -> Array:
    """The vectors whose V_X has orthonormal columns on each block, with the span of the input's. Gram-Schmidt gives
    one such result, and any other passes too.
    """
    return multigrid.block_orthonormalise(near_null, block, chirality=chirality_of(fine, chiral))


def _with_prolongation(call: Call) -> tuple[Array, Array, Array]:
    """Return Rψ, and a coarse field c with Pc."""
    restricted = call.run()["out"]
    coarse = gaussian_field(restricted.shape, 1, "double", "numpy")
    return restricted, coarse, replace(call, entry=CATALOGUE["prolong"]).run([call.inputs[0], coarse])["out"]


def _undoes_prolongation(call: Call) -> tuple[Array, Array]:
    _, coarse, prolonged = _with_prolongation(call)
    return call.run([call.inputs[0], prolonged])["out"], coarse


def _is_adjoint_of_prolongation(call: Call) -> tuple[Any, ...]:
    restricted, coarse, prolonged = _with_prolongation(call)
    terms = coarse.conj() * restricted
    return np.vdot(prolonged, call.inputs[1]), terms.sum(), np.abs(terms).sum()


@multigrid_entry(
    uses=[COLUMNS, FINE_FIELDS, PSI],
    outputs={"out": COARSE_FIELD},
    stages=Stages(2),
    identities=[Identity("R P = 1", _undoes_prolongation), Identity("adjoint", _is_adjoint_of_prolongation)],
    **_TRANSFER,
)
def restrict(
    basis: Basis,
    psi: Annotated[Array, FINE_FIELD],
    *,
    block: Site,
    vectors: Count = 3,
    chiral: Flag = True,
    fine: Fine = "spinor",
    fine_vectors: Count = 4,
) -> Array:
    """out(X) = V_X† ψ, which sums over the sites of the block."""
    return multigrid.Prolongation(basis, block, chirality=chirality_of(fine, chiral)).dagger(psi)


def _keeps_norm(call: Call) -> tuple[Any, Any]:
    return np.linalg.norm(call.run()["out"].ravel()), np.linalg.norm(call.inputs[1].ravel())


@multigrid_entry(
    uses=[COLUMNS, FINE_FIELDS, PSI],
    outputs={"out": FINE_FIELD},
    stages=ONE_STAGE,
    identities=[Identity("isometry", _keeps_norm)],
    **_TRANSFER,
)
def prolong(
    basis: Basis,
    psi: Annotated[Array, COARSE_FIELD],
    *,
    block: Site,
    vectors: Count = 3,
    chiral: Flag = True,
    fine: Fine = "spinor",
    fine_vectors: Count = 4,
) -> Array:
    """out = V_X ψ(X) on the sites of each block X."""
    return multigrid.Prolongation(basis, block, chirality=chirality_of(fine, chiral))(psi)
