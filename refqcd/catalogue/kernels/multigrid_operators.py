"""The coarse operator, and its links as they follow from a finer operator."""

import functools
from collections.abc import Callable
from typing import Annotated, Any

from refqcd_backends import Array, ParameterError, lattice_extents, namespace

from ... import multigrid
from ...conventions.normalisation import Normalisation
from ...dirac import DiracOperator
from ...lattice.boundary import PERIODIC
from ...lattice.fields import DIRECTIONS, gaussian_field
from ...lattice.offset import extract_block
from ...multigrid import CoarseOperator, Prolongation
from ...multigrid.blocks import coarse_extents
from ...parameters import Boundary, Count, Flag, Real, Site
from .. import identities
from ..actions import ACTIONS, PREPARED_ACTIONS, Action, action, scaled
from ..entry import CATALOGUE, NEIGHBOURS, ONE_STAGE, UNBOUNDED, Call, Entry, Identity, Params, Stages
from ..glossary import PSI
from ..inputs import Lattice, Links, Spinor
from ..multigrid_entries import (
    BASIS,
    COARSE_FIELD,
    COARSE_LINKS,
    FINE_LINKS,
    SPARE_VECTORS,
    MultigridEntry,
    as_multigrid,
    chirality_of,
    multigrid_entry,
)
from ..multigrid_glossary import GALERKIN, STENCIL
from ..options import BOUNDARY, SCALE, WILSON_MASS
from ..roles import Role, Setting
from ..supported_groups import Groups
from . import clover, staggered, wilson  # noqa: F401  Importing them lists their operators.
from .multigrid_transfer import BLOCKS, COARSE_SIZES, FINE_VECTORS

_GALERKIN_STAGES = Stages(3)


@action(
    "multigrid",
    COARSE_FIELD,
    uses=[STENCIL, PSI],
    prepared={"stencil": COARSE_LINKS},
    settings={**COARSE_SIZES, "symmetric": Role.OPTION(False)},
    normalisation=Normalisation.NONE,
    stages=ONE_STAGE,
    reach=NEIGHBOURS,
    identities=[identities.ADJOINT, identities.INVERSE, identities.SCHUR_COMPLEMENT],
)
def coarse_operator(
    stencil: Array, *, vectors: Count = 3, chiral: Flag = True, symmetric: Flag = False
) -> CoarseOperator:
    """M is the operator of the input Y: (Mψ)(X) = Y₈(X) ψ(X) + Σ_μ Y_μ(X) ψ(X+μ) + Y_{4+μ}(X) ψ(X−μ). For a code
    that stores only the forward matrices, `symmetric` draws the Y so that σM is Hermitian, where σ is +1 for h = 0,
    and −1 for the other.
    """
    return CoarseOperator(stencil)


as_multigrid("coarse_operator")
as_multigrid("coarse_operator_solve")


def _stencil_of(
    make: Callable[[Array], DiracOperator], links: Array, basis: Array, block: tuple[int, ...], chirality: str | None
) -> Array:
    """Coarsen the operator of some links, also where an extent is below 3.

    An operator shows only the sum of its two hops there, so the lattice is repeated. Only the last copy then has the
    boundary phase on its forward hops, and only the first on its backward ones.
    """
    xp, extents = namespace(links), coarse_extents(lattice_extents(links), block)
    copies = [4 // extent if extent < 3 else 1 for extent in lattice_extents(links)]
    for mu in (mu for mu in DIRECTIONS if copies[mu] > 1):
        links, basis = (xp.concat([own] * copies[mu], axis=-3 - mu) for own in (links, basis))
    stencil = multigrid.coarse_links(make(links), Prolongation(basis, block, chirality=chirality))
    if max(copies) == 1:
        return stencil
    last = [extent * (count - 1) for extent, count in zip(extents, copies, strict=True)]
    forward, others = extract_block(stencil[:4, ...], extents, last), extract_block(stencil[4:, ...], extents, [0] * 4)
    return xp.concat([forward, others])


def _fine_operator(listed: Action, params: Params, links: Array) -> DiracOperator:
    return scaled(listed.operator(links, None, params), params.get("scale", 1.0))


def _coarse_links(listed: Action, fine: str, links: Array, basis: Array, **params: Any) -> Array:
    make = functools.partial(_fine_operator, listed, params)
    return _stencil_of(make, links, basis, params["block"], chirality_of(fine, params["chiral"]))


def _galerkin(listed: Action, fine: str, call: Call) -> tuple[Array, Array]:
    links, basis = call.inputs
    p = Prolongation(basis, call.params["block"], chirality=chirality_of(fine, call.params["chiral"]))
    coarse = p.dagger(gaussian_field(basis.shape[1:], 1, "double", "numpy"))
    return CoarseOperator(call.run()["out"])(coarse), (p.dagger @ _fine_operator(listed, call.params, links) @ p)(
        coarse
    )


def _list_coarsening(name: str, operator: Entry, fine: str, settings: dict[str, Setting], formula: str) -> None:
    """List the coarse links of an operator. Those of its parameters that have no `settings` keep their defaults."""
    listed = (ACTIONS | PREPARED_ACTIONS)[operator.name]
    parameters = {**operator.parameters, **CATALOGUE["restrict"].parameters}
    links, kind = next(iter(operator.inputs.items()))
    CATALOGUE[name] = MultigridEntry(
        name=name,
        family="multigrid",
        function=functools.partial(_coarse_links, listed, fine),
        formula=formula,
        uses=[operator.name, GALERKIN],
        inputs={links: FINE_LINKS if kind == COARSE_LINKS else kind, "basis": BASIS},
        outputs={"out": COARSE_LINKS},
        parameters={own: parameters[own] for own in settings | BLOCKS},
        settings=settings | BLOCKS,
        fine=fine,
        normalisation=operator.normalisation,
        stages=_GALERKIN_STAGES,
        reach=UNBOUNDED,
        identities=[Identity("Galerkin", functools.partial(_galerkin, listed, fine))],
        long=True,
        groups=Groups.SU3 if operator.groups is Groups.SU3 else Groups.FUNDAMENTAL,
    )


def _settings_of(operator: str, *names: str) -> dict[str, Setting]:
    return {name: CATALOGUE[operator].settings[name] for name in names} | SCALE


_list_coarsening(
    "twisted_clover_coarse_links",
    CATALOGUE["twisted_clover"],
    "spinor",
    _settings_of("twisted_clover", "mass", "mu", "csw", "boundary"),
    "The stencil of V†MV, times `scale`, for the M of `twisted_clover`. With mu = 0 that is the clover operator, and "
    "with csw = 0 too it is Wilson's.",
)
_list_coarsening(
    "staggered_coarse_links",
    CATALOGUE["staggered"],
    "staggered",
    _settings_of("staggered", *ACTIONS["staggered"].parameters),
    "The stencil of V†MV, times `scale`, for the M of `staggered`.",
)
_list_coarsening(
    "coarser_links",
    CATALOGUE["coarse_operator"],
    "coarse",
    FINE_VECTORS,
    "The stencil of V†MV for the M of `coarse_operator`, whose fields have `fine_vectors` values of k.",
)


def _is_galerkin_product(call: Call) -> tuple[Array, Array]:
    (links, near_null, _), block, outputs = call.inputs, call.params["block"], call.run()
    p = Prolongation(multigrid.block_orthonormalise(near_null, block), block)
    return outputs["applied"], (p.dagger @ _fine_operator(ACTIONS["wilson"], call.params, links) @ p)(
        outputs["restricted"]
    )


@multigrid_entry(
    uses=["wilson", GALERKIN],
    outputs={"stencil": COARSE_LINKS, "restricted": COARSE_FIELD, "applied": COARSE_FIELD},
    settings={**WILSON_MASS, **BOUNDARY, **SCALE, **BLOCKS},
    normalisation=Normalisation.WILSON_OPERATOR,
    stages=Stages(6),
    reach=UNBOUNDED,
    identities=[Identity("Galerkin", _is_galerkin_product, lambda call: call.params["chiral"])],
    long=True,
    groups=Groups.FUNDAMENTAL,
    lattice=Lattice((6, 4, 4, 4)),
)
def wilson_coarse_operator(
    links: Links,
    near_null: Annotated[Array, SPARE_VECTORS],
    psi: Spinor,
    *,
    mass: Real,
    block: Site,
    vectors: Count = 3,
    chiral: Flag = True,
    boundary: Boundary = PERIODIC,
    scale: Real = 1.0,
) -> dict[str, Array]:
    """All the parts in turn. The columns of each V_X, from the first `vectors` of `near_null`, are made orthonormal
    by Gram-Schmidt in their order. `stencil` is then that of V†MV, `restricted` is V†ψ, and `applied` is V†MV V†ψ, for
    `scale` times the M of `wilson`.
    """
    if vectors > near_null.shape[0]:
        raise ParameterError(f"vectors is {vectors}, but the input holds only {near_null.shape[0]}")
    chirality = chirality_of("spinor", chiral)
    basis = multigrid.block_orthonormalise(near_null[:vectors, ...], block, chirality=chirality)
    make = functools.partial(_fine_operator, ACTIONS["wilson"], {"mass": mass, "boundary": boundary, "scale": scale})
    stencil = _stencil_of(make, links, basis, block, chirality)
    restricted = Prolongation(basis, block, chirality=chirality).dagger(psi)
    return {"stencil": stencil, "restricted": restricted, "applied": CoarseOperator(stencil)(restricted)}
